package defects

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

// counter is a state machine that counts its commands. Its snapshot is one byte.
type counter struct{ atomic.Int32 }

type count byte

func (c *counter) Apply(*raft.Log) any                 { return c.Add(1) }
func (c *counter) Snapshot() (raft.FSMSnapshot, error) { return count(c.Load()), nil }
func (count) Release()                                 {}

func (c *counter) Restore(source io.ReadCloser) error {
	data, err := io.ReadAll(source)
	c.Store(int32(data[0]))
	return err
}

func (c count) Persist(sink raft.SnapshotSink) error {
	_, err := sink.Write([]byte{byte(c)})
	return err
}

// pair is a real Raft server "a", and the transport of a server "b". No Raft runs on "b": the test
// itself sends and answers its requests.
type pair struct {
	*raft.Raft
	t       *testing.T
	machine *counter
	store   *raft.InmemStore
	a, b    *raft.InmemTransport
}

func voters(names ...string) (configuration raft.Configuration) {
	for _, name := range names {
		configuration.Servers = append(configuration.Servers, raft.Server{ID: raft.ServerID(name), Address: raft.ServerAddress(name)})
	}
	return configuration
}

func start(t *testing.T, timeout time.Duration) *pair { return startWith(t, timeout, voters("a", "b")) }

func startWith(t *testing.T, timeout time.Duration, members raft.Configuration) *pair {
	config := raft.DefaultConfig()
	config.LocalID, config.Logger = "a", hclog.NewNullLogger()
	config.HeartbeatTimeout, config.ElectionTimeout, config.LeaderLeaseTimeout = timeout, timeout, timeout
	_, a := raft.NewInmemTransportWithTimeout("a", time.Minute)
	_, b := raft.NewInmemTransportWithTimeout("b", time.Minute)
	a.Connect("b", b)
	b.Connect("a", a)
	p, snapshots := &pair{t: t, machine: &counter{}, store: raft.NewInmemStore(), a: a, b: b}, raft.NewInmemSnapshotStore()
	p.check(raft.BootstrapCluster(config, p.store, p.store, snapshots, a, members))
	var err error
	p.Raft, err = raft.NewRaft(config, p.machine, p.store, p.store, snapshots, a)
	p.check(err)
	return p
}

func (p *pair) check(err error) {
	if p.t.Helper(); err != nil {
		p.t.Fatal(err)
	}
}

var fromB = raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte("b"), Addr: []byte("b")}

// replicate makes b, as the leader of term 2, send these entries to server a. It numbers them from
// index 2. An empty raft.Log is a client command.
func (p *pair) replicate(commit uint64, entries ...*raft.Log) {
	for i, entry := range entries {
		entry.Index, entry.Term = uint64(i+2), 2
	}
	request := raft.AppendEntriesRequest{RPCHeader: fromB, Term: 2, PrevLogEntry: 1, PrevLogTerm: 1, Entries: entries, LeaderCommitIndex: commit}
	p.check(p.b.AppendEntries("a", "a", &request, &raft.AppendEntriesResponse{}))
}

// install makes b send server a the snapshot that ends at index 2. A real leader sends such an old
// snapshot again if the reply to its first InstallSnapshot was lost.
func (p *pair) install() {
	request := raft.InstallSnapshotRequest{
		RPCHeader: fromB, SnapshotVersion: raft.SnapshotVersionMax, Term: 2, LastLogIndex: 2, LastLogTerm: 2,
		Configuration: raft.EncodeConfiguration(voters("a", "b")), ConfigurationIndex: 1, Size: 1,
	}
	p.check(p.b.InstallSnapshot("a", "a", &request, &raft.InstallSnapshotResponse{}, bytes.NewReader([]byte{1})))
}

func TestAnOldSnapshotRollsTheStateMachineBack(t *testing.T) {
	p := start(t, time.Hour)
	p.replicate(4, &raft.Log{}, &raft.Log{}, &raft.Log{})
	for p.machine.Load() < 3 {
		time.Sleep(time.Millisecond)
	}
	p.install()
	if p.machine.Load() != 1 || p.AppliedIndex() != 2 {
		t.Errorf("the state machine is at %d, and the applied index at %d", p.machine.Load(), p.AppliedIndex())
	}
}

func TestAnInstallForgetsALaterConfigurationInTheLog(t *testing.T) {
	p := start(t, time.Hour)
	entries := []*raft.Log{{}, {Type: raft.LogConfiguration, Data: raft.EncodeConfiguration(voters("a", "b", "c"))}}
	p.replicate(0, entries...)
	p.install()
	p.replicate(3, entries...)
	var kept raft.Log
	p.check(p.store.GetLog(3, &kept))
	if servers := p.GetConfiguration().Configuration().Servers; len(servers) != 2 || p.CommitIndex() != 3 {
		t.Errorf("with entry %d committed, it uses %v", p.CommitIndex(), servers)
	}
}

