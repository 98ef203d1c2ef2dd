// Tests of the main loop. They play the harness's side of the protocol against a trivial node.

package kit

import (
	"errors"
	"strings"
	"testing"
)

// echo is a trivial node. It writes each client command to its log and sends the command's number
// to node 1. When it receives such a number in a message, it answers that command.
type echo struct{ out *Turn }

func startEcho(boot *Boot, out *Turn) (Node, error) {
	if boot.Disk.Vote != Nobody {
		return nil, errors.New(`a "used" vote`)
	}
	for _, entry := range boot.Disk.Entries {
		out.Digested(entry.Index, entry.Data.(uint64))
	}
	return echo{out}, nil
}

func (echo) Status() Status { return Status{Leader, 1, 50} }

func (e echo) Step(in *Input, now Time) {
	switch in.Kind {
	case Request:
		entry := Entry{Index: 1, Term: 2, Kind: CommandEntry, Command: in.Command.Number, Data: uint64(7)}
		e.out.Write(Ballot{2, Nobody}, entry)
		e.out.Send(1, in.Command.Number, PromiseAck(2, 1))
	case Message:
		e.out.Answer(in.Body.(uint32))
	case Reshape:
		e.out.Configured(in.Target)
	case Timer:
		e.out.Lease(now)
		panic("two\nlines")
	}
}

const (
	boot    = `{"boot":{"node":0,"disk":{"term":0,"vote":null,"snapshot":null,"entries":[]}}}`
	command = `{"client":3,"sequence":1,"operation":"cas","key":2,"value":64,"expected":0,"number":131}`
	status  = `],"role":"leader","commit":1,"deadline":50}`
)

func serve(lines ...string) (answers []string, err error) {
	var out strings.Builder
	err = Serve(strings.NewReader(strings.Join(lines, "\n")), &out, About{Name: "echo", ConfigRule: "on_apply"}, startEcho)
	return strings.Split(strings.TrimSpace(out.String()), "\n"), err
}

func TestConversation(t *testing.T) {
	exchange := [][2]string{
		{`{"hello":{"protocol":1}}`, `{"protocol":1,"level":"storage","name":"echo","config_rule":"on_apply","runs_at_once":16}`},
		{`{"begin":{"traced":false}}`, `{"ready":{}}`},
		{boot, `{"out":[` + status},
		{
			`{"step":{"node":0,"now":7,"input":{"request":` + command + `}}}`,
			`{"out":[{"write":[{"ballot":{"term":2,"vote":null}},{"entry":{"index":1,"term":2,"data":0,"payload":{"command":131}}}]},` +
				`{"send":{"to":1,"body":0,"promise":{"ack":{"index":1,"term":2}}}}` + status,
		},
		{ // The parser must accept spaces, keys in any order, and unknown keys.
			` { "step": {"input": {"message": {"new": [{"a": "}"}], "body": 0, "from": 1}}, "x": 1.5, "node": 0} }` + "\r",
			`{"out":[{"answer":131}` + status,
		},
		{
			`{"step":{"node":0,"now":8,"input":{"reshape":{"voters":[0,14],"learners":[]}}}}`,
			`{"out":[{"configured":{"voters":[0,14],"outgoing":[],"learners":[]}}` + status,
		},
		{`{"step":{"node":0,"now":9,"input":{"timer":{}}}}`, `{"out":[],"panic":"two\nlines"}`},
		{`{"boot":{"node":0,"disk":{"entries":[{"data":0}]}}}`, `{"out":[{"digested":{"index":1,"digest":7}}` + status},
		{`{"boot":{"node":0,"disk":{"vote":0}}}`, `{"out":[],"refused":"a \"used\" vote"}`},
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
		`{"step":{"node":0,"input":{"message":{"body":0}}}}`:          "no message was sent as 0",
		`{"step":{"node":0,"input":{"request":{"operation":"add"}}}}`: "a known operation",
		`{"boot":{"node":0,"disk":{"note":0}}}`:                       "nothing was written as 0",
		`{"boot":{"node":15}}`:                                        "no node 15",
	} {
		if _, err := serve(boot, line); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s gave %v, and not %q", line, err, cause)
		}
	}
}
