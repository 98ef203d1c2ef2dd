//go:build deterministic

// Tests that run whole clusters of real hashicorp/raft nodes through this package. Most run both
// with and without the guards, which are the workarounds for the library's known defects.

package hashicorp

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"raft-mutants/kit"
	"raft-mutants/kit/kittest"
)

func TestMain(m *testing.M) { kittest.Main(m, func() { Main(Subject{}) }) }

// settling is a time in milliseconds that is long enough for an election, or for a membership
// change to commit.
const settling = 1000

type cluster struct {
	*kittest.Cluster
	t        *testing.T
	commands uint32
}

// start returns a cluster of five nodes, in which nodes 0, 1 and 2 are the voters and node 0 is the
// leader. It makes node 0 win by dropping the pre-vote requests of the others.
func start(t *testing.T, avoidDefects bool, snapshotEvery uint64) *cluster {
	c := &cluster{t: t, Cluster: kittest.Start(t, kittest.Setup{
		Nodes: 5, Voters: 3, Options: map[string]any{"avoid_defects": avoidDefects, "fast_heartbeats": true},
		Raft: kit.Settings{
			ElectionMs: [2]kit.Time{150, 300}, HeartbeatMs: 50, MaxBatch: 8, PreVote: true,
			Reads: "read-index", SnapshotEvery: snapshotEvery,
		},
	})}
	c.Lost = func(from, _ kit.ID, kind string) bool { return from != 0 && kind == "RequestPreVote" }
	c.Run(settling)
	c.Isolate()
	c.expectLeader(0)
	return c
}

// bothWays runs a test on two new clusters: one without the workarounds for the library's known
// defects, and one with them. snapshotEvery is the number of entries between snapshots, or 0 for no
// snapshots.
func bothWays(t *testing.T, snapshotEvery uint64, test func(t *testing.T, c *cluster, avoidDefects bool)) {
	for _, avoidDefects := range []bool{false, true} {
		t.Run(fmt.Sprint("avoid_defects=", avoidDefects), func(t *testing.T) { test(t, start(t, avoidDefects, snapshotEvery), avoidDefects) })
	}
}

func (c *cluster) leader() kit.ID {
	return kit.ID(slices.IndexFunc(c.Nodes, func(node kittest.Node) bool { return node.Role == kit.Leader }))
}

func (c *cluster) expectLeader(want kit.ID) {
	if c.t.Helper(); c.leader() != want {
		c.t.Fatalf("node %d leads, and not node %d", c.leader(), want)
	}
}

// order asks the current leader, once, for a membership change or a leadership transfer. It then
// lets enough time pass for the request to take effect.
func (c *cluster) order(input string) {
	c.Give(c.leader(), "%s", input)
	c.Run(settling)
}

// expectMembers checks the leader's configuration. want lists the voters and then the learners, as
// in "[0 1 2] [3]".
func (c *cluster) expectMembers(want string) {
	c.t.Helper()
	members := c.Nodes[c.leader()].Members
	if got := fmt.Sprint(members.Voters, members.Learners); got != want {
		c.t.Fatalf("the voters and the learners are %s, and not %s", got, want)
	}
}

// request sends a client command to a node, and reports whether the node answers within 20 ms,
// which is ten round trips.
func (c *cluster) request(node kit.ID, operation string) bool {
	c.commands++
	c.Give(node, `{"request":{"operation":%q,"number":%d}}`, operation, c.commands)
	c.Run(20)
	return slices.Contains(c.Nodes[node].Answered, c.commands)
}

func reshape(voters []int, learners ...int) string {
	order, _ := json.Marshal(map[string]any{"reshape": map[string][]int{"voters": voters, "learners": append([]int{}, learners...)}})
	return string(order)
}

