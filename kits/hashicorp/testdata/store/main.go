// Command store is an application of hashicorp/raft for tests/cli/applications.rs. It is a correct store
// of keys and values, unless its argument names one of these mistakes:
//
//	idle-delete         A delete does nothing.
//	local-gets          Any node serves a get from its own state.
//	failing-gets        Every get returns an error.
//	gets-after-restore  Gets fail for good once the node has restored a snapshot.
//	lossy-restore       A restore forgets the count of keys, which breaks the store's own rule.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/hashicorp/raft"

	"raft-mutants/hashicorp"
	"raft-mutants/kit"
)

var mistake = os.Args[1]

type store struct {
	Values      map[uint32]uint32
	count       int
	hasRestored bool
}

func (s *store) Encode(command kit.Command) []byte {
	data, _ := json.Marshal(command)
	return data
}

func (s *store) Apply(entry *raft.Log) any {
	var command kit.Command
	if err := json.Unmarshal(entry.Data, &command); err != nil {
		panic(err)
	}
	old, value := s.Values[command.Key], command.Value
	switch {
	case command.Operation == kit.Cas && old != command.Expected:
		return false
	case command.Operation == kit.Delete && mistake == "idle-delete":
		return nil
	case command.Operation == kit.Append:
		value = kit.Appended(old, value)
	}
	if _, exists := s.Values[command.Key]; !exists {
		s.count++
	}
	s.Values[command.Key] = value
	return true
}

func (s *store) Get(node *raft.Raft, key uint32) (uint32, error) {
	switch {
	case mistake == "local-gets":
		return s.Values[key], nil
	case mistake == "failing-gets", mistake == "gets-after-restore" && s.hasRestored:
		return 0, errors.New("the store is closed")
	}
	err := node.Barrier(0).Error()
	return s.Values[key], err
}

func (s *store) Check(broken func(rule, detail string)) {
	if s.count != len(s.Values) {
		broken("keys-are-counted", fmt.Sprintf("it counts %d of %d", s.count, len(s.Values)))
	}
}

func (s *store) Digest() uint64 { return kit.Digest(s.Values) }

func (s *store) Snapshot() (raft.FSMSnapshot, error) {
	data, err := json.Marshal(s)
	return image(data), err
}

func (s *store) Restore(source io.ReadCloser) error {
	*s = store{hasRestored: true}
	err := json.NewDecoder(source).Decode(s)
	if mistake != "lossy-restore" {
		s.count = len(s.Values)
	}
	return err
}

type image []byte

func (image) Release() {}

func (i image) Persist(sink raft.SnapshotSink) error {
	_, err := sink.Write(i)
	return err
}

func main() {
	hashicorp.Main(hashicorp.Subject{
		Name:       "store",
		NewMachine: func() hashicorp.Machine { return &store{Values: map[uint32]uint32{}} },
		Operations: []string{"delete", "cas", "append"},
	})
}
