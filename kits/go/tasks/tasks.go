// Package tasks lets raft-mutants, the harness, test a Raft that uses goroutines, timers and
// blocking calls. Build the program with
//
//	go run raft-mutants/kit/cmd/deterministic build
//
// In such a build, the package time uses the node's simulated clock. The seed of the run decides
// math/rand, even through a generator that was seeded at start-up, the choices of select, and the iteration order of maps. To keep runs repeatable, a
// node must not use files, sockets or crypto/rand, and must not share a channel with another node.
package tasks

import (
	"fmt"
	"log"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"raft-mutants/kit"
)

// Server is one running Raft node. Your code implements it.
type Server interface {
	// Serve handles a request that another node sent with [Process.Call] or [Stream.Send]. It returns
	// the reply, and what the reply commits this node to. It runs on a separate goroutine, and may
	// block.
	Serve(from kit.ID, request any) (reply any, promise kit.Promise)
	// Handle handles a client's command, or a request for a membership change or a leadership
	// transfer. Each call runs on a new goroutine, and may block.
	Handle(input kit.Input)
	// Status returns the node's role and commit index. It is called while all the node's goroutines
	// are blocked, so it must not block itself.
	Status() (role kit.Role, commit uint64)
}

// Start creates a node from the settings and the disk in process. It must not block. An error means
// that the node refuses to start.
type Start func(process *Process) (Server, error)

// Process is a node from one start until its next crash. It gives the node its disk, network and
// clock. After a crash its goroutines simply never run again, and their deferred calls do not run
// either.
type Process struct {
	*kit.Boot
	// Out takes the node's actions. Sync the disk with [Process.Persist], and never with Out.Sync.
	Out *kit.Turn
	// Settle, if it is set, runs on a new goroutine after each input, once all the others are blocked.
	// It may take a lock, which [Server.Status] may not.
	Settle func()

	server    Server
	scheduler *scheduler
	pace      time.Duration // how far the node's clock moves in one millisecond of the harness's time
	now, wake kit.Time
	syncs     []chan struct{}
	calls     []*Pending
	stalls    []*time.Timer // one timer for each delay of a goroutine, which resumes when the timer fires
	failure   string
}

// Main serves the harness on standard input and output, until the input ends.
func Main(about kit.About, start Start) {
	requireDeterminism()
	kit.MainOn(newCollector(), adapt(about), start.node)
}

func requireDeterminism() {
	if newScheduler == nil {
		log.Fatal("Build this program with: go run raft-mutants/kit/cmd/deterministic build")
	}
}

// adapt completes the description of the Raft for the harness. It declares that the nodes have
// goroutines that can be delayed, and want to be told when a connection breaks. It also makes
// traces show the request or the reply inside each packet.
func adapt(about kit.About) kit.About {
	describe := about.Describe
	if describe == nil {
		describe = kit.Describe
	}
	about.HasTasks, about.HearsBreaks, about.Retires = true, true, hasTooManyGoroutines
	about.Describe = func(message any) string { return describe(message.(packet).body()) }
	return about
}

func (start Start) node(boot *kit.Boot, out *kit.Turn) (node kit.Node, err error) {
	p := &Process{Boot: boot, Out: out, scheduler: newScheduler(boot.Seed), pace: time.Millisecond}
	p.scheduler.Panicked = p.fail
	p.run(boot.Now, func() { p.server, err = start(p) })
	return p, err
}

// Hurry changes the speed of the node's clock, so that it advances by own while the harness's clock
// advances by span milliseconds. For example, Hurry(time.Second, 150) makes a timeout of one
// second fire after 150 simulated ms. A library can then keep its usual timeouts, in their usual
// ratios to any timeouts that are hard-coded. Call Hurry in [Start].
func (p *Process) Hurry(own time.Duration, span kit.Time) { p.pace = own / time.Duration(span) }

// Duration converts milliseconds of the harness's time to a duration on the node's clock. See
// [Process.Hurry].
func (p *Process) Duration(span kit.Time) time.Duration { return time.Duration(span) * p.pace }

// Persist writes to the disk, and blocks until the writes are synced. A crash before then keeps
// either all of these writes or none.
func (p *Process) Persist(writes ...kit.Write) {
	done := make(chan struct{})
	p.syncs = append(p.syncs, done)
	p.Out.Write(writes...)
	p.Out.Sync()
	<-done
}

// Step implements [kit.Node], and your code should not call it. It delivers one input, and runs the
// node's goroutines until all are blocked.
func (p *Process) Step(input *kit.Input, now kit.Time) {
	p.run(now, func() {
		p.expireCalls()
		switch input.Kind {
		case kit.Timer, kit.StorageErrors:
		case kit.Synced:
			if len(p.syncs) == 0 {
				panic("the node called Out.Sync: with the package tasks, call Persist instead")
			}
			close(p.syncs[0])
			p.syncs = p.syncs[1:]
		case kit.Message:
			input.Body.(packet).arrive(p, input.Server)
		case kit.Disconnected:
			p.breakCalls(input.Server)
		case kit.Stall:
			p.stall(input.OneIn, input.Longest)
		default:
			go p.server.Handle(*input)
		}
	})
}

// Status implements [kit.Node], and your code should not call it.
func (p *Process) Status() kit.Status {
	role, commit := p.server.Status()
	return kit.Status{Role: role, Commit: commit, Deadline: min(p.wake, p.nextTimeout())}
}

// run sets the node's clock, calls begin, and runs the goroutines until all are blocked. It stores
// in p.wake the harness's time of the next timer, rounded up. If a goroutine has panicked, run
// panics too, so that the harness is told of the failure.
func (p *Process) run(now kit.Time, begin func()) {
	p.now, p.wake = now, kit.Never
	next := p.scheduler.Step(int64(p.Duration(now-p.Now)), begin)
	if p.Settle != nil {
		next = p.scheduler.Step(int64(p.Duration(now-p.Now)), func() { go p.Settle() })
	}
	if next := time.Duration(next); next >= 0 {
		p.wake = p.Now + kit.Time(min((next+p.pace-1)/p.pace, time.Duration(kit.Never-p.Now)))
	}
	if p.failure != "" {
		panic(p.failure)
	}
}

// fail records the first panic of any of the node's goroutines. It adds the file and line of the
// innermost stack frame that is not in Go's runtime.
func (p *Process) fail(cause any) {
	for depth := 1; p.failure == ""; depth++ {
		caller, file, line, found := runtime.Caller(depth)
		if !found || !strings.HasPrefix(runtime.FuncForPC(caller).Name(), "runtime.") {
			p.failure = fmt.Sprintf("%v (%s:%d)", cause, filepath.Base(file), line)
		}
	}
}
