// The library's raft.Transport, on the simulated network. Each message is sent with a
// [kit.Promise], which tells the harness what term, vote or stored entries the message commits its
// sender to.

package hashicorp

import (
	"bytes"
	"fmt"
	"io"

	"github.com/hashicorp/raft"

	"raft-mutants/kit"
	"raft-mutants/kit/tasks"
)

type transport struct {
	process        *tasks.Process
	store          *store
	timeout        kit.Time
	rpcs           chan raft.RPC
	fastHeartbeats bool
	heartbeat      func(raft.RPC)
	guards         *guards // nil unless the option avoid_defects is on
}

type install struct {
	raft.InstallSnapshotRequest
	data []byte
}

func newTransport(process *tasks.Process, store *store, fastHeartbeats bool) *transport {
	timeout := 2 * process.Raft.ElectionMs[0]
	return &transport{process: process, store: store, timeout: timeout, rpcs: make(chan raft.RPC), fastHeartbeats: fastHeartbeats}
}

func (t *transport) Consumer() <-chan raft.RPC { return t.rpcs }

func (t *transport) LocalAddr() raft.ServerAddress { return name[raft.ServerAddress](t.process.Node) }

func (t *transport) EncodePeer(_ raft.ServerID, peer raft.ServerAddress) []byte { return []byte(peer) }

func (t *transport) DecodePeer(peer []byte) raft.ServerAddress { return raft.ServerAddress(peer) }

func (t *transport) SetHeartbeatHandler(handler func(raft.RPC)) { t.heartbeat = handler }

// call sends a request, waits for the reply and stores it in response. It sends a copy of the
// request, because the library may reuse the original while the network still holds the message.
func call[Q, R any](t *transport, to raft.ServerID, request *Q, promise kit.Promise, response *R) error {
	reply, err := t.process.Call(number(to), new(*request), promise, t.timeout)
	return unpack(reply, err, response)
}

func unpack[R any](reply any, err error, response *R) error {
	if err != nil {
		return err
	}
	answer := reply.(raft.RPCResponse)
	if answer.Error == nil {
		*response = *answer.Response.(*R)
	}
	return answer.Error
}

func (t *transport) AppendEntries(to raft.ServerID, _ raft.ServerAddress, q *raft.AppendEntriesRequest, r *raft.AppendEntriesResponse) error {
	err := call(t, to, q, kit.PromiseTerm(q.Term), r)
	if err == nil && t.guards != nil {
		t.guards.transfers.observe(number(to), q, r)
	}
	return err
}

// RequestVote asks a peer for its vote. The library may send this request before the candidate's
// vote for itself is on disk. So the harness is told that the message stands for that vote (a
// [kit.Promise], which it checks against the disk) only if the vote is already stored.
func (t *transport) RequestVote(to raft.ServerID, _ raft.ServerAddress, q *raft.RequestVoteRequest, r *raft.RequestVoteResponse) error {
	if t.store.disk.Ballot == (kit.Ballot{Term: q.Term, Vote: t.process.Node}) {
		return call(t, to, q, kit.PromiseVote(q.Term, t.process.Node), r)
	}
	return call(t, to, q, kit.Promise{}, r)
}

func (t *transport) RequestPreVote(to raft.ServerID, _ raft.ServerAddress, q *raft.RequestPreVoteRequest, r *raft.RequestPreVoteResponse) error {
	return call(t, to, q, kit.Promise{}, r)
}

func (t *transport) TimeoutNow(to raft.ServerID, _ raft.ServerAddress, q *raft.TimeoutNowRequest, r *raft.TimeoutNowResponse) error {
	return call(t, to, q, kit.Promise{}, r)
}

func (t *transport) InstallSnapshot(to raft.ServerID, _ raft.ServerAddress, q *raft.InstallSnapshotRequest, r *raft.InstallSnapshotResponse, source io.Reader) error {
	data, err := io.ReadAll(source)
	if err != nil {
		return err
	}
	return call(t, to, &install{*q, data}, kit.PromiseTerm(q.Term), r)
}

