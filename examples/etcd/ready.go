// The library's output. A Ready is taken after each call into the library, so the checks learn of
// every change as it happens, and not when it reaches the disk.

package main

import (
	"fmt"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"raft-mutants/examples/etcd/subject"
)

func (n *node) ready() {
	if !n.raw.HasReady() {
		return
	}
	ready := n.raw.Ready()
	n.observe(&ready)
	n.machine.reads = append(n.machine.reads, ready.ReadStates...)
	var held []*pb.Message
	for _, m := range ready.Messages {
		switch {
		case m.GetTo() == raft.LocalAppendThread:
			m.Responses = append(m.Responses, held...)
			n.disk.queue = append(n.disk.queue, m)
		case m.GetTo() == raft.LocalApplyThread:
			n.queueApply(m)
		case m.GetType() == pb.MsgVote && n.SyncBeforeAsking:
			held = append(held, m)
		default:
			n.send(m)
		}
	}
}

func (n *node) observe(ready *raft.Ready) {
	role, before := n.role(), n.hard
	if ready.SoftState != nil {
		n.soft = *ready.SoftState
	}
	if ready.HardState != nil {
		n.hard = ready.HardState
	}
	if n.soft.RaftState != raft.StateFollower {
		n.clock.idle = 0
	}
	if n.role() != role || !sameBallot(n.hard, before) {
		n.observeState()
	}
	if ready.Snapshot != nil {
		n.install(ready.Snapshot)
	}
	n.observeEntries(ready.Entries)
	if n.hard.GetCommit() != before.GetCommit() {
		n.out.Committed(n.hard.GetCommit())
	}
}

func (n *node) role() subject.Role {
	switch n.soft.RaftState {
	case raft.StateLeader:
		return subject.Leader
	case raft.StateCandidate:
		return subject.Candidate
	default:
		return subject.Follower
	}
}

func (n *node) observeState() { n.out.State(n.role(), n.hard.GetTerm(), nodeOf(n.hard.GetVote())) }

func (n *node) observeEntries(entries []*pb.Entry) {
	for _, entry := range entries {
		n.changes.append(entry)
		n.out.Appended(n.describe(entry))
	}
}

func (n *node) describe(entry *pb.Entry) subject.Entry {
	described := subject.Entry{Index: entry.GetIndex(), Term: entry.GetTerm()}
	switch {
	case entry.GetType() == pb.EntryConfChange:
		described.Kind, described.Membership = subject.ConfigEntry, n.changes.at(described.Index)
	case entry.GetType() == pb.EntryConfChangeV2:
		described.Kind, described.Membership = subject.MembershipEntry, n.changes.at(described.Index)
	case len(entry.Data) > 0:
		described.Kind, described.Command = subject.CommandEntry, subject.DecodeCommand(entry.Data)
	}
	return described
}

// respond delivers the responses of a storage thread.
func (n *node) respond(responses []*pb.Message) {
	for _, m := range responses {
		if m.GetTo() == peer(n.id) {
			n.step(m)
		} else {
			n.send(m)
		}
	}
}

func (n *node) send(m *pb.Message) {
	text := ""
	if n.out.Traced() {
		text = summary(m)
	}
	n.out.Send(nodeOf(m.GetTo()), m, n.promise(m), text)
	if m.GetType() == pb.MsgSnap {
		n.sentSnapshot(m.GetTo())
	}
}

func (n *node) promise(m *pb.Message) subject.Promise {
	kind, term := m.GetType(), m.GetTerm()
	switch {
	case kind == pb.MsgPreVote, kind == pb.MsgPreVoteResp && !m.GetReject():
		return subject.Promise{}
	case kind == pb.MsgVote && n.SyncBeforeAsking:
		return subject.PromiseVote(term, n.id)
	case kind == pb.MsgVoteResp && !m.GetReject():
		return subject.PromiseVote(term, nodeOf(m.GetTo()))
	case kind == pb.MsgAppResp && !m.GetReject():
		return subject.PromiseAck(term, m.GetIndex())
	case kind == pb.MsgVote, kind == pb.MsgHeartbeatResp, kind == pb.MsgTransferLeader:
		// These may leave before their term is on disk, and nobody relies on it.
		if term > n.disk.syncedTerm {
			return subject.Promise{}
		}
	case term == 0: // forwarded
		return subject.Promise{}
	}
	return subject.PromiseTerm(term)
}

func summary(m *pb.Message) string {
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

func sameBallot(a, b *pb.HardState) bool {
	return a.GetTerm() == b.GetTerm() && a.GetVote() == b.GetVote()
}
