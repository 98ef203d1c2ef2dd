// Package raft is a toy for the tests of the command `lab`. It is not Raft, and works only on a perfect
// network: a peer votes for whoever asks, one vote elects a leader, the leader commits without asking
// anyone, and followers copy its whole log. It takes no locks, and saves nothing.
package raft

import (
	"math/rand"
	"slices"
	"time"

	"toy/labrpc"
)

type ApplyMsg struct {
	CommandValid bool
	Command      any
	CommandIndex int
}

type Entry struct {
	Term    int
	Command any
}

type Message struct {
	Term, From, Base int
	Entries          []Entry
}

type Toy struct {
	me, currentTerm, votedFor, base, commitIndex int
	log                                          []Entry
	leads                                        bool
	deadline                                     time.Time
}

func Make(peers []*labrpc.ClientEnd, me int, _ *Persister, applyCh chan ApplyMsg) *Toy {
	t := &Toy{me: me, votedFor: -1}
	t.wait()
	go func() {
		for applied := 0; ; time.Sleep(50 * time.Millisecond) {
			t.tick(peers)
			for applied = max(applied, t.base); applied < t.commitIndex; applied = max(applied+1, t.base) {
				applyCh <- ApplyMsg{true, t.log[applied-t.base].Command, applied + 1}
			}
		}
	}()
	return t
}

func (t *Toy) wait() {
	t.deadline = time.Now().Add(time.Duration(300+rand.Intn(300)) * time.Millisecond)
}

// tick makes a leader send its log, and a candidate repeat its request for votes.
func (t *Toy) tick(peers []*labrpc.ClientEnd) {
	if !t.leads && !time.Now().Before(t.deadline) {
		t.currentTerm, t.votedFor = t.currentTerm+1, t.me
		t.wait()
	}
	sent, leads := Message{t.currentTerm, t.me, t.base, slices.Clone(t.log)}, t.leads
	for to, peer := range peers {
		if to != t.me && t.votedFor == t.me {
			go func() {
				var agrees bool
				if leads {
					peer.Call("Toy.Copy", &sent, &agrees)
				} else if peer.Call("Toy.Vote", &sent, &agrees) && agrees && t.votedFor == t.me {
					t.leads = true
				}
			}()
		}
	}
}

func (t *Toy) Vote(sent *Message, agrees *bool) {
	if *agrees = sent.Term > t.currentTerm || sent.Term == t.currentTerm && sent.From <= t.votedFor; *agrees {
		t.currentTerm, t.votedFor, t.leads = sent.Term, sent.From, false
		t.wait()
	}
}

func (t *Toy) Copy(sent *Message, agrees *bool) {
	if t.Vote(sent, agrees); *agrees {
		t.base, t.log, t.commitIndex = sent.Base, sent.Entries, sent.Base+len(sent.Entries)
	}
}

func (t *Toy) GetState() (int, bool) { return t.currentTerm, t.leads }

func (t *Toy) Start(command any) (int, int, bool) {
	if t.leads {
		t.log, t.commitIndex = append(t.log, Entry{t.currentTerm, command}), t.commitIndex+1
	}
	return t.commitIndex, t.currentTerm, t.leads
}

// Snapshot shortens the log, and throws the snapshot away.
func (t *Toy) Snapshot(index int, _ []byte) {
	if index > t.base {
		t.base, t.log = index, t.log[index-t.base:]
	}
}
