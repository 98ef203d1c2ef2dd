// The service above a peer. It reads applyCh, holds the peer to that channel's contract, and asks for
// snapshots, as the course's tester does.

package lab

import (
	"encoding/binary"
	"fmt"
	"slices"

	"raft-mutants/kit"
)

// The names of the lab's own rules. `raft-mutants lab` explains each by its name.
const (
	ruleOfOrder          = "applies-in-order"
	ruleOfCommands       = "applies-its-own-log"
	ruleOfSnapshots      = "snapshots-move-forward"
	ruleOfSavedSnapshots = "saves-its-snapshot"
)

// image is the service's whole state, and so also the contents of a snapshot.
type image struct {
	// The index and the term of the last applied entry in the log.
	Index, Term uint64
	// AppliedAt is the index that this entry had on applyCh.
	AppliedAt int64
	// Digest is a hash of every command so far.
	Digest uint64
}

type service struct {
	image image
	// installedAt is the index on applyCh of the last snapshot that was installed.
	installedAt int64
}

// imageIn decodes a snapshot. Anything that is not one gives the empty state.
func imageIn(snapshot []byte) (decoded image) {
	_, _ = binary.Decode(snapshot, binary.BigEndian, &decoded)
	return decoded
}

func (i image) String() string {
	if i.Index == 0 {
		return "no snapshot"
	}
	return fmt.Sprintf("a snapshot through index %d", i.Index)
}

func (n *node) serveApplyCh() {
	for {
		message, isOpen := n.peer.receive()
		if !isOpen {
			return
		}
		if message.snapshotValid {
			n.install(message)
		} else if message.commandValid {
			n.apply(message)
		}
	}
}

func (n *node) install(message applyMsg) {
	sent, s := imageIn(message.snapshot), &n.service
	if len(message.snapshot) == 0 && message.snapshotIndex <= 0 {
		return // Some solutions pass on their saved snapshot at a start, even if there is none.
	}
	<-n.started
	if raft, asks := n.peer.raft.(conditionalInstaller); asks && !raft.CondInstallSnapshot(message.snapshotTerm, message.snapshotIndex, message.snapshot) {
		return
	}
	n.reflect(false)
	if sent.AppliedAt != int64(message.snapshotIndex) {
		n.Out.Broken(ruleOfSavedSnapshots, fmt.Sprintf("it sent applyCh SnapshotIndex %d together with %s", message.snapshotIndex, sent))
	} else if sent.AppliedAt < s.image.AppliedAt {
		n.Out.Broken(ruleOfSnapshots, fmt.Sprintf("it sent applyCh a snapshot through index %d, after index %d", sent.AppliedAt, s.image.AppliedAt))
	}
	s.image, s.installedAt = sent, sent.AppliedAt
}

func (n *node) apply(message applyMsg) {
	s, at, command := &n.service, int64(message.commandIndex), numberOf(message.command)
	// A service that asks before it installs a snapshot must ignore the commands that were on their way.
	if _, asks := n.peer.raft.(conditionalInstaller); asks && at <= s.installedAt {
		return
	}
	if at != s.image.AppliedAt+1 {
		n.Out.Broken(ruleOfOrder, fmt.Sprintf("it sent applyCh the command at index %d, when the service had reached index %d", at, s.image.AppliedAt))
		return
	}
	n.reflect(false)
	s.image.AppliedAt, s.image.Digest = at, kit.Digest(s.image.Digest, command)
	held, isHeld := n.entryOf(at, command)
	if !isHeld {
		// A snapshot from the leader has replaced the entry, and is on its way to the service.
		if s.image.Index >= n.mirror.snapshot.Index {
			n.Out.Broken(ruleOfCommands, fmt.Sprintf("it sent applyCh a command at index %d, which its log does not have there", at))
		}
		return
	}
	s.image.Index, s.image.Term = held.Index, held.Term
	n.Out.Apply(held.Index)
	n.Out.Digested(held.Index, s.image.Digest)
	if place := slices.Index(n.waiting, command); place >= 0 {
		n.waiting = slices.Delete(n.waiting, place, place+1)
		n.Out.Answer(command)
	}
	raft, snapshots := n.peer.raft.(snapshotter)
	if every := int64(n.Raft.SnapshotEvery); snapshots && n.HasSnapshots && every > 0 && at%every == 0 {
		snapshot, _ := binary.Append(nil, binary.BigEndian, s.image) // an image has a fixed size
		raft.Snapshot(int(at), snapshot)
	}
}

// entryOf finds the entry of the log that a command on applyCh comes from.
func (n *node) entryOf(appliedAt int64, command uint32) (kit.Entry, bool) {
	entries := n.mirror.disk.Entries
	place, found := n.mirror.disk.Find(uint64(appliedAt))
	if n.SkipsIndexes {
		place, found = n.mirror.disk.Find(n.service.image.Index + 1)
		for found && place < len(entries)-1 && entries[place].Command == 0 && command != 0 {
			place++
		}
	}
	if !found || entries[place].Command != command {
		return kit.Entry{}, false
	}
	return entries[place], true
}
