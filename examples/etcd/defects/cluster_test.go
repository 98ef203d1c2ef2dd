// A cluster of etcd Raft servers for scripted tests. It has no goroutines and no clock: messages
// move, disks are written and timers tick only when a test calls for it.

package defects

import (
	"fmt"
	"io"
	"log"
	"maps"
	"math"
	"slices"
	"testing"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

const electionTicks = 10

type server struct {
	*raft.RawNode
	disk  *raft.MemoryStorage
	conf  *pb.ConfState
	reads []raft.ReadState

	// With AsyncStorageWrites, the library hands its work to two threads: one appends to the log, and
	// one applies committed entries. These are their queues. While slowAppend or slowApply is true,
	// that thread is paused and its queue grows.
	appends, applies      []*pb.Message
	slowAppend, slowApply bool
}

type cluster struct {
	*testing.T
	config  raft.Config
	servers map[uint64]*server
	network []*pb.Message
	// lost says which messages the network drops.
	lost func(*pb.Message) bool
}

// newCluster starts the servers 1 to size. The servers 1 to voters form the initial configuration.
func newCluster(t *testing.T, voters, size uint64, config raft.Config) *cluster {
	config.AsyncStorageWrites, config.Logger = true, &raft.DefaultLogger{Logger: log.New(io.Discard, "", 0)}
	config.ElectionTick, config.HeartbeatTick = electionTicks, 1
	config.MaxSizePerMsg, config.MaxInflightMsgs = math.MaxUint64, 256
	c := &cluster{T: t, config: config, servers: map[uint64]*server{}}
	conf := &pb.ConfState{}
	for id := range voters {
		conf.Voters = append(conf.Voters, id+1)
	}
	for id := range size {
		disk := raft.NewMemoryStorage()
		c.ok(disk.ApplySnapshot(&pb.Snapshot{Metadata: &pb.SnapshotMetadata{ConfState: conf}}))
		c.servers[id+1] = &server{disk: disk}
		c.restart(id + 1)
	}
	c.isolate()
	return c
}

func (c *cluster) ok(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *cluster) expect(holds bool, claim string) {
	c.Helper()
	if !holds {
		c.Fatal("expected that ", claim)
	}
}

// restart crashes a server and starts it again. The server keeps only what its append thread has
// already written.
func (c *cluster) restart(id uint64) {
	config, disk := c.config, c.servers[id].disk
	config.ID, config.Storage = id, disk
	raw, err := raft.NewRawNode(&config)
	c.ok(err)
	c.servers[id] = &server{RawNode: raw, disk: disk}
}

// isolate cuts these servers off from the others, and heals any earlier cut.
func (c *cluster) isolate(ids ...uint64) {
	c.lost = func(m *pb.Message) bool { return slices.Contains(ids, m.GetFrom()) != slices.Contains(ids, m.GetTo()) }
}

// settle runs the cluster until every message is delivered or lost, and every append or apply
// thread is idle or paused. No time passes.
func (c *cluster) settle() {
	for busy := true; busy; {
		busy = false
		for _, id := range slices.Sorted(maps.Keys(c.servers)) {
			busy = c.work(c.servers[id]) || busy
		}
		messages := c.network
		c.network = nil
		for _, m := range messages {
			if m.GetFrom() == m.GetTo() || raft.IsLocalMsgTarget(m.GetFrom()) || !c.lost(m) {
				_ = c.servers[m.GetTo()].Step(proto.CloneOf(m)) // a reply from a non-member is refused with an error
			}
			busy = true
		}
	}
}

// work handles one Ready of a server, if it has one, and reports whether it had. It then runs those
// of the server's append and apply threads that are not paused.
func (c *cluster) work(s *server) (busy bool) {
	if busy = s.HasReady(); busy {
		ready := s.Ready()
		s.reads = append(s.reads, ready.ReadStates...)
		for _, m := range ready.Messages {
			switch m.GetTo() {
			case raft.LocalAppendThread:
				s.appends = append(s.appends, m)
			case raft.LocalApplyThread:
				s.applies = append(s.applies, m)
			default:
				c.network = append(c.network, m)
			}
		}
	}
	for ; !s.slowAppend && len(s.appends) > 0; s.appends = s.appends[1:] {
		c.persist(s, s.appends[0])
	}
	for ; !s.slowApply && len(s.applies) > 0; s.applies = s.applies[1:] {
		c.apply(s, s.applies[0])
	}
	return busy
}

func (c *cluster) persist(s *server, m *pb.Message) {
	if m.Snapshot != nil {
		c.ok(s.disk.ApplySnapshot(m.Snapshot))
	}
	c.ok(s.disk.Append(m.Entries))
	if m.Term != nil {
		c.ok(s.disk.SetHardState(&pb.HardState{Term: m.Term, Vote: m.Vote, Commit: m.Commit}))
	}
	c.network = append(c.network, m.Responses...)
}

func (c *cluster) apply(s *server, m *pb.Message) {
	for _, entry := range m.Entries {
		if entry.GetType() == pb.EntryConfChangeV2 {
			change := &pb.ConfChangeV2{}
			c.ok(proto.Unmarshal(entry.Data, change))
			s.conf = s.ApplyConfChange(change)
		}
	}
	c.network = append(c.network, m.Responses...)
}

func (c *cluster) leads(id uint64) bool { return c.servers[id].Status().RaftState == raft.StateLeader }

func (c *cluster) commit(id uint64) uint64 { return c.servers[id].Status().GetCommit() }

func (c *cluster) voters(id uint64) string { return fmt.Sprint(c.servers[id].Status().Config.Voters) }

func (c *cluster) elect(id uint64) {
	c.Helper()
	c.ok(c.servers[id].Campaign())
	c.settle()
	c.expect(c.leads(id), "the candidate wins")
}

func (c *cluster) propose(id uint64, data string) {
	c.Helper()
	c.ok(c.servers[id].Propose([]byte(data)))
	c.settle()
}

// change proposes a membership change in the library's notation: "v4 r1" adds server 4 as a voter
// and removes server 1. It delivers no messages, so the test can interfere before the change
// commits.
func (c *cluster) change(id uint64, notation string) {
	c.Helper()
	changes, err := pb.ConfChangesFromString(notation)
	c.ok(err)
	c.ok(c.servers[id].ProposeConfChange(&pb.ConfChangeV2{Changes: changes}))
}

func (c *cluster) tick(ticks int, ids ...uint64) {
	for range ticks {
		for _, id := range ids {
			c.servers[id].Tick()
		}
		c.settle()
	}
}

// readIndex returns the index at which the library lets a server answer a read now.
func (c *cluster) readIndex(id uint64) uint64 {
	c.Helper()
	s := c.servers[id]
	s.reads = nil
	s.ReadIndex([]byte("read"))
	c.settle()
	c.expect(len(s.reads) == 1, "the read is confirmed")
	return s.reads[0].Index
}
