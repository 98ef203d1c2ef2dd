// Runs goroutines on a simulated clock without the harness, for an adapter that wants to study its Raft.

package tasks

import (
	"errors"
	"runtime"
	"runtime/debug"
	"time"
)

// Rehearse calls play on a new goroutine, and waits until it returns. The goroutines that it starts are
// scheduled by the seed, and their clock jumps to the next timer whenever all of them are blocked.
// Rehearse returns an error if one of them panics, or if play has not returned by the limit.
func Rehearse(seed uint64, limit time.Duration, play func()) error {
	requireDeterminism()
	runtime.GOMAXPROCS(1)
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	p, isDone := &Process{scheduler: newScheduler(seed)}, false
	p.scheduler.Panicked = p.fail
	next := p.scheduler.Step(0, func() {
		go func() {
			play()
			isDone = true
		}()
	})
	for !isDone && p.failure == "" && next >= 0 && next <= int64(limit) {
		next = p.scheduler.Step(next, func() {})
	}
	if p.failure != "" {
		return errors.New("it panicked: " + p.failure)
	} else if !isDone {
		return errors.New("it blocked for good")
	}
	return nil
}
