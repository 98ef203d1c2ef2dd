// The errors that a node's storage returns, for a Raft that declares the feature "storage_errors".

package kit

import (
	"errors"
	"slices"
)

// StorageCall is a kind of call on a node's storage that can fail.
type StorageCall string

// The kinds of call.
const (
	// WriteCall writes entries or the hard state. If it fails, nothing is written.
	WriteCall StorageCall = "write"
	// SyncCall syncs earlier writes. If it fails, those writes are gone for good, even if a later sync
	// succeeds. So hold writes back until their sync, and pass them on only if it does not fail.
	SyncCall         StorageCall = "sync"
	ReadCall         StorageCall = "read"
	SaveSnapshotCall StorageCall = "save_snapshot"
	LoadSnapshotCall StorageCall = "load_snapshot"
)

// ErrStorage is the error of a call that fails. A Raft may stop on purpose after such an error. So a
// panic or a refusal to start that quotes it is no failure, and the node is started again later.
var ErrStorage = errors.New("simulated storage error")

// storageErrors lists the kinds of call that fail on one node: every such call, or only the next.
type storageErrors struct{ Always, Once []StorageCall }

// StorageError returns [ErrStorage] if the call on the node's storage that is beginning must fail, and
// otherwise nil. An operation that is several calls in one, such as a synced write, names them all.
func (t *Turn) StorageError(calls ...StorageCall) error {
	for _, call := range calls {
		if place := slices.Index(t.failing.Once, call); place >= 0 {
			t.failing.Once = slices.Delete(t.failing.Once, place, place+1)
			return ErrStorage
		} else if slices.Contains(t.failing.Always, call) {
			return ErrStorage
		}
	}
	return nil
}
