// A node's effects and observations.

package subject

import "fmt"

// Turn collects what a node does in one step, in order. A crash may fall between any two effects.
type Turn[M, R any] struct {
	line     line
	traced   bool
	messages []M // a body is an index into these
	records  []R
}

// Traced reports whether the text of a message would be shown.
func (t *Turn[M, R]) Traced() bool { return t.traced }

// Send sends a message. The text is for traces, and may be empty.
func (t *Turn[M, R]) Send(to ID, message M, promise Promise, text string) {
	l := t.line.id(`{"send":{"to":`, to).promise(`,"promise":`, promise).
		number(`,"body":`, uint64(len(t.messages)))
	if text != "" {
		l = l.quoted(`,"text":`, text)
	}
	t.line, t.messages = l.text("}},"), append(t.messages, message)
}

// Write appends a record to the disk. List what it holds in the order in which recovery replays it.
func (t *Turn[M, R]) Write(record R, holds ...Held) { t.store(`{"write":`, record, holds) }

// Replace is like Write, and deletes all earlier records once this one is synced.
func (t *Turn[M, R]) Replace(record R, holds ...Held) { t.store(`{"replace":`, record, holds) }

func (t *Turn[M, R]) store(effect string, record R, holds []Held) {
	l := t.line.text(effect).number(`{"body":`, uint64(len(t.records))).text(`,"holds":[`)
	for _, held := range holds {
		l = l.held(held).text(",")
	}
	t.line, t.records = l.end().text("}},"), append(t.records, record)
}

// Sync begins to make every write so far durable. A [Synced] input follows.
func (t *Turn[M, R]) Sync() { t.line = t.line.text(`{"sync":{}},`) }

// Answer answers a client's command.
func (t *Turn[M, R]) Answer(command Command, result Result) {
	t.line = t.line.request(`{"answer":`, command).result(`,"result":`, result).text("}},")
}

// Redirect sends a command's client to the leader, which may be [Nobody].
func (t *Turn[M, R]) Redirect(command Command, leader ID) {
	t.line = t.line.request(`{"redirect":`, command).id(`,"leader":`, leader).text("}},")
}

// State reports a new role, term or vote. Report it before what it causes.
func (t *Turn[M, R]) State(role Role, term uint64, vote ID) {
	t.line = t.line.text(`{"state":{"role":"`).text(string(role)).number(`","term":`, term).
		id(`,"vote":`, vote).text("}},")
}

// Appended reports that the log now ends with this entry.
func (t *Turn[M, R]) Appended(entry Entry) { t.line = t.line.entry(`{"appended":`, entry).text("}},") }

// Truncated reports the removal of the entries from this index on.
func (t *Turn[M, R]) Truncated(from uint64) { t.observe(`{"truncated":{"from":`, from) }

// Committed reports a new commit index.
func (t *Turn[M, R]) Committed(index uint64) { t.observe(`{"committed":{"index":`, index) }

// Compacted reports that the node took a snapshot of its own state.
func (t *Turn[M, R]) Compacted(index uint64) { t.observe(`{"compacted":{"index":`, index) }

// Lease reports that until then, the node would answer reads without asking anyone.
func (t *Turn[M, R]) Lease(until Time) { t.observe(`{"lease":{"until":`, uint64(until)) }

func (t *Turn[M, R]) observe(before string, n uint64) { t.line = t.line.number(before, n).text("}},") }

// Applied reports an applied entry. executed is nil unless a command was executed just now.
func (t *Turn[M, R]) Applied(entry Entry, executed *Result, digest uint64) {
	l := t.line.entry(`{"applied":`, entry)
	if executed != nil {
		l = l.result(`,"executed":`, *executed)
	}
	t.line = l.number(`,"digest":`, digest).text("}},")
}

// Restored reports that a snapshot replaced the node's state, and its log up to this entry.
func (t *Turn[M, R]) Restored(index, term, digest uint64) {
	t.line = t.line.position(`{"restored":`, index, term).number(`,"digest":`, digest).text("}},")
}

// Configured reports the configuration by which the node now counts quorums, under "on_apply".
func (t *Turn[M, R]) Configured(members Membership) {
	t.line = t.line.membership(`{"configured":`, members).text("},")
}

func (t *Turn[M, R]) forget(traced bool) {
	clear(t.messages)
	clear(t.records)
	t.traced, t.messages, t.records = traced, t.messages[:0], t.records[:0]
}

func (t *Turn[M, R]) open() { t.line = t.line[:0].text(`{"out":[`) }

func (t *Turn[M, R]) close(deadline Time) {
	if t.line = t.line.end(); deadline != Never {
		t.line = t.line.word(`,"deadline":`, uint32(deadline))
	}
	t.line = t.line.text("}")
}

func (t *Turn[M, R]) closeWith(key, reason string) {
	t.line = t.line.end().text(`,"`).text(key).quoted(`":`, reason).text("}")
}

func (t *Turn[M, R]) closeOnPanic() {
	if cause := recover(); cause != nil {
		t.closeWith("panic", fmt.Sprint(cause))
	}
}
