// Package kit connects a Raft written in Go to raft-mutants. That program, the harness, simulates
// the network, disks, clocks and clients, and checks each run. The Raft under test is called the
// subject.
//
// Your Raft reports what it writes, sends and applies, and the harness runs the state machine. (The
// manual calls this division of work the level `storage`.) This package, the kit, is not tied to
// any Raft library. If your Raft uses goroutines, see the package tasks.
//
// Implement [Node] and pass its constructor to [Main]. Messages and stored data are not serialised.
// The kit keeps each value and sends the harness only a number for it. You later get the very same
// value back, perhaps more than once, so never modify a message or stored data after handing it
// over.
package kit

import (
	"fmt"
	"hash/fnv"
	"math"
)

// Node is one running Raft server. If it panics, this package recovers from the panic, and the
// simulated run fails with the violation `node-panic`.
type Node interface {
	// Step handles one input. The node reports its messages, writes and other actions to the [Turn]
	// that its [Start] function was given.
	Step(input *Input, now Time)
	// Status returns the node's current state. It is called after the node starts and after each Step.
	Status() Status
}

// Start creates a node from the settings and the disk in boot. The node should keep out, and report
// all its messages, writes and other actions to it. Start is called at the first start and after
// each crash. An error means that the node refuses to start.
type Start func(boot *Boot, out *Turn) (Node, error)

// Status is a node's role, commit index and timer between two steps. It has no term, vote or log,
// because the harness learns those from the node's writes.
type Status struct {
	Role     Role
	Commit   uint64
	Deadline Time // when the node next wants a [Timer] input, or [Never]
}

// Role says whether a node is a follower, a candidate or a leader.
type Role string

// The roles.
const (
	Follower  Role = "follower"
	Candidate Role = "candidate"
	Leader    Role = "leader"
)

// About describes the Raft under test to the harness: its name, what it assumes and what it
// supports. docs/protocol.md explains each key.
type About struct {
	Name        string            `json:"name"`
	ConfigRule  string            `json:"config_rule"`
	Assumes     []string          `json:"assumes,omitempty"`
	HearsBreaks bool              `json:"hears_breaks,omitempty"`
	HasTasks    bool              `json:"has_tasks,omitempty"`
	Knobs       []string          `json:"knobs,omitempty"`
	Ranges      map[string][2]int `json:"ranges,omitempty"`
	Leases      bool              `json:"leases,omitempty"`
	Features    []string          `json:"features,omitempty"`
	Guarantees  []string          `json:"guarantees,omitempty"`
	Options     any               `json:"options,omitempty"` // a struct of your own options, with defaults
	Variants    []Variant         `json:"variants,omitempty"`

	CombinesVariants bool     `json:"combines_variants,omitempty"`
	LeastMembers     int      `json:"least_members,omitempty"`
	FixedMembership  bool     `json:"fixed_membership,omitempty"`
	Operations       []string `json:"operations,omitempty"`
	Library          *Library `json:"library,omitempty"`

	// RunsAtOnce is the number of simulated runs that may share this process, which makes them about
	// three times as fast. 0 means 16. Set it to 1 if your nodes keep anything in a global variable.
	RunsAtOnce uint8 `json:"runs_at_once"`
	// Retires, if it is set, is called as each run begins. If it returns true, the harness replaces
	// this process by a new one once its present runs have ended.
	Retires func() bool `json:"-"`
	// Describe turns a message into text for traces. The first word of the text must name the kind of
	// message, because `raft-mutants hunt`, which searches for failures, uses those kinds to tell one
	// defect from another. If this field is nil, the function [Describe] is used.
	Describe func(message any) string `json:"-"`
}

// Library describes the Raft library under an application. It is for the binding between the two.
type Library struct {
	Name string `json:"name"`
	// Known has the library's known defects, as the files of a hunt's folder: each name, with its text.
	Known map[string]string `json:"known,omitempty"`
}

// Describe returns a message's type name, followed by its fields.
func Describe(message any) string { return fmt.Sprintf("%T %+[1]v", message) }

// Variant names a version of the Raft with a deliberate bug. The flag `--bug` selects a variant,
// and the node finds its name in [Boot].
type Variant struct {
	Name    string      `json:"name"`
	Mistake string      `json:"mistake"`
	Suite   string      `json:"suite,omitempty"`
	Facts   [][2]string `json:"facts,omitempty"` // each is a label and its text
	Diff    string      `json:"diff,omitempty"`
	Witness string      `json:"witness,omitempty"`
}

// Time is a number of milliseconds on one node's simulated clock.
type Time uint32

// Never is the deadline of a node that wants no timer.
const Never Time = math.MaxUint32

// Digest hashes the text that fmt prints for the values, for use with [Turn.Digested]. fmt sorts
// maps by key, so their order does not matter. It prints a nested pointer as an address, which
// differs between nodes, so the values should contain no pointers.
func Digest(values ...any) uint64 {
	hash := fnv.New64a()
	fmt.Fprintln(hash, values...)
	return hash.Sum64()
}
