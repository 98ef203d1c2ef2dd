// Unit tests of the guards, which are the workarounds for the library's known defects. No Raft node
// runs in these tests.

package hashicorp

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/hashicorp/raft"

	"raft-mutants/kit"
)

// follower returns the request filter of a fake follower in term 2, which has a snapshot up to
// index 10 and the log entries 9 to 12. The second result collects the requests that the filter
// passes on to the library.
func follower() (*requestGuard, *[]any) {
	g, delivered := &requestGuard{
		store:     &store{},
		snapshots: &snapshots{latest: &snapshot{meta: raft.SnapshotMeta{Index: 10, Term: 2}}},
		voters:    func() kit.Set { return kit.SetOf(0, 1, 2) },
		lock:      make(chan struct{}, 1),
	}, new([]any)
	for index := uint64(9); index <= 12; index++ {
		g.store.disk.Write(kit.Entry{Index: index, Term: 2})
	}
	g.deliver = func(request any) raft.RPCResponse {
		*delivered = append(*delivered, request)
		if q, ok := request.(*raft.AppendEntriesRequest); ok {
			return raft.RPCResponse{Response: &raft.AppendEntriesResponse{Term: 2, Success: q.Term == 2}}
		}
		return raft.RPCResponse{Response: &raft.InstallSnapshotResponse{Term: 2, Success: true}}
	}
	return g, delivered
}

func TestASnapshotIsInstalledOnlyIfTheNodeLacksItsLastEntry(t *testing.T) {
	for _, test := range []struct {
		name                        string
		term, lastIndex             uint64
		isInstalled, isAcknowledged bool
	}{
		{"older than the node's snapshot", 2, 5, false, true},
		{"within the log", 2, 12, false, true},
		{"beyond the log", 2, 13, true, true},
		{"old, from a deposed leader", 1, 5, false, false},
		{"new, from a deposed leader", 1, 13, false, false},
	} {
		g, delivered := follower()
		q := &install{InstallSnapshotRequest: raft.InstallSnapshotRequest{Term: test.term, LastLogIndex: test.lastIndex, LastLogTerm: 2}}
		reply := g.serve(q).Response.(*raft.InstallSnapshotResponse)
		isInstalled := (*delivered)[len(*delivered)-1] == q
		if isInstalled != test.isInstalled || reply.Success != test.isAcknowledged || reply.Term != 2 {
			t.Errorf("a snapshot that is %s: installed %t, with the reply %+v", test.name, isInstalled, reply)
		}
	}
}

func TestAnAppendIsChangedOnlyIfItsPreviousEntryIsCompacted(t *testing.T) {
	for _, test := range []struct {
		previous, count uint64
		want            string
	}{
		{previous: 5, count: 3, want: "after 0: [], commit 8"},
		{previous: 7, count: 5, want: "after 0: [11 12], commit 12"},
		{previous: 9, count: 2, want: "after 9: [10 11], commit 20"},
		{previous: 15, count: 1, want: "after 15: [16], commit 20"},
	} {
		g, delivered := follower()
		sent := &raft.AppendEntriesRequest{Term: 2, PrevLogEntry: test.previous, PrevLogTerm: 2, LeaderCommitIndex: 20}
		for i := range test.count {
			sent.Entries = append(sent.Entries, &raft.Log{Index: test.previous + 1 + i, Term: 2})
		}
		g.serve(sent)
		q, indexes := (*delivered)[0].(*raft.AppendEntriesRequest), []uint64{}
		for _, entry := range q.Entries {
			indexes = append(indexes, entry.Index)
		}
		if got := fmt.Sprintf("after %d: %v, commit %d", q.PrevLogEntry, indexes, q.LeaderCommitIndex); got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
		if sent.PrevLogEntry != test.previous || uint64(len(sent.Entries)) != test.count {
			t.Error("the request on the network has been changed")
		}
	}
}

func TestAReadSharesOnlyABarrierThatBeginsAfterIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		outcomes, results := make(chan error), make(chan error, 3)
		g := &readGuard{barrier: func() error { return <-outcomes }}
		read := func() { results <- g.confirm() }
		go read()
		synctest.Wait()
		go read()
		go read()
		synctest.Wait()

		outcomes <- nil
		if synctest.Wait(); len(results) != 1 || <-results != nil {
			t.Fatal("the first barrier did not confirm the first read alone")
		}
		outcomes <- raft.ErrLeadershipLost
		for range 2 {
			if err := <-results; !errors.Is(err, raft.ErrLeadershipLost) {
				t.Errorf("a later read got %v", err)
			}
		}
	})
}

func acknowledge(g *transferGuard, follower kit.ID, term, index uint64) {
	g.observe(follower, &raft.AppendEntriesRequest{Term: term, PrevLogEntry: index}, &raft.AppendEntriesResponse{Success: true})
}

func TestASecondTransferWaitsUntilItsSuccessorHasCaughtUp(t *testing.T) {
	g := &transferGuard{}
	expect := func(want bool, term uint64, successor kit.ID, when string) {
		if t.Helper(); g.admit(term, successor, 10) != want {
			t.Errorf("%s, a transfer is admitted: %t", when, !want)
		}
	}
	expect(true, 2, 1, "at first")
	acknowledge(g, 1, 2, 9)
	acknowledge(g, 1, 1, 10) // a late reply from an earlier term
	expect(false, 2, 1, "while the successor lags")
	expect(true, 2, 2, "to another successor")
	acknowledge(g, 1, 2, 10)
	expect(true, 2, 1, "once the successor has caught up")
	expect(true, 3, 2, "in a later term")
}

func TestTheBestSuccessorHasTheLongestLog(t *testing.T) {
	g := &transferGuard{}
	for follower, index := range []uint64{9, 5, 7, 6} {
		acknowledge(g, kit.ID(follower), 2, index)
	}
	if best := g.bestSuccessor(2, kit.SetOf(1, 2, 3)); best != 2 {
		t.Errorf("it chose node %d", best)
	}
}
