package main

import (
	"go/ast"
	"go/token"
	"go/types"
)

// A walk visits the body of one function after another. It decides from the way in which each
// expression is used, as a condition or as a value, which operators apply to it.
type walk struct {
	*source
	skips    skips
	function ast.Node
	// name is the name of the function, with its receiver's type, as in `raft.restore`.
	name string
	// spared holds the statements that are not deleted, because that would change nothing, would not
	// compile, or would be the same as another mutant.
	spared   map[ast.Stmt]bool
	mistakes []mistake
}

func mistakesOf(file *source, skips skips) []mistake {
	w := &walk{source: file, skips: skips, spared: map[ast.Stmt]bool{}, mistakes: []mistake{}}
	for _, declaration := range file.file.Decls {
		switch declaration := declaration.(type) {
		case *ast.FuncDecl:
			name := declaration.Name.Name
			if declaration.Recv != nil {
				name = dotted(declaration.Recv.List[0].Type) + "." + name
			}
			w.body(name, declaration, declaration.Body)
		case *ast.GenDecl:
			w.variables(declaration)
		}
	}
	return w.mistakes
}

// variables visits each function that is the value of a variable of the package.
func (w *walk) variables(declaration *ast.GenDecl) {
	for _, spec := range declaration.Specs {
		if variables, ok := spec.(*ast.ValueSpec); ok {
			for place, value := range variables.Values {
				if function, ok := value.(*ast.FuncLit); ok {
					w.body(variables.Names[place].Name, function, function.Body)
				}
			}
		}
	}
}

func (w *walk) body(name string, function ast.Node, body *ast.BlockStmt) {
	if body != nil && !w.skips.calls.MatchString(name) {
		w.name, w.function = name, function
		w.spareLastJumps(body)
		ast.Inspect(body, w.visit)
	}
}

// visit makes the mutants of one node, and reports whether its parts should be visited too.
func (w *walk) visit(node ast.Node) bool {
	if expr, ok := node.(ast.Expr); ok && (w.info.Types[expr].Value != nil || w.info.Types[expr].IsType()) {
		return false
	}
	if w.skips.covers(node) {
		return false
	}
	switch node := node.(type) {
	case *ast.FuncLit:
		w.spareLastJumps(node.Body)
	case *ast.BlockStmt:
		w.statements(node.List)
	case *ast.CaseClause:
		w.statements(node.Body)
	case *ast.CommClause:
		w.statements(node.Body)
	case *ast.IfStmt:
		return w.branch(node)
	case *ast.ForStmt:
		w.condition(node.Cond, false)
	case *ast.RangeStmt:
		w.spareLoneStatement(node.Body)
	case *ast.SwitchStmt:
		w.cases(node)
	case *ast.AssignStmt:
		if node.Tok == token.ASSIGN {
			w.values(node.Rhs...)
		}
	case *ast.ReturnStmt:
		w.values(node.Results...)
	case *ast.KeyValueExpr:
		w.values(node.Value)
	case *ast.CallExpr:
		w.clamp(node)
		w.arguments(node)
	case *ast.BinaryExpr:
		w.binary(node)
		w.operands(node)
	}
	return true
}

func (w *walk) statements(list []ast.Stmt) {
	for _, statement := range list {
		if isAction(statement) && !w.spared[statement] && !w.skips.covers(statement) {
			w.delete(statement)
		}
	}
}

func (w *walk) branch(choice *ast.IfStmt) bool {
	if w.skips.isPlanted(choice.Cond) {
		if choice.Else != nil {
			ast.Inspect(choice.Else, w.visit)
		}
		return false
	}
	w.condition(choice.Cond, true, false)
	if choice.Else == nil {
		w.spareLoneStatement(choice.Body)
	}
	return true
}

// cases forces the conditions of a `switch` that has no value, and so is a chain of `if` and `else`.
func (w *walk) cases(choice *ast.SwitchStmt) {
	if choice.Tag != nil {
		return
	}
	for _, clause := range choice.Body.List {
		for _, condition := range clause.(*ast.CaseClause).List {
			w.condition(condition, true, false)
		}
	}
}

func (w *walk) condition(condition ast.Expr, values ...bool) {
	if condition == nil || w.skips.covers(condition) {
		return
	}
	for _, value := range values {
		w.force(condition, value)
	}
}

// operands forces each operand of `&&` to true, and each of `||` to false. Forcing it the other way
// would be the same as forcing the whole condition.
func (w *walk) operands(both *ast.BinaryExpr) {
	if both.Op != token.LAND && both.Op != token.LOR {
		return
	}
	for _, operand := range []ast.Expr{both.X, both.Y} {
		if chain, ok := operand.(*ast.BinaryExpr); !ok || chain.Op != both.Op {
			w.condition(operand, both.Op == token.LAND)
		}
	}
}

// values mutates expressions that are stored, sent or returned.
func (w *walk) values(values ...ast.Expr) {
	for _, value := range values {
		if w.hasBasicType(value, types.IsBoolean) {
			w.condition(value, true, false)
		} else if !w.skips.covers(value) {
			w.zero(value)
		}
	}
}

// arguments mutates the fields that are passed to a function. A local variable is not mutated here,
// but where it gets its value.
func (w *walk) arguments(call *ast.CallExpr) {
	if called := w.info.Types[call.Fun]; called.IsType() || called.IsBuiltin() {
		return
	}
	for _, argument := range call.Args {
		if _, isField := argument.(*ast.SelectorExpr); isField {
			w.values(argument)
		}
	}
}

// spareLoneStatement spares the only statement of an `if` or a loop, whose own mutant removes it too.
func (w *walk) spareLoneStatement(body *ast.BlockStmt) {
	if len(body.List) == 1 {
		w.spared[body.List[0]] = true
	}
}

// spareLastJumps spares each `return` after which the function would end anyway.
func (w *walk) spareLastJumps(statement ast.Stmt) {
	var lastOf []ast.Stmt
	switch statement := statement.(type) {
	case *ast.BlockStmt:
		lastOf = statement.List
	case *ast.CaseClause:
		lastOf = statement.Body
	case *ast.CommClause:
		lastOf = statement.Body
	case *ast.IfStmt:
		w.spareLastJumps(statement.Body)
		w.spareLastJumps(statement.Else)
	case *ast.SwitchStmt:
		w.spareInEach(statement.Body)
	case *ast.TypeSwitchStmt:
		w.spareInEach(statement.Body)
	case *ast.SelectStmt:
		w.spareInEach(statement.Body)
	case *ast.ReturnStmt, *ast.BranchStmt:
		w.spared[statement] = true
	}
	if len(lastOf) > 0 {
		w.spareLastJumps(lastOf[len(lastOf)-1])
	}
}

func (w *walk) spareInEach(clauses *ast.BlockStmt) {
	for _, clause := range clauses.List {
		w.spareLastJumps(clause)
	}
}
