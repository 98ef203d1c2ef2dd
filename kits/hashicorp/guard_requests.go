// A guard is a workaround for known defects of hashicorp/raft, switched on by the option
// avoid_defects. The guards in this file filter the requests that arrive from other nodes. An
// application could put each of them in a wrapper around its own transport and log store.
// docs/libraries.md describes the defects that the comments name.

package hashicorp

import (
	"slices"

	"github.com/hashicorp/raft"

	"raft-mutants/kit"
)

// requestGuard changes or answers the requests that the library is known to mishandle. It changes only
// copies, since the network may deliver the same request again.
type requestGuard struct {
	node      kit.ID
	store     *store
	snapshots *snapshots
	// voters returns the voters of the node's latest configuration.
	voters func() kit.Set
	// deliver hands a request to the library's main loop, and waits for the reply.
	deliver func(request any) raft.RPCResponse
	// lock admits one request at a time, in order of arrival, as the library's main loop does. So no
	// other request can change the log after this code has inspected it and before the library handles
	// the request.
	lock chan struct{}
}

// serve handles one request from another node. If the library is known to mishandle such a request,
// serve passes on a changed copy or answers the request itself.
func (g *requestGuard) serve(request any) raft.RPCResponse {
	g.lock <- struct{}{}
	defer func() { <-g.lock }()
	g.dropLogBeforeSnapshot() // in case the node crashed after installing a snapshot and before this clean-up
	switch q := request.(type) {
	case *install:
		return g.install(q)
	case *raft.AppendEntriesRequest:
		return g.deliver(g.skipCoveredEntries(*q))
	case *raft.RequestVoteRequest:
		changed := *q
		changed.ID = g.asKnownVoter(q.ID)
		return g.deliver(&changed)
	case *raft.RequestPreVoteRequest:
		changed := *q
		changed.ID = g.asKnownVoter(q.ID)
		return g.deliver(&changed)
	case *raft.TimeoutNowRequest:
		// TimeoutNow makes even a non-voter start an election. The library relies on the voters to refuse
		// such a candidate, but asKnownVoter disables that refusal. So a non-voter must reject
		// TimeoutNow.
		if !g.voters().Has(g.node) {
			return raft.RPCResponse{Response: &raft.TimeoutNowResponse{}, Error: raft.ErrNotVoter}
		}
		return g.deliver(q)
	default:
		return g.deliver(request)
	}
}

// install follows steps 6 and 7 of InstallSnapshot in Figure 13 of the Raft paper, which the library
// leaves out.
//
// A node that already has the snapshot's last entry needs no snapshot. The library would restore it
// anyway, and so roll back its state machine (the defect old-snapshot) and its configuration
// (install-forgets-change). So install acknowledges such a snapshot, and does not pass it on.
//
// Any other node must discard its log. The library keeps the log, even where it conflicts with the
// snapshot (endless-install). So install removes the log.
func (g *requestGuard) install(q *install) raft.RPCResponse {
	// First deliver a heartbeat with the sender's term. The library rejects it if that term is stale,
	// and otherwise becomes the sender's follower, as it would for the InstallSnapshot.
	reply := g.deliver(&raft.AppendEntriesRequest{RPCHeader: q.RPCHeader, Term: q.Term, Leader: q.Leader})
	heard, isAnswered := reply.Response.(*raft.AppendEntriesResponse)
	if !isAnswered {
		return reply
	}
	covered, _ := g.snapshots.lastCovered()
	if !heard.Success || q.LastLogIndex <= covered || g.store.holds(q.LastLogIndex, q.LastLogTerm) {
		reply.Response = &raft.InstallSnapshotResponse{RPCHeader: heard.RPCHeader, Term: heard.Term, Success: heard.Success}
		return reply
	}
	// The log lacks the snapshot's last entry. So any entries at that index or later conflict with a
	// committed entry, and can be removed now. Earlier entries may be committed, and must stay until
	// the snapshot is on disk.
	g.store.discardFrom(q.LastLogIndex)
	reply = g.deliver(q)
	g.dropLogBeforeSnapshot()
	return reply
}

// dropLogBeforeSnapshot removes the log entries up to the latest snapshot's index, unless the log
// contains the snapshot's last entry. Without that entry, nothing shows that the older entries
// match the committed log. Yet the library would send them to followers if this node became leader.
func (g *requestGuard) dropLogBeforeSnapshot() {
	index, term := g.snapshots.lastCovered()
	if first, _ := g.store.FirstIndex(); first != 0 && first <= index && !g.store.holds(index, term) {
		g.store.discardThrough(index)
	}
}

// skipCoveredEntries lets a node accept an AppendEntries whose previous entry it has only in its snapshot.
// The library would refuse that request, and the leader would send the same snapshot again.
//
// A snapshot holds only committed entries, which every later leader has too. So the logs match, and the
// returned request has only the entries after the snapshot, with no previous entry to check.
func (g *requestGuard) skipCoveredEntries(q raft.AppendEntriesRequest) *raft.AppendEntriesRequest {
	covered, _ := g.snapshots.lastCovered()
	if covered == 0 || q.PrevLogEntry > covered || g.store.holds(q.PrevLogEntry, q.PrevLogTerm) {
		return &q
	}
	count := uint64(len(q.Entries))
	// The request does not show that this node's entries after the request's last entry match the
	// leader's log, so it must not commit them.
	q.LeaderCommitIndex = min(q.LeaderCommitIndex, q.PrevLogEntry+count)
	q.Entries = q.Entries[min(count, covered-q.PrevLogEntry):]
	q.PrevLogEntry, q.PrevLogTerm = 0, 0
	return &q
}

// asKnownVoter returns the candidate ID to put in a RequestVote or a pre-vote request, so that the
// library does not refuse a candidate merely for being unknown.
//
// The library refuses a candidate that is no voter in this node's configuration, which may be out of
// date (the defect unknown-candidate). It uses the ID for nothing else: it records a vote under the
// candidate's address. So this returns the ID of any known voter, and the candidate is judged by
// its term and its log, as section 4.1 of Ongaro's dissertation asks.
func (g *requestGuard) asKnownVoter(candidate []byte) []byte {
	voters := slices.Collect(g.voters().All())
	if len(voters) == 0 || slices.Contains(voters, number(candidate)) {
		return candidate
	}
	return []byte(name[string](voters[0]))
}
