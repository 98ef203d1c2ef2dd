// Package subject is the Go side of the raft-mutants protocol, which docs/protocol.md describes.
// It knows no Raft library, and needs only the standard one.
//
// Implement [Node] and pass its constructor to [Main]. M is the type of your messages, and R that
// of your disk records. Neither is serialised: the harness gets a number, and you get the same value
// back, perhaps more than once. So change no message or record after handing it over.
package subject

import (
	"iter"
	"math"
	"math/bits"
)

// Node is one running server. A panic in it becomes a verdict of the check node-panic.
type Node[M any] interface {
	// Step takes one input, and reports what it does to the [Turn] that it was started with.
	Step(input *Input[M], now Time)
	// Deadline is when the node next wants a [Timer] input, or [Never].
	Deadline() Time
}

// Start makes a node from its disk. An error means that it refuses to start.
type Start[M, R any] func(boot *Boot[R], out *Turn[M, R]) (Node[M], error)

// About is the greeting: what the subject is, and what it can do.
type About struct {
	Name       string    `json:"name"`
	ConfigRule string    `json:"config_rule"`
	Knobs      []string  `json:"knobs,omitempty"`
	Leases     bool      `json:"leases,omitempty"`
	Features   []string  `json:"features,omitempty"`
	Guarantees []string  `json:"guarantees,omitempty"`
	Options    any       `json:"options,omitempty"` // a struct of switches and numbers, with their defaults
	Variants   []Variant `json:"variants,omitempty"`
}

// Variant is a deliberately wrong version of the subject.
type Variant struct {
	Name    string `json:"name"`
	Mistake string `json:"mistake"`
}

// Time is in milliseconds, on one node's clock.
type Time uint32

// Never is the deadline of a node that wants no timer.
const Never Time = math.MaxUint32

// ID numbers a node, from 0.
type ID int

// Nobody stands for no vote, or no known leader.
const Nobody ID = -1

// Set is a set of nodes, with a bit for each.
type Set uint16

// SetOf returns the set of these nodes.
func SetOf(ids ...ID) (set Set) {
	for _, id := range ids {
		set |= 1 << id
	}
	return set
}

// Has reports whether id is in the set.
func (s Set) Has(id ID) bool { return s&SetOf(id) != 0 }

// All yields the nodes in rising order.
func (s Set) All() iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for rest := s; rest != 0 && yield(ID(bits.TrailingZeros16(uint16(rest)))); rest &= rest - 1 {
		}
	}
}

// Membership is a configuration. Outgoing has the old voters during a joint change.
type Membership struct{ Voters, Outgoing, Learners Set }

// Electors returns the voters of both halves.
func (m Membership) Electors() Set { return m.Voters | m.Outgoing }

// All returns the voters of both halves, and the learners.
func (m Membership) All() Set { return m.Electors() | m.Learners }

// InputKind says which fields of an [Input] are set.
type InputKind uint8

// The kinds of input.
const (
	Timer    InputKind = iota + 1 // the deadline has passed
	Synced                        // the oldest unfinished sync is done
	Message                       // Body came from Server
	Request                       // a client sent Command
	Add                           // the operator asks to make Server a voter
	Remove                        // the operator asks to remove Server
	Reshape                       // the operator asks for Target
	Transfer                      // the operator asks the leader to hand over to Server
)

// Input is what happens to a node. It is valid for one step.
type Input[M any] struct {
	Kind    InputKind
	Server  ID
	Body    M
	Command Command
	Target  Membership
}