func TestVerifyLeaderCountsAReplyThatWasMadeBeforeTheCall(t *testing.T) {
	p := start(t, time.Second)
	for rpc := range p.b.Consumer() {
		if request, isAppend := rpc.Command.(*raft.AppendEntriesRequest); !isAppend || request.PrevLogEntry > 0 {
			grant(rpc)
			continue
		}
		// This request is a heartbeat that b received before the call of VerifyLeader. The sleep stands
		// for a reply that is slow to arrive. Meanwhile b could have begun to follow another leader.
		verified := p.VerifyLeader()
		time.Sleep(100 * time.Millisecond)
		grant(rpc)
		p.check(verified.Error())
		return
	}
}

// The candidates c and b have the same log, which is more up to date than that of server a. Server
// a refuses its vote to c, only because c is missing from its own out-of-date configuration.
func TestAVoteIsRefusedToAServerThatWasAddedInTheVotersAbsence(t *testing.T) {
	p := start(t, time.Hour)
	fromC := raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte("c"), Addr: []byte("c")}
	for _, candidate := range []raft.RPCHeader{fromC, fromB} {
		var reply raft.RequestVoteResponse
		p.check(p.b.RequestVote("a", "a", &raft.RequestVoteRequest{RPCHeader: candidate, Term: 5, LastLogIndex: 9, LastLogTerm: 4}, &reply))
		if isKnown := string(candidate.ID) == "b"; reply.Granted != isKnown {
			t.Errorf("the vote for %s: %t", candidate.ID, reply.Granted)
		}
	}
}

// grant answers a request as a follower that agrees with everything.
func grant(rpc raft.RPC) {
	switch request := rpc.Command.(type) {
	case *raft.RequestPreVoteRequest:
		rpc.Respond(&raft.RequestPreVoteResponse{Term: request.Term, Granted: true}, nil)
	case *raft.RequestVoteRequest:
		rpc.Respond(&raft.RequestVoteResponse{Term: request.Term, Granted: true}, nil)
	case *raft.AppendEntriesRequest:
		rpc.Respond(&raft.AppendEntriesResponse{Term: request.Term, Success: true}, nil)
	}
}

// The voters are a and b. Server b grants its vote and answers no AppendEntries at all, so no early
// reply of a voter can explain the outcome.
func TestVerifyLeaderCountsANonvoter(t *testing.T) {
	for _, nonvoterAnswers := range []bool{true, false} {
		members := voters("a", "b", "c")
		members.Servers[2].Suffrage = raft.Nonvoter
		p := startWith(t, 500*time.Millisecond, members)
		_, c := raft.NewInmemTransport("c")
		p.a.Connect("c", c)
		go func() {
			for rpc := range p.b.Consumer() {
				if _, isAppend := rpc.Command.(*raft.AppendEntriesRequest); !isAppend {
					grant(rpc)
				}
			}
		}()
		go func() {
			for nonvoterAnswers {
				grant(<-c.Consumer())
			}
		}()
		<-p.LeaderCh()
		if err := p.VerifyLeader().Error(); (err == nil) != nonvoterAnswers {
			t.Errorf("with the non-voter answering (%t), VerifyLeader gave %v", nonvoterAnswers, err)
		}
	}
}

// Server a leads, and b rejects its AppendEntries until a backs off for a long time between
// attempts. During one such wait, a becomes a follower in a later term, and the new leader replaces
// an entry of its log. When the wait ends, a sends that new entry in a request of its old term.
func TestADeposedLeaderSendsItsSuccessorsEntriesUnderItsOldTerm(t *testing.T) {
	p := start(t, time.Second)
	const firstTerm = 2 // in which server a leads
	refusals := 0
	for rpc := range p.b.Consumer() {
		request, isAppend := rpc.Command.(*raft.AppendEntriesRequest)
		if !isAppend || request.Term != firstTerm || len(request.Entries) == 0 && request.PrevLogEntry == 0 {
			grant(rpc)
			continue
		}
		if len(request.Entries) == 0 { // the leader has yet to write its first entry
			rpc.Respond(nil, io.EOF)
			continue
		}
		if refusals == 8 {
			if last := request.Entries[len(request.Entries)-1]; last.Term <= request.Term {
				t.Errorf("a request of term %d ends with an entry of term %d", request.Term, last.Term)
			}
			return
		}
		rpc.Respond(&raft.AppendEntriesResponse{Term: request.Term}, nil)
		if refusals++; refusals == 8 {
			time.Sleep(200 * time.Millisecond) // the wait has begun, and lasts at least 640 ms
			later := request.Term + 1
			p.check(p.b.AppendEntries("a", "a", &raft.AppendEntriesRequest{
				RPCHeader: fromB, Term: later, PrevLogEntry: 1, PrevLogTerm: 1, Entries: []*raft.Log{{Index: 2, Term: later}},
			}, &raft.AppendEntriesResponse{}))
		}
	}
}

