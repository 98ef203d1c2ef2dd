// Command deterministic runs the go command with a patched Go runtime, in which the scheduling of
// goroutines depends only on a seed. It accepts `build`, `test` and `vet`.
//
//	go run raft-mutants/kit/cmd/deterministic build -o subject .
package main

import (
	"log"
	"os"

	"raft-mutants/kit/deterministic"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("Give a command of go, as in: go run raft-mutants/kit/cmd/deterministic build -o subject .")
	}
	if err := deterministic.Go(os.Args[1], os.Args[2:]...); err != nil {
		log.Fatal(err)
	}
}
