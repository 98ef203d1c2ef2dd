// Tests of what a node reports of its own, of storage errors, and of runs that share the process.

package kit

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// stepper is a node that handles each input with a function.
type stepper func(in *Input)

func (stepper) Status() Status           { return Status{Leader, 1, 50} }
func (s stepper) Step(in *Input, _ Time) { s(in) }

const timer = `{"step":{"node":0,"input":{"timer":{}}}}`

// converse returns the answers to these lines, from nodes that handle each input with step.
func converse(t *testing.T, about About, step func(in *Input, out *Turn), lines ...string) []string {
	t.Helper()
	var answers strings.Builder
	start := func(_ *Boot, out *Turn) (Node, error) { return stepper(func(in *Input) { step(in, out) }), nil }
	if err := Serve(strings.NewReader(strings.Join(lines, "\n")), &answers, about, start); err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(answers.String()), "\n")
}

func expect[T comparable](t *testing.T, got []T, want ...T) {
	if t.Helper(); !slices.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestEachKindOfResultHasItsOwnReply(t *testing.T) {
	for result, want := range map[Result]string{
		{}: `{"replaced":0}`, Read(7): `{"read":7}`, Swapped(true): `{"swapped":true}`, Swapped(false): `{"swapped":false}`,
	} {
		answers := converse(t, About{}, func(_ *Input, out *Turn) { out.Reply(3, result) }, boot, timer)
		expect(t, answers[1:], `{"out":[{"reply":{"command":3,"result":`+want+`}}`+status)
	}
}

func TestABrokenRuleOutlivesAPanicButNotItsStep(t *testing.T) {
	steps := 0
	answers := converse(t, About{}, func(_ *Input, out *Turn) {
		if steps++; steps < 3 {
			out.Broken("sum", `"7"`)
		}
		if steps > 1 {
			panic(ErrStorage)
		}
	}, boot, timer, timer, timer)
	const broken, stopped = `"broken":{"rule":"sum","detail":"\"7\""}`, `{"out":[],"panic":"simulated storage error"`
	expect(t, answers[1:], `{"out":[{`+broken+`}`+status, stopped+","+broken+"}", stopped+"}")
}

func TestAPutOfNoValueIsADelete(t *testing.T) {
	var got []Command
	const request = `{"step":{"node":0,"input":{"request":{"client":2,"sequence":4,"operation":"put","value":%d,"size":9}}}}`
	converse(t, About{}, func(in *Input, _ *Turn) { got = append(got, in.Command) }, boot, fmt.Sprintf(request, 5), fmt.Sprintf(request, 0))
	expect(t, got, Command{Operation: Put, Value: 5, Client: 2, Sequence: 4, Size: 9}, Command{Operation: Delete, Client: 2, Sequence: 4, Size: 9})
}

func TestStorageErrorsComeOnceOrUntilTheyEndAndOnlyToTheirOwnNode(t *testing.T) {
	var got [][2]bool
	converse(t, About{}, func(_ *Input, out *Turn) {
		got = append(got, [2]bool{out.StorageError(WriteCall) != nil, out.StorageError(SyncCall) != nil})
	},
		`{"boot":{"node":0,"storage_errors":{"always":["write"],"once":["sync"]}}}`, `{"boot":{"node":1}}`, `{"boot":{"node":0,"run":1}}`,
		`{"step":{"node":1,"input":{"timer":{}}}}`, `{"step":{"node":0,"input":{"timer":{}},"run":1}}`, timer, timer,
		`{"step":{"node":0,"input":{"storage_errors":{"always":[],"once":[]}}}}`)
	expect(t, got, [][2]bool{{}, {}, {true, true}, {true, false}, {}}...)
}

func TestRunsWithDifferentNumbersKeepTheirOwnMessages(t *testing.T) {
	var received []any
	const deliver = `{"step":{"node":0,"input":{"message":{"from":0,"body":0}},"run":%d}}`
	const request = `{"step":{"node":0,"input":{"request":{"key":%d}},"run":%d}}`
	converse(t, About{}, func(in *Input, out *Turn) {
		if in.Kind == Message {
			received = append(received, in.Body)
		} else {
			out.Send(0, in.Command.Key, Promise{})
		}
	},
		boot, fmt.Sprintf(request, 7, 0), `{"begin":{"run":1}}`, `{"boot":{"node":0,"run":1}}`, fmt.Sprintf(request, 8, 1),
		fmt.Sprintf(deliver, 0), fmt.Sprintf(deliver, 1))
	expect(t, received, any(uint32(7)), any(uint32(8)))
}

func TestARunBeyondTheDeclaredNumberIsAnError(t *testing.T) {
	if _, err := serve(`{"begin":{"run":16}}`); err == nil || !strings.Contains(err.Error(), "no run 16") {
		t.Errorf("got the error %v", err)
	}
}

func TestAProcessRetiresWhenItAsksTo(t *testing.T) {
	runs := 0
	about := About{Retires: func() bool { runs++; return runs > 1 }}
	expect(t, converse(t, about, nil, `{"begin":{}}`, `{"begin":{}}`), `{"ready":{}}`, `{"ready":{"retire":true}}`)
}
