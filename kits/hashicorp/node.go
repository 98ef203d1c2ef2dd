// Turns client commands, membership changes and leadership transfers into calls of the library.

package hashicorp

import (
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"raft-mutants/kit"
	"raft-mutants/kit/tasks"
)

type node struct {
	*tasks.Process
	*transport
	raft    *raft.Raft
	store   *store
	machine *machine

	isPolled  bool // a get of the poller has not returned yet
	verifying int
	barrier   sync.Mutex
	settled   uint64 // the latest term in which a barrier of settle succeeded
	// The configuration that Status last reported to the harness, and the term in which it did so.
	used     kit.Membership
	usedTerm uint64
}

// Status returns the node's role and commit index. On a leader, it also tells the harness which
// configuration the library uses for quorums. The harness cannot infer that from the log, because
// the library switches to a new configuration only after the entry has been stored.
func (n *node) Status() (kit.Role, uint64) {
	switch n.raft.State() {
	case raft.Leader:
		if term := n.term(); term != n.usedTerm || n.store.lastMembers != n.used {
			n.used, n.usedTerm = n.members(), term
			n.Out.Configured(n.used)
		}
		return kit.Leader, n.raft.CommitIndex()
	case raft.Candidate:
		return kit.Candidate, n.raft.CommitIndex()
	default:
		return kit.Follower, n.raft.CommitIndex()
	}
}

// Handle carries out a client's command, a membership change or a leadership transfer. A node that
// is not the leader redirects the client, and ignores the other requests.
func (n *node) Handle(input kit.Input) {
	switch {
	case input.Kind == kit.Request:
		if n.request(input.Command) != nil {
			_, leader := n.raft.LeaderWithID()
			n.Out.Redirect(input.Command.Number, number(leader))
		}
	case n.raft.State() != raft.Leader:
	case input.Kind == kit.Transfer:
		n.transfer(input.Server)
	case input.Kind == kit.Add:
		present, server := n.members(), kit.SetOf(input.Server)
		n.approach(kit.Membership{Voters: present.Voters | server, Learners: present.Learners &^ server})
	case input.Kind == kit.Remove:
		present, server := n.members(), kit.SetOf(input.Server)
		n.approach(kit.Membership{Voters: present.Voters &^ server, Learners: present.Learners &^ server})
	case input.Kind == kit.Reshape:
		n.approach(input.Target)
	}
}

// request carries out a client's command, and answers the client unless it returns an error.
func (n *node) request(command kit.Command) (err error) {
	switch {
	case n.machine.own != nil:
		return n.askStore(command)
	case n.raft.State() != raft.Leader:
		return raft.ErrNotLeader
	case command.Operation == kit.Get && n.Raft.Reads != "log":
		err = n.confirmRead()
	default:
		err = n.raft.ApplyLog(n.machine.entryOf(command), 0).Error()
	}
	if err == nil {
		n.Out.Answer(command.Number)
	}
	return err
}

// poller is the number of the harness's client that sends gets at a steady rate, and never waits.
const poller = 64

// askStore answers a client with what the user's own store says.
func (n *node) askStore(command kit.Command) error {
	// A store's gets may go through the log. The poller could then fill the log faster than any correct
	// cluster can commit it, so its gets are served one at a time.
	if command.Client == poller {
		if n.isPolled {
			return nil
		}
		n.isPolled = true
		defer func() { n.isPolled = false }()
	}
	if command.Operation == kit.Get {
		value, err := n.machine.own.Get(n.raft, command.Key)
		if err == nil {
			n.Out.Reply(command.Number, kit.Read(value))
		}
		return err
	}
	if n.raft.State() != raft.Leader {
		return raft.ErrNotLeader
	}
	applied, result := n.raft.ApplyLog(n.machine.entryOf(command), 0), kit.Result{}
	if err := applied.Error(); err != nil {
		return err
	}
	if command.Operation == kit.Cas {
		result = kit.Swapped(applied.Response().(bool))
	}
	n.Out.Reply(command.Number, result)
	return nil
}

