// Finds and reads the fields of a solution's Raft struct, however deep they lie.

package lab

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// deepest is how many structs within structs are searched.
const deepest = 4

// path leads to a field.
type path struct {
	Name  string // as in Go, such as "log.entries"
	Steps []int
}

// in returns the field, or a value that is not valid if a pointer on the way is nil.
func (p path) in(value reflect.Value) reflect.Value {
	for _, step := range p.Steps {
		if value = reflect.Indirect(value); !value.IsValid() {
			break
		}
		value = value.Field(step)
	}
	return value
}

// lastName returns the field's own name, in small letters and without underscores.
func (p path) lastName() string {
	return strings.ToLower(strings.ReplaceAll(p.Name[strings.LastIndex(p.Name, ".")+1:], "_", ""))
}

// numberIn reads an integer, which may be behind a pointer or in a type of sync/atomic.
func numberIn(value reflect.Value) (int, bool) {
	switch value = reflect.Indirect(value); {
	case value.CanInt():
		return int(value.Int()), true
	case value.CanUint():
		return int(value.Uint()), true
	case value.Kind() == reflect.Struct && value.Type().PkgPath() == "sync/atomic":
		return numberIn(value.Field(value.NumField() - 1))
	default:
		return 0, false
	}
}

func indirect(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

func isNumber(t reflect.Type) bool {
	_, isOne := numberIn(reflect.Zero(indirect(t)))
	return isOne
}

// find lists the fields of t whose type fits. It also searches the structs of the solution's own
// package that t holds.
func find(t reflect.Type, fits func(reflect.Type) bool) []path {
	var found []path
	var search func(t reflect.Type, to path, inside []reflect.Type)
	search = func(t reflect.Type, to path, inside []reflect.Type) {
		for place := range t.NumField() {
			field := t.Field(place)
			own := path{strings.TrimPrefix(to.Name+"."+field.Name, "."), slices.Concat(to.Steps, []int{place})}
			inner := indirect(field.Type)
			isOurs := inner.PkgPath() == inside[0].PkgPath() || inner.Name() == ""
			if fits(field.Type) {
				found = append(found, own)
			} else if inner.Kind() == reflect.Struct && isOurs && len(inside) < deepest && !slices.Contains(inside, inner) {
				search(inner, own, append(inside, inner))
			}
		}
	}
	if t = indirect(t); t.Kind() == reflect.Struct {
		search(t, path{}, []reflect.Type{t})
	}
	return found
}

// byName keeps the paths whose names contain one of the words. It puts first those that match an
// earlier word, and among them those with the shorter name.
func byName(paths []path, words ...string) []path {
	rank := func(p path) int {
		return slices.IndexFunc(words, func(word string) bool { return strings.Contains(p.lastName(), word) })
	}
	paths = slices.DeleteFunc(slices.Clone(paths), func(p path) bool { return rank(p) < 0 })
	slices.SortStableFunc(paths, func(a, b path) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(len(a.Name), len(b.Name)))
	})
	return paths
}
