//go:build !linux

// Standard input and output on systems other than Linux, where the ordinary files of package os are
// used.

package kit

import "os"

// Stdin is standard input, from which the harness's calls are read, one on each line.
var Stdin = os.Stdin

// takeStdout keeps standard output for the answers to the harness. Whatever else the program prints
// through os.Stdout goes to standard error from now on.
func takeStdout() (answers *os.File) {
	answers, os.Stdout = os.Stdout, os.Stderr
	return answers
}
