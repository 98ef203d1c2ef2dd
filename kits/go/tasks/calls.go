// Remote procedure calls between nodes, built on the harness's one-way messages.

package tasks

import (
	"errors"
	"slices"

	"raft-mutants/kit"
)

// The ways in which a call fails.
var (
	ErrTimeout = errors.New("no reply came in time")
	ErrBroken  = errors.New("the connection broke")
)

// packet is what travels over the simulated network: either a request (a *Pending) or a reply.
type packet interface {
	body() any
	arrive(at *Process, from kit.ID)
}

// Pending is a call whose request has been sent. [Pending.Wait] returns its outcome.
type Pending struct {
	request  any
	to       kit.ID
	deadline kit.Time
	stream   *Stream

	done  chan struct{}
	reply any
	err   error
}

type reply struct {
	to    *Pending
	value any
}

// Stream is a connection for pipelined calls. The caller may have several calls in flight, but the
// peer serves them one at a time, in order of arrival.
type Stream struct {
	process *Process
	to      kit.ID
	// The state of the receiving end: the process that got the stream's first call, and the calls that
	// it has not finished serving. All nodes live in one program, so both ends share this struct.
	server *Process
	queue  []*Pending
}

// Call sends a request, and waits up to timeout for its reply. promise tells the harness which term
// or vote the request commits this node to, and may be the zero [kit.Promise].
func (p *Process) Call(to kit.ID, request any, promise kit.Promise, timeout kit.Time) (any, error) {
	return p.send(&Pending{request: request, to: to}, promise, timeout).Wait()
}

// Dial opens a [Stream] to another node.
func (p *Process) Dial(to kit.ID) *Stream { return &Stream{process: p, to: to} }

// Send sends a request on the stream, and returns without waiting for the reply. Its arguments are
// those of [Process.Call].
func (s *Stream) Send(request any, promise kit.Promise, timeout kit.Time) *Pending {
	return s.process.send(&Pending{request: request, to: s.to, stream: s}, promise, timeout)
}

// Wait returns the reply, [ErrTimeout] or [ErrBroken].
func (c *Pending) Wait() (any, error) {
	<-c.done
	return c.reply, c.err
}

func (p *Process) send(call *Pending, promise kit.Promise, timeout kit.Time) *Pending {
	call.deadline, call.done = p.now+timeout, make(chan struct{})
	p.calls = append(p.calls, call)
	p.Out.Send(call.to, call, promise)
	return call
}

func (c *Pending) body() any { return c.request }

// arrive starts serving a request that has reached the process at. A request on a stream waits for
// the earlier requests of that stream. If the receiver has restarted since the stream's first
// request, the new request is dropped, as it would be on a dead TCP connection.
func (c *Pending) arrive(at *Process, from kit.ID) {
	s := c.stream
	if s == nil {
		go at.serve(from, c)
	} else if s.server == nil || s.server == at {
		if s.server, s.queue = at, append(s.queue, c); len(s.queue) == 1 {
			go s.serve(from)
		}
	}
}

func (s *Stream) serve(from kit.ID) {
	for ; len(s.queue) > 0; s.queue = s.queue[1:] {
		s.server.serve(from, s.queue[0])
	}
}

func (p *Process) serve(from kit.ID, call *Pending) {
	value, promise := p.server.Serve(from, call.request)
	p.Out.Send(from, reply{call, value}, promise)
}

func (r reply) body() any { return r.value }

func (r reply) arrive(at *Process, _ kit.ID) {
	at.end(func(call *Pending) bool { return call == r.to }, r.value, nil)
}

func (p *Process) expireCalls() {
	p.end(func(call *Pending) bool { return call.deadline <= p.now }, nil, ErrTimeout)
}

func (p *Process) breakCalls(peer kit.ID) {
	p.end(func(call *Pending) bool { return call.to == peer }, nil, ErrBroken)
}

// end completes every outstanding call for which isOver is true, with this value and error, and
// wakes the goroutines that wait for those calls.
func (p *Process) end(isOver func(*Pending) bool, value any, err error) {
	p.calls = slices.DeleteFunc(p.calls, func(call *Pending) bool {
		if !isOver(call) {
			return false
		}
		call.reply, call.err = value, err
		close(call.done)
		return true
	})
}

func (p *Process) nextTimeout() kit.Time {
	next := kit.Never
	for _, call := range p.calls {
		next = min(next, call.deadline)
	}
	return next
}
