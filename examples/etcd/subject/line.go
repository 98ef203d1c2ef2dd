// The protocol's values as JSON, appended to a line by hand.

package subject

import (
	"encoding/json"
	"strconv"
)

// line is an answer in the making. Each method appends the text `before`, and then a value.
type line []byte

func (l line) text(text string) line { return append(l, text...) }

func (l line) number(before string, n uint64) line {
	return strconv.AppendUint(l.text(before), n, 10)
}

func (l line) word(before string, n uint32) line { return l.number(before, uint64(n)) }

func (l line) quoted(before, text string) line {
	quoted, _ := json.Marshal(text) // every string can be marshalled
	return append(l.text(before), quoted...)
}

func (l line) id(before string, id ID) line {
	if id == Nobody {
		return l.text(before).text("null")
	}
	return l.number(before, uint64(id))
}

// end closes a list in which every item is followed by a comma.
func (l line) end() line {
	if l[len(l)-1] == ',' {
		l = l[:len(l)-1]
	}
	return l.text("]")
}

func (l line) set(before string, set Set) line {
	l = l.text(before).text("[")
	for id := range set.All() {
		l = l.id("", id).text(",")
	}
	return l.end()
}

func (l line) membership(before string, m Membership) line {
	return l.text(before).set(`{"voters":`, m.Voters).set(`,"outgoing":`, m.Outgoing).
		set(`,"learners":`, m.Learners).text("}")
}

// request leaves its object open.
func (l line) request(before string, c Command) line {
	return l.text(before).word(`{"client":`, c.Client).word(`,"sequence":`, c.Sequence)
}

func (l line) result(before string, r Result) line {
	switch l = l.text(before); r.Operation {
	case Get:
		return l.word(`{"read":`, r.Value).text("}")
	case Cas:
		return l.text(`{"swapped":`).text(strconv.FormatBool(r.Value != 0)).text("}")
	default:
		return l.word(`{"replaced":`, r.Value).text("}")
	}
}

// position leaves its object open.
func (l line) position(before string, index, term uint64) line {
	return l.text(before).number(`{"index":`, index).number(`,"term":`, term)
}

// entry leaves its object open.
func (l line) entry(before string, e Entry) line {
	switch l = l.position(before, e.Index, e.Term).text(`,"payload":`); e.Kind {
	case CommandEntry:
		c := e.Command
		return l.request(`{"command":`, c).text(`,"operation":"`).text(operationNames[c.Operation]).
			word(`","key":`, c.Key).word(`,"value":`, c.Value).word(`,"expected":`, c.Expected).text("}}")
	case ConfigEntry:
		return l.set(`{"config":`, e.Membership.Voters).text("}")
	case MembershipEntry:
		return l.membership(`{"membership":`, e.Membership).text("}")
	default:
		return l.text(`{"noop":{}}`)
	}
}

func (l line) promise(before string, p Promise) line {
	switch l = l.text(before); p.kind {
	case promisesTerm:
		return l.number(`{"term":`, p.term).text("}")
	case promisesVote:
		return l.number(`{"vote":{"term":`, p.term).id(`,"candidate":`, p.candidate).text("}}")
	case promisesAck:
		return l.position(`{"ack":`, p.index, p.term).text("}}")
	default:
		return l.text(`{"nothing":{}}`)
	}
}

func (l line) held(h Held) line {
	switch h.kind {
	case holdsBallot:
		return l.number(`{"ballot":{"term":`, h.term).id(`,"vote":`, h.vote).text("}}")
	case holdsEntry:
		return l.position(`{"entry":`, h.index, h.term).text("}}")
	case holdsCut:
		return l.number(`{"cut":{"from":`, h.index).text("}}")
	default:
		return l.number(`{"snapshot":{"index":`, h.index).text("}}")
	}
}
