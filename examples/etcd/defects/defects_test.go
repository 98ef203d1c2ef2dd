package defects

import (
	"math"
	"testing"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

// A candidate counts its own vote only once that vote is on its disk, but the votes of the other
// two servers are a quorum without it. So server 1 leads term 1 before it has stored that term.
// After a crash it wins term 1 again, and writes a different entry at the same index.
func TestLeaderReusesItsTermAfterACrash(t *testing.T) {
	c := newCluster(t, 3, 3, raft.Config{})
	c.lost = func(m *pb.Message) bool { return m.GetType() == pb.MsgApp && m.GetTo() == 3 }
	c.servers[1].slowAppend = true
	c.elect(1)
	c.propose(1, "first") // reaches server 2

	c.restart(1)
	c.isolate(2)
	c.elect(1) // server 3 repeats its vote
	c.propose(1, "second")
	c.isolate()
	c.tick(2, 1)

	var held [2]string
	for i := range held {
		id := uint64(i + 1)
		entries, err := c.servers[id].disk.Entries(2, 3, math.MaxUint64)
		c.ok(err)
		c.expect(c.servers[id].Status().Applied == 2 && entries[0].GetTerm() == 1, "entry 2, of term 1, is applied")
		held[i] = string(entries[0].Data)
	}
	c.expect(held == [2]string{"second", "first"}, "two servers have applied different entries at one index")
}

// With only one voter, ReadIndex does not wait until the leader has committed an entry in its own
// term. So if a crash loses the latest commit index, a read after the restart can miss a write that
// was already acknowledged.
func TestLoneVoterReadsBehindItsLastCommit(t *testing.T) {
	c := newCluster(t, 1, 1, raft.Config{})
	c.elect(1)
	s := c.servers[1]
	c.ok(s.Propose([]byte("write")))
	c.work(s)
	s.slowAppend = true
	c.settle()
	c.expect(s.Status().Applied == 2, "the write is applied, and so answered")
	c.expect(len(s.appends) == 1 && len(s.appends[0].Entries) == 0, "only the commit index is unwritten")

	c.restart(1)
	s = c.servers[1]
	c.ok(s.Campaign())
	c.work(s)
	s.slowAppend = true
	c.settle()
	c.expect(c.readIndex(1) == 1 && s.Status().Applied == 1, "a read may be answered without the write")
}

// A follower takes on a snapshot's configuration as soon as Step receives the snapshot. The apply
// thread may still have older membership changes in its queue, and then applies them on top of that
// newer configuration.
func TestOlderChangeIsAppliedOverASnapshot(t *testing.T) {
	c := newCluster(t, 4, 4, raft.Config{})
	c.elect(1)
	leader, slow := c.servers[1], c.servers[2]
	slow.slowApply = true
	c.change(1, "r4")
	c.settle()
	c.isolate(2)
	c.change(1, "v4")
	c.settle()
	_, err := leader.disk.CreateSnapshot(c.commit(1), leader.conf, nil)
	c.ok(err)
	c.ok(leader.disk.Compact(c.commit(1)))

	c.lost = func(m *pb.Message) bool {
		slow.slowAppend = slow.slowAppend || m.GetType() == pb.MsgSnap // pause before the snapshot is stored
		return false
	}
	c.tick(1, 1)
	c.expect(c.commit(2) == c.commit(1) && c.voters(2) == "(1 2 3 4)", "the snapshot has been stepped")
	slow.slowApply = false
	c.settle()
	slow.slowAppend = false
	c.isolate()
	c.tick(electionTicks, 1)
	c.expect(slow.Status().Applied == leader.Status().Applied, "both have applied the whole log")
	c.expect(c.voters(1) == "(1 2 3 4)" && c.voters(2) == "(1 2 3)", "their configurations differ for good")
}

// Server 1, the leader, commits its own removal, but server 2 never learns of that commit and so
// still needs the vote of server 1. Server 1 has the longer log and refuses that vote. As a removed
// server, it cannot start an election itself.
func TestRemovedLeaderOutranksTheLastVoter(t *testing.T) {
	c := newCluster(t, 2, 2, raft.Config{StepDownOnRemoval: true})
	c.elect(1)
	c.lost = func(m *pb.Message) bool { return m.GetCommit() >= 2 || m.GetType() == pb.MsgApp && m.GetIndex() >= 2 }
	c.change(1, "r1")
	c.propose(1, "write")
	c.expect(c.voters(1) == "(2)" && c.voters(2) == "(1 2)", "only server 1 knows of its removal")

	c.isolate()
	c.tick(100*electionTicks, 1, 2)
	c.expect(!c.leads(1) && !c.leads(2), "nobody is elected, with both running and nothing lost")
}

// Without StepDownOnRemoval, which is off by default, a leader that has been removed stays leader.
// It drops every proposal, and its heartbeats keep the other servers from starting an election.
func TestRemovedLeaderStallsTheCluster(t *testing.T) {
	c := newCluster(t, 3, 3, raft.Config{CheckQuorum: true})
	c.elect(1)
	c.change(1, "r1")
	c.tick(100*electionTicks, 1, 2, 3)
	c.expect(c.leads(1) && c.servers[1].Propose(nil) == raft.ErrProposalDropped, "it leads, and drops proposals")
}

// ReadIndex skips its round of heartbeats if the configuration has only one voter, without checking
// that the leader is that voter. So a removed leader confirms reads by itself, even after the
// remaining voter has committed newer writes.
func TestRemovedLeaderReadsWithoutAQuorum(t *testing.T) {
	c := newCluster(t, 2, 2, raft.Config{})
	c.elect(1)
	c.change(1, "r1")
	c.settle()
	c.isolate(1)
	c.elect(2)
	c.propose(2, "write")
	c.expect(c.readIndex(1) < c.commit(2), "the old leader confirms a stale read")
}

// The leader proposes to leave a joint configuration only when it applies an entry, and that
// proposal is dropped during a leadership transfer. If the transfer fails and no client writes, the
// leader never proposes it again.
func TestFailedTransferLeavesTheConfigurationJoint(t *testing.T) {
	c := newCluster(t, 3, 5, raft.Config{})
	c.elect(1)
	c.isolate(3)
	c.change(1, "v4 v5")
	c.servers[1].TransferLeader(3)
	c.tick(2*electionTicks, 1)
	c.isolate()
	c.tick(100*electionTicks, 1, 2, 3, 4, 5)
	c.expect(c.leads(1) && c.servers[1].Status().LeadTransferee == raft.None, "the transfer has been given up")
	c.expect(c.voters(1) == "(1 2 3 4 5)&&(1 2 3)", "the idle cluster stays joint")
}

// With CheckQuorum, a leader that is cut off may take up to two election timeouts to step down, and
// serves lease reads until then. The other servers can elect a new leader after only one timeout.
func TestLeaseOutlivesAnElectionWithPerfectClocks(t *testing.T) {
	c := newCluster(t, 3, 3, raft.Config{PreVote: true, CheckQuorum: true, ReadOnlyOption: raft.ReadOnlyLeaseBased})
	c.elect(1)
	c.lost = func(*pb.Message) bool { return true } // so that the random timeouts decide nothing
	c.tick(electionTicks, 1, 2, 3)
	c.isolate(1)
	c.elect(2)
	c.propose(2, "write")
	c.expect(c.readIndex(1) < c.commit(2), "the old leader confirms a stale read")
}

// Leadership transfers and CheckQuorum share one timer, and each transfer restarts it. So a leader
// that is cut off never steps down while it keeps being asked for transfers.
func TestTransfersKeepACutOffLeaderInOffice(t *testing.T) {
	c := newCluster(t, 3, 3, raft.Config{CheckQuorum: true})
	c.elect(1)
	c.isolate(1)
	for round := range uint64(100) {
		c.servers[1].TransferLeader(2 + round%2)
		c.tick(electionTicks-1, 1)
	}
	c.expect(c.leads(1), "it still leads, having heard from nobody")
}

// Server 1, the leader, removes the other two servers by a joint change. It then crashes, and loses
// its commit index and an unsynced entry. So it restarts in the joint configuration, and needs a
// vote from one of the others. They refuse, because they have the lost entry and so the longer
// logs. They also know that they have been removed, so they start no election themselves.
func TestRemovedFollowersOutrankARestartedLeader(t *testing.T) {
	c := newCluster(t, 3, 3, raft.Config{StepDownOnRemoval: true})
	c.elect(1)
	const leavesJoint = 3 // the index of the entry that ends the joint change
	c.lost = func(m *pb.Message) bool { return m.GetType() == pb.MsgAppResp && m.GetIndex() == leavesJoint }
	c.change(1, "r2 r3")
	c.settle()
	c.servers[1].slowAppend = true
	c.propose(1, "write")
	c.restart(1)

	c.isolate()
	c.tick(100*electionTicks, 1, 2, 3)
	c.expect(c.voters(1) == "(1)&&(1 2 3)", "server 1 still needs a vote from another server")
	c.expect(c.voters(2) == "(1)" && c.voters(3) == "(1)", "the others know that they have been removed")
	c.expect(!c.leads(1) && !c.leads(2) && !c.leads(3), "nobody is elected, with all running and nothing lost")

	hard := c.servers[1].Status().HardState
	c.ok(c.servers[1].disk.SetHardState(&pb.HardState{Term: hard.Term, Vote: hard.Vote, Commit: new(uint64(leavesJoint))}))
	c.restart(1)
	c.tick(2*electionTicks, 1)
	c.expect(c.leads(1), "the commit index is all that server 1 lacked")
}
