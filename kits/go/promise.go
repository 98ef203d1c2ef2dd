// Promises, by which a node tells the harness what each of its messages means.

package kit

// Promise tells the harness what a message commits its sender to: a term, a vote, or having stored
// the log up to an index. The harness cannot read messages, so it needs promises to check, for
// example, that a vote was on disk before it was sent. Promises are optional. The zero value
// promises nothing.
type Promise struct {
	kind        promiseKind
	term, index uint64
	candidate   ID
}

type promiseKind uint8

const (
	promisesTerm promiseKind = iota + 1
	promisesVote
	promisesAck
)

// PromiseTerm says that the sender has reached this term.
func PromiseTerm(term uint64) Promise { return Promise{kind: promisesTerm, term: term} }

// PromiseVote says that the sender votes for this candidate in this term.
func PromiseVote(term uint64, candidate ID) Promise {
	return Promise{kind: promisesVote, term: term, candidate: candidate}
}

// PromiseAck says that the sender's log matches the log of this term's leader, up to and including
// index.
func PromiseAck(term, index uint64) Promise {
	return Promise{kind: promisesAck, term: term, index: index}
}

// report appends the key "promise" to the unfinished JSON object of a message, to tell the harness
// which term, vote or stored entries the message commits its sender to. It appends nothing for the
// zero Promise.
func (p Promise) report(l line) line {
	switch p.kind {
	case promisesTerm:
		return l.number(`,"promise":{"term":`, p.term).text("}")
	case promisesVote:
		return l.number(`,"promise":{"vote":{"term":`, p.term).id(`,"candidate":`, p.candidate).text("}}")
	case promisesAck:
		return l.position(`,"promise":{"ack":`, p.index, p.term).text("}}")
	default:
		return l
	}
}
