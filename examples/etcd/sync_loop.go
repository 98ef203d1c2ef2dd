// The library's default Ready loop. It handles one Ready at a time: it writes the hard state, the
// snapshot and the entries, syncs them if the Ready says so, sends the messages, applies the
// committed entries, and calls Advance.
//
// The library goes on receiving messages and ticks during the sync, as it does behind its own Node
// interface. Their results come out together in the next Ready.

package main

import (
	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"raft-mutants/kit"
)

type syncLoop struct {
	*node
	unfinished *raft.Ready // the Ready that has been taken and not yet advanced
	postponed  []func()    // actions that wait for the unfinished Ready
}

func (l *syncLoop) ready() {
	if l.unfinished != nil || !l.raw.HasReady() {
		return
	}
	ready := l.takeReady()
	l.unfinished = &ready
	l.write(ready.HardState, ready.Snapshot, ready.Entries)
	l.disk.publish(ready.Snapshot, ready.Entries)
	if l.mistake == respondBeforeSync {
		l.sendMessages()
	}
	// MustSync speaks only for the hard state and the entries. A snapshot always has to be synced,
	// because one of the messages acknowledges it.
	if ready.MustSync || !raft.IsEmptySnap(ready.Snapshot) {
		l.out.Sync()
	} else {
		l.finish()
	}
}

func (l *syncLoop) synced() { l.finish() }

func (l *syncLoop) finish() {
	l.sendMessages()
	l.applyAll(l.unfinished.CommittedEntries, true)
	l.raw.Advance(*l.unfinished)
	l.unfinished = nil
}

func (l *syncLoop) sendMessages() {
	for _, m := range l.unfinished.Messages {
		l.send(m)
	}
	l.unfinished.Messages = nil
}

// work leaves a joint configuration first, and takes the next Ready last. A busy node always has
// another request and another Ready, so anything that came after those would wait for ever.
func (l *syncLoop) work() {
	for l.unfinished == nil {
		if l.leaveJoint() {
			continue
		}
		if len(l.postponed) > 0 {
			action := l.postponed[0]
			l.postponed = l.postponed[1:]
			action()
		} else if !l.raw.HasReady() {
			return
		}
		l.ready()
	}
}

func (l *syncLoop) betweenReadies(action func()) { l.postponed = append(l.postponed, action) }

// compacted leaves the snapshot to become durable with the next sync. Until then, a crash brings
// back the entries that the snapshot replaced.
func (l *syncLoop) compacted() {}

func (l *syncLoop) stall(uint32, kit.Time)      {}
func (l *syncLoop) deadline() kit.Time          { return kit.Never }
func (l *syncLoop) sendsEarly(*pb.Message) bool { return false }
