// Package hashicorp lets raft-mutants, the harness, test github.com/hashicorp/raft with your
// configuration and your state machine. The library is unmodified. This package gives it a
// simulated transport, log store and snapshot store, which behave like its TCP transport, its
// BoltDB store and its file snapshot store. See docs/kits.md.
package hashicorp

import (
	"cmp"
	"encoding/json"
	"os"
	"strconv"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"raft-mutants/kit"
	"raft-mutants/kit/tasks"
)

// Subject describes your application of the library, which is what the harness tests. Each field is
// optional.
type Subject struct {
	// Name is recorded in each saved failure, which can be replayed only by a program with the same
	// name. The default is "hashicorp".
	Name string
	// Configure changes the library's default configuration. If it leaves MaxAppendEntries,
	// PreVoteDisabled or SnapshotThreshold at the default, the harness varies that setting from run to
	// run.
	Configure func(config *raft.Config)
	// NewMachine makes an empty state machine.
	NewMachine func() Machine
}

// Machine is your state machine. It is applied alongside the key-value store that the harness uses
// for its own checks. The run fails if two nodes have different digests after the same entry.
type Machine interface {
	raft.FSM
	// Encode turns a simulated client's command into the data of a log entry for your Apply. If it
	// returns nil, your state machine does not see that command.
	Encode(command kit.Command) []byte
	// Digest returns a hash of the whole state. [kit.Digest] can compute it.
	Digest() uint64
}

// options are the switches that a user sets with `raft-mutants --set options.NAME=VALUE`.
type options struct {
	// AvoidDefects switches on the guards: workarounds for the library's known defects, which any
	// application could use too. If a saved failure does not mention this option, it is replayed
	// without the guards.
	AvoidDefects bool `json:"avoid_defects"`
	// FastHeartbeats makes heartbeats bypass the library's main loop, as its TCP transport does. It
	// has no effect while AvoidDefects is on.
	FastHeartbeats bool `json:"fast_heartbeats"`
	// MonotonicStore tells the library that the log store allows no gaps between indexes, like
	// raft-wal.
	MonotonicStore bool `json:"monotonic_store"`
}

// guards holds the state of one node's workarounds for the library's known defects.
type guards struct {
	requests  requestGuard
	reads     readGuard
	transfers transferGuard
}

// Main runs this program as a child process of `raft-mutants --subject`. It answers the harness's
// calls on standard input and output until the input ends.
func Main(subject Subject) {
	about := kit.About{
		Name:       cmp.Or(subject.Name, "hashicorp"),
		ConfigRule: "on_append",
		Assumes:    []string{"ordered_links"},
		Knobs:      []string{"reads"},
		Ranges:     map[string][2]int{"max_batch": {1, 1024}},
		Features:   []string{"learners", "transfer", "pipelining"},
		Guarantees: []string{"confirmed_reads", "membership_changes"},
		Options:    options{AvoidDefects: true, FastHeartbeats: true},
		Describe:   describe,
	}
	for _, knob := range knobs {
		if knob.isFree(subject.config()) {
			about.Knobs = append(about.Knobs, knob.name)
		}
	}
	tasks.Main(about, subject.start)
}

func (s Subject) config() *raft.Config {
	config := raft.DefaultConfig()
	// By default the library shuts a server down when it is removed. Keep it running, because the
	// simulated administrator may add the same server again.
	config.Logger, config.ShutdownOnRemove = hclog.NewNullLogger(), false
	if s.Configure != nil {
		s.Configure(config)
	}
	return config
}

var usual = raft.DefaultConfig()

