// The library's output comes in a struct called Ready. This file has what the two ways of handling
// a Ready share. The two ways themselves are in sync_loop.go and async_loop.go.

package main

import (
	"fmt"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"raft-mutants/kit"
)

// readyLoop is one of the library's two documented ways to handle its output.
type readyLoop interface {
	// ready handles the library's next Ready, if there is one and the loop is free to take it.
	ready()
	// work does everything that can be done without waiting for the disk or for the clock.
	work()
	// deadline is the time at which work has more to do.
	deadline() kit.Time
	// stall makes the thread that applies entries, if the loop has one, fall behind now and then: at one
	// batch in oneIn, by up to longest. A oneIn of 0 ends that.
	stall(oneIn uint32, longest kit.Time)
	// synced tells the loop that its sync has completed.
	synced()
	// compacted tells the loop that the node has written a snapshot of its own state machine.
	compacted()
	// betweenReadies runs an action as soon as the loop holds no unfinished Ready.
	betweenReadies(action func())
	// sendsEarly reports whether the library allows a message to leave before its term is synced, and
	// this message does so.
	sendsEarly(m *pb.Message) bool
}

// takeReady takes the library's next Ready, and notes the state and the confirmed reads in it.
func (n *node) takeReady() raft.Ready {
	ready := n.raw.Ready()
	if ready.SoftState != nil {
		n.soft = *ready.SoftState
	}
	if ready.HardState != nil {
		n.hard = ready.HardState
	}
	if n.soft.RaftState != raft.StateFollower {
		n.clock.idle = 0
	}
	n.machine.reads = append(n.machine.reads, ready.ReadStates...)
	return ready
}

func (n *node) send(m *pb.Message) {
	if m.GetTo() == raft.None {
		return // A transport drops a message that has no address.
	}
	n.out.Send(nodeOf(m.GetTo()), m, n.promise(m))
	if m.GetType() == pb.MsgSnap {
		n.sentSnapshot(m.GetTo())
	}
}

// promise tells the harness what a message commits its sender to: a term, a vote, or having stored
// the log up to an index.
func (n *node) promise(m *pb.Message) kit.Promise {
	kind, term := m.GetType(), m.GetTerm()
	switch {
	case kind == pb.MsgPreVote, kind == pb.MsgPreVoteResp && !m.GetReject():
		return kit.Promise{}
	case kind == pb.MsgVote && (n.SyncBeforeAsking || n.ReadyLoop == synchronous):
		return kit.PromiseVote(term, n.id)
	case kind == pb.MsgVoteResp && !m.GetReject():
		return kit.PromiseVote(term, nodeOf(m.GetTo()))
	case kind == pb.MsgAppResp && !m.GetReject():
		return kit.PromiseAck(term, m.GetIndex())
	case n.loop.sendsEarly(m):
		return kit.Promise{}
	case term == 0: // a request that is forwarded to the leader has no term
		return kit.Promise{}
	}
	return kit.PromiseTerm(term)
}

func summary(message any) string {
	m := message.(*pb.Message)
	text := fmt.Sprintf("%v term %d, index %d (term %d), commit %d",
		m.GetType(), m.GetTerm(), m.GetIndex(), m.GetLogTerm(), m.GetCommit())
	if len(m.Entries) > 0 {
		text += fmt.Sprintf(", %d entries", len(m.Entries))
	}
	if m.Snapshot != nil {
		text += fmt.Sprintf(", snapshot at %d", m.Snapshot.Metadata.GetIndex())
	}
	if m.GetReject() {
		text += ", rejected"
	}
	return text
}
