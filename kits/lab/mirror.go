// Tells the harness how a peer's term, vote, log and snapshot have changed.
//
// The harness cannot read what a solution saves. So it is told of the peer's memory, as if all of that
// were on disk, and the saved bytes go along as a note. A restarted peer gets only those bytes. If it has
// forgotten something that other peers rely on, the harness then sees that disappear.

package lab

import (
	"fmt"

	"raft-mutants/kit"
)

// mirror is what the harness has been told.
type mirror struct {
	disk     kit.Disk
	snapshot image
	commit   uint64
	// hasSaved says that the persister has changed since, and savedBallot is what the peer held then.
	hasSaved    bool
	savedBallot kit.Ballot
}

func (n *node) noteSave() {
	n.mirror.hasSaved, n.mirror.savedBallot = true, n.mirror.disk.Ballot
	if n.peer.raft != nil {
		n.mirror.savedBallot = n.ballot()
	}
}

func (n *node) ballot() kit.Ballot {
	ballot := kit.Ballot{Term: uint64(max(0, numberAt(n.Term, n.raft()))), Vote: kit.ID(numberAt(n.Vote, n.raft()))}
	if ballot.Term == 0 || ballot.Vote < 0 || int(ballot.Vote) >= len(n.FirstMembers) {
		ballot.Vote = kit.Nobody
	}
	return ballot
}

// reflect reports what has changed, as one atomic write. isRevealing says that the peer is about to send
// a message. Until then it may keep a new term to itself, and may lose that term in a crash.
func (n *node) reflect(isRevealing bool) {
	if n.peer.raft == nil {
		return
	}
	m, ballot := &n.mirror, n.ballot()
	var writes []kit.Write
	write := func(one kit.Write) {
		writes = append(writes, one)
		m.disk.Write(one)
	}
	if !isRevealing && ballot.Term > m.disk.Term && !(m.hasSaved && m.savedBallot.Term == ballot.Term) && !n.hasEntryOf(ballot.Term) {
		ballot = m.disk.Ballot
	}
	if ballot != m.disk.Ballot {
		write(ballot)
	}
	if m.hasSaved {
		contents := n.peer.saved()
		m.hasSaved = false
		write(kit.Note{Data: contents})
		n.reflectSnapshot(imageIn(contents.snapshot), write)
	}
	n.reflectLog(write)
	n.Out.Write(writes...)
	// Figure 2, taken literally, lets a late AppendEntries lower commitIndex, and that does no harm.
	m.commit = max(m.commit, uint64(max(0, n.commitIndex(n.raft()))))
}

func (n *node) hasEntryOf(term uint64) bool {
	log := n.Log.in(n.raft())
	return lengthOf(log) > 0 && n.entryIn(log.Index(log.Len()-1)).term == term
}

func (n *node) reflectSnapshot(saved image, write func(kit.Write)) {
	previous := n.mirror.snapshot
	if saved.Index == previous.Index {
		return
	}
	if n.mirror.snapshot = saved; saved.Index < previous.Index {
		n.Out.Broken(ruleOfSavedSnapshots, fmt.Sprintf("it had saved a snapshot through index %d, and has replaced it with %s", previous.Index, saved))
		return
	}
	// A leader's snapshot that the service has already passed only compacts the log.
	write(kit.Snapshot{Index: saved.Index, Term: saved.Term, Installed: saved.Index > n.service.image.Index})
}

func (n *node) reflectLog(write func(kit.Write)) {
	m, log := &n.mirror, n.Log.in(n.raft())
	base := int(m.snapshot.Index)
	first, isKnown := n.firstIndex(n.raft())
	if isKnown && first > base+1 {
		n.Out.Broken(ruleOfSavedSnapshots, fmt.Sprintf("its log begins at index %d, but its persister has %s", first, m.snapshot))
		return
	}
	next := base + 1
	for ; next < first+lengthOf(log); next++ {
		held := n.entryIn(log.Index(next - first))
		described := kit.Entry{Index: uint64(next), Term: held.term, Command: held.command}
		if held.command != 0 {
			described.Kind = kit.CommandEntry
		}
		if place := next - base - 1; place >= len(m.disk.Entries) || m.disk.Entries[place] != described {
			write(described)
		}
	}
	if next-base-1 < len(m.disk.Entries) {
		write(kit.Cut(next))
	}
}
