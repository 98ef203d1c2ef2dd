// The library's raft.LogStore and raft.StableStore, on the simulated disk. As in BoltDB, there is
// one writer at a time, each call is one atomic and synced write, and readers see that write only
// once it is synced.

package hashicorp

import (
	"slices"
	"sync"

	"github.com/hashicorp/raft"

	"raft-mutants/kit"
	"raft-mutants/kit/tasks"
)

type store struct {
	process     *tasks.Process
	writer      sync.Mutex
	disk        kit.Disk
	isMonotonic bool
	isOpen      bool           // NewRaft has returned
	lastMembers kit.Membership // the configuration in the last membership entry that was written
	discarded   [2]uint64      // the first and last index that discardFrom has removed, or zeros
}

// lastVote holds the library's keys LastVoteTerm and LastVoteCand. It is stored as a [kit.Note],
// the simulated disk's place for data that the harness does not read. The library writes the two
// keys separately, so a crash can fall between them.
type lastVote struct {
	term      uint64
	candidate []byte
}

const currentTerm = "CurrentTerm"

// openStore opens a node's store. If the node belongs to the initial configuration and has no term
// on its disk yet, openStore writes what raft.BootstrapCluster would: term 1, and that
// configuration as entry 1.
func openStore(process *tasks.Process, isMonotonic bool) *store {
	s := &store{process: process, disk: process.Disk, isMonotonic: isMonotonic}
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
	switch log.Type {
	case raft.LogCommand:
		entry.Kind, entry.Command = kit.CommandEntry, commandIn(log)
	case raft.LogConfiguration:
		s.lastMembers = membersOf(raft.DecodeConfiguration(log.Data))
		entry.Kind, entry.Membership = kit.MembershipEntry, s.lastMembers
	}
	return entry
}

// update takes the writer's lock, calls decide for the writes to make, and waits until they are
// synced. Only then does it apply them to s.disk, the copy that readers see.
func (s *store) update(decide func() []kit.Write) error {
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
	return nil
}

func (s *store) lastVote() lastVote {
	vote, _ := s.disk.Note.(lastVote)
	return vote
}

func (s *store) GetUint64(key []byte) (uint64, error) {
	if string(key) == currentTerm {
		return s.disk.Term, nil
	}
	return s.lastVote().term, nil
}

func (s *store) Get([]byte) ([]byte, error) { return s.lastVote().candidate, nil }

func (s *store) SetUint64(key []byte, value uint64) error {
	if stored, _ := s.GetUint64(key); !s.isOpen && stored == value {
		return nil // NewRaft writes back the term that it has just read
	}
	return s.update(func() []kit.Write {
		if string(key) == currentTerm {
			return ballot(value, s.lastVote())
		}
		return ballot(s.disk.Term, lastVote{value, s.lastVote().candidate})
	})
}

func (s *store) Set(_, candidate []byte) error {
	return s.update(func() []kit.Write { return ballot(s.disk.Term, lastVote{s.lastVote().term, candidate}) })
}

// ballot returns the writes that store a term and a last vote. The [kit.Ballot] shows the harness
// the hard state as the library would read it after a restart: the vote counts only if it was cast
// in the current term.
func ballot(term uint64, vote lastVote) []kit.Write {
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
	s.update(func() []kit.Write { return []kit.Write{kit.Trim(index)} })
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
		s.update(func() []kit.Write { return []kit.Write{kit.Cut(index)} })
		s.discarded = [2]uint64{index, max(last, s.discarded[1])}
	}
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

func (s *store) GetLog(index uint64, log *raft.Log) error {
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
	return s.update(func() (writes []kit.Write) {
		s.discarded = [2]uint64{}
		for _, log := range logs {
			writes = append(writes, s.describe(log))
		}
		return writes
	})
}

// DeleteRange removes either the end of the log or its beginning. The library never deletes a range
// in the middle.
func (s *store) DeleteRange(from, through uint64) error {
	return s.update(func() []kit.Write {
		if last, _ := s.LastIndex(); through >= last {
			return []kit.Write{kit.Cut(from)}
		}
		return []kit.Write{kit.Trim(through)}
	})
}
