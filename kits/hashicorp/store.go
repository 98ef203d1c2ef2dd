// The library's raft.LogStore and raft.StableStore, on the simulated disk. As in BoltDB, there is
// one writer at a time, each call is one atomic and synced write, and readers see that write only
// once it is synced.

package hashicorp

import (
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"raft-mutants/kit"
	"raft-mutants/kit/tasks"
)

const failedReadTakes kit.Time = 5

type store struct {
	process     *tasks.Process
	writer      sync.Mutex
	disk        kit.Disk
	isMonotonic bool
	isOpen      bool           // NewRaft has returned
	lastMembers kit.Membership // the configuration in the last membership entry that was written
	discarded   [2]uint64      // the first and last index that discardFrom has removed, or zeros
	staged      uint64         // the commit index to store with the next entries
	cache       *raft.LogCache

	stopsAtLostChange bool // set by the option avoid_defects
}

// note is what the store keeps in a [kit.Note], the simulated disk's place for data that the harness
// does not read.
type note struct {
	// The library's keys LastVoteTerm and LastVoteCand. It writes them separately, so a crash can fall
	// between them.
	term      uint64
	candidate []byte
	commit    uint64
}

const currentTerm = "CurrentTerm"

// openStore opens a node's store. If the node belongs to the initial configuration and has no term
// on its disk yet, openStore writes what raft.BootstrapCluster would: term 1, and that
// configuration as entry 1.
func openStore(process *tasks.Process, isMonotonic bool) *store {
	s := &store{process: process, disk: process.Disk, isMonotonic: isMonotonic}
	s.staged = s.note().commit
	if s.disk.Term > 0 || !slices.Contains(process.FirstMembers, process.Node) {
		return s
	}
	var first raft.Configuration
	for _, id := range process.FirstMembers {
		first.Servers = append(first.Servers, raft.Server{ID: name[raft.ServerID](id), Address: name[raft.ServerAddress](id)})
	}
	entry := &raft.Log{Index: 1, Term: 1, Type: raft.LogConfiguration, Data: raft.EncodeConfiguration(first)}
	writes := []kit.Write{kit.Ballot{Term: 1, Vote: kit.Nobody}, s.describe(entry)}
	s.disk.Write(writes...)
	process.Out.Write(writes...)
	return s
}

// describe converts one of the library's log entries to the form that the harness can read. If the
// entry is a configuration, describe also records it in s.lastMembers.
func (s *store) describe(log *raft.Log) kit.Entry {
	entry := kit.Entry{Index: log.Index, Term: log.Term, Data: new(*log)}
	if command, found := commandIn(log); found {
		entry.Kind, entry.Command = kit.CommandEntry, command
	} else if log.Type == raft.LogConfiguration {
		s.lastMembers = membersOf(raft.DecodeConfiguration(log.Data))
		entry.Kind, entry.Membership = kit.MembershipEntry, s.lastMembers
	}
	return entry
}

// update is a write that the library asks for. If it fails, nothing of it is stored.
func (s *store) update(decide func() []kit.Write) error {
	err := s.process.Out.StorageError(kit.WriteCall, kit.SyncCall)
	if err == nil {
		s.commit(decide)
	}
	return err
}

// commit takes the writer's lock, calls decide for the writes to make, and waits until they are
// synced. Only then does it apply them to s.disk, the copy that readers see.
func (s *store) commit(decide func() []kit.Write) {
	s.writer.Lock()
	defer s.writer.Unlock()
	writes := decide()
	if s.isOpen {
		s.process.Persist(writes...)
	} else {
		// A node cannot wait while it starts. Its next sync covers these writes too.
		s.process.Out.Write(writes...)
	}
	s.disk.Write(writes...)
}

func (s *store) note() note {
	stored, _ := s.disk.Note.(note)
	return stored
}

func (s *store) GetUint64(key []byte) (uint64, error) {
	if string(key) == currentTerm {
		return s.disk.Term, nil
	}
	return s.note().term, nil
}

func (s *store) Get([]byte) ([]byte, error) { return s.note().candidate, nil }

func (s *store) SetUint64(key []byte, value uint64) error {
	if stored, _ := s.GetUint64(key); !s.isOpen && stored == value {
		return nil // NewRaft writes back the term that it has just read
	}
	return s.update(func() []kit.Write {
		if string(key) == currentTerm {
			return ballot(value, s.note())
		}
		return ballot(s.disk.Term, note{value, s.note().candidate, s.note().commit})
	})
}

func (s *store) Set(_, candidate []byte) error {
	return s.update(func() []kit.Write { return ballot(s.disk.Term, note{s.note().term, candidate, s.note().commit}) })
}

