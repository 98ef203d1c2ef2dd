// The results that an application works out itself, with its own state machine.

package kit

import "math/bits"

// Result is the answer to a client's command, for [Turn.Reply]. The zero value says that a put, a
// delete or an append is done.
type Result struct {
	Kind  ResultKind
	Value uint32
}

// ResultKind says what a [Result] is the answer to.
type ResultKind uint8

const (
	done ResultKind = iota
	read
	swapped
)

// Read is the result of a get that found this value. A key that holds nothing has the value 0.
func Read(value uint32) Result { return Result{read, value} }

// Swapped is the result of a compare-and-swap: whether the key held the expected value.
func Swapped(wasExpected bool) Result {
	if wasExpected {
		return Result{swapped, 1}
	}
	return Result{swapped, 0}
}

// Appended returns the value that a key holds after an append. Values stay four bytes long, so an
// append hashes the old value and the suffix into one.
func Appended(old, suffix uint32) uint32 {
	if old == 0 {
		return suffix
	}
	high, low := bits.Mul64(uint64(old)^0x9e3779b97f4a7c15, uint64(suffix)^0xd6e8feb86659fd93)
	return uint32(high^low) | 1<<31
}

func (r Result) report(l line) line {
	switch {
	case r.Kind == read:
		return l.word(`{"read":`, r.Value).text("}")
	case r.Kind == done:
		return l.text(`{"replaced":0}`)
	case r.Value == 1:
		return l.text(`{"swapped":true}`)
	default:
		return l.text(`{"swapped":false}`)
	}
}
