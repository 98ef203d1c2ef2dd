// The state machine: applying entries, taking and installing snapshots, and answering reads.

package main

import (
	"cmp"
	"encoding/binary"
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"raft-mutants/kit"
)

// commandBytes is the size of a command in the log, unless the run gives commands sizes of their own.
// A command is stored as its 4-byte number, padded with zeros.
const commandBytes = 24

func encode(command kit.Command) []byte {
	size := cmp.Or(command.Size, commandBytes)
	return binary.BigEndian.AppendUint32(make([]byte, 0, size), command.Number)[:size]
}

func decode(data []byte) uint32 { return binary.BigEndian.Uint32(data) }

type machine struct {
	conf                 *pb.ConfState
	members              kit.Membership // conf, converted to the kit's type
	applied, appliedTerm uint64
	snapshotAt           uint64

	waiting []uint32         // commands that were proposed on this node, and are not answered yet
	reads   []raft.ReadState // reads that the library has confirmed; each RequestCtx holds the command
}

func (m *machine) await(command uint32) {
	if !slices.Contains(m.waiting, command) {
		m.waiting = append(m.waiting, command)
	}
}

// applyAll applies entries in order, skipping any that an installed snapshot already covers. If
// mayCompact is true, it also takes snapshots as they become due.
func (n *node) applyAll(entries []*pb.Entry, mayCompact bool) {
	m := &n.machine
	for _, entry := range entries {
		if entry.GetIndex() <= m.applied {
			continue
		}
		before, every := m.members.All(), n.settings.SnapshotEvery
		n.apply(entry)
		// The library on a new server ignores a snapshot whose configuration does not include that
		// server. So take a fresh snapshot whenever a server is added.
		grew := m.members.All()&^before != 0
		if mayCompact && every > 0 && (grew || m.applied-m.snapshotAt >= every) {
			n.compact()
		}
	}
}

func (n *node) apply(entry *pb.Entry) {
	m := &n.machine
	m.applied, m.appliedTerm = entry.GetIndex(), entry.GetTerm()
	n.out.Apply(m.applied)
	if change := changeIn(entry); change != nil {
		n.configure(n.raw.ApplyConfChange(change))
		n.loop.ready()
	} else if len(entry.Data) > 0 {
		if i := slices.Index(m.waiting, decode(entry.Data)); i >= 0 {
			n.out.Answer(m.waiting[i])
			m.waiting = slices.Delete(m.waiting, i, i+1)
		}
	}
}

func (n *node) configure(conf *pb.ConfState) {
	n.machine.conf, n.machine.members = conf, membership(conf)
	n.out.Configured(n.machine.members)
}

func (n *node) compact() {
	m, log := &n.machine, n.disk.log
	m.snapshotAt = m.applied
	snapshot := must(log.CreateSnapshot(m.applied, m.conf, nil))
	if m.applied >= must(log.FirstIndex())+n.TrailingEntries {
		check(log.Compact(m.applied - n.TrailingEntries))
	}
	n.out.Write(stored(snapshot, false))
	n.loop.compacted()
}

// restore replaces the state machine with a snapshot, from the disk or from the leader.
func (n *node) restore(snapshot *pb.Snapshot) {
	m, metadata := &n.machine, snapshot.Metadata
	m.applied, m.appliedTerm, m.snapshotAt = metadata.GetIndex(), metadata.GetTerm(), metadata.GetIndex()
	n.changes = changes{{m.applied, membership(metadata.ConfState)}}
	n.configure(metadata.ConfState)
}

// read starts a ReadIndex request for a get. It returns false, and does nothing, if this node
// cannot serve the read now.
func (n *node) read(command kit.Command) bool {
	mayAsk := n.leads() || n.settings.FollowerReads && n.soft.Lead != raft.None
	if !mayAsk || n.wouldReadUnsettled() {
		return false
	}
	n.raw.ReadIndex(encode(command))
	return true
}

// wouldReadUnsettled reports whether a read must be refused, under the option CommitBeforeRead.
// That is so on a leader that is the only voter and has not yet applied an entry of its own term.
// The library would confirm the read at once, with a commit index that may be out of date (the
// defect lone-read).
func (n *node) wouldReadUnsettled() bool {
	m := &n.machine
	return n.CommitBeforeRead && n.leads() && m.appliedTerm != n.hard.GetTerm() &&
		m.members.Electors() == kit.SetOf(n.id)
}

func (n *node) answerReads() {
	m := &n.machine
	m.reads = slices.DeleteFunc(m.reads, func(read raft.ReadState) bool {
		if read.Index > m.applied && n.mistake != readBeforeApply {
			return false
		}
		n.out.Answer(decode(read.RequestCtx))
		return true
	})
}
