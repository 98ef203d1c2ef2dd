// Memory management, which needs care for two reasons. A garbage collection while a node handles
// an input would change the order in which goroutines run, so the collector runs only between
// inputs. And the goroutines of a crashed node cannot be killed, so the program restarts itself
// when too many have piled up.

package tasks

import (
	"bytes"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"

	"raft-mutants/kit"
)

const (
	stepsBetweenCollections = 10_000
	mostGoroutines          = 1500
	unansweredLine          = "RAFT_MUTANTS_UNANSWERED"
)

// renewal wraps the reader of the harness's calls, because a read happens only while no node is
// running. It collects garbage after a fixed number of reads. When a new run begins and there are
// too many goroutines, it restarts the program.
type renewal struct {
	lines io.Reader
	count int
}

func newRenewal() *renewal {
	debug.SetGCPercent(-1)
	return &renewal{lines: io.MultiReader(strings.NewReader(os.Getenv(unansweredLine)), kit.Stdin)}
}

func (r *renewal) Read(buffer []byte) (int, error) {
	n, err := r.lines.Read(buffer)
	if line := buffer[:n]; bytes.HasPrefix(line, []byte(`{"begin"`)) && runtime.NumGoroutine() > mostGoroutines {
		return 0, startAfresh(string(line))
	}
	if r.count++; r.count%stepsBetweenCollections == 0 {
		runtime.GC()
	}
	return n, err
}

// startAfresh replaces this process by a new copy of the program. The call that was just read is
// passed in an environment variable, so that the new copy can answer it.
func startAfresh(line string) error {
	program, err := os.Executable()
	if err == nil {
		err = os.Setenv(unansweredLine, line)
	}
	if err == nil {
		err = syscall.Exec(program, os.Args, os.Environ())
	}
	return err
}
