// The library's raft.FSM. It reports each applied entry to the harness, which runs a key-value
// store for the node. It also applies the entry to the user's state machine, if there is one.

package hashicorp

import (
	"encoding/binary"
	"io"

	"github.com/hashicorp/raft"

	"raft-mutants/kit"
)

type machine struct {
	Machine       // nil if the user has none
	own     Store // the user's machine, if it is a Store
	out     *kit.Turn
	applied uint64
	// history is a hash of the indexes of the commands applied. It stands in for the user's state
	// machine if there is none, so that a snapshot that the library fails to restore is noticed.
	history uint64
	// sessions has each client's latest command and its result, if the user's machine is a Store.
	sessions [clients]session
	// isVoid is true from when a leader's snapshot is written to disk until the library calls Restore.
	// The harness considers the state machine replaced as soon as the snapshot is written. So older
	// entries that the library still applies in that interval are not reported to the harness.
	isVoid bool
	// hashesHistory is set in runs with storage errors, the only ones in which a restore can fail.
	hashesHistory bool
}

const historyFactor = 1_000_003

// A command's number is its client plus a multiple of this, and rises with each command of that client.
const clients = 128

type session struct {
	Command uint32
	Swapped bool
}

// batching is a machine whose user's state machine takes several entries at once.
type batching struct{ *machine }

// configuring is a machine whose user's state machine is told of configurations.
type configuring struct{ *machine }

func newMachine(own Machine, out *kit.Turn) *machine {
	store, _ := own.(Store)
	return &machine{Machine: own, own: store, out: out}
}

// forLibrary returns a state machine with the same optional methods as the user's.
func (m *machine) forLibrary() raft.FSM {
	switch m.Machine.(type) {
	case raft.BatchingFSM:
		return batching{m}
	case raft.ConfigurationStore:
		return configuring{m}
	default:
		return m
	}
}

// entryOf builds the log entry for a client's command. The command's number goes in Extensions,
// which leaves Data free for the user's own encoding.
func (m *machine) entryOf(command kit.Command) raft.Log {
	entry := raft.Log{Extensions: binary.BigEndian.AppendUint32(nil, command.Number)}
	if m.Machine != nil {
		entry.Data = m.Encode(command)
	}
	return entry
}

// commandIn returns the number of the client's command in an entry. An entry that the application has
// appended itself, for example to serve a get, has none.
func commandIn(entry *raft.Log) (command uint32, found bool) {
	if entry.Type != raft.LogCommand || len(entry.Extensions) != 4 {
		return 0, false
	}
	return binary.BigEndian.Uint32(entry.Extensions), true
}

func (m *machine) Apply(entry *raft.Log) any {
	if m.history = m.history*historyFactor + entry.Index; m.Machine == nil && m.hashesHistory {
		defer func() { m.out.Digested(m.applied, m.history) }()
	}
	if !m.admit(entry) {
		return m.resultOf(entry, nil, false)
	}
	result := m.resultOf(entry, m.Machine.Apply(entry), true)
	m.review()
	return result
}

func (b batching) ApplyBatch(entries []*raft.Log) []any {
	var admitted []*raft.Log
	for _, entry := range entries {
		if entry.Type != raft.LogCommand || b.admit(entry) {
			admitted = append(admitted, entry)
		}
	}
	own := b.Machine.(raft.BatchingFSM).ApplyBatch(admitted)
	if len(own) != len(admitted) {
		panic("ApplyBatch must return one result for each entry")
	}
	results := make([]any, len(entries))
	for place, entry := range entries {
		if len(admitted) > 0 && admitted[0] == entry {
			results[place], admitted, own = b.resultOf(entry, own[0], true), admitted[1:], own[1:]
		} else {
			results[place] = b.resultOf(entry, nil, false)
		}
	}
	b.review()
	return results
}

func (c configuring) StoreConfiguration(index uint64, members raft.Configuration) {
	c.Machine.(raft.ConfigurationStore).StoreConfiguration(index, members)
}

// admit tells the harness that an entry is being applied, and reports whether the user's state machine
// is to see it. A Store does not see a command for a second time.
func (m *machine) admit(entry *raft.Log) bool {
	if m.applied = entry.Index; !m.isVoid {
		m.out.Apply(entry.Index)
	}
	if command, found := commandIn(entry); found && m.own != nil {
		last := &m.sessions[command%clients]
		if command <= last.Command {
			return false
		}
		last.Command = command
	}
	return m.Machine != nil && entry.Data != nil
}

// resultOf returns what the caller of ApplyLog gets. For a client's command to a Store, that is whether
// it swapped, which a repeated command learns from the client's session.
func (m *machine) resultOf(entry *raft.Log, own any, wasApplied bool) any {
	command, found := commandIn(entry)
	if !found || m.own == nil {
		return own
	}
	last := &m.sessions[command%clients]
	if wasApplied {
		last.Swapped, _ = own.(bool)
	}
	return last.Swapped
}

// review tells the harness the digest of the user's state machine, and any of its rules that is broken.
func (m *machine) review() {
	m.out.Digested(m.applied, m.Digest())
	if checker, checks := m.Machine.(Checker); checks {
		checker.Check(m.out.Broken)
	}
}

func (m *machine) Snapshot() (raft.FSMSnapshot, error) {
	taken := &image{header: header{m.applied, m.history, m.sessions}}
	if m.Machine == nil {
		return taken, nil
	}
	m.review()
	var err error
	taken.own, err = m.Machine.Snapshot()
	return taken, err
}

func (m *machine) Restore(source io.ReadCloser) error {
	var restored header
	err := binary.Read(source, binary.BigEndian, &restored)
	m.isVoid, m.applied, m.history, m.sessions = false, restored.Applied, restored.History, restored.Sessions
	if err == nil && m.Machine != nil {
		if err = m.Machine.Restore(source); err == nil {
			m.review()
		}
	}
	return err
}

// header is the binding's own part of a snapshot.
type header struct {
	Applied  uint64
	History  uint64
	Sessions [clients]session
}

// image is a snapshot of the state machine. Its stored form is a header,
// followed by whatever the user's snapshot writes.
type image struct {
	header header
	own    raft.FSMSnapshot
}

func (i *image) Persist(sink raft.SnapshotSink) error {
	sink.(*snapshot).isOwn = true
	if err := binary.Write(sink, binary.BigEndian, &i.header); err != nil || i.own == nil {
		return err
	}
	return i.own.Persist(sink)
}

func (i *image) Release() {
	if i.own != nil {
		i.own.Release()
	}
}