func TestEveryOrderOfTheOperatorReachesTheLibrary(t *testing.T) {
	bothWays(t, 0, func(t *testing.T, c *cluster, avoidDefects bool) {
		for _, step := range []struct{ name, order, members string }{
			{"add a learner", reshape([]int{0, 1, 2}, 3), "[0 1 2] [3]"},
			{"add a voter, and keep the learner", `{"add":{"server":4}}`, "[0 1 2 4] [3]"},
			{"remove a voter, and keep the learner", `{"remove":{"server":4}}`, "[0 1 2] [3]"},
			{"promote", reshape([]int{0, 1, 2, 3}), "[0 1 2 3] []"},
			{"demote", reshape([]int{0, 2, 3}, 1), "[0 2 3] [1]"},
			{"remove a learner", reshape([]int{0, 2, 3}), "[0 2 3] []"},
			{"add a voter by a reshape", reshape([]int{0, 2, 3, 4}), "[0 2 3 4] []"},
			{"remove a voter by a reshape", reshape([]int{0, 2, 4}), "[0 2 4] []"},
		} {
			t.Log(step.name)
			c.order(step.order)
			c.expectMembers(step.members)
		}
		c.order(`{"transfer":{"server":4}}`)
		c.expectLeader(4)
	})
}

func TestOnlyAnUnguardedLeaderTakesAwayItsOwnVote(t *testing.T) {
	for order, members := range map[string]string{
		`{"remove":{"server":0}}`: "[1 2] []",
		reshape([]int{1, 2}, 0):   "[1 2] [0]",
	} {
		bothWays(t, 0, func(t *testing.T, c *cluster, avoidDefects bool) {
			c.order(order)
			if c.leader() == 0 {
				t.Fatal("node 0 still leads")
			}
			if avoidDefects {
				c.expectMembers("[0 1 2] []")
				c.order(order)
			}
			c.expectMembers(members)
		})
	}
}

func TestALearnerCannotBeMadeLeader(t *testing.T) {
	c := start(t, true, 0)
	c.order(reshape([]int{0, 1, 2}, 3))
	c.order(`{"transfer":{"server":3}}`)
	c.expectLeader(0)
}

func TestOnlyWithoutGuardsDoesALearnerConfirmARead(t *testing.T) {
	bothWays(t, 0, func(t *testing.T, c *cluster, avoidDefects bool) {
		c.order(reshape([]int{0, 1, 2}, 3))
		if !c.request(0, "get") {
			t.Fatal("a read is not answered on a whole network")
		}
		c.Isolate(0, 3)
		c.Run(5) // lets the voters' replies that are already in flight arrive
		if isAnswered := c.request(0, "get"); isAnswered == avoidDefects {
			t.Errorf("a leader that reaches only a learner answers a read: %t", isAnswered)
		}
	})
}

// Node 3 becomes a voter while node 2 is cut off, so node 2 has never heard of it. Later only these
// two can reach each other. Node 3 has the longer log, so a leader is elected only if node 2 votes
// for a candidate that is not in its configuration.
func TestOnlyWithGuardsIsAnUnknownCandidateElected(t *testing.T) {
	bothWays(t, 0, func(t *testing.T, c *cluster, avoidDefects bool) {
		c.Isolate(2)
		c.order(`{"add":{"server":3}}`)
		c.order(`{"remove":{"server":1}}`)
		c.expectMembers("[0 2 3] []")
		c.Isolate(0, 1)
		c.Run(3 * settling)
		if isElected := c.Nodes[3].Role == kit.Leader; isElected != avoidDefects {
			t.Errorf("node 3 is elected: %t", isElected)
		}
	})
}

// Node 0, the old leader, appends many entries while it is cut off. The others elect a new leader,
// commit different entries at the first of those indexes, and take a snapshot. After the network
// heals, one InstallSnapshot should be enough for node 0 to catch up.
func TestOnlyWithGuardsDoesOneSnapshotMendAConflictingLog(t *testing.T) {
	bothWays(t, 4, func(t *testing.T, c *cluster, avoidDefects bool) {
		c.Isolate(0)
		for range 30 {
			c.commands++
			c.Give(0, `{"request":{"operation":"put","number":%d}}`, c.commands)
		}
		c.Run(settling)
		leader := c.leader()
		for range 12 {
			if !c.request(leader, "put") {
				t.Fatal("the new leader does not answer")
			}
		}
		c.Run(settling)
		c.Isolate()
		c.Run(3 * settling)
		c.request(leader, "put")
		c.Run(settling)
		if old := c.Nodes[0]; (old.Installs == 1 && old.Commit == c.Nodes[leader].Commit) != avoidDefects {
			t.Errorf("after %d installs it has committed %d of %d", old.Installs, old.Commit, c.Nodes[leader].Commit)
		}
	})
}
