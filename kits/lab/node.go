// One peer of a solution in a simulated run: its RPCs, its clients and its role.

package lab

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"raft-mutants/kit"
	"raft-mutants/kit/tasks"
)

type node struct {
	*tasks.Process
	*layout
	peer    *peer
	started chan struct{} // closed once Make has returned
	service service
	mirror  mirror
	// waiting has the clients' commands that Start has accepted, and that are not yet applied.
	waiting []uint32

	isAsking bool   // a call of GetState has not returned yet
	leadsIn  uint64 // the term in which GetState last said that the peer leads, or 0
	ledIn    uint64 // the last term in which it has led, or for which it had voted before this start
}

func startNode(solution solution, layout *layout, process *tasks.Process) *node {
	n := &node{Process: process, layout: layout, started: make(chan struct{}), ledIn: process.Disk.Term}
	n.mirror.disk = process.Disk
	contents, _ := process.Disk.Note.(saved)
	n.peer, n.service.image = solution.prepare(contents, n.noteSave), imageIn(contents.snapshot)
	n.mirror.snapshot = n.service.image
	n.Hurry(n.pace(), process.Raft.ElectionMs[0])
	n.Settle = n.settle
	n.StallSends()
	go n.serveApplyCh()
	go func() {
		solution.start(n.peer, int(n.Node), len(n.FirstMembers), n.call)
		n.reflect(true)
		close(n.started)
	}()
	return n
}

// pace returns the time on the solution's clock that the run's shortest election timeout stands for.
// Usually that is the solution's own shortest timeout. But Raft needs timeouts that are spread wider than
// the network's delays, so a solution whose timeouts are close together gets a faster network. So does
// one that soon gives up on a call, because a round trip may take most of an election timeout.
func (n *node) pace() time.Duration {
	bySpread := max(2*(n.LongestWait-n.ShortestWait), n.ShortestWait/3)
	byRetry := max(cmp.Or(n.Retry, n.ShortestWait), n.ShortestWait/5)
	return max(min(n.ShortestWait, bySpread, byRetry), time.Millisecond)
}

func (n *node) raft() reflect.Value { return reflect.ValueOf(n.peer.raft) }

// call stands in for labrpc's Call. A request promises nothing, because a solution may send it late, for
// example a RequestVote when it is no longer a candidate.
func (n *node) call(to int, method string, args, reply any) bool {
	request := requestOf(method, args)
	if kit.ID(to) == n.Node {
		return n.peer.handle(request).deliver(reply)
	}
	n.reflect(true)
	answer, err := n.Call(kit.ID(to), request, kit.Promise{}, 2*n.Raft.ElectionMs[1])
	return err == nil && answer.(message).deliver(reply)
}

func (n *node) Serve(from kit.ID, sent any) (any, kit.Promise) {
	request := sent.(message)
	reply := n.peer.handle(request)
	n.reflect(true)
	return reply, n.promiseOf(from, request, reply)
}

// promiseOf says what a reply commits this peer to, if its fields have the usual names.
func (n *node) promiseOf(from kit.ID, request, reply message) kit.Promise {
	term, hasTerm := request.number("Term", "CurrentTerm", "CandidateTerm", "LeaderTerm")
	if !hasTerm || uint64(term) != n.mirror.disk.Term {
		return kit.Promise{}
	}
	if reply.says("VoteGranted", "Granted") {
		return kit.PromiseVote(uint64(term), from)
	}
	previous, hasPrevious := request.number("PrevLogIndex")
	entries := request.field("Entries")
	if reply.says("Success") && hasPrevious && entries.Kind() == reflect.Slice && entries.Len() > 0 {
		return kit.PromiseAck(uint64(term), uint64(previous+n.CommitShift+entries.Len()))
	}
	return kit.Promise{}
}

func (n *node) Handle(input kit.Input) {
	if input.Kind != kit.Request {
		return
	}
	number := input.Command.Number
	if n.peer.raft != nil {
		if _, _, isLeader := n.peer.raft.Start(firstCommand + int(number)); isLeader {
			if !slices.Contains(n.waiting, number) {
				n.waiting = append(n.waiting, number)
			}
			return
		}
	}
	n.Out.Redirect(number, kit.Nobody)
}

// settle reports the peer's state once its goroutines are blocked. GetState takes the solution's lock,
// which one of those may hold, so it may not return until a later step.
func (n *node) settle() {
	n.reflect(false)
	if n.peer.raft == nil || n.isAsking {
		return
	}
	n.isAsking = true
	term, isLeader := n.peer.raft.GetState()
	n.isAsking, n.leadsIn = false, 0
	if isLeader {
		n.leadsIn, n.ledIn = uint64(term), uint64(term)
	}
}

func (n *node) Status() (kit.Role, uint64) {
	switch ballot := n.mirror.disk.Ballot; {
	case n.leadsIn > 0 && n.leadsIn == ballot.Term:
		return kit.Leader, n.mirror.commit
	case ballot.Vote == n.Node && ballot.Term > n.ledIn:
		return kit.Candidate, n.mirror.commit
	default:
		return kit.Follower, n.mirror.commit
	}
}
