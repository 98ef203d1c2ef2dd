// The library's raft.SnapshotStore, on the simulated disk. Like the library's file store, it treats
// the snapshot with the highest term, and then the highest index, as the latest.

package hashicorp

import (
	"bytes"
	"fmt"
	"io"
	"time"

	"github.com/hashicorp/raft"

	"raft-mutants/kit"
	"raft-mutants/kit/tasks"
)

type snapshots struct {
	process  *tasks.Process
	machine  *machine
	closed   map[string]*snapshot
	latest   *snapshot
	written  string // the highest snapshot ID that has been written to disk, synced or not
	failures int    // how many loads have failed
}

// instantFailures is how many loads may fail before one of them takes time.
const instantFailures = 100

type snapshot struct {
	bytes.Buffer
	meta  raft.SnapshotMeta
	store *snapshots // nil once the snapshot is closed or cancelled
	isOwn bool       // this node took the snapshot, and did not receive it from a leader
}

func openSnapshots(process *tasks.Process, machine *machine) *snapshots {
	s := &snapshots{process: process, machine: machine, closed: map[string]*snapshot{}}
	if stored := process.Disk.Snapshot; stored != nil {
		s.add(stored.Data.(*snapshot))
		s.written = s.latest.ID()
	}
	return s
}

func (s *snapshots) add(done *snapshot) {
	if s.closed[done.ID()] = done; s.latest == nil || done.ID() >= s.latest.ID() {
		s.latest = done
	}
}

// lastCovered returns the index and the term of the latest snapshot's last entry, or zeros.
func (s *snapshots) lastCovered() (index, term uint64) {
	if s.latest == nil {
		return 0, 0
	}
	return s.latest.meta.Index, s.latest.meta.Term
}

func (s *snapshots) Create(
	version raft.SnapshotVersion, index, term uint64, members raft.Configuration, membersIndex uint64, _ raft.Transport,
) (raft.SnapshotSink, error) {
	return &snapshot{store: s, meta: raft.SnapshotMeta{
		Version: version, ID: fmt.Sprintf("%010d-%010d", term, index), Index: index, Term: term,
		Configuration: members, ConfigurationIndex: membersIndex,
	}}, nil
}

func (s *snapshots) List() ([]*raft.SnapshotMeta, error) {
	if s.latest == nil {
		return nil, nil
	}
	return []*raft.SnapshotMeta{new(s.latest.meta)}, nil
}

func (s *snapshots) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	if err := s.process.Out.StorageError(kit.LoadSnapshotCall); err != nil {
		if s.failures++; s.machine.isVoid {
			panic(err) // An application that cannot restore the leader's snapshot has to stop.
		}
		if s.failures%instantFailures == 0 {
			// A leadership transfer retries the load until its timeout, which comes only if time passes.
			time.Sleep(s.process.Duration(failedReadTakes))
		}
		return nil, nil, err
	}
	found := s.closed[id]
	return new(found.meta), io.NopCloser(bytes.NewReader(found.Bytes())), nil
}

// restoreLatest brings the state machine to the latest snapshot, without the library.
func (s *snapshots) restoreLatest() error {
	if s.latest == nil {
		return nil
	}
	return s.machine.Restore(io.NopCloser(bytes.NewReader(s.latest.Bytes())))
}

func (s *snapshot) ID() string { return s.meta.ID }

func (s *snapshot) Cancel() error {
	s.store = nil
	return nil
}

// Close writes the finished snapshot to disk, and waits for the sync. The write is skipped for a
// snapshot that this node took itself if a newer snapshot has been written meanwhile, because a
// restart reads only the newest.
func (s *snapshot) Close() error {
	store := s.store
	if store == nil {
		return nil
	}
	s.store, s.meta.Size = nil, int64(s.Len())
	if err := store.process.Out.StorageError(kit.SaveSnapshotCall); err != nil {
		return err
	}
	if !s.isOwn || s.ID() >= store.written {
		store.written, store.machine.isVoid = max(store.written, s.ID()), store.machine.isVoid || !s.isOwn
		store.process.Persist(kit.Snapshot{
			Index: s.meta.Index, Term: s.meta.Term, Members: new(membersOf(s.meta.Configuration)),
			Installed: !s.isOwn, KeepsLog: true, Data: s,
		})
	}
	store.add(s)
	return nil
}
