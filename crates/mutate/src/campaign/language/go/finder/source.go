package main

import (
	"go/ast"
	"go/scanner"
	"go/token"
	"go/types"
	"strconv"
	"strings"
)

// source is one file that has passed the type checker. It answers questions about the file's text,
// types and variables.
type source struct {
	text      string
	file      *ast.File
	positions *token.FileSet
	pkg       *types.Package
	info      *types.Info
	// reads holds the places where each local variable, label and imported package is used. Go
	// refuses to compile a file in which one of them has no use.
	reads map[types.Object][]token.Pos
}

func newSource(text string, file *ast.File, positions *token.FileSet, pkg *types.Package, info *types.Info) *source {
	s := &source{text, file, positions, pkg, info, map[types.Object][]token.Pos{}}
	assigned, parameters := map[ast.Expr]bool{}, map[token.Pos]bool{}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.Field:
			for _, name := range node.Names {
				parameters[name.Pos()] = true
			}
		case *ast.AssignStmt:
			for _, target := range node.Lhs {
				assigned[target] = true
			}
		case *ast.RangeStmt:
			assigned[node.Key], assigned[node.Value] = true, true
		case *ast.Ident:
			if object := info.Uses[node]; s.mustBeUsed(object) && !assigned[node] && !parameters[object.Pos()] {
				s.reads[object] = append(s.reads[object], node.Pos())
			}
		}
		return true
	})
	return s
}

func (s *source) mustBeUsed(object types.Object) bool {
	switch object := object.(type) {
	case *types.Var:
		return !object.IsField() && object.Pkg() == s.pkg && object.Parent() != s.pkg.Scope()
	case *types.PkgName, *types.Label:
		return true
	}
	return false
}

// losesLastUse reports whether the file would stop compiling if all of `removed` but `kept`, which
// may be nil, were taken out.
func (s *source) losesLastUse(removed, kept ast.Node) bool {
	isGone := func(place token.Pos) bool { return holds(removed, place) && !holds(kept, place) }
	for object, places := range s.reads {
		gone := 0
		for gone < len(places) && isGone(places[gone]) {
			gone++
		}
		if gone == len(places) && !isGone(object.Pos()) {
			return true
		}
	}
	return false
}

func holds(node ast.Node, place token.Pos) bool {
	return node != nil && node.Pos() <= place && place < node.End()
}

func (s *source) offset(place token.Pos) int {
	return s.positions.File(place).Offset(place)
}

func (s *source) code(node ast.Node) string {
	return s.text[s.offset(node.Pos()):s.offset(node.End())]
}

// typeName returns the type of an expression as it must be written at that place, or "" if it cannot
// be, for example because this file does not import the type's package.
func (s *source) typeName(expr ast.Expr) string {
	wanted := types.Default(s.info.TypeOf(expr))
	name := types.TypeString(wanted, func(other *types.Package) string {
		if other == s.pkg {
			return ""
		}
		for _, spec := range s.file.Imports {
			if spec.Path.Value == strconv.Quote(other.Path()) && spec.Name != nil {
				return spec.Name.Name
			}
		}
		return other.Name()
	})
	if meant, err := types.Eval(s.positions, s.pkg, expr.Pos(), name); err != nil || !types.Identical(meant.Type, wanted) {
		return ""
	}
	return name
}

func (s *source) hasBasicType(expr ast.Expr, kind types.BasicInfo) bool {
	if s.info.TypeOf(expr) == nil {
		return false
	}
	basic, ok := s.info.TypeOf(expr).Underlying().(*types.Basic)
	return ok && basic.Info()&kind != 0
}

// oneLine returns code without its comments and line breaks, so that inserting it moves no line.
func oneLine(code string) string {
	var tokens scanner.Scanner
	tokens.Init(token.NewFileSet().AddFile("", -1, len(code)), []byte(code), nil, 0)
	var words []string
	for {
		_, kind, word := tokens.Scan()
		switch {
		case kind == token.EOF:
			return strings.TrimSuffix(strings.Join(words, " "), " ;")
		case kind == token.STRING && strings.Contains(word, "\n"):
			word = strconv.Quote(word[1 : len(word)-1])
		case !kind.IsLiteral():
			word = kind.String()
		}
		words = append(words, word)
	}
}
