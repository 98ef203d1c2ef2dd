package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
)

// workload describes one kind of history.
type workload struct {
	name       string
	operations int
	clients    []int
	functions  []string
	// key chooses the key of the nth operation.
	key func(random *rand.Rand, clients, client, n int) int
	// value chooses what the nth operation writes.
	value func(random *rand.Rand, n int) any
	// hasPairs says that values are written as [key value], and not beside a field `key`.
	hasPairs bool
	// timeouts is the share of the operations that get no answer.
	timeouts float64
}

var workloads = []workload{
	{
		// As in Jepsen's tests of independent registers, five clients share a key, and soon move on.
		name: "registers", operations: 200_000, clients: []int{5, 20, 50},
		functions: []string{"read", "write", "cas"},
		key:       func(_ *rand.Rand, clients, client, n int) int { return n/(40*clients)*clients + client/5 },
		value:     func(random *rand.Rand, _ int) any { return random.IntN(5) },
		hasPairs:  true, timeouts: 0.005,
	},
	{
		// As in the key-value labs of MIT's 6.5840, all clients share a fixed set of keys.
		name: "appends", operations: 100_000, clients: []int{5, 20, 50},
		functions: []string{"get", "get", "append", "append", "put"},
		key:       func(random *rand.Rand, _, _, _ int) int { return random.IntN(50) },
		value:     func(_ *rand.Rand, n int) any { return fmt.Sprintf("x %d y", n) },
	},
	{
		// All clients work on one key, so the time goes into the search.
		name: "one key", operations: 10_000, clients: []int{5, 10},
		functions: []string{"read", "write", "cas"},
		key:       func(*rand.Rand, int, int, int) int { return 0 },
		value:     func(_ *rand.Rand, n int) any { return n },
	},
}

type event struct {
	process        int
	kind, function string
	key            int
	value          any
}

// generate simulates clients of a correct store. Each operation takes effect at a random moment
// between its invocation and its completion, so the history is linearizable.
func (w workload) generate(random *rand.Rand, clients int) []event {
	var history []event
	store := map[int]any{}
	open := map[int]*event{}
	// After a timeout, a client continues as a new process, as in Jepsen.
	timeouts := make([]int, clients)
	for invoked := 0; invoked < w.operations || len(open) > 0; {
		client := random.IntN(clients)
		switch e := open[client]; {
		case e == nil && invoked < w.operations:
			e = &event{process: client + clients*timeouts[client], kind: "invoke"}
			e.function, e.key = w.functions[random.IntN(len(w.functions))], w.key(random, clients, client, invoked)
			if e.function == "cas" && store[e.key] != nil {
				e.value = []any{store[e.key], w.value(random, invoked)}
			} else if e.function == "cas" {
				e.function = "read"
			} else if !e.isRead() {
				e.value = w.value(random, invoked)
			}
			open[client], history = e, append(history, *e)
			invoked++
		case e == nil:
		case e.kind == "invoke":
			e.execute(store)
		default:
			if random.Float64() < w.timeouts {
				e.kind = "info"
				timeouts[client]++
			}
			history = append(history, *e)
			delete(open, client)
		}
	}
	return history
}

func (e *event) isRead() bool { return e.function == "read" || e.function == "get" }

// execute applies an invocation to the store, and turns it into its completion.
func (e *event) execute(store map[int]any) {
	e.kind = "ok"
	switch held := store[e.key]; {
	case e.isRead():
		e.value = held
	case e.function == "append" && held != nil:
		store[e.key] = held.(string) + e.value.(string)
	case e.function != "cas":
		store[e.key] = e.value
	case held == e.value.([]any)[0]:
		store[e.key] = e.value.([]any)[1]
	default:
		e.kind = "fail"
	}
}

// spoil makes a history not linearizable: a read in its second half returns a value that was never
// written.
func spoil(random *rand.Rand, history []event) {
	for {
		e := &history[len(history)/2+random.IntN(len(history)/2)]
		if e.kind != "ok" || !e.isRead() {
			continue
		}
		switch value := e.value.(type) {
		case int:
			e.value = -1 - value
			return
		case string:
			e.value = value + strconv.Itoa(e.process)
			return
		}
	}
}