// Server a leads, and appends its own removal, which never reaches b. So b still needs the vote of a.
func TestAServerWithAnUncommittedRemovalNeitherCampaignsNorVotes(t *testing.T) {
	const timeout = 500 * time.Millisecond
	p := start(t, timeout)
	var isCutOff, hasCampaigned atomic.Bool
	go func() {
		for rpc := range p.b.Consumer() {
			request, isAppend := rpc.Command.(*raft.AppendEntriesRequest)
			if isAppend && slices.ContainsFunc(request.Entries, isChange) {
				isCutOff.Store(true)
			}
			if !isCutOff.Load() {
				grant(rpc)
				continue
			}
			if !isAppend {
				hasCampaigned.Store(true)
			}
			rpc.Respond(&raft.AppendEntriesResponse{}, io.EOF) // the in-memory pipeline panics on a nil response
		}
	}()
	<-p.LeaderCh()
	p.check(p.Barrier(0).Error())
	term, heldByB := p.CurrentTerm(), p.LastIndex()
	if err := p.RemoveServer("a", 0, 0).Error(); !errors.Is(err, raft.ErrLeadershipLost) {
		t.Fatalf("the removal gave %v", err)
	}

	time.Sleep(5 * timeout) // a follower's timer fires after at most two timeouts
	if hasCampaigned.Load() || p.State() != raft.Follower {
		t.Errorf("server a has started an election, and is now a %v", p.State())
	}
	// Server b is refused with the log that it has. It would get the vote if it had the removal too.
	for _, last := range []uint64{heldByB, heldByB + 1} {
		var reply raft.RequestVoteResponse
		p.check(p.b.RequestVote("a", "a", &raft.RequestVoteRequest{RPCHeader: fromB, Term: term + 1, LastLogIndex: last, LastLogTerm: term}, &reply))
		if reply.Granted != (last > heldByB) {
			t.Errorf("the vote for a log that ends at index %d: %t", last, reply.Granted)
		}
	}
}

// isChange is true of a configuration entry other than the first, with which the cluster was bootstrapped.
func isChange(entry *raft.Log) bool { return entry.Type == raft.LogConfiguration && entry.Index > 1 }

// fullDisk is a log store that refuses the next write, once it has been told to.
type fullDisk struct {
	*raft.InmemStore
	refuses atomic.Bool
}

func (d *fullDisk) StoreLogs(entries []*raft.Log) error {
	if d.refuses.Swap(false) {
		return errors.New("no space left on device")
	}
	return d.InmemStore.StoreLogs(entries)
}

func TestALeaderUsesAConfigurationThatItFailedToStore(t *testing.T) {
	config := raft.DefaultConfig()
	config.LocalID, config.Logger = "a", hclog.NewNullLogger()
	_, transport := raft.NewInmemTransport("a")
	disk, snapshots := &fullDisk{InmemStore: raft.NewInmemStore()}, raft.NewInmemSnapshotStore()
	p := &pair{t: t}
	p.check(raft.BootstrapCluster(config, disk, disk, snapshots, transport, voters("a")))
	server, err := raft.NewRaft(config, &counter{}, disk, disk, snapshots, transport)
	p.check(err)
	<-server.LeaderCh()
	p.check(server.Barrier(0).Error())

	disk.refuses.Store(true)
	if server.AddVoter("b", "b", 0, 0).Error() == nil {
		t.Fatal("the change was stored")
	}
	p.check(server.Shutdown().Error())
	if servers := server.GetConfiguration().Configuration().Servers; len(servers) != 2 {
		t.Errorf("after the failed change, it uses %v", servers)
	}
}

func TestAFollowerCommitsAnEntryThatTheLeaderHasNotChecked(t *testing.T) {
	p := start(t, time.Hour)
	p.replicate(0, &raft.Log{}, &raft.Log{})
	// In term 3, b has another entry at index 3, and has committed it. After some refusals, it sends a
	// batch that ends at index 2.
	request := raft.AppendEntriesRequest{
		RPCHeader: fromB, Term: 3, PrevLogEntry: 1, PrevLogTerm: 1, Entries: []*raft.Log{{Index: 2, Term: 2}}, LeaderCommitIndex: 3,
	}
	p.check(p.b.AppendEntries("a", "a", &request, &raft.AppendEntriesResponse{}))
	if p.CommitIndex() != 3 {
		t.Errorf("its commit index is %d", p.CommitIndex())
	}
}
