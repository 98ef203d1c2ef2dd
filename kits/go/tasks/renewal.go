// Memory management, which needs care for two reasons. A garbage collection while a node handles
// an input would change the order in which goroutines run, so the collector runs only between
// inputs. And the goroutines of a crashed node cannot be killed, so the program asks the harness to
// replace it when too many have piled up.

package tasks

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"raft-mutants/kit"
)

const (
	mostGoroutines = 6000
	// Garbage is collected when the heap is this much more than twice what the last collection left.
	spareBytes        = 16 << 20
	readsBetweenLooks = 64
)

func hasTooManyGoroutines() bool { return runtime.NumGoroutine() > mostGoroutines }

// collector is the reader of the harness's calls. It collects garbage in a read, because no node is
// running then.
type collector struct {
	reads     int
	keptBytes uint64
}

func newCollector() *collector {
	debug.SetGCPercent(-1)
	return &collector{}
}

func (c *collector) Read(buffer []byte) (int, error) {
	if c.reads++; c.reads%readsBetweenLooks == 0 && heapBytes() > 2*c.keptBytes+spareBytes {
		runtime.GC()
		c.keptBytes = heapBytes()
	}
	return kit.Stdin.Read(buffer)
}

func heapBytes() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
