package subject

import (
	"errors"
	"strings"
	"testing"
)

// echo writes each command, sends it to node 1, and answers it when it comes back.
type echo struct {
	out   *Turn[Command, Command]
	store Store
}

func startEcho(boot *Boot[Command], out *Turn[Command, Command]) (Node[Command], error) {
	for _, slot := range boot.Disk {
		if !slot.Whole {
			return nil, errors.New(`a "torn" disk`)
		}
		out.Appended(Entry{Index: 1, Term: 2, Kind: CommandEntry, Command: slot.Record})
	}
	return &echo{out: out}, nil
}

func (e *echo) Deadline() Time { return 50 }

func (e *echo) Step(in *Input[Command], now Time) {
	switch in.Kind {
	case Request:
		e.out.Write(in.Command, HeldBallot(2, Nobody), HeldEntry(1, 2))
		e.out.Send(1, in.Command, PromiseAck(2, 1), "")
	case Message:
		result, _ := e.store.Apply(in.Body)
		e.out.Answer(in.Body, result)
	case Reshape:
		e.out.Configured(in.Target)
	case Timer:
		e.out.Lease(now)
		panic("two\nlines")
	}
}

const (
	boot    = `{"boot":{"node":0,"disk":[]}}`
	command = `{"client":3,"sequence":1,"operation":"cas","key":2,"value":64,"expected":0}`
)

func serve(lines ...string) (answers []string, err error) {
	var out strings.Builder
	err = Serve(strings.NewReader(strings.Join(lines, "\n")), &out, About{Name: "echo", ConfigRule: "on_apply"}, startEcho)
	return strings.Split(strings.TrimSpace(out.String()), "\n"), err
}

func TestConversation(t *testing.T) {
	exchange := [][2]string{
		{`{"hello":{"protocol":1}}`, `{"protocol":1,"name":"echo","config_rule":"on_apply"}`},
		{`{"begin":{"traced":false}}`, `{"ready":{}}`},
		{boot, `{"out":[],"deadline":50}`},
		{
			`{"step":{"node":0,"now":7,"input":{"request":` + command + `}}}`,
			`{"out":[{"write":{"body":0,"holds":[{"ballot":{"term":2,"vote":null}},{"entry":{"index":1,"term":2}}]}},` +
				`{"send":{"to":1,"promise":{"ack":{"index":1,"term":2}},"body":0}}],"deadline":50}`,
		},
		{ // Spaces, any order of keys, and unknown ones.
			` { "step": {"input": {"message": {"new": [{"a": "}"}], "body": 0, "from": 1}}, "x": 1.5, "node": 0} }` + "\r",
			`{"out":[{"answer":{"client":3,"sequence":1,"result":{"swapped":true}}}],"deadline":50}`,
		},
		{
			`{"step":{"node":0,"now":8,"input":{"reshape":{"voters":[0,14],"learners":[]}}}}`,
			`{"out":[{"configured":{"voters":[0,14],"outgoing":[],"learners":[]}}],"deadline":50}`,
		},
		{`{"step":{"node":0,"now":9,"input":{"timer":{}}}}`, `{"out":[{"lease":{"until":9}}],"panic":"two\nlines"}`},
		{
			`{"boot":{"node":0,"disk":[{"whole":0},{"torn":{}}]}}`,
			`{"out":[{"appended":{"index":1,"term":2,"payload":{"command":` + command + `}}}],"refused":"a \"torn\" disk"}`,
		},
	}
	var lines []string
	for _, pair := range exchange {
		lines = append(lines, pair[0])
	}
	answers, err := serve(lines...)
	if err != nil {
		t.Fatal(err)
	}
	for i, pair := range exchange {
		if answers[i] != pair[1] {
			t.Errorf("%s\n got %s\nwant %s", pair[0], answers[i], pair[1])
		}
	}
}

func TestBadLinesAreErrors(t *testing.T) {
	for line, cause := range map[string]string{
		`hello`:                                  "expected {",
		`{"stop":{}}`:                            "no call",
		`{"step":{"node":0,"input":{"timer":{}}`: "expected }",
		`{"step":{"node":1,"input":{"timer":{}}}}`:                    "a node that has started",
		`{"step":{"node":15,"input":{"timer":{}}}}`:                   "a number below 15",
		`{"step":{"node":0,"now":4294967296}}`:                        "a number below 4294967296",
		`{"step":{"node":0,"input":{"dance":{}}}}`:                    "a known input",
		`{"step":{"node":0,"input":{"message":{"body":0}}}}`:          "a number below 0",
		`{"step":{"node":0,"input":{"request":{"operation":"add"}}}}`: "a known operation",
		`{"boot":{"node":0,"disk":[{"whole":0}]}}`:                    "no record 0",
		`{"boot":{"node":15}}`:                                        "no node 15",
	} {
		if _, err := serve(boot, line); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s gave %v, and not %q", line, err, cause)
		}
	}
}
