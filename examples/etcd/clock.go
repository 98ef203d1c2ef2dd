// The library measures time in ticks. This file turns simulated time into ticks, and reports to the
// library what an application would notice over time: unreachable peers and lost snapshots.

package main

import (
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"raft-mutants/kit"
)

const heartbeatTicks = 2

type clock struct {
	period, next  kit.Time
	electionTicks int
	ticks         int
	// idle is the number of upcoming ticks that cannot start an election, because the leader has just
	// been heard. The node sets no timer for those ticks, and catches up on them at its next input.
	// That saves most of a follower's steps.
	idle int
	// The tick at which each peer was last heard from, and the snapshots that were sent recently, each
	// with the tick at which it was sent.
	lastHeard [16]int
	snapshots []sentSnapshot
}

type sentSnapshot struct {
	to   uint64
	tick int
}

// startClock chooses the length of a tick, and the number of ticks that matches the run's shortest
// election timeout. The library's longest timeout is always twice its shortest. The first tick
// comes at a random time, so that nodes do not tick together.
func (n *node) startClock() {
	c := &n.clock
	c.period = max(1, n.settings.HeartbeatMs/heartbeatTicks)
	c.electionTicks = max(heartbeatTicks+1, int((n.settings.ElectionMs[0]+c.period-1)/c.period))
	c.next = n.now + 1 + kit.Time(n.dice.Uint32N(uint32(c.period)))
}

func (c *clock) deadline() kit.Time { return c.next + kit.Time(c.idle)*c.period }

// tick first makes the ticks that were put off because they could not start an election. If the
// input is the timer, it then makes at most one more. Any further ticks that were missed while the
// node was paused are dropped, as with a time.Ticker.
func (n *node) tick(isTimer bool) {
	c := &n.clock
	for ; c.idle > 0 && c.next <= n.now; c.idle-- {
		c.next += c.period
		n.tickOnce()
	}
	if isTimer && c.next <= n.now {
		c.next = n.now + c.period
		n.tickOnce()
		n.loop.ready()
	}
}

func (n *node) tickOnce() {
	c := &n.clock
	c.ticks++
	if n.ForgetLeader && n.soft.Lead != raft.None && n.isSilent(nodeOf(n.soft.Lead)) {
		check(n.raw.ForgetLeader())
	}
	if n.ReportUnreachable && n.leads() {
		for id := range n.machine.members.All().All() {
			if n.isSilent(id) {
				n.raw.ReportUnreachable(peer(id))
			}
		}
	}
	// The library expects to be told whether each snapshot was delivered, but the simulated network
	// does not say. So report every snapshot as failed after an election timeout. If the snapshot did
	// arrive, the follower has acknowledged it, and the library ignores this report.
	for len(c.snapshots) > 0 && c.ticks-c.snapshots[0].tick >= c.electionTicks {
		n.raw.ReportSnapshot(c.snapshots[0].to, raft.SnapshotFailure)
		c.snapshots = c.snapshots[1:]
	}
	n.raw.Tick()
}

// isSilent reports whether a peer has not been heard from for longer than a heartbeat interval plus
// one tick. As a failure detector it is deliberately quick: one missed heartbeat is enough.
func (n *node) isSilent(id kit.ID) bool {
	return id != n.id && n.clock.ticks-n.clock.lastHeard[id] > heartbeatTicks+1
}

// wouldPutOffQuorumCheck reports whether a leadership transfer should be ignored, under the option
// TransferInTouch. That is so on a leader that has not recently heard from a majority of the
// voters. Each transfer restarts the library's CheckQuorum timer, so repeated transfers would keep
// such a leader from stepping down.
func (n *node) wouldPutOffQuorumCheck() bool {
	margin := 0
	for id := range n.machine.members.Voters.All() {
		if n.isSilent(id) {
			margin--
		} else {
			margin++
		}
	}
	return n.TransferInTouch && n.leads() && margin <= 0
}

// heard records that a message has arrived from a peer. Call it after the library has handled the
// message. An AppendEntries or a heartbeat of the current term has reset the election timer, so the
// next ticks are idle.
func (n *node) heard(m *pb.Message) {
	c := &n.clock
	c.lastHeard[nodeOf(m.GetFrom())] = c.ticks
	if kind := m.GetType(); m.GetTerm() == n.hard.GetTerm() && (kind == pb.MsgApp || kind == pb.MsgHeartbeat) {
		c.idle = c.electionTicks - 1
	}
}

func (n *node) sentSnapshot(to uint64) {
	c := &n.clock
	if !n.AwaitSnapshots {
		n.raw.ReportSnapshot(to, raft.SnapshotFinish)
		return
	}
	c.snapshots = slices.DeleteFunc(c.snapshots, func(sent sentSnapshot) bool { return sent.to == to })
	c.snapshots = append(c.snapshots, sentSnapshot{to, c.ticks})
}
