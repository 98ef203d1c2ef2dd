// How a node reports its actions to the harness: messages, writes, applied entries and answers to
// clients.

package kit

import "strings"

// Turn collects a node's actions during one step, which is the handling of one input. The harness
// then carries them out in order, and may crash the node between any two actions.
type Turn struct {
	line     line
	traced   bool
	describe func(message any) string
	// Every message sent in this run, and every entry, snapshot and note written. The harness is given
	// only their positions in these lists.
	messages []any
	written  []Write
	// failing belongs to the node that is taking this step.
	failing *storageErrors
	// broken is the JSON of the first rule that the node has reported broken in this step.
	broken line
}

// Send sends a message, which may be lost, delayed or duplicated. promise tells the harness which
// term, vote or stored entries the message commits this node to, and may be the zero [Promise].
func (t *Turn) Send(to ID, message any, promise Promise) {
	l := promise.report(t.line.id(`{"send":{"to":`, to).number(`,"body":`, uint64(len(t.messages))))
	if t.traced {
		text := t.describe(message)
		kind, _, _ := strings.Cut(text, " ")
		l = l.quoted(`,"kind":`, kind).quoted(`,"text":`, text)
	}
	t.line, t.messages = l.text("}},"), append(t.messages, message)
}

// Write writes to the node's disk. The writes of one call are atomic: a crash keeps all of them or
// none. They are certain to survive only once a later [Turn.Sync] has completed.
func (t *Turn) Write(writes ...Write) {
	if len(writes) == 0 {
		return
	}
	t.line = t.line.text(`{"write":[`)
	for _, write := range writes {
		t.line = write.report(t).text(",")
	}
	t.line = t.line.end().text("},")
}

// Sync starts making all earlier writes durable. The node gets a [Synced] input when that is
// complete.
func (t *Turn) Sync() { t.line = t.line.text(`{"sync":{}},`) }

// Apply applies the log entry at this index to the node's state machine, which the harness runs. A
// node need not call Apply for entries that hold no client command.
func (t *Turn) Apply(index uint64) { t.line = t.line.number(`{"apply":`, index).text("},") }

// Answer replies to the client that sent the command with this number. The harness takes the result
// from this node's state machine. For a command that was applied, that is the command's result. For
// a get that did not go through the log, it is the key's current value.
func (t *Turn) Answer(command uint32) { t.line = t.line.word(`{"answer":`, command).text("},") }

// Reply answers the client that sent the command with this number, with a result from your own state
// machine. The checks then judge what your code answered.
func (t *Turn) Reply(command uint32, result Result) {
	t.line = result.report(t.line.word(`{"reply":{"command":`, command).text(`,"result":`)).text("}},")
}

// Broken reports that a rule of your own is broken, which fails the run with the check `own-rule`. rule
// is the rule's name, such as "balance-is-conserved", and detail says what was found.
func (t *Turn) Broken(rule, detail string) {
	report := line(nil).quoted(`"broken":{"rule":`, rule).quoted(`,"detail":`, detail).text("}")
	t.line = append(t.line.text("{"), report...).text("},")
	if t.broken == nil {
		t.broken = report
	}
}

// Redirect tells the client that sent this command to try leader instead. Pass [Nobody] if no
// leader is known.
func (t *Turn) Redirect(command uint32, leader ID) {
	t.line = t.line.word(`{"redirect":{"command":`, command).id(`,"leader":`, leader).text("}},")
}

// Lease reports that the node holds a read lease: until this time, it would answer reads without
// contacting other nodes.
func (t *Turn) Lease(until Time) {
	t.line = t.line.word(`{"lease":{"until":`, uint32(until)).text("}},")
}

// Configured reports the configuration by which the node now counts quorums.
func (t *Turn) Configured(members Membership) {
	t.line = t.line.membership(`{"configured":`, members).text("},")
}

// Digested reports a hash of your own state machine, if you run one, after it has applied the entry
// at this index. The run fails if two nodes report different hashes for one index.
func (t *Turn) Digested(index, digest uint64) {
	t.line = t.line.number(`{"digested":{"index":`, index).number(`,"digest":`, digest).text("}},")
}

// keep stores a write, so that it can be given back to the node at a restart. It returns the
// write's position in t.written, by which the harness refers to it.
func (t *Turn) keep(write Write) uint64 {
	t.written = append(t.written, write)
	return uint64(len(t.written) - 1)
}

func (b Ballot) report(t *Turn) line {
	return t.line.number(`{"ballot":{"term":`, b.Term).id(`,"vote":`, b.Vote).text("}}")
}

func (e Entry) report(t *Turn) line {
	l := t.line.position(`{"entry":`, e.Index, e.Term).number(`,"data":`, t.keep(e))
	switch e.Kind {
	case CommandEntry:
		return l.word(`,"payload":{"command":`, e.Command).text("}}}")
	case MembershipEntry:
		if e.Third != 0 {
			return l.membership(`,"payload":{"three_way":{"membership":`, e.Membership).set(`,"third":`, e.Third).text("}}}}")
		}
		return l.membership(`,"payload":{"membership":`, e.Membership).text("}}}")
	default:
		if e.Command != 0 || e.Membership != (Membership{}) {
			panic("kit: an Entry has a Command or a Membership, but its Kind is NoopEntry: set Kind to CommandEntry or MembershipEntry")
		}
		return l.text(`,"payload":{"noop":{}}}}`)
	}
}

func (s Snapshot) report(t *Turn) line {
	opening := `{"snapshot":`
	if s.Installed {
		opening = `{"install":`
	}
	l := t.line.position(opening, s.Index, s.Term).number(`,"data":`, t.keep(s))
	if s.Members != nil {
		l = l.membership(`,"members":`, *s.Members)
	}
	if s.KeepsLog {
		l = l.text(`,"keeps_log":true`)
	}
	return l.text("}}")
}

func (c Cut) report(t *Turn) line { return t.line.number(`{"cut":{"from":`, uint64(c)).text("}}") }

func (r Trim) report(t *Turn) line {
	return t.line.number(`{"trim":{"through":`, uint64(r)).text("}}")
}

func (n Note) report(t *Turn) line { return t.line.number(`{"note":`, t.keep(n)).text("}") }

// reset drops the messages and writes of the previous simulated run. If traced is true, each message
// of the next run is reported with the text that describe gives for it.
func (t *Turn) reset(traced bool, describe func(message any) string) {
	clear(t.messages)
	clear(t.written)
	t.traced, t.describe, t.messages, t.written = traced, describe, t.messages[:0], t.written[:0]
}

// open starts the JSON answer to one call of the harness. Each action of the node then appends an
// item to its list "out".
func (t *Turn) open(failing *storageErrors) {
	t.line, t.failing, t.broken = t.line[:0].text(`{"out":[`), failing, nil
}

// close ends the JSON answer's list of actions, and adds the node's status.
func (t *Turn) close(status Status) {
	l := t.line.end().text(`,"role":"`).text(string(status.Role)).number(`","commit":`, status.Commit)
	if status.Deadline != Never {
		l = l.word(`,"deadline":`, uint32(status.Deadline))
	}
	t.line = l.text("}")
}

// fail discards the actions collected so far in this step. It replaces them by an answer that
// reports the failure under key, which is "panic" or "refused".
func (t *Turn) fail(key, reason string) {
	t.line = t.line[:0].text(`{"out":[],"`).text(key).quoted(`":`, reason)
	// The node may have stopped on purpose, which fails nothing, so a broken rule must not be lost.
	if t.broken != nil {
		t.line = append(t.line.text(","), t.broken...)
	}
	t.line = t.line.text("}")
}
