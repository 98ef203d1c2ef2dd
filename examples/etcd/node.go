// Starts a node of the library, and passes each input of the harness to it.

package main

import (
	"cmp"
	"math"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"raft-mutants/kit"
)

// entryBytes is roughly the encoded size of an entry with a command. It converts limits that count
// entries to the library's limits, which count bytes.
const entryBytes = commandBytes + 8

type node struct {
	options
	id       kit.ID
	settings kit.Settings
	mistake  string
	dice     dice
	out      *kit.Turn
	now      kit.Time

	raw *raft.RawNode
	// The library's state as of its latest Ready.
	soft raft.SoftState
	hard *pb.HardState

	loop    readyLoop
	clock   clock
	disk    disk
	machine machine
	changes changes
}

// peer and nodeOf convert between the kit's node IDs, which start at 0, and the library's, which
// start at 1. The library's 0, which means no node, becomes [kit.Nobody].
func peer(id kit.ID) uint64     { return uint64(id + 1) }
func nodeOf(peer uint64) kit.ID { return kit.ID(peer) - 1 }

func start(boot *kit.Boot, out *kit.Turn) (kit.Node, error) {
	n := &node{
		id: boot.Node, settings: boot.Raft, mistake: boot.Variant,
		dice: newDice(boot.Seed), out: out, now: boot.Now,
	}
	var err error
	if n.options, err = chooseOptions(boot); err != nil {
		return nil, err
	}
	n.dice.lend()
	n.startClock()
	n.recoverDisk(boot)
	n.raw = must(raft.NewRawNode(n.config()))
	if n.ReadyLoop == synchronous {
		n.loop = &syncLoop{node: n}
	} else {
		n.loop = &asyncLoop{node: n, syncedTerm: boot.Disk.Term}
	}
	n.loop.work()
	return n, nil
}

func (n *node) config() *raft.Config {
	leases := n.settings.Reads == "lease"
	// With sizes, a limit that counts entries allows for entries of a quarter of the limit on a message.
	perEntry, perCommand := cmp.Or(n.settings.MaxBytes/4, entryBytes), cmp.Or(n.settings.MaxBytes/4, commandBytes)
	batch := cmp.Or(n.settings.MaxBytes, n.settings.MaxBatch*entryBytes)
	config := &raft.Config{
		ID:                          peer(n.id),
		Storage:                     fallible{n.disk.log, n.out},
		Applied:                     n.machine.applied,
		Logger:                      silent{},
		AsyncStorageWrites:          n.ReadyLoop == asynchronous,
		HeartbeatTick:               heartbeatTicks,
		ElectionTick:                n.clock.electionTicks,
		PreVote:                     n.settings.PreVote,
		CheckQuorum:                 n.settings.CheckQuorum || leases,
		MaxSizePerMsg:               batch,
		MaxInflightMsgs:             cmp.Or(n.settings.Window, n.MaxInflightMsgs, 256),
		MaxUncommittedEntriesSize:   n.MaxUncommitted * perCommand,
		MaxCommittedSizePerReady:    cmp.Or(n.MaxApplying*perEntry, math.MaxUint64),
		DisableProposalForwarding:   !n.ForwardProposals,
		DisableConfChangeValidation: !n.ValidateChanges,
		StepDownOnRemoval:           n.StepDownOnRemoval,
	}
	if n.MaxInflight > 0 {
		config.MaxInflightBytes = max(batch, n.MaxInflight*perCommand)
	}
	if leases {
		config.ReadOnlyOption = raft.ReadOnlyLeaseBased
	}
	return config
}

func (n *node) Step(input *kit.Input, now kit.Time) {
	n.now = now
	n.dice.lend()
	n.tick(input.Kind == kit.Timer)
	switch input.Kind {
	case kit.Synced:
		n.loop.synced()
	case kit.Stall:
		n.loop.stall(input.OneIn, input.Longest)
	case kit.Message:
		n.receive(input.Body.(*pb.Message))
	case kit.Request:
		n.request(input.Command)
	case kit.Add, kit.Remove, kit.Reshape:
		// The adapter learns of a membership change from the Ready that holds its entry. Propose the
		// change only when that Ready can be taken at once, so that isLeaving is never out of date.
		request := *input
		n.loop.betweenReadies(func() { n.reconfigure(&request) })
	case kit.Transfer:
		if !n.wouldPutOffQuorumCheck() {
			n.raw.TransferLeader(peer(input.Server))
			n.loop.ready()
		}
	}
	n.loop.work()
	n.answerReads()
}

func (n *node) Status() kit.Status {
	role := kit.Follower
	if n.leads() {
		role = kit.Leader
	} else if n.soft.RaftState == raft.StateCandidate {
		role = kit.Candidate
	}
	deadline := min(n.clock.deadline(), n.loop.deadline())
	return kit.Status{Role: role, Commit: n.hard.GetCommit(), Deadline: deadline}
}

func (n *node) leads() bool { return n.soft.RaftState == raft.StateLeader }

// step passes a message to the library, handles the resulting output, and reports whether the
// library accepted the message. A refusal is normal: the library may drop a proposal, or a reply
// from a node that is not in its configuration.
func (n *node) step(m *pb.Message) (accepted bool) {
	err := n.raw.Step(m)
	n.loop.ready()
	return err == nil
}

func (n *node) receive(m *pb.Message) {
	switch kind := m.GetType(); {
	case kind == pb.MsgProp && n.isLeaving(), kind == pb.MsgReadIndex && n.wouldReadUnsettled():
	case kind == pb.MsgTransferLeader && n.wouldPutOffQuorumCheck():
	case kind == pb.MsgProp, kind == pb.MsgReadIndex, kind == pb.MsgTransferLeader:
		// The library modifies these messages when it forwards them to the leader. Give it a copy,
		// because the network may deliver the same message again.
		n.step(proto.CloneOf(m))
	case kind == pb.MsgSnap && n.SkipOvertaken:
		// The library takes a snapshot's configuration at once. An older membership change in an
		// unfinished Ready would then be applied on top of it (the defect overtaken-change).
		n.loop.betweenReadies(func() {
			n.step(m)
			n.heard(m)
		})
	default:
		n.step(m)
		n.heard(m)
	}
}

func (n *node) request(command kit.Command) {
	if command.Operation == kit.Get && n.settings.Reads != "log" {
		if n.read(command) {
			return
		}
	} else if !n.isLeaving() && n.raw.Propose(encode(command)) == nil {
		n.machine.await(command.Number)
		return
	}
	leader := nodeOf(n.soft.Lead)
	if leader == n.id {
		leader = kit.Nobody
	}
	n.out.Redirect(command.Number, leader)
}
