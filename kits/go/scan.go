// A small JSON parser for the inputs that the harness sends to nodes. It does not allocate for
// ordinary inputs. A run has thousands of them, and encoding/json would take longer to parse each
// input than most Rafts take to handle it.

package kit

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// scanner parses one line of JSON. It keeps its first error in err, and every later read returns a
// zero value, so callers need to check err only at the end.
type scanner struct {
	rest []byte
	err  error
}

func (s *scanner) fail(wanted string) {
	if s.err == nil {
		s.err = fmt.Errorf("expected %s at %.20q", wanted, s.rest)
	}
	s.rest = nil
}

func (s *scanner) skipSpace() {
	for len(s.rest) > 0 && s.rest[0] <= ' ' {
		s.rest = s.rest[1:]
	}
}

// take consumes the next character if it is c.
func (s *scanner) take(c byte) bool {
	s.skipSpace()
	if len(s.rest) == 0 || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *scanner) expect(c byte) {
	if !s.take(c) {
		s.fail(string(c))
	}
}

// name reads an object key or another fixed word of the protocol, such as "put". These strings
// never contain escape sequences, so none are handled.
func (s *scanner) name() []byte {
	s.expect('"')
	end := bytes.IndexByte(s.rest, '"')
	if end < 0 {
		s.fail("the end of a string")
		return nil
	}
	name := s.rest[:end]
	s.rest = s.rest[end+1:]
	return name
}

// number reads a whole number below limit.
func (s *scanner) number(limit uint64) (n uint64) {
	s.skipSpace()
	digits := 0
	for ; digits < len(s.rest) && s.rest[digits]-'0' <= 9 && n < limit; digits++ {
		n = n*10 + uint64(s.rest[digits]-'0')
	}
	if digits == 0 || n >= limit {
		s.fail(fmt.Sprint("a number below ", limit))
		return 0
	}
	s.rest = s.rest[digits:]
	return n
}

// word reads a whole number that fits in 32 bits.
func (s *scanner) word() uint32 { return uint32(s.number(1 << 32)) }

func (s *scanner) id() ID { return ID(s.number(MaxNodes)) }

// items parses a comma-separated list between the brackets open and close. It calls read to consume
// each item.
func (s *scanner) items(open, close byte, read func()) {
	if s.expect(open); s.take(close) {
		return
	}
	for more := true; more && s.err == nil; more = s.take(',') {
		read()
	}
	s.expect(close)
}

// object parses a JSON object. It calls read with each key, and read must consume that key's value.
func (s *scanner) object(read func(key []byte)) {
	s.items('{', '}', func() {
		key := s.name()
		s.expect(':')
		read(key)
	})
}

func (s *scanner) set() (set Set) {
	s.items('[', ']', func() { set |= SetOf(s.id()) })
	return set
}

func (s *scanner) calls() (calls []StorageCall) {
	s.items('[', ']', func() { calls = append(calls, StorageCall(s.name())) })
	return calls
}

// value consumes any JSON value and returns its text. It uses encoding/json, which is slow, so it
// is only for rare calls and for skipping unknown keys.
func (s *scanner) value() (text json.RawMessage) {
	decoder := json.NewDecoder(bytes.NewReader(s.rest))
	if decoder.Decode(&text) != nil {
		s.fail("a value")
		return nil
	}
	s.rest = s.rest[decoder.InputOffset():]
	return text
}
