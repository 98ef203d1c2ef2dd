// Calls a solution through reflection. Its types differ from year to year, but their shapes do not.

package lab

import (
	"errors"
	"reflect"
)

// solution is the function Make.
type solution struct{ make reflect.Value }

// peer is one running Raft of the solution.
type peer struct {
	raft      raft // nil until Make has returned
	persister reflect.Value
	applyCh   reflect.Value
}

type raft interface {
	Start(command any) (index, term int, isLeader bool)
	GetState() (term int, isLeader bool)
}

type snapshotter interface {
	Snapshot(index int, snapshot []byte)
}

// conditionalInstaller is the interface of 2021 and 2022, in which the service asks before it installs
// a snapshot.
type conditionalInstaller interface {
	CondInstallSnapshot(term, index int, snapshot []byte) bool
}

// saved is the contents of a persister.
type saved struct{ state, snapshot []byte }

// applyMsg is the course's ApplyMsg.
type applyMsg struct {
	commandValid, snapshotValid               bool
	command                                   any
	commandIndex, snapshotIndex, snapshotTerm int
	snapshot                                  []byte
}

// caller makes an RPC, as labrpc's Call does.
type caller func(to int, method string, args, reply any) bool

func solutionOf(makeRaft reflect.Value) (solution, error) {
	t := makeRaft.Type()
	if t.Kind() != reflect.Func || t.NumIn() != 4 || t.NumOut() != 1 ||
		t.In(0).Kind() != reflect.Slice || t.In(2).Kind() != reflect.Pointer || t.In(3).Kind() != reflect.Chan {
		return solution{}, errors.New("Make must keep the course's signature: Make(peers, me, persister, applyCh)")
	}
	if !t.Out(0).Implements(reflect.TypeFor[raft]()) {
		return solution{}, errors.New("what Make returns must keep the course's methods Start and GetState")
	}
	return solution{makeRaft}, nil
}

// prepare makes a peer's persister and channel. onSave is called after each save.
func (s solution) prepare(contents saved, onSave func()) *peer {
	t := s.make.Type()
	p := &peer{persister: reflect.New(t.In(2).Elem()), applyCh: reflect.MakeChan(reflect.ChanOf(reflect.BothDir, t.In(3).Elem()), 0)}
	hook := p.persister.Elem().FieldByName("OnSave")
	hook.Set(reflect.ValueOf(func() {}))
	switch persister := p.persister.Interface().(type) {
	case interface{ SaveStateAndSnapshot(state, snapshot []byte) }:
		persister.SaveStateAndSnapshot(contents.state, contents.snapshot)
	case interface{ Save(state, snapshot []byte) }:
		persister.Save(contents.state, contents.snapshot)
	}
	hook.Set(reflect.ValueOf(onSave))
	return p
}

// start calls Make, which may block.
func (s solution) start(p *peer, me, count int, call caller) {
	ends := reflect.MakeSlice(s.make.Type().In(0), count, count)
	for to := range count {
		end := reflect.New(ends.Type().Elem().Elem())
		simulated := func(method string, args, reply any) bool { return call(to, method, args, reply) }
		end.Elem().FieldByName("Simulated").Set(reflect.ValueOf(simulated))
		ends.Index(to).Set(end)
	}
	p.raft = s.make.Call([]reflect.Value{ends, reflect.ValueOf(me), p.persister, p.applyCh})[0].Interface().(raft)
}

func (p *peer) saved() saved {
	persister := p.persister.Interface().(interface {
		ReadRaftState() []byte
		ReadSnapshot() []byte
	})
	return saved{persister.ReadRaftState(), persister.ReadSnapshot()}
}

// receive waits for the next message on applyCh. It returns false if the channel is closed.
func (p *peer) receive() (applyMsg, bool) {
	message, isOpen := p.applyCh.Recv()
	if !isOpen {
		return applyMsg{}, false
	}
	return applyMsg{
		commandValid: fieldOf[bool](message, "CommandValid"), snapshotValid: fieldOf[bool](message, "SnapshotValid"),
		command: fieldOf[any](message, "Command"), commandIndex: fieldOf[int](message, "CommandIndex"),
		snapshotIndex: fieldOf[int](message, "SnapshotIndex"), snapshotTerm: fieldOf[int](message, "SnapshotTerm"),
		snapshot: fieldOf[[]byte](message, "Snapshot"),
	}, true
}

func fieldOf[T any](message reflect.Value, name string) (value T) {
	if field := message.FieldByName(name); field.IsValid() {
		value, _ = field.Interface().(T)
	}
	return value
}
