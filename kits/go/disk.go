// The kinds of write that a node can make to its simulated disk, and the disk that results from
// them.

package kit

import (
	"cmp"
	"slices"
)

// Write is a change to a node's disk: a [Ballot], [Entry], [Cut], [Snapshot], [Trim] or [Note].
type Write interface {
	makeOn(disk *Disk)
	report(turn *Turn) line
}

// Ballot is Raft's hard state: the node's current term, and the candidate that it voted for in that
// term, or [Nobody].
type Ballot struct {
	Term uint64
	Vote ID
}

// RankedTerm combines a term and a candidate into one term. It is for a Raft that allows several leaders
// in one term, and orders them by ID. Such a Raft uses the result wherever this package asks for a term.
func RankedTerm(term uint64, candidate ID) uint64 { return 1<<31 | term<<4 | uint64(candidate) }

// Entry is a log entry. Writing it first removes any entries at its index or later.
type Entry struct {
	Index, Term uint64
	Kind        EntryKind
	Command     uint32 // the Number of the client's [Command], in a CommandEntry
	Membership  Membership
	Third       Set // a third set of voters, if a joint change was begun on top of another
	Data        any // anything that the node wants to get back with this entry at a restart
}

// EntryKind says what an [Entry] carries.
type EntryKind uint8

// The kinds of entry.
const (
	NoopEntry       EntryKind = iota
	CommandEntry              // a client's command, named by the field Command
	MembershipEntry           // a membership change; the field Membership is the configuration after it
)

// Cut is a write that removes the end of the log: the entry at this index and all later entries.
type Cut uint64

// Snapshot is a write that stores a snapshot of the log up to the entry with this Index and Term.
// The harness runs the state machine and keeps its contents, so the node need not serialise any
// state.
type Snapshot struct {
	Index, Term uint64
	Members     *Membership // the configuration stored in the snapshot, or nil if it stores none
	Installed   bool        // the snapshot came from another node, and also replaces the state machine
	KeepsLog    bool        // the entries that the snapshot covers stay in the log until a [Trim]
	Data        any         // anything that the node wants to get back with this snapshot at a restart
}

// Trim is a write that removes the beginning of the log, up to and including this index.
type Trim uint64

// Note is a write that stores anything else that a node must remember across a restart, such as its
// commit index. A disk holds one note, so each replaces the previous note.
type Note struct{ Data any }

// Disk is the state that results from a node's writes. After a crash it reflects every write that
// was synced, and perhaps the first few writes that were not.
type Disk struct {
	Ballot
	Snapshot *Snapshot
	Entries  []Entry
	Note     any
}

// Write applies writes to this in-memory Disk only, and does not tell the harness. A node can use
// it to keep a readable copy of what it has passed to [Turn.Write].
func (d *Disk) Write(writes ...Write) {
	for _, write := range writes {
		write.makeOn(d)
	}
}

// Find returns the position in Entries of the entry with this log index. If there is no such entry,
// it returns the position at which that entry would be, and false.
func (d *Disk) Find(index uint64) (place int, found bool) {
	return slices.BinarySearchFunc(d.Entries, index, func(entry Entry, index uint64) int {
		return cmp.Compare(entry.Index, index)
	})
}

func (b Ballot) makeOn(d *Disk) { d.Ballot = b }

func (n Note) makeOn(d *Disk) { d.Note = n.Data }

func (e Entry) makeOn(d *Disk) {
	Cut(e.Index).makeOn(d)
	d.Entries = append(d.Entries, e)
}

func (c Cut) makeOn(d *Disk) {
	place, _ := d.Find(uint64(c))
	d.Entries = d.Entries[:place]
}

func (t Trim) makeOn(d *Disk) {
	place, _ := d.Find(uint64(t) + 1)
	d.Entries = d.Entries[place:]
}

func (s Snapshot) makeOn(d *Disk) {
	if d.Snapshot = &s; !s.KeepsLog {
		Trim(s.Index).makeOn(d)
	}
}
