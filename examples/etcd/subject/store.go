// The replicated state machine: a key-value store with client sessions.

package subject

import (
	"encoding/binary"
	"math/bits"
)

// Operation is what a command does to its key.
type Operation uint32

// The operations.
const (
	Get Operation = iota
	Put
	Cas
	Append
)

var operationNames = []string{Get: "get", Put: "put", Cas: "cas", Append: "append"}

// Command is a client's request. Client and Sequence identify it.
type Command struct {
	Client, Sequence     uint32
	Operation            Operation
	Key, Value, Expected uint32
}

// CommandSize is the length of an encoded command.
const CommandSize = 24

// Encode returns the command as bytes, for a log entry.
func (c Command) Encode() []byte {
	data := make([]byte, 0, CommandSize)
	return appendWords(data, c.Client, c.Sequence, uint32(c.Operation), c.Key, c.Value, c.Expected)
}

// DecodeCommand undoes [Command.Encode].
func DecodeCommand(data []byte) Command {
	return Command{word(data, 0), word(data, 1), Operation(word(data, 2)), word(data, 3), word(data, 4), word(data, 5)}
}

// Result is the answer to an operation: the key's old value, or for [Cas], 1 if it swapped.
type Result struct {
	Operation Operation
	Value     uint32
}

// Outcome is what became of a command.
type Outcome uint8

// The outcomes.
const (
	Executed Outcome = iota // just now
	Repeated                // it is the client's latest, and was executed before
	Outdated                // the client has moved on, and gets no answer
)

// Store is the data and the sessions of one replica. The zero value is empty.
type Store struct {
	values   []uint32
	sessions []session // by client
}

type session struct {
	next   uint32 // one more than the latest executed sequence
	result Result
}

// Apply executes a committed command, unless its session has seen it.
func (s *Store) Apply(c Command) (Result, Outcome) {
	last := slot(&s.sessions, c.Client)
	if c.Sequence+1 == last.next {
		return last.result, Repeated
	} else if c.Sequence < last.next {
		return Result{}, Outdated
	}
	value := slot(&s.values, c.Key)
	result := Result{c.Operation, *value}
	switch {
	case c.Operation == Cas && *value == c.Expected:
		*value, result.Value = c.Value, 1
	case c.Operation == Cas:
		result.Value = 0
	case c.Operation == Append && *value != 0:
		*value = uint32(mix(uint64(*value), uint64(c.Value))) | 1<<31
	case c.Operation != Get:
		*value = c.Value
	}
	*last = session{c.Sequence + 1, result}
	return result, Executed
}

// Read answers a get outside the log.
func (s *Store) Read(key uint32) Result {
	if int(key) >= len(s.values) {
		return Result{Get, 0}
	}
	return Result{Get, s.values[key]}
}

// Digest is equal for replicas with equal data, sessions and members.
func (s *Store) Digest(members Membership) uint64 {
	digest := uint64(members.Voters) | uint64(members.Outgoing)<<16 | uint64(members.Learners)<<32
	for _, value := range s.values {
		digest = mix(digest, uint64(value))
	}
	for _, session := range s.sessions {
		digest = mix(digest, uint64(session.next)<<32|uint64(session.result.Value))
	}
	return digest
}

// Encode returns the store as bytes, for a snapshot.
func (s *Store) Encode() []byte {
	data := make([]byte, 0, 4*(1+len(s.values)+3*len(s.sessions)))
	data = appendWords(appendWords(data, uint32(len(s.values))), s.values...)
	for _, session := range s.sessions {
		data = appendWords(data, session.next, uint32(session.result.Operation), session.result.Value)
	}
	return data
}

// DecodeStore undoes [Store.Encode].
func DecodeStore(data []byte) (s Store) {
	for i := range int(word(data, 0)) {
		s.values = append(s.values, word(data, 1+i))
	}
	for i := 1 + len(s.values); 4*i < len(data); i += 3 {
		s.sessions = append(s.sessions, session{word(data, i), Result{Operation(word(data, i+1)), word(data, i+2)}})
	}
	return s
}

// mix is the hash of the protocol's `join`.
func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a^0x9E3779B97F4A7C15, b^0xD6E8FEB86659FD93)
	return high ^ low
}

func slot[T any](items *[]T, i uint32) *T {
	if missing := int(i) + 1 - len(*items); missing > 0 {
		*items = append(*items, make([]T, missing)...)
	}
	return &(*items)[i]
}

func word(data []byte, i int) uint32 { return binary.LittleEndian.Uint32(data[4*i:]) }

func appendWords(data []byte, words ...uint32) []byte {
	for _, word := range words {
		data = binary.LittleEndian.AppendUint32(data, word)
	}
	return data
}
