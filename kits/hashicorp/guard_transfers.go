// A guard is a workaround for known defects of hashicorp/raft, switched on by the option
// avoid_defects. The guard in this file decides when, and to which node, leadership may be
// transferred.

package hashicorp

import (
	"cmp"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"raft-mutants/kit"
)

// transferGuard decides when, and to which follower, leadership may be transferred. For that it
// needs each follower's match index. The library does not expose that index, so transferGuard works
// it out from the AppendEntries replies that pass through the transport.
type transferGuard struct {
	followers [kit.MaxNodes]progress
}

// progress is what a leader has seen of one follower in one term.
type progress struct {
	term       uint64
	matchIndex uint64
	heardAt    time.Time
	// awaited is the leader's last log index at the time when it last began a leadership transfer to
	// this follower.
	awaited uint64
}

// in returns the record of a follower's progress. It first resets the record if that dates from an
// earlier term than the given one.
func (g *transferGuard) in(term uint64, follower kit.ID) *progress {
	if g.followers[follower].term < term {
		g.followers[follower] = progress{term: term}
	}
	return &g.followers[follower]
}

// observe updates a follower's match index, and the time at which it was last heard, from a
// successful reply to AppendEntries.
func (g *transferGuard) observe(follower kit.ID, q *raft.AppendEntriesRequest, r *raft.AppendEntriesResponse) {
	if known := g.in(q.Term, follower); r.Success && known.term == q.Term {
		known.matchIndex, known.heardAt = max(known.matchIndex, q.PrevLogEntry+uint64(len(q.Entries))), time.Now()
	}
}

// admit reports whether a leadership transfer to successor may begin now. If so, it records the
// leader's last index, which the successor must reach before another transfer to it is admitted.
//
// The reason is the defect stuck-transfer. For each transfer, the library queues a request to bring
// the successor up to date, and that queue holds only one request. A second transfer that finds the
// queue full blocks, and cannot be cancelled. If the leader then steps down, the library considers
// that transfer to be in progress for ever.
func (g *transferGuard) admit(term uint64, successor kit.ID, lastIndex uint64) bool {
	known := g.in(term, successor)
	if known.matchIndex < known.awaited {
		return false
	}
	known.awaited = lastIndex
	return true
}

// bestSuccessor returns the voter with the highest match index. On a tie, it returns the voter that
// replied most recently. voters must not be empty.
func (g *transferGuard) bestSuccessor(term uint64, voters kit.Set) kit.ID {
	return slices.MaxFunc(slices.Collect(voters.All()), func(a, b kit.ID) int {
		first, second := g.in(term, a), g.in(term, b)
		return cmp.Or(cmp.Compare(first.matchIndex, second.matchIndex), first.heardAt.Compare(second.heardAt))
	})
}
