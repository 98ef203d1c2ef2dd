// The fault "stall": some goroutines of a node are delayed at random while its other goroutines
// keep running, as can happen under a real operating system.

package tasks

import (
	"math/rand/v2"
	"sync"
	"time"

	"raft-mutants/kit"
)

// stall starts the fault: after a select or a channel receive, a goroutine is delayed with a chance
// of one in oneIn, for up to longest. If oneIn is 0, stall ends the fault and resumes every delayed
// goroutine.
func (p *Process) stall(oneIn uint32, longest kit.Time) {
	if oneIn > 0 {
		p.scheduler.GoesOn = func() {
			if rand.N(oneIn) == 0 {
				p.hold(rand.N(p.Duration(longest) + 1))
			}
		}
		return
	}
	for _, timer := range p.stalls {
		if timer.Stop() {
			timer.Reset(0)
		}
	}
	p.scheduler.GoesOn, p.stalls = nil, nil
}

// StallSends lets the fault also delay a goroutine just before a channel send. That reorders the sends of
// goroutines that were started one after another. Call StallSends in [Start].
func (p *Process) StallSends() { p.scheduler.SendsGoOn = true }

// hold blocks the calling goroutine for span. It waits on a mutex and not on a channel, because a
// channel receive could itself be stalled.
func (p *Process) hold(span time.Duration) {
	var gate sync.Mutex
	gate.Lock()
	p.stalls = append(p.stalls, time.AfterFunc(span, gate.Unlock))
	gate.Lock()
}
