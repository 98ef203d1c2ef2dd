// Tests of how the binding passes entries to an application's state machine.

package hashicorp

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/raft"

	"raft-mutants/kit"
)

// recorder is a Machine that notes the index of each entry that it applies. Only its first entry swaps.
type recorder struct{ indexes []uint64 }

func (*recorder) Encode(kit.Command) []byte           { return []byte{1} }
func (*recorder) Digest() uint64                      { return 0 }
func (*recorder) Snapshot() (raft.FSMSnapshot, error) { return nil, nil }
func (*recorder) Restore(io.ReadCloser) error         { return nil }

func (r *recorder) Apply(entry *raft.Log) any {
	r.indexes = append(r.indexes, entry.Index)
	return len(r.indexes) == 1
}

type recordingStore struct{ *recorder }

func (recordingStore) Get(*raft.Raft, uint32) (uint32, error) { return 0, nil }

type batchingStore struct{ recordingStore }

func (b batchingStore) ApplyBatch(entries []*raft.Log) (results []any) {
	for _, entry := range entries {
		results = append(results, b.Apply(entry))
	}
	return results
}

// retried returns the entries of one client's first command, of a retry of it, and of its second command.
func retried(m *machine) (entries []*raft.Log) {
	for place, sequence := range []uint32{1, 1, 2} {
		entry := m.entryOf(kit.Command{Number: sequence*clients + 3})
		entry.Index = uint64(place + 1)
		entries = append(entries, &entry)
	}
	return entries
}

func TestOnlyAStoreIsSparedARepeatedCommand(t *testing.T) {
	for _, kind := range []string{"machine", "store", "batching"} {
		seen, want, swapped := &recorder{}, []uint64{1, 3}, []any{true, true, false}
		own := map[string]Machine{"machine": seen, "store": recordingStore{seen}, "batching": batchingStore{recordingStore{seen}}}[kind]
		if kind == "machine" {
			want, swapped = []uint64{1, 2, 3}, []any{true, false, false}
		}
		m := newMachine(own, &kit.Turn{})
		var results []any
		if batches, does := m.forLibrary().(raft.BatchingFSM); does != (kind == "batching") {
			t.Fatalf("%s: the library is given a %T", kind, m.forLibrary())
		} else if does {
			results = batches.ApplyBatch(retried(m))
		} else {
			for _, entry := range retried(m) {
				results = append(results, m.Apply(entry))
			}
		}
		if !slices.Equal(seen.indexes, want) || !slices.Equal(results, swapped) {
			t.Errorf("%s: it applied %v, with the results %v", kind, seen.indexes, results)
		}
	}
}

func TestASnapshotKeepsTheSessionsOfClients(t *testing.T) {
	seen := &recorder{}
	first, second := newMachine(recordingStore{&recorder{}}, &kit.Turn{}), newMachine(recordingStore{seen}, &kit.Turn{})
	entries := retried(first)
	first.Apply(entries[0])
	taken, _ := first.Snapshot()
	data, _ := binary.Append(nil, binary.BigEndian, &taken.(*image).header)
	if err := second.Restore(io.NopCloser(bytes.NewReader(data))); err != nil {
		t.Fatal(err)
	}
	if result := second.Apply(entries[1]); result != true || len(seen.indexes) > 0 {
		t.Errorf("the retry gave %v, and the store applied %v", result, seen.indexes)
	}
}

type (
	getsNoError     struct{ *recorder }
	getsOtherwise   struct{ *recorder }
	checksNoDetail  struct{ *recorder }
	checksByPointer struct{ *recorder }
)

func (getsNoError) Get(*raft.Raft, uint32) uint32 { return 0 }
func (getsOtherwise) Get(string) string           { return "" }
func (checksNoDetail) Check(func(string))         {}
func (*checksByPointer) Check(func(_, _ string))  {}

func TestAMachineThatJustMissesAnInterfaceIsRefused(t *testing.T) {
	for machine, complaint := range map[Machine]string{getsNoError{}: "Get", checksNoDetail{}: "Check", checksByPointer{}: "Check"} {
		if err := vetMethods(machine); err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("%T: got the error %v", machine, err)
		}
	}
	for _, machine := range []Machine{nil, &recorder{}, recordingStore{}, getsOtherwise{}, &checksByPointer{}} {
		if err := vetMethods(machine); err != nil {
			t.Errorf("%T: %v", machine, err)
		}
	}
}
