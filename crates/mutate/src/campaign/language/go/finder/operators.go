package main

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"strings"
)

// number stands for the number of a mutant's switch, which `mutate` fills in.
const number = "\x00"

// on tests whether a mutant is on.
const on = "mutantswitchboard.On(" + number + ")"

// A mistake is one mutant. Offsets count bytes.
type mistake struct {
	Function string `json:"function"`
	// FunctionBytes is where the function begins and ends, and Bytes where the replaced code does.
	FunctionBytes [2]int `json:"function_bytes"`
	Bytes         [2]int `json:"bytes"`
	Operator      string `json:"operator"`
	// Code is the replaced code, in a form that does not change when the file is formatted anew.
	Code string `json:"code"`
	// Replacement is what a person would write in its place.
	Replacement string `json:"replacement"`
	// Around is the text to insert before and after the code, to put the mutant behind its switch.
	Around      [2]string `json:"around"`
	DeletesJump bool      `json:"deletes_jump"`
}

// plainEdit returns the code that replaces `node`, of which only `kept`, if anything, is left. That is
// `code`, unless the file would then not compile. The old code must then stay where it never runs, in
// place of the `%s` of `unused`.
func (w *walk) plainEdit(node, kept ast.Node, code, unused string) string {
	if !w.losesLastUse(node, kept) {
		return code
	}
	return strings.Replace(unused, "%s", w.code(node), 1)
}

func (w *walk) add(operator string, node ast.Node, replacement, before, after string) {
	w.mistakes = append(w.mistakes, mistake{
		Function:      w.name,
		FunctionBytes: [2]int{w.offset(w.function.Pos()), w.offset(w.function.End())},
		Bytes:         [2]int{w.offset(node.Pos()), w.offset(node.End())},
		Operator:      operator,
		Code:          oneLine(w.code(node)),
		Replacement:   replacement,
		Around:        [2]string{before, after},
		DeletesJump:   isJump(node),
	})
}

func (w *walk) delete(statement ast.Stmt) {
	w.add("delete", statement, w.plainEdit(statement, nil, "", "if false { %s }"), "if !"+on+" { ", " }")
}

// force replaces a condition with a constant.
func (w *walk) force(condition ast.Expr, value bool) {
	name, before, unused := "true", "("+on+" || ", "(true || (%s))"
	if !value {
		name, before, unused = "false", "(!"+on+" && ", "(false && (%s))"
	}
	if w.code(condition) != name {
		// The conversions are for a condition whose type is not `bool`, but is defined as one.
		before = fmt.Sprintf("%s%smutantswitchboard.Unforced(%s, %s, bool(", w.typeName(condition), before, number, name)
		w.add(name, condition, w.plainEdit(condition, nil, name, unused), before, ")))")
	}
}

var movedBoundaries = map[token.Token]token.Token{
	token.LSS: token.LEQ, token.LEQ: token.LSS, token.GTR: token.GEQ, token.GEQ: token.GTR,
}

// binary makes the mutants that move the boundary of a comparison, or drop a term of a sum.
func (w *walk) binary(both *ast.BinaryExpr) {
	if moved, ok := movedBoundaries[both.Op]; ok {
		code := fmt.Sprintf("%s %s %s", w.code(both.X), moved, w.code(both.Y))
		w.add("boundary", both, code, fmt.Sprintf("(%s && %s || !%s && ", on, oneLine(code), on), ")")
	} else if (both.Op == token.ADD || both.Op == token.SUB) && w.hasBasicType(both, types.IsNumeric) {
		kept := both.X
		if _, isLiteral := kept.(*ast.BasicLit); isLiteral && both.Op == token.ADD {
			kept = both.Y
		}
		w.replace("drop", both, kept, w.code(kept))
	}
}

// clamp makes the mutants that replace `min(a, b)` or `max(a, b)` with one of its arguments.
func (w *walk) clamp(call *ast.CallExpr) {
	if name := dotted(call.Fun); (name != "min" && name != "max") || len(call.Args) != 2 {
		return
	}
	for place, operator := range []string{"drop", "argument"} {
		code := w.code(call.Args[place])
		switch call.Args[place].(type) {
		case *ast.BinaryExpr, *ast.UnaryExpr:
			code = "(" + code + ")"
		case *ast.BasicLit:
			code = w.typeName(call) + "(" + code + ")"
		}
		w.replace(operator, call, call.Args[place], code)
	}
}

// zero replaces a value with the zero of its type, unless it is a new, empty or named value anyway.
func (w *walk) zero(value ast.Expr) {
	_, isLiteral := value.(*ast.BasicLit)
	known := w.info.Types[value]
	if known.Type == nil || known.IsNil() || (known.Value != nil && !isLiteral) || w.code(value) == "0" || isFresh(value) {
		return
	}
	switch known.Type.Underlying().(type) {
	case *types.Pointer, *types.Slice:
		w.replace("zero", value, nil, "nil")
	case *types.Struct:
		w.replace("zero", value, nil, "("+w.typeName(value)+"{})")
	case *types.Basic:
		if w.hasBasicType(value, types.IsNumeric) {
			w.replace("zero", value, nil, "0")
		}
	}
}

// replace puts other code in place of a value. Go has no conditional expression, so the switch is
// tested in a function literal, which the compiler inlines.
func (w *walk) replace(operator string, value, kept ast.Expr, code string) {
	if result := w.typeName(value); result != "" {
		before := fmt.Sprintf("func() %s { if %s { return %s }; return ", result, on, oneLine(code))
		unused := "func() " + result + " { if false { return %s }; return " + code + " }()"
		w.add(operator, value, w.plainEdit(value, kept, code, unused), before, " }()")
	}
}

// isFresh reports whether an expression builds a new value. Its parts are mutated instead.
func isFresh(value ast.Expr) bool {
	switch value := value.(type) {
	case *ast.CompositeLit:
		return true
	case *ast.UnaryExpr:
		return value.Op == token.AND
	case *ast.CallExpr:
		return dotted(value.Fun) == "make"
	}
	return false
}

func isJump(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.BranchStmt:
		return node.Tok != token.FALLTHROUGH
	case *ast.ReturnStmt:
		return true
	}
	return false
}

// isAction reports whether a statement gets a mutant that deletes it whole. Other statements, such as
// a `switch`, are better mutated part by part.
func isAction(statement ast.Stmt) bool {
	switch statement := statement.(type) {
	case *ast.AssignStmt:
		return statement.Tok != token.DEFINE
	case *ast.ExprStmt, *ast.IncDecStmt, *ast.SendStmt, *ast.GoStmt, *ast.DeferStmt, *ast.RangeStmt:
		return true
	}
	return isJump(statement)
}
