// What messages, records and entries amount to. The checks cannot read them, so the node says.

package subject

type claim uint8

const (
	promisesTerm claim = iota + 1
	promisesVote
	promisesAck
	holdsBallot
	holdsEntry
	holdsCut
	holdsSnapshot
)

// Promise is what a message commits its sender to. The zero value promises nothing.
type Promise struct {
	kind        claim
	term, index uint64
	candidate   ID
}

// PromiseTerm says that the sender has reached this term.
func PromiseTerm(term uint64) Promise { return Promise{kind: promisesTerm, term: term} }

// PromiseVote says that the sender votes for this candidate.
func PromiseVote(term uint64, candidate ID) Promise {
	return Promise{kind: promisesVote, term: term, candidate: candidate}
}

// PromiseAck says that the sender holds the log of this term's leader up to index.
func PromiseAck(term, index uint64) Promise {
	return Promise{kind: promisesAck, term: term, index: index}
}

// Held is one thing that a disk record holds.
type Held struct {
	kind        claim
	term, index uint64
	vote        ID
}

// HeldBallot is a term, and the vote in it or [Nobody].
func HeldBallot(term uint64, vote ID) Held { return Held{kind: holdsBallot, term: term, vote: vote} }

// HeldEntry is an entry, which replaces any from its index on.
func HeldEntry(index, term uint64) Held { return Held{kind: holdsEntry, index: index, term: term} }

// HeldCut is the removal of the entries from this index on.
func HeldCut(from uint64) Held { return Held{kind: holdsCut, index: from} }

// HeldSnapshot is a snapshot of the log up to index.
func HeldSnapshot(index uint64) Held { return Held{kind: holdsSnapshot, index: index} }

// EntryKind says what an [Entry] carries.
type EntryKind uint8

// The kinds of entry.
const (
	NoopEntry       EntryKind = iota
	CommandEntry              // Command
	ConfigEntry               // Membership.Voters, after an Add or a Remove
	MembershipEntry           // Membership, after a Reshape
)

// Entry is an entry of the log.
type Entry struct {
	Index, Term uint64
	Kind        EntryKind
	Command     Command
	Membership  Membership
}

// Role is a node's part in its term. One that only asks for pre-votes is a follower.
type Role string

// The roles.
const (
	Follower  Role = "follower"
	Candidate Role = "candidate"
	Leader    Role = "leader"
)
