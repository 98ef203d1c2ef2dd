// Runs three peers of a solution on a perfect network, to see how it behaves when nothing goes wrong.

package lab

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"
)

const (
	peers    = 3
	patience = 20 * time.Second
	// The rehearsal commits this many commands, and takes a snapshot after each of snapshotAfter.
	rehearsedCommands = 16
)

var snapshotAfter = []int{5, 12}

type rehearsal struct {
	peers [peers]*peer
	// indexes has, for each peer, the index at which it applied each command.
	indexes [peers][]int
}

// await waits until something holds, and reports whether it did in time.
func await(holds func() bool) bool {
	for limit := time.Now().Add(patience); time.Now().Before(limit); time.Sleep(5 * time.Millisecond) {
		if holds() {
			return true
		}
	}
	return false
}

func startRehearsal(solution solution) *rehearsal {
	r := &rehearsal{}
	for me := range peers {
		r.peers[me] = solution.prepare(saved{}, func() {})
	}
	for me, peer := range r.peers {
		go r.serve(me)
		solution.start(peer, me, peers, func(to int, method string, args, reply any) bool {
			request := requestOf(method, args)
			time.Sleep(time.Millisecond)
			return r.peers[to].handle(request).deliver(reply)
		})
	}
	return r
}

// serve is the service above one peer.
func (r *rehearsal) serve(me int) {
	for {
		message, isOpen := r.peers[me].receive()
		if !isOpen {
			return
		}
		if message.commandValid && int(numberOf(message.command)) == len(r.indexes[me])+1 {
			r.indexes[me] = append(r.indexes[me], message.commandIndex)
		}
	}
}

func (r *rehearsal) raft(me int) reflect.Value { return reflect.ValueOf(r.peers[me].raft) }

// commit has the leader commit the command with this number, and waits until every peer has applied it.
func (r *rehearsal) commit(number int) error {
	isTaken := func(p *peer) bool {
		_, _, isLeader := p.raft.Start(firstCommand + number)
		return isLeader
	}
	// The first leader may be deposed at once, so give the elections time to settle.
	if number == 1 {
		time.Sleep(patience / 4)
	}
	if !await(func() bool { return slices.ContainsFunc(r.peers[:], isTaken) }) {
		return errors.New("on a perfect network, no peer became leader and accepted a command in Start. Finish leader election and log replication (parts A and B) first")
	}
	isBehind := func(indexes []int) bool { return len(indexes) < number }
	if !await(func() bool { return !slices.ContainsFunc(r.indexes[:], isBehind) }) {
		return fmt.Errorf("on a perfect network, command %d did not arrive on every peer's applyCh. Make the course's tests of log replication (part B) pass first", number)
	}
	if slices.Contains(snapshotAfter, number) {
		for me, peer := range r.peers {
			if raft, snapshots := peer.raft.(snapshotter); snapshots {
				raft.Snapshot(r.indexes[me][number-1], []byte("a snapshot"))
			}
		}
		time.Sleep(100 * time.Millisecond) // in case the solution compacts its log in the background
	}
	return nil
}
