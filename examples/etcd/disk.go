// Disk writes, and recovery from the disk. The two Ready loops decide when the writes are synced.

package main

import (
	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"raft-mutants/kit"
)

// disk is the node's copy of what it has written to the simulated disk.
type disk struct {
	log    *raft.MemoryStorage // where the library reads its log
	ballot kit.Ballot          // the term and vote that were last written
}

// fallible is the storage as the library reads it. The library survives only one kind of error, a
// snapshot that is not available for the moment, so the other calls never fail.
type fallible struct {
	*raft.MemoryStorage
	out *kit.Turn
}

func (f fallible) Snapshot() (*pb.Snapshot, error) {
	if f.out.StorageError(kit.LoadSnapshotCall) != nil {
		return nil, raft.ErrSnapshotTemporarilyUnavailable
	}
	return f.MemoryStorage.Snapshot()
}

// recoverDisk rebuilds the library's storage and the state machine from the disk at a start. The
// commit index is stored as the disk's [kit.Note].
func (n *node) recoverDisk(boot *kit.Boot) {
	d, first := &n.disk, &pb.ConfState{}
	for _, id := range boot.FirstMembers {
		first.Voters = append(first.Voters, peer(id))
	}
	snapshot := &pb.Snapshot{Metadata: &pb.SnapshotMetadata{ConfState: first}}
	if stored := boot.Disk.Snapshot; stored != nil {
		snapshot = stored.Data.(*pb.Snapshot)
	}
	d.log = raft.NewMemoryStorage()
	check(d.log.ApplySnapshot(snapshot))
	n.restore(snapshot)
	for _, stored := range boot.Disk.Entries {
		entry := stored.Data.(*pb.Entry)
		n.changes.append(entry)
		check(d.log.Append([]*pb.Entry{entry}))
	}
	// A snapshot can reach the disk before a commit index that is as high, and a snapshot holds only
	// committed entries.
	commit, _ := boot.Disk.Note.(uint64)
	commit = max(commit, snapshot.Metadata.GetIndex())
	d.ballot = boot.Disk.Ballot
	n.hard = &pb.HardState{Term: new(d.ballot.Term), Vote: new(peer(d.ballot.Vote)), Commit: &commit}
	check(d.log.SetHardState(n.hard))
}

// write passes a hard state, a snapshot and entries to the simulated disk, without syncing them.
// Each of the three may be nil.
func (n *node) write(state *pb.HardState, snapshot *pb.Snapshot, entries []*pb.Entry) {
	var hard, log []kit.Write
	if state != nil {
		ballot := kit.Ballot{Term: state.GetTerm(), Vote: nodeOf(state.GetVote())}
		if n.mistake == noPersistVote {
			ballot.Vote = kit.Nobody
		}
		if ballot != n.disk.ballot {
			n.disk.ballot, hard = ballot, append(hard, ballot)
		}
		hard = append(hard, kit.Note{Data: state.GetCommit()})
	}
	if snapshot != nil {
		n.restore(snapshot)
		log = append(log, kit.Cut(n.machine.applied+1), stored(snapshot, true))
	}
	for _, entry := range entries {
		n.changes.append(entry)
		log = append(log, n.describe(entry))
	}
	if n.AtomicWrites || snapshot != nil {
		n.out.Write(append(hard, log...)...)
	} else { // entries first and then the hard state, as the library's README says
		n.out.Write(log...)
		n.out.Write(hard...)
	}
}

// publish lets the library read a snapshot and entries that have been written.
func (d *disk) publish(snapshot *pb.Snapshot, entries []*pb.Entry) {
	if snapshot != nil {
		check(d.log.ApplySnapshot(snapshot))
	}
	check(d.log.Append(entries))
}

func stored(snapshot *pb.Snapshot, installed bool) kit.Snapshot {
	metadata := snapshot.Metadata
	return kit.Snapshot{
		Index: metadata.GetIndex(), Term: metadata.GetTerm(), Members: new(membership(metadata.ConfState)),
		Installed: installed, Data: snapshot,
	}
}

func (n *node) describe(entry *pb.Entry) kit.Entry {
	described := kit.Entry{Index: entry.GetIndex(), Term: entry.GetTerm(), Data: entry}
	if entry.GetType() != pb.EntryNormal {
		described.Kind, described.Membership = kit.MembershipEntry, n.changes.last().members
	} else if len(entry.Data) > 0 {
		described.Kind, described.Command = kit.CommandEntry, decode(entry.Data)
	}
	return described
}
