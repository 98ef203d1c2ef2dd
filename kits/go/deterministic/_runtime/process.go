// The package deterministic adds this file to Go's package runtime, and patches the runtime to call
// the functions below. Together they make the scheduling of goroutines depend only on a seed.

package runtime

import _ "unsafe" // for go:linkname

// Process is the group of goroutines of one simulated node. The group has its own simulated clock
// and its own random number generator. It needs GOMAXPROCS=1.
type Process struct {
	// GoesOn, if it is set, is called by a goroutine each time that it completes a select or a channel
	// receive. GoesOn may block, which is how a goroutine is stalled.
	GoesOn func()
	// SendsGoOn says that GoesOn is also called before each channel send.
	SendsGoOn bool
	// Panicked is called on a goroutine whose panic was not recovered. Afterwards that goroutine
	// blocks for ever, instead of ending the program.
	Panicked func(cause any)

	bubble synctestBubble // borrowed from testing/synctest, for its simulated clock and timers only
	dice   uint64
	// maps is the one "random" number that every map operation gets during one call of Step. If maps
	// drew from dice, then a cache that an earlier run had filled would change the number of draws,
	// and with it every later random choice.
	maps uint64
	host *g
	// epoch is added to every simulated time. It differs between nodes, so that generators which they
	// seed from the clock differ too.
	epoch int64
}

const (
	golden = 0x9E3779B97F4A7C15
	// processEpoch is the earliest epoch. The runtime takes a time of 0 to mean "no timer".
	processEpoch = 1e18
)

var running *Process

func NewProcess(seed uint64) *Process {
	// A synctest bubble advances its own clock once all its goroutines are blocked. Only Step may move
	// this clock, so the counts pretend that one goroutine is always running.
	epoch := processEpoch + int64(seed*golden>>16)
	return &Process{dice: seed, epoch: epoch, bubble: synctestBubble{id: bubbleGen.Add(1), total: 1, running: 1, active: 1}}
}

// Step sets the simulated clock to now, calls begin, and then runs the process's goroutines until
// all of them are blocked. begin must not block. Step returns the time at which the next timer is
// due, or a negative number if there is no timer. Times are in nanoseconds.
func (p *Process) Step(now int64, begin func()) int64 {
	host, bubble := getg(), &p.bubble
	running, p.host, p.maps = p, host, p.roll()
	host.bubble, bubble.now = bubble, p.epoch+now
	defer func() { running, host.bubble = nil, nil }()
	begin()
	for {
		systemstack(func() { bubble.timers.check(bubble.now, bubble) })
		if !runqempty(host.m.p.ptr()) {
			goyield() // waits at the end of the local queue
		} else if !sched.runq.empty() {
			Gosched() // waits at the end of the global queue
		} else {
			break
		}
	}
	bubble.timers.lock()
	bubble.timers.adjust(bubble.now, true) // drops the timers that nobody waits for
	bubble.timers.unlock()
	return bubble.timers.wakeTime() - p.epoch
}

// roll returns the process's next random number, by the algorithm SplitMix64.
func (p *Process) roll() uint64 {
	p.dice += golden
	x := (p.dice ^ p.dice>>30) * 0xBF58476D1CE4E5B9
	x = (x ^ x>>27) * 0x94D049BB133111EB
	return x ^ x>>31
}

//go:linkname processRand
func processRand() uint64 {
	if running == nil {
		return rand()
	}
	return running.roll()
}

//go:linkname processIsRunning
func processIsRunning() bool { return running != nil }

// processOrder replaces the random number with which the runtime orders the ready cases of a
// select, and timers that are due at the same time.
func processOrder() uint32 {
	if running == nil || getg().bubble == nil {
		return cheaprand()
	}
	return uint32(running.roll())
}

func processGoesOn() {
	if p := running; p != nil && p.GoesOn != nil && getg().bubble != nil && getg() != p.host {
		p.GoesOn()
	}
}

func processSends() {
	if running != nil && running.SendsGoOn {
		processGoesOn()
	}
}

func processPanics(cause any) {
	if running != nil && getg().bubble != nil {
		running.Panicked(cause)
		runningPanicDefers.Add(-1)
		block()
	}
}