// Serve passes another node's request to the library. If the option avoid_defects is on, the
// request first goes through the workarounds in requestGuard. Serve returns the library's reply,
// and the term, vote or stored entries that the reply commits this node to.
func (t *transport) Serve(from kit.ID, request any) (any, kit.Promise) {
	serve := t.deliver
	if t.guards != nil {
		serve = t.guards.requests.serve
	}
	reply := serve(request)
	return reply, promiseOf(from, request, reply.Response)
}

// deliver passes a request to the library's main loop, and waits for the reply. With the option
// fast_heartbeats, a heartbeat goes to the library's separate heartbeat handler instead.
//
// That handler can change the term and the role while the main loop is changing them too (the
// defect heartbeat-race). A transport need not use the handler, so it is not used while
// avoid_defects is on.
func (t *transport) deliver(request any) raft.RPCResponse {
	replies := make(chan raft.RPCResponse, 1)
	rpc := raft.RPC{Command: request, RespChan: replies}
	if q, ok := request.(*install); ok {
		rpc.Command, rpc.Reader = &q.InstallSnapshotRequest, bytes.NewReader(q.data)
	}
	if t.fastHeartbeats && t.guards == nil && isHeartbeat(request) {
		t.heartbeat(rpc)
	} else {
		t.rpcs <- rpc
	}
	return <-replies
}

func isHeartbeat(request any) bool {
	q, ok := request.(*raft.AppendEntriesRequest)
	return ok && q.PrevLogEntry == 0 && len(q.Entries) == 0 && q.LeaderCommitIndex == 0
}

// promiseOf returns what a reply commits its sender to. It needs the request too, because the
// library's replies do not say which entries they acknowledge or which candidate they vote for.
func promiseOf(from kit.ID, request, response any) kit.Promise {
	switch r := response.(type) {
	case *raft.AppendEntriesResponse:
		if q := request.(*raft.AppendEntriesRequest); r.Success && len(q.Entries) > 0 {
			return kit.PromiseAck(q.Term, q.Entries[len(q.Entries)-1].Index)
		}
		return kit.PromiseTerm(r.Term)
	case *raft.InstallSnapshotResponse:
		if q := request.(*install); r.Success {
			return kit.PromiseAck(q.Term, q.LastLogIndex)
		}
		return kit.PromiseTerm(r.Term)
	case *raft.RequestVoteResponse:
		if r.Granted {
			return kit.PromiseVote(request.(*raft.RequestVoteRequest).Term, from)
		}
		return kit.PromiseTerm(r.Term)
	default:
		return kit.Promise{}
	}
}

// describe returns the text of a message in traces. Its first word names the kind of message.
func describe(message any) string {
	switch m := message.(type) {
	case raft.RPCResponse:
		return describe(m.Response)
	case *raft.AppendEntriesRequest:
		if isHeartbeat(m) {
			return fmt.Sprintf("Heartbeat term %d", m.Term)
		}
		return fmt.Sprintf("Append term %d, %d entries after %d (term %d), commit %d",
			m.Term, len(m.Entries), m.PrevLogEntry, m.PrevLogTerm, m.LeaderCommitIndex)
	case *raft.AppendEntriesResponse:
		return fmt.Sprintf("Appended term %d, %t, last %d", m.Term, m.Success, m.LastLog)
	case *install:
		return fmt.Sprintf("Install term %d, through %d (term %d)", m.Term, m.LastLogIndex, m.LastLogTerm)
	case *raft.InstallSnapshotResponse:
		return fmt.Sprintf("Installed term %d, %t", m.Term, m.Success)
	case *raft.RequestVoteRequest:
		return fmt.Sprintf("RequestVote term %d, last %d (term %d)", m.Term, m.LastLogIndex, m.LastLogTerm)
	case *raft.RequestVoteResponse:
		return fmt.Sprintf("Vote term %d, %t", m.Term, m.Granted)
	case *raft.RequestPreVoteRequest:
		return fmt.Sprintf("RequestPreVote term %d, last %d (term %d)", m.Term, m.LastLogIndex, m.LastLogTerm)
	case *raft.RequestPreVoteResponse:
		return fmt.Sprintf("PreVote term %d, %t", m.Term, m.Granted)
	case *raft.TimeoutNowRequest:
		return "TimeoutNow"
	default:
		return "Done"
	}
}
