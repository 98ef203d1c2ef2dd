// Command check judges a history file with Porcupine. It takes the same arguments as
// `raft-mutants check-history`, and likewise exits with 0 if the history is linearizable, 1 if it is
// not, 2 if it cannot be read, and 3 if the search gave up.
package main

import (
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/anishathalye/porcupine"
)

// Porcupine's memory grows for as long as it searches, so it must be stopped at some point.
const timeLimit = 10 * time.Second

func main() {
	initial := flag.String("initial", "null", "what every key starts as, in JSON")
	flag.Parse()
	text, err := os.ReadFile(flag.Arg(0))
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	model := keyValueModel(words(nil, *initial)[0])
	switch porcupine.CheckOperationsTimeout(model, read(string(text)), timeLimit) {
	case porcupine.Illegal:
		os.Exit(1)
	case porcupine.Unknown:
		os.Exit(3)
	}
}
