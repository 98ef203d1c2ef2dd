package main

import (
	"go/ast"
	"regexp"
)

// skips decides which code is not mutated: logging, assertions, the calls that the user has named,
// and the branches that hold planted bugs.
type skips struct {
	calls, planted *regexp.Regexp
}

// covers reports whether the node is a skipped call, or a block, loop or `if` that only makes such
// calls.
func (s skips) covers(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.CallExpr:
		return s.calls.MatchString(dotted(node.Fun)) || s.isPlanted(node)
	case *ast.ExprStmt:
		return s.covers(node.X)
	case *ast.DeferStmt:
		return s.covers(node.Call)
	case *ast.RangeStmt:
		return s.covers(node.Body)
	case *ast.IfStmt:
		return node.Init == nil && s.covers(node.Body) && (node.Else == nil || s.covers(node.Else))
	case *ast.BlockStmt:
		for _, statement := range node.List {
			if !s.covers(statement) {
				return false
			}
		}
		return len(node.List) > 0
	}
	return false
}

// isPlanted reports whether a condition is a call that is true only when a planted bug is on.
func (s skips) isPlanted(condition ast.Expr) bool {
	call, ok := condition.(*ast.CallExpr)
	return ok && s.planted.MatchString(dotted(call.Fun))
}

// dotted joins the names of a selector with dots, as in `r.logger.Infof`.
func dotted(expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.Ident:
		return expr.Name
	case *ast.SelectorExpr:
		return dotted(expr.X) + "." + expr.Sel.Name
	case *ast.StarExpr:
		return dotted(expr.X)
	case *ast.IndexExpr:
		return dotted(expr.X)
	case *ast.IndexListExpr:
		return dotted(expr.X)
	}
	return ""
}
