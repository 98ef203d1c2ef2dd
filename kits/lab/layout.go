// Where a solution keeps the state of Figure 2, and how to read it.

package lab

import (
	"reflect"
	"time"
)

// layout is what a study has found out about a solution.
type layout struct {
	Term, Vote, Commit, Log path
	// EntryTerm and EntryCommand lead from an entry of the log to its fields.
	EntryTerm, EntryCommand path
	// CommitShift is added to the field Commit, in case the solution counts from another start.
	CommitShift int
	// CommitIsPlace says that the field Commit is a place in the slice Log, and not an index.
	CommitIsPlace bool
	// The first element of Log has the index Start until the log is compacted. After that, it has the
	// index Offset + Shift. The log counts as compacted while Offset differs from Unset.
	Start, Shift, Unset int
	Offset              path
	OffsetIsInEntry     bool
	// SkipsIndexes says that the indexes on applyCh are not those of the log, as when no-ops are left out.
	SkipsIndexes              bool
	HasSnapshots, Persists    bool
	ShortestWait, LongestWait time.Duration // before an election
	Retry                     time.Duration // before it repeats a RequestVote, or 0 if it never does
	Description               []string
}

// entry is an entry of a solution's log.
type entry struct {
	term    uint64
	command uint32 // the number of a client's command, or 0 for anything else
}

// numberAt reads an integer field, and returns -1 if it lies behind a nil pointer.
func numberAt(field path, holder reflect.Value) int {
	number, found := numberIn(field.in(holder))
	if !found {
		return -1
	}
	return number
}

// firstIndex returns the log index of the first element of the log, which may be a dummy entry. It
// returns false if the log is empty and only its entries could tell.
func (l *layout) firstIndex(raft reflect.Value) (int, bool) {
	if l.Offset.Steps == nil {
		return l.Start, true
	}
	holder := raft
	if l.OffsetIsInEntry {
		if log := l.Log.in(raft); lengthOf(log) > 0 {
			holder = log.Index(0)
		} else {
			return 0, false
		}
	}
	if offset := numberAt(l.Offset, holder); offset != l.Unset {
		return offset + l.Shift, true
	}
	return l.Start, true
}

func (l *layout) commitIndex(raft reflect.Value) int {
	if !l.CommitIsPlace {
		return numberAt(l.Commit, raft) + l.CommitShift
	}
	first, _ := l.firstIndex(raft)
	return first + numberAt(l.Commit, raft)
}

func (l *layout) entryIn(element reflect.Value) entry {
	read := entry{term: uint64(max(0, numberAt(l.EntryTerm, element)))}
	if command := l.EntryCommand.in(element); command.IsValid() && command.Elem().Kind() == reflect.Int {
		read.command = numberOf(int(command.Elem().Int()))
	}
	return read
}

func lengthOf(log reflect.Value) int {
	if !log.IsValid() {
		return 0
	}
	return log.Len()
}

// A command is given to Start as an int, as in the course's tests. It is the command's number plus this,
// so that a small number in a dummy entry or a no-op is not mistaken for a command.
const firstCommand = 1_000_000

func numberOf(command any) uint32 {
	number, _ := command.(int)
	return uint32(max(0, number-firstCommand))
}