// ballot returns the writes that store a term and a last vote. The [kit.Ballot] shows the harness
// the hard state as the library would read it after a restart: the vote counts only if it was cast
// in the current term.
func ballot(term uint64, vote note) []kit.Write {
	cast := kit.Ballot{Term: term, Vote: kit.Nobody}
	if vote.term == term {
		cast.Vote = number(vote.candidate)
	}
	return []kit.Write{cast, kit.Note{Data: vote}}
}

// hasCommand reports whether the log has a client command at an index greater than after and at
// most through.
func (s *store) hasCommand(after, through uint64) bool {
	start, _ := s.disk.Find(after + 1)
	end, _ := s.disk.Find(max(after, through) + 1)
	return slices.ContainsFunc(s.disk.Entries[start:end], func(entry kit.Entry) bool { return entry.Kind == kit.CommandEntry })
}

// holds reports whether the log has an entry with this index and this term.
func (s *store) holds(index, term uint64) bool {
	place, found := s.disk.Find(index)
	return found && s.disk.Entries[place].Term == term
}

// discardThrough removes the log entries up to and including index. The library never asks for
// this: it is part of requestGuard's workaround for a log that conflicts with a snapshot.
func (s *store) discardThrough(index uint64) {
	s.discard(kit.Trim(index))
}

// discardFrom removes the log entries from index on, without the library's knowledge. It is part of
// requestGuard's workaround for a log that conflicts with a snapshot.
//
// The library caches its last index, and refuses new entries if it cannot read the old entries at
// their indexes. So until the library next stores entries, GetLog returns a placeholder of term 0
// for each discarded entry. No leader has an entry of term 0, so the library sees a conflict and
// overwrites it.
func (s *store) discardFrom(index uint64) {
	if last, _ := s.LastIndex(); last >= index {
		s.discard(kit.Cut(index))
		s.discarded = [2]uint64{index, max(last, s.discarded[1])}
	}
}

func (s *store) discard(write kit.Write) {
	s.commit(func() []kit.Write { return []kit.Write{write} })
	s.forgetCached()
}

func (s *store) IsMonotonic() bool { return s.isMonotonic }

func (s *store) FirstIndex() (uint64, error) { return s.indexAt(0), nil }

func (s *store) LastIndex() (uint64, error) { return s.indexAt(len(s.disk.Entries) - 1), nil }

func (s *store) indexAt(place int) uint64 {
	if len(s.disk.Entries) == 0 {
		return 0
	}
	return s.disk.Entries[place].Index
}

// readError returns the simulated error of a read, if there is one. A failed read takes time, because a
// leadership transfer repeats it without a pause until a timeout.
func (s *store) readError(call kit.StorageCall) error {
	err := s.process.Out.StorageError(call)
	if err != nil && s.isOpen {
		time.Sleep(s.process.Duration(failedReadTakes))
	}
	return err
}

func (s *store) GetLog(index uint64, log *raft.Log) error {
	if err := s.readError(kit.ReadCall); err != nil {
		return err
	}
	place, found := s.disk.Find(index)
	if !found && s.discarded[0] <= index && index <= s.discarded[1] && index > 0 {
		*log = raft.Log{Index: index, Type: raft.LogNoop}
		return nil
	}
	if !found {
		return raft.ErrLogNotFound
	}
	*log = *s.disk.Entries[place].Data.(*raft.Log)
	return nil
}

func (s *store) StoreLog(log *raft.Log) error { return s.StoreLogs([]*raft.Log{log}) }

func (s *store) StoreLogs(logs []*raft.Log) error {
	err := s.update(func() (writes []kit.Write) {
		s.discarded = [2]uint64{}
		for _, log := range logs {
			writes = append(writes, s.describe(log))
		}
		if note := s.note(); s.staged != note.commit {
			note.commit = s.staged
			writes = append(writes, kit.Note{Data: note})
		}
		return writes
	})
	// A leader takes up a new configuration even if it could not store the entry (the defect
	// unstored-change). Only a restart makes it forget that configuration.
	if err != nil && s.stopsAtLostChange && logs[0].Type == raft.LogConfiguration {
		panic(err)
	}
	return err
}

// DeleteRange removes either the end of the log or its beginning. The library never deletes a range
// in the middle.
func (s *store) DeleteRange(from, through uint64) error {
	if through == 0 {
		return nil
	}
	return s.update(func() []kit.Write {
		if last, _ := s.LastIndex(); through >= last {
			return []kit.Write{kit.Cut(from)}
		}
		return []kit.Write{kit.Trim(through)}
	})
}
