// The apply thread: commands, snapshots and reads.

package main

import (
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"raft-mutants/examples/etcd/subject"
)

type machine struct {
	store                subject.Store
	conf                 *pb.ConfState
	members              subject.Membership // the same as conf
	applied, appliedTerm uint64
	snapshotAt           uint64

	queue   []batch
	waiting []subject.Command // proposed here; at most one for each client
	reads   []raft.ReadState  // confirmed; the context of each is its command
}

// batch is a MsgStorageApply, and the time at which the thread will be done with it.
type batch struct {
	message *pb.Message
	due     subject.Time
}

func (m *machine) deadline() subject.Time {
	if len(m.queue) == 0 {
		return subject.Never
	}
	return m.queue[0].due
}

func (m *machine) await(command subject.Command) {
	m.waiting = slices.DeleteFunc(m.waiting, func(old subject.Command) bool {
		return old.Client == command.Client && old.Sequence <= command.Sequence
	})
	m.waiting = append(m.waiting, command)
}

func (n *node) queueApply(m *pb.Message) {
	due := n.now + subject.Time(n.dice.Uint32N(uint32(n.settings.ApplyMs)+1))
	n.machine.queue = append(n.machine.queue, batch{m, due})
}

// applyNext applies the oldest batch if it is due, and reports whether it was.
func (n *node) applyNext() bool {
	m := &n.machine
	if m.deadline() > n.now {
		return false
	}
	message := m.queue[0].message
	m.queue = slices.Delete(m.queue, 0, 1)
	n.applyAll(message.Entries, true)
	n.respond(message.Responses)
	return true
}

// applyAll passes over the entries that a snapshot has overtaken.
func (n *node) applyAll(entries []*pb.Entry, mayCompact bool) {
	m := &n.machine
	for _, entry := range entries {
		if entry.GetIndex() <= m.applied {
			continue
		}
		before, every := m.members.All(), n.settings.SnapshotEvery
		n.apply(entry)
		// A new server ignores a snapshot that does not list it, so adding one calls for a new one.
		grew := m.members.All()&^before != 0
		if mayCompact && every > 0 && (grew || m.applied-m.snapshotAt >= every) {
			n.compact()
		}
	}
}

func (n *node) apply(entry *pb.Entry) {
	m, described := &n.machine, n.describe(entry)
	var executed *subject.Result
	if described.Kind == subject.CommandEntry {
		result, outcome := m.store.Apply(described.Command)
		if outcome == subject.Executed {
			executed = &result
		}
		if i := slices.Index(m.waiting, described.Command); i >= 0 && outcome != subject.Outdated {
			m.waiting = slices.Delete(m.waiting, i, i+1)
			n.out.Answer(described.Command, result)
		}
	} else if change := changeIn(entry); change != nil {
		n.configure(n.raw.ApplyConfChange(change))
		defer n.ready()
	}
	m.applied, m.appliedTerm = described.Index, described.Term
	n.out.Applied(described, executed, m.store.Digest(m.members))
}

func (n *node) configure(conf *pb.ConfState) {
	n.machine.conf, n.machine.members = conf, membership(conf)
	n.out.Configured(n.machine.members)
}

func (n *node) compact() {
	m, log := &n.machine, n.disk.log
	m.snapshotAt = m.applied
	snapshot := must(log.CreateSnapshot(m.applied, m.conf, m.store.Encode()))
	if m.applied >= must(log.FirstIndex())+n.TrailingEntries {
		check(log.Compact(m.applied - n.TrailingEntries))
	}
	n.out.Compacted(m.applied)
	n.checkpoint(snapshot)
}

// install takes up a snapshot that the library has just accepted from the leader.
func (n *node) install(snapshot *pb.Snapshot) {
	if !n.SkipOvertaken {
		// The apply thread finishes its work before it is shown the snapshot.
		for _, batch := range n.machine.queue {
			n.applyAll(batch.message.Entries, false)
		}
	}
	n.out.Truncated(snapshot.Metadata.GetIndex() + 1)
	n.restore(snapshot)
}

func (n *node) restore(snapshot *pb.Snapshot) {
	m, metadata := &n.machine, snapshot.Metadata
	m.applied, m.appliedTerm, m.snapshotAt = metadata.GetIndex(), metadata.GetTerm(), metadata.GetIndex()
	members := membership(metadata.ConfState)
	n.changes = changes{{m.applied, members}}
	if m.applied > 0 {
		m.store = subject.DecodeStore(snapshot.Data)
		n.out.Restored(m.applied, m.appliedTerm, m.store.Digest(members))
	}
	n.configure(metadata.ConfState)
}

// read asks the library to confirm a get, and reports whether this node may.
func (n *node) read(command subject.Command) bool {
	mayAsk := n.leads() || n.settings.FollowerReads && n.soft.Lead != raft.None
	if !mayAsk || n.wouldReadUnsettled() {
		return false
	}
	n.raw.ReadIndex(command.Encode())
	return true
}

// wouldReadUnsettled is true of a lone voter that leads, and has applied nothing of its term.
func (n *node) wouldReadUnsettled() bool {
	m := &n.machine
	return n.CommitBeforeRead && n.leads() && m.appliedTerm != n.hard.GetTerm() &&
		m.members.Electors() == subject.SetOf(n.id)
}

func (n *node) answerReads() {
	m := &n.machine
	m.reads = slices.DeleteFunc(m.reads, func(read raft.ReadState) bool {
		if read.Index > m.applied && n.mistake != readBeforeApply {
			return false
		}
		command := subject.DecodeCommand(read.RequestCtx)
		n.out.Answer(command, m.store.Read(command.Key))
		return true
	})
}
