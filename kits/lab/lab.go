// Package lab connects a solution of the Raft lab of MIT's 6.5840 (once 6.824) to raft-mutants, without
// an adapter and without a change to the solution. `raft-mutants lab` builds a program around it.
//
// That program has two uses. `study` runs the solution on a perfect network, and works out where it keeps
// its term, its vote, its log and its commit index. `serve` then reads those fields by reflection, and
// reports them to the harness.
package lab

import (
	"encoding/json"
	"log"
	"os"
	"reflect"
	"strings"

	"raft-mutants/kit"
	"raft-mutants/kit/tasks"
)

// Main is the program. Its argument is the solution's function Make. The command line is either
// `study FILE [NAME=FIELD...]`, which writes the file, or `serve FILE`, which reads it.
func Main(makeRaft any) {
	log.SetFlags(0)
	solution, err := solutionOf(reflect.ValueOf(makeRaft))
	switch {
	case err != nil:
	case len(os.Args) >= 3 && os.Args[1] == "study":
		err = writeStudy(solution, os.Args[2], os.Args[3:])
	case len(os.Args) == 3 && os.Args[1] == "serve":
		err = serve(solution, os.Args[2])
	default:
		log.Fatal("This program is for `raft-mutants lab` to start.")
	}
	if err != nil {
		log.Fatalf("\nlab: %v", err)
	}
}

func writeStudy(solution solution, file string, arguments []string) error {
	overrides := map[string]string{}
	for _, argument := range arguments {
		name, field, _ := strings.Cut(argument, "=")
		overrides[name] = field
	}
	layout, err := study(solution, overrides)
	if err != nil {
		return err
	}
	text, err := json.Marshal(layout)
	if err != nil {
		return err
	}
	return os.WriteFile(file, text, 0o644)
}

func serve(solution solution, file string) error {
	var layout layout
	text, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(text, &layout)
	}
	if err != nil {
		return err
	}
	// The course's persister saves at once, and never loses what it has saved.
	about := kit.About{
		Name: "lab", ConfigRule: "on_append", Assumes: []string{"process_crashes"},
		LeastMembers: 3, FixedMembership: true, Describe: describe,
	}
	if layout.HasSnapshots {
		about.Knobs = []string{"snapshot_every"}
	}
	tasks.Main(about, func(process *tasks.Process) (tasks.Server, error) {
		return startNode(solution, &layout, process), nil
	})
	return nil
}
