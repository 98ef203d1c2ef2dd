// Package switchboard is the run-time support of a mutated Go module. It decides which mutant is
// switched on, and records which mutants' code is reached.
//
// `mutate` copies this file into each mutated module, so it keeps to what every version of Go has.
package switchboard

import (
	"fmt"
	"os"
	"syscall"
)

// The id of each mutant, indexed by switch number. `mutate` fills in the list in its copy.
var ids = []string{}

// The reach file begins with this many bytes for a count that only Rust programs keep.
const headerBytes = 8

var (
	active = switchOf(os.Getenv("RAFT_MUTANTS_ON"))
	// Two bytes for each switch. It is shared with the simulator, which clears it between two runs.
	reached = share(os.Getenv("RAFT_MUTANTS_REACH"))
)

// On reports whether the mutant with this switch number is on. The race detector is told to ignore
// it, since all goroutines write the same value.
//
//go:norace
func On(number int) bool {
	if reached != nil {
		reached[2*number] = 1
	}
	return number == active
}

// Unforced returns the value of a condition whose mutant is off, and records if it is not the forced
// one.
//
//go:norace
func Unforced(number int, forced, value bool) bool {
	if reached != nil && value != forced {
		reached[2*number+1] = 1
	}
	return value
}

func switchOf(id string) int {
	for number, known := range ids {
		if known == id {
			return number
		}
	}
	if id != "" {
		fail(fmt.Errorf("this program has no mutant `%s`: take an id from its mutants.csv", id))
	}
	return -1
}

func share(path string) []byte {
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		fail(err)
	}
	defer file.Close()
	bytes, err := syscall.Mmap(int(file.Fd()), 0, headerBytes+2*len(ids), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err != nil {
		fail(err)
	}
	return bytes[headerBytes:]
}

func fail(err error) {
	fmt.Fprintln(os.Stderr, "error:", err)
	os.Exit(2)
}
