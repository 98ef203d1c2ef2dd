// Command etcd is the adapter that lets raft-mutants, the harness, test go.etcd.io/raft/v3. It
// plays the part of the application around the library. docs/libraries.md has the results.
//
//	go build && raft-mutants --subject ./etcd --world all,rolling
package main

import "raft-mutants/kit"

// options are set with `--set options.NAME=VALUE`. MaxInflight, MaxUncommitted and MaxApplying are
// numbers of entries. If one of the three is 0, each node draws that limit when it starts. With
// FixedConfig, 0 means no limit instead.
type options struct {
	// What a node draws when it starts. variety.go has the details.
	ReadyLoop   loopKind `json:"ready_loop"`
	FixedConfig bool     `json:"fixed_config"`

	// Settings that are passed on to the library's Config.
	ForwardProposals  bool   `json:"forward_proposals"`
	StepDownOnRemoval bool   `json:"step_down_on_removal"`
	ValidateChanges   bool   `json:"validate_changes"`
	MaxInflightMsgs   int    `json:"max_inflight_msgs"` // used only if the run's setting `window` is 0
	MaxInflight       uint64 `json:"max_inflight"`
	MaxUncommitted    uint64 `json:"max_uncommitted"`
	MaxApplying       uint64 `json:"max_applying"`

	// Choices that the library leaves to the application.
	AutoLeave         bool   `json:"auto_leave"`
	ForgetLeader      bool   `json:"forget_leader"`
	ReportUnreachable bool   `json:"report_unreachable"`
	AwaitSnapshots    bool   `json:"await_snapshots"`
	TrailingEntries   uint64 `json:"trailing_entries"`

	// Workarounds that the library's documentation does not ask for. Each avoids a known problem, so
	// switching it off lets that problem appear. examples/README.md and docs/libraries.md describe the
	// problems.
	SyncBeforeAsking bool `json:"sync_before_asking"`
	CommitBeforeRead bool `json:"commit_before_read"`
	SkipOvertaken    bool `json:"skip_overtaken"`
	QuietRemoval     bool `json:"quiet_removal"`
	AtomicWrites     bool `json:"atomic_writes"`
	TransferInTouch  bool `json:"transfer_in_touch"`
}

var defaults = options{
	StepDownOnRemoval: true,
	ValidateChanges:   true,
	MaxInflightMsgs:   4,
	AwaitSnapshots:    true,
	SyncBeforeAsking:  true,
	CommitBeforeRead:  true,
	SkipOvertaken:     true,
	QuietRemoval:      true,
	AtomicWrites:      true,
	TransferInTouch:   true,
}

// Mistakes that an application can make with this library. The flag `--bug` switches one on, to
// show that the harness catches it.
const (
	noPersistVote     = "no-persist-vote"
	respondBeforeSync = "respond-before-sync"
	readBeforeApply   = "read-before-apply"
)

var about = kit.About{
	Name:       "etcd",
	ConfigRule: "on_apply",
	Assumes:    []string{"fresh_ids"},
	Describe:   summary,
	HasTasks:   true,
	Knobs:      []string{"max_batch", "snapshot_every", "reads", "pre_vote", "check_quorum"},
	Features:   []string{"joint_consensus", "learners", "transfer", "pipelining", "follower_reads", "slow_apply", "storage_errors", "sizes"},
	Guarantees: []string{
		"synced_promises", "confirmed_reads", "bounded_log", "membership_changes",
		"check_quorum", "stable_leader", "progress_under_faults",
		"completes_transfers", "few_messages",
	},
	Options: defaults,
	Variants: []kit.Variant{
		{Name: noPersistVote, Mistake: "The vote is left out of the hard state on disk."},
		{Name: respondBeforeSync, Mistake: "Messages that must wait for a sync are delivered before it."},
		{Name: readBeforeApply, Mistake: "A read is answered once it is confirmed, before its index is applied."},
	},
}

func main() { kit.Main(about, start) }
