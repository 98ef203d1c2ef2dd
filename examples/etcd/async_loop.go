// The Ready loop for AsyncStorageWrites. The library sends its writes as MsgStorageAppend messages
// to an "append thread" of the application, and its committed entries as MsgStorageApply messages
// to an "apply thread". This file simulates both threads.

package main

import (
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"raft-mutants/kit"
)

// asyncLoop passes each write to the simulated disk as soon as the library asks for it. The append
// thread then takes the queued writes in batches, lets the library read each batch, and syncs it.
type asyncLoop struct {
	*node

	appends                 []*pb.Message // MsgStorageAppend messages that the thread has not taken yet
	owesSync                bool
	syncing                 bool
	responses               []*pb.Message // messages to deliver once the current sync completes
	syncingTerm, syncedTerm uint64

	applies      []batch
	stallOneIn   uint32
	longestStall kit.Time
}

// batch is a MsgStorageApply, and the time at which the apply thread will apply its entries.
type batch struct {
	message *pb.Message
	due     kit.Time
}

func (l *asyncLoop) ready() {
	if !l.raw.HasReady() {
		return
	}
	var held []*pb.Message
	for _, m := range l.takeReady().Messages {
		switch {
		case m.GetTo() == raft.LocalAppendThread:
			m.Responses = append(m.Responses, held...)
			l.queueAppend(m)
		case m.GetTo() == raft.LocalApplyThread:
			l.queueApply(m)
		case m.GetType() == pb.MsgVote && l.SyncBeforeAsking:
			held = append(held, m)
		default:
			l.send(m)
		}
	}
}

// work runs the two threads until neither has anything to do.
func (l *asyncLoop) work() {
	for l.ready(); l.appendNext() || l.applyNext() || l.leaveJoint(); {
	}
}

// betweenReadies runs the action at once, because this loop never keeps a Ready.
func (l *asyncLoop) betweenReadies(action func()) { action() }

// sendsEarly is true only for three kinds of message. No receiver relies on their term being
// durable.
func (l *asyncLoop) sendsEarly(m *pb.Message) bool {
	kind := m.GetType()
	return m.GetTerm() > l.syncedTerm &&
		(kind == pb.MsgVote || kind == pb.MsgHeartbeatResp || kind == pb.MsgTransferLeader)
}

func (l *asyncLoop) queueAppend(m *pb.Message) {
	l.appends = append(l.appends, m)
	hard := &pb.HardState{Term: m.Term, Vote: m.Vote, Commit: m.Commit}
	if raft.IsEmptyHardState(hard) {
		hard = nil
	}
	if m.Snapshot != nil && !l.SkipOvertaken {
		// Apply the queued entries first, as an apply thread that works strictly in order would. An old
		// membership change among them then alters the configuration that the library has already taken
		// from the snapshot (the defect overtaken-change).
		for _, batch := range l.applies {
			l.applyAll(batch.message.Entries, false)
		}
	}
	before := l.disk.ballot
	l.write(hard, m.Snapshot, m.Entries)
	// A MsgStorageAppend has no MustSync. The library allows a change of only the commit index to stay
	// unsynced, unless a response waits for it.
	l.owesSync = l.owesSync || l.disk.ballot != before || m.Snapshot != nil || len(m.Entries) > 0 ||
		hard != nil && len(m.Responses) > 0
}

func (l *asyncLoop) compacted() { l.owesSync = true }

// appendNext runs the append thread once, unless a sync is in progress. It adds all the queued
// writes to the library's storage, and starts one sync for them if they need it. It reports whether
// it did anything.
func (l *asyncLoop) appendNext() bool {
	if l.syncing || len(l.appends) == 0 && !l.owesSync {
		return false
	}
	for _, m := range l.appends {
		l.disk.publish(m.Snapshot, m.Entries)
		l.responses = append(l.responses, m.Responses...)
	}
	l.appends = l.appends[:0]
	if l.syncing, l.owesSync = l.owesSync, false; l.syncing {
		l.syncingTerm = l.disk.ballot.Term
		l.out.Sync()
	}
	if !l.syncing || l.mistake == respondBeforeSync {
		l.release()
	}
	return true
}

func (l *asyncLoop) synced() {
	l.syncing, l.syncedTerm = false, l.syncingTerm
	l.release()
}

func (l *asyncLoop) release() {
	l.respond(l.responses)
	l.responses = l.responses[:0]
}

func (l *asyncLoop) queueApply(m *pb.Message) {
	due := l.now + kit.Time(l.dice.Uint32N(uint32(l.settings.ApplyMs)+1))
	if l.stallOneIn > 0 && l.dice.Uint32N(l.stallOneIn) == 0 {
		due += kit.Time(l.dice.Uint32N(uint32(l.longestStall) + 1))
	}
	l.applies = append(l.applies, batch{m, due})
}

func (l *asyncLoop) stall(oneIn uint32, longest kit.Time) {
	if l.stallOneIn, l.longestStall = oneIn, longest; oneIn == 0 {
		for place := range l.applies {
			l.applies[place].due = min(l.applies[place].due, l.now)
		}
	}
}

func (l *asyncLoop) deadline() kit.Time {
	if len(l.applies) == 0 {
		return kit.Never
	}
	return l.applies[0].due
}

// applyNext applies the oldest queued batch if its time has come, and reports whether it did so.
func (l *asyncLoop) applyNext() bool {
	if l.deadline() > l.now {
		return false
	}
	message := l.applies[0].message
	l.applies = slices.Delete(l.applies, 0, 1)
	l.applyAll(message.Entries, true)
	l.respond(message.Responses)
	return true
}

// respond delivers the responses that the library attached to a MsgStorageAppend or a
// MsgStorageApply, once that work is done. Each goes either to this node's library or to a peer.
func (l *asyncLoop) respond(responses []*pb.Message) {
	for _, m := range responses {
		if m.GetTo() == peer(l.id) {
			l.step(m)
		} else {
			l.send(m)
		}
	}
}
