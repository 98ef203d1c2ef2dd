// Membership changes. A request to add or remove one voter becomes a ConfChange, and a request for
// a whole new configuration becomes a ConfChangeV2.

package main

import (
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"raft-mutants/kit"
)

// changes lists the configuration at the start of the log, and the configuration after each
// membership entry in the log. The library's entries hold only a difference, but the harness must
// be told the resulting configuration as soon as an entry is written.
type changes []configuration

type configuration struct {
	index   uint64
	members kit.Membership
}

func (c changes) last() configuration { return c[len(c)-1] }

func (c *changes) append(entry *pb.Entry) {
	for c.last().index >= entry.GetIndex() {
		*c = (*c)[:len(*c)-1]
	}
	if change := changeIn(entry); change != nil {
		*c = append(*c, configuration{entry.GetIndex(), after(c.last().members, change.AsV2())})
	}
}

// changeIn decodes the membership change in an entry. It returns nil for any other kind of entry.
func changeIn(entry *pb.Entry) pb.ConfChangeI {
	var change interface {
		pb.ConfChangeI
		proto.Message
	}
	switch entry.GetType() {
	case pb.EntryConfChange:
		change = &pb.ConfChange{}
	case pb.EntryConfChangeV2:
		change = &pb.ConfChangeV2{}
	default:
		return nil
	}
	check(proto.Unmarshal(entry.Data, change))
	return change
}

func after(members kit.Membership, change *pb.ConfChangeV2) kit.Membership {
	members.Outgoing = 0
	if _, joint := change.EnterJoint(); joint {
		members.Outgoing = members.Voters
	}
	for _, single := range change.Changes {
		server := kit.SetOf(nodeOf(single.GetNodeId()))
		members.Voters &^= server
		members.Learners &^= server
		switch single.GetType() {
		case pb.ConfChangeAddNode:
			members.Voters |= server
		case pb.ConfChangeAddLearnerNode:
			members.Learners |= server
		}
	}
	return members
}

func membership(conf *pb.ConfState) kit.Membership {
	set := func(peers []uint64) (set kit.Set) {
		for _, peer := range peers {
			set |= kit.SetOf(nodeOf(peer))
		}
		return set
	}
	return kit.Membership{
		Voters:   set(conf.Voters),
		Outgoing: set(conf.VotersOutgoing),
		Learners: set(conf.Learners) | set(conf.LearnersNext),
	}
}

// isSettled reports whether this node is a leader that has applied every membership change in its
// log, and at least one entry of its own term.
func (n *node) isSettled() bool {
	return n.leads() && n.changes.last().index <= n.machine.applied && n.machine.appliedTerm == n.hard.GetTerm()
}

// isLeaving reports, under the option QuietRemoval, whether this node is a leader whose latest
// configuration in the log no longer has it as a voter. Such a leader proposes nothing more.
// Otherwise it could end up with the most up-to-date log while unable to start an election, and no
// other node could win its vote (the defect busy-removal).
func (n *node) isLeaving() bool {
	return n.QuietRemoval && n.leads() && !n.changes.last().members.Electors().Has(n.id)
}

// propose proposes a membership change. With the option ValidateChanges, the library itself refuses
// a change while another is pending. Without that option, this function checks. It always drops a
// change that would leave no voter, because the library does not refuse that.
func (n *node) propose(change pb.ConfChangeI) {
	members := n.machine.members
	isTimely := n.leads() && n.ValidateChanges || n.isSettled() && members.Outgoing == 0
	result := after(members, change.AsV2())
	if isTimely && !n.isLeaving() && result.Voters != 0 && result != members {
		_ = n.raw.ProposeConfChange(change) // if this fails, the simulated operator asks again
	}
}

// reconfigure proposes the membership change that the simulated operator has asked for.
func (n *node) reconfigure(request *kit.Input) {
	switch request.Kind {
	case kit.Add:
		n.changeVoter(pb.ConfChangeAddNode, request.Server)
	case kit.Remove:
		n.changeVoter(pb.ConfChangeRemoveNode, request.Server)
	case kit.Reshape:
		n.reshape(request.Target)
	}
}

func (n *node) changeVoter(kind pb.ConfChangeType, server kit.ID) {
	n.propose(&pb.ConfChange{Type: &kind, NodeId: new(peer(server))})
}

func (n *node) reshape(target kit.Membership) {
	present, change := n.machine.members, &pb.ConfChangeV2{}
	add := func(kind pb.ConfChangeType, servers kit.Set) {
		for server := range servers.All() {
			change.Changes = append(change.Changes, &pb.ConfChangeSingle{Type: &kind, NodeId: new(peer(server))})
		}
	}
	add(pb.ConfChangeAddNode, target.Voters&^present.Voters)
	add(pb.ConfChangeAddLearnerNode, target.Learners&^present.Learners)
	add(pb.ConfChangeRemoveNode, (present.Voters|present.Learners)&^target.All())
	if len(change.Changes) > 1 && !n.AutoLeave {
		change.Transition = pb.ConfChangeTransitionJointExplicit.Enum()
	}
	if len(change.Changes) > 0 {
		n.propose(change)
	}
}

// leaveJoint proposes the entry that leaves a joint configuration, once the leader has applied that
// configuration. With the option AutoLeave, the library does this itself. leaveJoint reports
// whether it proposed the entry.
func (n *node) leaveJoint() bool {
	if n.AutoLeave || n.machine.members.Outgoing == 0 || !n.isSettled() {
		return false
	}
	if n.raw.ProposeConfChange(nil) != nil {
		return false
	}
	n.loop.ready()
	return true
}
