// Command finder lists the mutants of Go source files for `raft-mutants mutate`, which holds its
// source and runs it. It is written in Go because only Go's own type checker knows the zero value of
// an expression. It reads one request as JSON from standard input, and prints one answer.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
)

type request struct {
	// Texts holds the text of each file to mutate, by its absolute path.
	Texts map[string]string `json:"texts"`
	// Skipped and Planted are regular expressions for the names of calls, such as `r.logger.Infof`.
	Skipped string `json:"skipped"`
	Planted string `json:"planted"`
}

// found is the answer for one file. A file that is generated, or is left out of the build, has none.
type found struct {
	// ImportAt is the offset after the package clause, where an import can be added.
	ImportAt int       `json:"import_at"`
	Mistakes []mistake `json:"mistakes"`
}

// listed is what `go list` says of a package.
type listed struct {
	ImportPath, Export string
	GoFiles, CgoFiles  []string
}

func main() {
	log.SetFlags(0)
	var asked request
	if err := json.NewDecoder(os.Stdin).Decode(&asked); err != nil {
		log.Fatal(err)
	}
	answer, searched := map[string]found{}, map[string]bool{}
	for path := range asked.Texts {
		if folder := filepath.Dir(path); !searched[folder] {
			searched[folder] = true
			if err := search(folder, asked, answer); err != nil {
				log.Fatal(err)
			}
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(answer); err != nil {
		log.Fatal(err)
	}
}

// search adds to the answer each requested file of the package in this folder.
func search(folder string, asked request, answer map[string]found) error {
	own, exports, err := list(folder)
	if err != nil {
		return err
	}
	positions := token.NewFileSet()
	var files []*ast.File
	for _, name := range append(own.GoFiles, own.CgoFiles...) {
		path := filepath.Join(folder, name)
		var text any
		if given, ok := asked.Texts[path]; ok {
			text = given
		}
		file, err := parser.ParseFile(positions, path, text, parser.ParseComments)
		if err != nil {
			return err
		}
		files = append(files, file)
	}

	openExport := func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) }
	checker := types.Config{Importer: importer.ForCompiler(positions, "gc", openExport), FakeImportC: true}
	info := &types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Uses: map[*ast.Ident]types.Object{}}
	pkg, err := checker.Check(own.ImportPath, positions, files, info)
	if err != nil {
		return err
	}

	skips := skips{regexp.MustCompile(asked.Skipped), regexp.MustCompile(asked.Planted)}
	for _, file := range files {
		path := positions.File(file.Pos()).Name()
		if text, ok := asked.Texts[path]; ok && !ast.IsGenerated(file) {
			source := newSource(text, file, positions, pkg, info)
			answer[path] = found{source.offset(file.Name.End()), mistakesOf(source, skips)}
		}
	}
	return nil
}

// list compiles the package in this folder. It returns that package, and the file that holds the
// compiled types of each package that it depends on.
func list(folder string) (own listed, exports map[string]string, err error) {
	command := exec.Command("go", "list", "-export", "-deps", "-json=ImportPath,Export,GoFiles,CgoFiles", ".")
	command.Dir = folder
	output, err := command.Output()
	var failure *exec.ExitError
	if errors.As(err, &failure) {
		if bytes.Contains(failure.Stderr, []byte("build constraints exclude all Go files in "+folder+"\n")) {
			return own, nil, nil
		}
		return own, nil, fmt.Errorf("the package in %s does not build:\n%s", folder, failure.Stderr)
	}
	exports = map[string]string{}
	// A package is listed after all that it depends on, so the last one is its own.
	for decoder := json.NewDecoder(bytes.NewReader(output)); err == nil && decoder.More(); {
		own = listed{}
		err = decoder.Decode(&own)
		exports[own.ImportPath] = own.Export
	}
	return own, exports, err
}
