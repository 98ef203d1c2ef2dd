package main

import (
	"hash/maphash"

	"github.com/anishathalye/porcupine"
)

type function int

const (
	get function = iota
	put
	appendTo
	swap
)

// call is an operation together with its answer.
type call struct {
	function function
	key      string
	// value is what a get returned, or what another operation writes.
	value string
	// expected is the value that a compare-and-swap replaces.
	expected   string
	isAnswered bool
}

// keyValueModel follows the model of a key-value store in Porcupine's own tests: the history is
// partitioned by key, and the state is the value of one key.
func keyValueModel(initial string) porcupine.Model {
	seed := maphash.MakeSeed()
	return porcupine.Model{
		Partition: byKey,
		Init:      func() any { return initial },
		Step:      step,
		Hash:      func(state any) uint64 { return maphash.String(seed, state.(string)) },
	}
}

func step(state, input, _ any) (bool, any) {
	held, c := state.(string), input.(*call)
	switch {
	case c.function == get:
		return held == c.value, state
	case c.function == appendTo && held != absent:
		return true, held + c.value
	case c.function == swap && held != c.expected:
		return !c.isAnswered, state
	default:
		return true, c.value
	}
}

func byKey(history []porcupine.Operation) [][]porcupine.Operation {
	var partitions [][]porcupine.Operation
	places := map[string]int{}
	for _, operation := range history {
		key := operation.Input.(*call).key
		place, isKnown := places[key]
		if !isKnown {
			place = len(partitions)
			places[key] = place
			partitions = append(partitions, nil)
		}
		partitions[place] = append(partitions[place], operation)
	}
	return partitions
}
