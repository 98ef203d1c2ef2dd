// The append thread, its records, and recovery from them.

package main

import (
	"math"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"raft-mutants/examples/etcd/subject"
)

// record is one write. One with a snapshot is a checkpoint: it has everything, and replaces all others.
type record struct {
	snapshot *pb.Snapshot
	entries  []*pb.Entry
	hard     *pb.HardState
}

type disk struct {
	// What has been written, synced or not.
	log  *raft.MemoryStorage
	hard *pb.HardState

	queue      []*pb.Message // each a MsgStorageAppend
	owesSync   bool
	syncing    bool
	responses  []*pb.Message // wait for that sync
	syncedTerm uint64
}

// load makes a record visible to the library.
func (d *disk) load(r record) {
	if r.snapshot != nil {
		check(d.log.ApplySnapshot(r.snapshot))
	}
	check(d.log.Append(r.entries))
	if r.hard != nil {
		d.hard = r.hard
	}
}

// recoverDisk replays the disk up to its first damaged record.
func (n *node) recoverDisk(boot *subject.Boot[record]) {
	d := &n.disk
	first := &pb.ConfState{}
	for id := range subject.SetOf(boot.FirstMembers...).All() {
		first.Voters = append(first.Voters, peer(id))
	}
	snapshot := &pb.Snapshot{Metadata: &pb.SnapshotMetadata{ConfState: first}}
	d.log = raft.NewMemoryStorage()
	d.load(record{snapshot: snapshot})
	damaged := false
	for _, slot := range boot.Disk {
		if damaged = !slot.Whole; damaged {
			break
		}
		if slot.Record.snapshot != nil {
			d.log, snapshot = raft.NewMemoryStorage(), slot.Record.snapshot
		}
		d.load(slot.Record)
	}
	// A snapshot can reach the disk before the commit index that covers it.
	commit := max(d.hard.GetCommit(), snapshot.Metadata.GetIndex())
	d.hard = &pb.HardState{Term: new(d.hard.GetTerm()), Vote: new(d.hard.GetVote()), Commit: &commit}
	check(d.log.SetHardState(d.hard))
	n.hard, d.syncedTerm = d.hard, d.hard.GetTerm()

	n.observeState()
	n.restore(snapshot)
	n.observeEntries(d.entriesAfter(snapshot))
	n.out.Committed(commit)
	if damaged {
		n.checkpoint(snapshot)
	}
}

func (d *disk) entriesAfter(snapshot *pb.Snapshot) []*pb.Entry {
	base, last := snapshot.Metadata.GetIndex(), must(d.log.LastIndex())
	if last == base {
		return nil
	}
	return must(d.log.Entries(base+1, last+1, math.MaxUint64))
}

// appendNext writes all that is queued, with one sync. It reports whether it did anything.
func (n *node) appendNext() bool {
	d := &n.disk
	if d.syncing || len(d.queue) == 0 && !d.owesSync {
		return false
	}
	for _, m := range d.queue {
		n.persist(m)
		d.responses = append(d.responses, m.Responses...)
	}
	d.queue = d.queue[:0]
	if d.syncing, d.owesSync = d.owesSync, false; d.syncing {
		n.out.Sync()
	}
	if !d.syncing || n.mistake == respondBeforeSync {
		n.release()
	}
	return true
}

func (n *node) synced() {
	n.disk.syncing, n.disk.syncedTerm = false, n.disk.hard.GetTerm()
	n.release()
}

func (n *node) release() {
	n.respond(n.disk.responses)
	n.disk.responses = n.disk.responses[:0]
}

func (n *node) persist(m *pb.Message) {
	d := &n.disk
	r := record{snapshot: m.Snapshot, entries: m.Entries}
	if m.Term != nil {
		r.hard = &pb.HardState{Term: m.Term, Vote: m.Vote, Commit: m.Commit}
		if n.mistake == noPersistVote {
			r.hard.Vote = nil
		}
		// As the library allows, a commit index that no response waits for is not synced.
		d.owesSync = d.owesSync || len(m.Responses) > 0 || !sameBallot(r.hard, d.hard)
	}
	d.owesSync = d.owesSync || len(r.entries) > 0
	d.load(r)
	switch {
	case r.snapshot != nil:
		n.checkpoint(r.snapshot)
	case n.AtomicWrites:
		n.write(r)
	default:
		// The order that the library's README gives.
		n.write(record{entries: r.entries})
		n.write(record{hard: r.hard})
	}
}

// checkpoint writes all that the log holds after its snapshot.
func (n *node) checkpoint(snapshot *pb.Snapshot) {
	n.write(record{snapshot, n.disk.entriesAfter(snapshot), n.disk.hard})
	n.disk.owesSync = true
}

func (n *node) write(r record) {
	holds := make([]subject.Held, 0, 8)
	if r.hard != nil {
		holds = append(holds, subject.HeldBallot(r.hard.GetTerm(), nodeOf(r.hard.GetVote())))
	}
	if r.snapshot != nil {
		base := r.snapshot.Metadata.GetIndex()
		holds = append(holds, subject.HeldSnapshot(base), subject.HeldCut(base+1))
	}
	for _, entry := range r.entries {
		holds = append(holds, subject.HeldEntry(entry.GetIndex(), entry.GetTerm()))
	}
	if r.snapshot != nil {
		n.out.Replace(r, holds...)
	} else if len(holds) > 0 {
		n.out.Write(r, holds...)
	}
}
