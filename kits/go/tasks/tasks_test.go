//go:build deterministic

// Tests of calls, timers, stalls and repeatability, on nodes that run small scripts instead of a
// Raft.

package tasks

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"raft-mutants/kit"
	"raft-mutants/kit/kittest"
)

// scripted is a test server. For each client command, it runs the script whose number is the
// command's key.
type scripted struct{ *Process }

// The scripts.
const (
	callPeer = iota
	callTwice
	streamTwice
	persist
	sleepOneSecond
	drawLots
	receive
	panicElsewhere
	raceTimers
)

// The values that a script reports when a call fails, in place of the reply.
const (
	timedOut = 1000 + iota
	broke
)

func TestMain(m *testing.M) {
	kittest.Main(m, func() {
		Main(kit.About{Name: "scripted"}, func(process *Process) (Server, error) {
			process.Hurry(time.Second, 100)
			return scripted{process}, nil
		})
	})
}

func (scripted) Status() (kit.Role, uint64) { return kit.Follower, 0 }

// Serve sleeps for as many milliseconds as the request says, and replies with that number.
func (s scripted) Serve(_ kit.ID, request any) (any, kit.Promise) {
	time.Sleep(s.Duration(kit.Time(request.(int))))
	return request, kit.Promise{}
}

// report passes a number to the test. It sends the number as a state machine's hash, because
// kittest records each of those with its time.
func (s scripted) report(value int) { s.Out.Digested(0, uint64(value)) }

func (s scripted) reportReply(reply any, err error) {
	switch {
	case errors.Is(err, ErrTimeout):
		s.report(timedOut)
	case errors.Is(err, ErrBroken):
		s.report(broke)
	default:
		s.report(reply.(int))
	}
}

func (s scripted) Handle(input kit.Input) {
	const timeout = 50
	switch input.Command.Key {
	case callPeer:
		s.reportReply(s.Call(1, int(input.Command.Value), kit.Promise{}, timeout))
	case callTwice:
		for _, delay := range []int{20, 5} {
			go func() { s.reportReply(s.Call(1, delay, kit.Promise{}, timeout)) }()
		}
	case streamTwice:
		stream := s.Dial(1)
		for _, delay := range []int{20, 5} {
			call := stream.Send(delay, kit.Promise{}, timeout)
			go func() { s.reportReply(call.Wait()) }()
		}
	case persist:
		s.Persist(kit.Note{})
		s.report(0)
	case sleepOneSecond:
		time.Sleep(time.Second)
		s.report(0)
	case drawLots:
		s.drawLots()
	case receive:
		ready := make(chan struct{})
		close(ready)
		for number := range int(input.Command.Value) {
			go func() {
				<-ready
				s.report(number)
			}()
		}
	case panicElsewhere:
		go func() { panic("out of order") }()
	case raceTimers:
		s.raceTimers(input.Command.Value == 1)
	}
}

// drawLots reports 20 results from each source of randomness in Go: the choice of a select, the
// iteration order of a map, and math/rand.
func (s scripted) drawLots() {
	ready, keys := make(chan struct{}), map[int]bool{}
	close(ready)
	for key := range 20 {
		keys[key] = true
		select {
		case <-ready:
			s.report(0)
		case <-ready:
			s.report(1)
		}
	}
	for key := range keys {
		s.report(key)
	}
	for range 20 {
		s.report(rand.N(1000))
	}
}

// begin starts two nodes, and has node 0 run a script.
func begin(t *testing.T, script, value int) *kittest.Cluster {
	c := kittest.Start(t, kittest.Setup{Nodes: 2})
	order(c, script, value)
	return c
}

func order(c *kittest.Cluster, script, value int) {
	c.Give(0, `{"request":{"key":%d,"value":%d}}`, script, value)
}

func reported(value uint64, at kit.Time) kittest.Digest { return kittest.Digest{Digest: value, At: at} }

// expect lets 200 ms pass, and checks that node 0 has reported exactly these values at these times.
func expect(t *testing.T, c *kittest.Cluster, want ...kittest.Digest) {
	t.Helper()
	if c.Run(200); !slices.Equal(c.Nodes[0].Digests, want) {
		t.Errorf("got %v, want %v", c.Nodes[0].Digests, want)
	}
}

func TestACallReturnsItsReply(t *testing.T) {
	expect(t, begin(t, callPeer, 10), reported(10, 12))
}

func TestACallTimesOutAndItsLateReplyIsDropped(t *testing.T) {
	expect(t, begin(t, callPeer, 80), reported(timedOut, 50))
}