// knobs lists the library settings that the harness varies from run to run. isFree reports whether
// the user has left a setting at its default, and only then does set overwrite it with the run's
// value.
var knobs = []struct {
	name   string
	isFree func(*raft.Config) bool
	set    func(*raft.Config, kit.Settings)
}{
	{
		"max_batch",
		func(c *raft.Config) bool { return c.MaxAppendEntries == usual.MaxAppendEntries },
		func(c *raft.Config, run kit.Settings) { c.MaxAppendEntries = int(run.MaxBatch) },
	},
	{
		"pre_vote",
		func(c *raft.Config) bool { return !c.PreVoteDisabled },
		func(c *raft.Config, run kit.Settings) { c.PreVoteDisabled = !run.PreVote },
	},
	{
		"snapshot_every",
		func(c *raft.Config) bool { return c.SnapshotThreshold == usual.SnapshotThreshold },
		func(c *raft.Config, run kit.Settings) { c.SnapshotThreshold = cmp.Or(run.SnapshotEvery, 1<<32) },
	},
}

// fit adapts the user's configuration to the simulation. It speeds up the node's clock until
// HeartbeatTimeout equals the run's shortest election timeout, so the user's timeouts keep their
// ratios. It also replaces the defaults that do not suit a short run on a slow network. Values that
// the user has chosen stay.
func fit(config *raft.Config, process *tasks.Process) {
	process.Hurry(config.HeartbeatTimeout, process.Raft.ElectionMs[0])
	for _, knob := range knobs {
		if knob.isFree(config) {
			knob.set(config, process.Raft)
		}
	}
	if config.TrailingLogs == usual.TrailingLogs {
		config.TrailingLogs = config.SnapshotThreshold * usual.TrailingLogs / usual.SnapshotThreshold
	}
	if config.SnapshotInterval == usual.SnapshotInterval && process.Raft.SnapshotEvery > 0 {
		config.SnapshotInterval = config.HeartbeatTimeout
	}
	if config.LeaderLeaseTimeout == usual.LeaderLeaseTimeout {
		config.LeaderLeaseTimeout = config.HeartbeatTimeout // a simulated round trip may take that long
	}
	if config.CommitTimeout == usual.CommitTimeout {
		config.CommitTimeout = process.Duration(process.Raft.HeartbeatMs)
	}
	config.LocalID, config.NoLegacyTelemetry = name[raft.ServerID](process.Node), true
	if os.Getenv("RAFT_LOG") != "" {
		config.Logger = hclog.New(&hclog.LoggerOptions{Name: string(config.LocalID), Level: hclog.Debug, DisableTime: true})
	}
}

func (s Subject) start(process *tasks.Process) (tasks.Server, error) {
	var chosen options
	if err := json.Unmarshal(process.Options, &chosen); err != nil {
		return nil, err
	}
	config, machine := s.config(), &machine{out: process.Out}
	fit(config, process)
	if s.NewMachine != nil {
		machine.Machine = s.NewMachine()
	}
	store := openStore(process, chosen.MonotonicStore)
	snapshots, transport := openSnapshots(process, machine), newTransport(process, store, chosen.FastHeartbeats)
	library, err := raft.NewRaft(config, machine, store, store, snapshots, transport)
	store.isOpen = true
	n := &node{Process: process, transport: transport, raft: library, store: store, machine: machine}
	if chosen.AvoidDefects {
		n.guards = &guards{
			requests: requestGuard{
				node: process.Node, store: store, snapshots: snapshots, deliver: transport.deliver, lock: make(chan struct{}, 1),
				voters: func() kit.Set { return n.members().Voters },
			},
			reads: readGuard{barrier: func() error { return library.Barrier(0).Error() }},
		}
	}
	return n, err
}

// name returns a node's ID and address in the library. Both are the node's number in decimal.
func name[T ~string](id kit.ID) T { return T(strconv.Itoa(int(id))) }

// number is the inverse of name. It returns [kit.Nobody] for the empty name, by which the library
// means no leader or no vote.
func number[T ~string | ~[]byte](name T) kit.ID {
	id, err := strconv.Atoi(string(name))
	if err != nil {
		return kit.Nobody
	}
	return kit.ID(id)
}
