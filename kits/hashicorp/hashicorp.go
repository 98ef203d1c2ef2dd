// Package hashicorp lets raft-mutants, the harness, test github.com/hashicorp/raft with your
// configuration and your state machine. The library is unmodified. This package gives it a
// simulated transport, log store and snapshot store, which behave like its TCP transport, its
// BoltDB store and its file snapshot store. See docs/applications.md.
package hashicorp

import (
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"reflect"
	"slices"
	"strconv"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"raft-mutants/kit"
	"raft-mutants/kit/tasks"
)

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

// applicationOptions adds the switches with which the harness finds out whether a failure comes from the
// application or from the library.
type applicationOptions struct {
	options
	WithoutMachine  bool `json:"without_machine"`
	WithoutSettings bool `json:"without_settings"`
}

// known holds the failures that the library is known to have even with the guards on.
//
//go:embed known/*.json known/rates.csv
var known embed.FS

func knownDefects() map[string]string {
	texts := map[string]string{}
	files, _ := known.ReadDir("known") // what is embedded can be read
	for _, file := range files {
		text, _ := known.ReadFile("known/" + file.Name())
		texts[file.Name()] = string(text)
	}
	return texts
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
		Features:   []string{"learners", "transfer", "pipelining", "storage_errors", "lost_disks"},
		Guarantees: []string{"confirmed_reads", "membership_changes"},
		Options:    options{AvoidDefects: true, FastHeartbeats: true},
		Describe:   describe,
	}
	for _, knob := range knobs {
		if knob.isFree(subject.config()) {
			about.Knobs = append(about.Knobs, knob.name)
		}
	}
	if subject.NewMachine != nil || subject.Configure != nil {
		about.Library = &kit.Library{Name: "hashicorp", Known: knownDefects()}
		about.Options = applicationOptions{options: about.Options.(options)}
	}
	if err := vetMethods(subject.machine()); err != nil {
		log.Fatal(err)
	}
	if _, isStore := subject.machine().(Store); isStore {
		// Its gets are served in its own way, so the binding promises nothing about them.
		about.Operations, about.Guarantees = slices.Concat([]string{"get", "put"}, subject.Operations), []string{"membership_changes"}
	} else if len(subject.Operations) > 0 {
		log.Fatal("Subject.Operations is for a Store, but the machine has no method Get(*raft.Raft, uint32) (uint32, error).")
	}
	tasks.Main(about, subject.start)
}

// Test runs the harness on your application from an ordinary Go test, and fails the test unless the
// verdict is clean. The arguments are those of `raft-mutants`. Without any, it sweeps 100 seeds.
func Test(t tasks.T, subject Subject, arguments ...string) {
	t.Helper()
	if len(arguments) == 0 {
		arguments = []string{"--seeds", "100"}
	}
	tasks.Test(t, func() { Main(subject) }, arguments...)
}

func (s Subject) machine() Machine {
	if s.NewMachine == nil {
		return nil
	}
	return s.NewMachine()
}

// switchOf returns a switch of the configuration that only some versions of the library have. If this
// version lacks it, the result is a switch that is off and that the library never reads.
func switchOf(config *raft.Config, name string) *bool {
	if field := reflect.ValueOf(config).Elem().FieldByName(name); field.IsValid() {
		return field.Addr().Interface().(*bool)
	}
	return new(false)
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
	config.LocalID, *switchOf(config, "NoLegacyTelemetry") = name[raft.ServerID](process.Node), true
	if os.Getenv("RAFT_LOG") != "" {
		config.Logger = hclog.New(&hclog.LoggerOptions{Name: string(config.LocalID), Level: hclog.Debug, DisableTime: true})
	}
}

func (s Subject) start(process *tasks.Process) (tasks.Server, error) {
	var chosen applicationOptions
	if err := json.Unmarshal(process.Options, &chosen); err != nil {
		return nil, err
	}
	if chosen.WithoutMachine {
		s.NewMachine = nil
	}
	if chosen.WithoutSettings {
		s.Configure = nil
	}
	config, machine := s.config(), newMachine(s.machine(), process.Out)
	machine.hashesHistory = process.Raft.StorageErrors
	fit(config, process)
	store := openStore(process, chosen.MonotonicStore)
	snapshots, transport := openSnapshots(process, store, machine), newTransport(process, store, chosen.FastHeartbeats)
	if config.NoSnapshotRestoreOnStart {
		// Such an application has a state machine that survives a restart by itself.
		if err := snapshots.restoreLatest(); err != nil {
			return nil, err
		}
	}
	logs := store.forLibrary(*switchOf(config, "RestoreCommittedLogs"))
	library, err := raft.NewRaft(config, machine.forLibrary(), logs, store, snapshots, transport)
	if err != nil && snapshots.hasFailed {
		err = fmt.Errorf("%w, after a %w", err, kit.ErrStorage) // the library does not say why
	}
	store.isOpen = true
	n := &node{Process: process, transport: transport, raft: library, store: store, machine: machine}
	if chosen.AvoidDefects {
		store.stopsAtLostChange = true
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