func TestACallFailsOnlyWhenItsOwnConnectionBreaks(t *testing.T) {
	c := begin(t, callPeer, 10)
	c.Give(0, `{"disconnected":{"peer":2}}`)
	c.Run(3)
	c.Give(0, `{"disconnected":{"peer":1}}`)
	expect(t, c, reported(broke, 3))
}

func TestSeparateCallsAreServedSideBySide(t *testing.T) {
	expect(t, begin(t, callTwice, 0), reported(5, 7), reported(20, 22))
}

func TestCallsOnAStreamAreServedInTurn(t *testing.T) {
	expect(t, begin(t, streamTwice, 0), reported(20, 22), reported(5, 27))
}

func TestPersistWaitsForItsSync(t *testing.T) {
	expect(t, begin(t, persist, 0), reported(0, 1))
}

func TestAHurriedSecondTakesTheTimeThatWasAskedFor(t *testing.T) {
	expect(t, begin(t, sleepOneSecond, 0), reported(0, 100))
}

func TestRandomChoicesFollowFromTheSeed(t *testing.T) {
	lots := func(seed uint64) [][]kittest.Digest {
		c := kittest.Start(t, kittest.Setup{Nodes: 1, Seed: seed})
		order(c, drawLots, 0)
		return slices.Collect(slices.Chunk(c.Nodes[0].Digests, 20))
	}
	first, again, other := lots(1), lots(1), lots(2)
	for i, source := range []string{"select", "a map", "rand"} {
		if !slices.Equal(first[i], again[i]) || slices.Equal(first[i], other[i]) {
			t.Errorf("%s gave %v and %v for one seed, and %v for another", source, first[i], again[i], other[i])
		}
	}
}

// Go's local queue of runnable goroutines has 256 places, and any further goroutines wait in a
// global queue. This test overflows the local queue. One program hosts many simulated runs, so the
// order of the goroutines must not depend on what the program ran earlier.
func TestAThousandGoroutinesRunInOneOrderWhateverRanBefore(t *testing.T) {
	orderAfter := func(earlier int) []kittest.Digest {
		c := kittest.Start(t, kittest.Setup{Nodes: 2})
		c.Give(1, `{"request":{"key":%d,"value":%d}}`, receive, earlier)
		order(c, receive, 1000)
		return c.Nodes[0].Digests
	}
	if first := orderAfter(0); len(first) != 1000 || !slices.Equal(first, orderAfter(30)) {
		t.Errorf("%d goroutines ran, or their order differs", len(first))
	}
}

func TestStalledGoroutinesWaitWhileOthersRunAndGoOnWhenTheFaultEnds(t *testing.T) {
	c := kittest.Start(t, kittest.Setup{Nodes: 1})
	c.Give(0, `{"stall":{"one_in":2,"longest_ms":1000}}`)
	order(c, receive, 20)
	if done := len(c.Nodes[0].Digests); done == 0 || done == 20 {
		t.Errorf("%d of 20 goroutines ran at once", done)
	}
	c.Give(0, `{"stall":{"one_in":0,"longest_ms":0}}`)
	if done := len(c.Nodes[0].Digests); done != 20 {
		t.Errorf("%d of 20 goroutines had run when the fault ended", done)
	}
}

func TestAPanicOnAnyGoroutineEndsOnlyItsNode(t *testing.T) {
	c := begin(t, panicElsewhere, 0)
	if message := c.Nodes[0].Panic; !strings.HasPrefix(message, "out of order (tasks_test.go:") {
		t.Errorf("the panic was reported as %q", message)
	}
	c.Give(1, `{"request":{"key":%d}}`, persist)
	if c.Run(1); len(c.Nodes[1].Digests) != 1 {
		t.Error("the other node has stopped too")
	}
}

// raceTimers reports, 20 times, which of two timers that are due together wakes a select. isSwapped
// changes only which of their channels has the lower address.
func (s scripted) raceTimers(isSwapped bool) {
	for range 20 {
		first, second := time.After(time.Millisecond), time.After(time.Millisecond)
		if (reflect.ValueOf(first).Pointer() < reflect.ValueOf(second).Pointer()) == isSwapped {
			first, second = second, first
		}
		select {
		case <-first:
			s.report(0)
		case <-second:
			s.report(1)
		}
	}
}

func TestTheAddressesOfTimersDoNotDecideASelect(t *testing.T) {
	c := begin(t, raceTimers, 0)
	if c.Run(200); len(c.Nodes[0].Digests) != 20 {
		t.Fatalf("got %v, want 20 results", c.Nodes[0].Digests)
	}
	expect(t, begin(t, raceTimers, 1), c.Nodes[0].Digests...)
}