// confirmRead returns nil once a get may be answered without going through the log. With the option
// avoid_defects, it waits for a barrier entry to commit, because the library's VerifyLeader has
// known defects (see readGuard). Otherwise it waits until the state machine is up to date, calls
// VerifyLeader, and checks that the term has not changed meanwhile.
func (n *node) confirmRead() error {
	if n.guards != nil {
		return n.guards.reads.confirm()
	}
	term := n.term()
	err := n.settle(term)
	if err == nil {
		err = n.verify()
	}
	if err == nil && n.term() != term {
		return raft.ErrLeadershipLost
	}
	return err
}

// verify calls VerifyLeader, but fails at once if 8 calls are already waiting. The library keeps
// waiting calls in a map whose keys are pointers. With more than 8 entries, the order of such a map
// depends on memory addresses, and the run would not be repeatable.
func (n *node) verify() error {
	const mostVerifying = 8
	if n.verifying == mostVerifying {
		return raft.ErrEnqueueTimeout
	}
	n.verifying++
	defer func() { n.verifying-- }()
	return n.raft.VerifyLeader().Error()
}

// settle makes sure that the state machine has applied every committed command. It issues a barrier
// once in each term, since a new leader's commit index may be out of date, and again whenever a
// committed command is still unapplied.
func (n *node) settle(term uint64) (err error) {
	n.barrier.Lock()
	defer n.barrier.Unlock()
	if n.settled < term || n.store.hasCommand(n.machine.applied, n.raft.CommitIndex()) {
		if err = n.raft.Barrier(0).Error(); err == nil {
			n.settled = term
		}
	}
	return err
}

// transfer asks the library to transfer leadership. With the option avoid_defects, it drops a
// request that could get stuck behind an earlier transfer to the same server.
func (n *node) transfer(successor kit.ID) {
	if n.guards == nil || n.guards.transfers.admit(n.term(), successor, n.raft.LastIndex()) {
		n.raft.LeadershipTransferToServer(name[raft.ServerID](successor), name[raft.ServerAddress](successor))
	}
}

// approach asks the library for one single-server change that brings the configuration closer to
// target. The request is dropped if the library cannot take it at once. The simulated administrator
// repeats its request, so any remaining changes are made by later calls.
func (n *node) approach(target kit.Membership) {
	const atOnce = time.Nanosecond
	present := n.members()
	for server := range ((present.Voters ^ target.Voters) | (present.Learners ^ target.Learners)).All() {
		switch id, address := name[raft.ServerID](server), name[raft.ServerAddress](server); {
		case n.guards != nil && server == n.Node && !target.Voters.Has(server):
			// A leader that removes or demotes itself may lose leadership before that change commits. It may
			// then have the most up-to-date log, yet as a non-voter it starts no election (the defect
			// removed-leader). So transfer leadership instead, and let the next leader make the change.
			if others := present.Voters &^ kit.SetOf(n.Node); others != 0 {
				n.transfer(n.guards.transfers.bestSuccessor(n.term(), others))
			}
		case target.Voters.Has(server):
			n.raft.AddVoter(id, address, 0, atOnce)
		case !target.Learners.Has(server):
			n.raft.RemoveServer(id, 0, atOnce)
		case present.Voters.Has(server):
			n.raft.DemoteVoter(id, 0, atOnce)
		default:
			n.raft.AddNonvoter(id, address, 0, atOnce)
		}
		return
	}
}

// term is the library's current term, which it changes as soon as the store has it. Version 1.7.0 has
// no method that returns it.
func (n *node) term() uint64 { return n.store.disk.Term }

func (n *node) members() kit.Membership { return membersOf(n.raft.GetConfiguration().Configuration()) }

func membersOf(configuration raft.Configuration) (members kit.Membership) {
	for _, server := range configuration.Servers {
		if server.Suffrage == raft.Voter {
			members.Voters |= kit.SetOf(number(server.ID))
		} else {
			members.Learners |= kit.SetOf(number(server.ID))
		}
	}
	return members
}
