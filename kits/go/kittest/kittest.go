// Package kittest lets a Go test drive the nodes of a Raft that is built on the package kit,
// without the raft-mutants simulator. kittest checks nothing itself: the test gives inputs, lets
// time pass, and looks at what the nodes have reported.
//
// The Raft runs in a child process, which is a second copy of the test program. If the Raft uses
// goroutines, the test must be built with
//
//	go run raft-mutants/kit/cmd/deterministic test
package kittest

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"

	"raft-mutants/kit"
)

// asSubject is the environment variable that tells the child process to act as the Raft under test,
// instead of running the tests.
const asSubject = "RAFT_MUTANTS_KITTEST_SUBJECT"

// Main is for TestMain to call. In the child process that hosts the nodes it calls serve, which
// should be the main function of the Raft under test. Otherwise it runs the tests.
func Main(m *testing.M, serve func()) {
	if os.Getenv(asSubject) != "" {
		serve()
		os.Exit(0)
	}
	os.Exit(m.Run())
}

// Setup describes a cluster whose disks are empty.
type Setup struct {
	Nodes   int // how many nodes there are; they are numbered from 0
	Voters  int // the nodes from 0 to Voters-1 form the initial configuration
	Seed    uint64
	Raft    kit.Settings
	Options map[string]any
}

// Cluster is a network of nodes that never crash. A message or a sync takes one millisecond.
type Cluster struct {
	Now   kit.Time
	Nodes []Node
	// Lost reports whether the network drops a message. The kind is the first word of the text that
	// [kit.About.Describe] gives for the message.
	Lost func(from, to kit.ID, kind string) bool

	t       *testing.T
	calls   *json.Encoder
	answers *json.Decoder
	arrive  []delivery // the inputs to deliver in the next millisecond
}

// Node is what one node has reported so far.
type Node struct {
	Role   kit.Role
	Commit uint64
	// Members is the configuration in the last membership entry that the node has written.
	Members Members
	// Answered lists the numbers of the client commands that the node has answered, in order.
	Answered []uint32
	Digests  []Digest
	// Installs counts the snapshots that the node has installed from other nodes.
	Installs int
	// Panic is the panic message, if the node has panicked. Such a node gets no more inputs.
	Panic string

	deadline *kit.Time
}

// Members is a configuration, with each list in rising order.
type Members struct{ Voters, Learners []kit.ID }

// Digest is a hash of its state machine that a node reported with [kit.Turn.Digested], with the log
// index and the time of that report.
type Digest struct {
	Index, Digest uint64
	At            kit.Time
}

type delivery struct {
	to    kit.ID
	input string
}

// turn is the JSON with which a node answers its start or one input: its actions, and then its
// status. It has only the fields that a [Cluster] uses.
type turn struct {
	Out []struct {
		Send *struct {
			To   kit.ID
			Body uint64
			Kind string
		}
		Write []struct {
			Entry   struct{ Payload struct{ Membership *Members } }
			Install *struct{}
		}
		Sync     *struct{}
		Answer   *uint32
		Digested *Digest
	}
	Role           kit.Role
	Commit         uint64
	Deadline       *kit.Time
	Panic, Refused string
}

// Start starts the child process that hosts the nodes, and boots each node at time 0. The process
// ends when the test does.
func Start(t *testing.T, setup Setup) *Cluster {
	t.Helper()
	c := &Cluster{t: t, Nodes: make([]Node, setup.Nodes)}
	c.Isolate()
	c.startSubject()
	c.call("begin", map[string]any{"traced": true})
	var first []kit.ID
	for id := range kit.ID(setup.Voters) {
		first = append(first, id)
	}
	options, err := json.Marshal(setup.Options)
	c.check(err)
	for id := range kit.ID(setup.Nodes) {
		seed := setup.Seed*kit.MaxNodes + uint64(id)
		c.follow(id, c.call("boot", kit.Boot{Node: id, FirstMembers: first, Seed: seed, Raft: setup.Raft, Options: options}))
	}
	return c
}

func (c *Cluster) startSubject() {
	program, err := os.Executable()
	c.check(err)
	child := exec.Command(program)
	child.Env, child.Stderr = append(os.Environ(), asSubject+"=1"), os.Stderr
	input, err := child.StdinPipe()
	c.check(err)
	output, err := child.StdoutPipe()
	c.check(err)
	c.check(child.Start())
	c.calls, c.answers = json.NewEncoder(input), json.NewDecoder(output)
	c.t.Cleanup(func() {
		c.check(input.Close())
		c.check(child.Wait())
	})
}

// Isolate partitions the network into these nodes and all the others. It replaces any earlier
// partition, so a call with no arguments heals the network.
func (c *Cluster) Isolate(nodes ...kit.ID) {
	c.Lost = func(from, to kit.ID, _ string) bool {
		return slices.Contains(nodes, from) != slices.Contains(nodes, to)
	}
}

// Give gives a node an input now. The input is JSON, as docs/protocol.md describes it, and is formatted
// as by [fmt.Sprintf].
func (c *Cluster) Give(node kit.ID, input string, arguments ...any) {
	c.t.Helper()
	if c.Nodes[node].Panic == "" {
		step := map[string]any{"node": node, "now": c.Now, "input": json.RawMessage(fmt.Sprintf(input, arguments...))}
		c.follow(node, c.call("step", step))
	}
}

// Run advances time by span milliseconds, delivering messages, completing syncs and firing timers.
func (c *Cluster) Run(span kit.Time) {
	c.t.Helper()
	for range span {
		c.Now++
		due := c.arrive
		c.arrive = nil
		for _, next := range due {
			c.Give(next.to, "%s", next.input)
		}
		for id := range kit.ID(len(c.Nodes)) {
			if deadline := c.Nodes[id].deadline; deadline != nil && *deadline <= c.Now {
				c.Give(id, `{"timer":{}}`)
			}
		}
	}
}

func (c *Cluster) call(name string, arguments any) (answer turn) {
	c.t.Helper()
	c.check(c.calls.Encode(map[string]any{name: arguments}))
	c.check(c.answers.Decode(&answer))
	return answer
}

// follow carries out the actions that a node reported after its start or after one input. It queues
// the node's messages and syncs for delivery, and records the rest in c.Nodes.
func (c *Cluster) follow(id kit.ID, done turn) {
	c.t.Helper()
	if done.Refused != "" {
		c.t.Fatalf("node %d refuses to start: %s", id, done.Refused)
	}
	node := &c.Nodes[id]
	node.Role, node.Commit, node.deadline, node.Panic = done.Role, done.Commit, done.Deadline, done.Panic
	for _, item := range done.Out {
		switch {
		case item.Send != nil && !c.Lost(id, item.Send.To, item.Send.Kind):
			c.arrive = append(c.arrive, delivery{item.Send.To, fmt.Sprintf(`{"message":{"from":%d,"body":%d}}`, id, item.Send.Body)})
		case item.Sync != nil:
			c.arrive = append(c.arrive, delivery{id, `{"synced":{}}`})
		case item.Answer != nil:
			node.Answered = append(node.Answered, *item.Answer)
		case item.Digested != nil:
			node.Digests = append(node.Digests, Digest{item.Digested.Index, item.Digested.Digest, c.Now})
		}
		for _, write := range item.Write {
			if members := write.Entry.Payload.Membership; members != nil {
				node.Members = *members
			}
			if write.Install != nil {
				node.Installs++
			}
		}
	}
}

func (c *Cluster) check(err error) {
	if c.t.Helper(); err != nil {
		c.t.Fatal(err)
	}
}
