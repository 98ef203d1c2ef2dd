// The conversation: a line in, a line out.

package subject

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"slices"
)

const (
	protocol = 1
	maxNodes = 15
)

var errNoCall = errors.New("it has no call of this protocol")

// Main serves the harness on standard input and output, until the input ends.
func Main[M, R any](about About, start Start[M, R]) {
	// The harness runs a copy for each core.
	runtime.GOMAXPROCS(1)
	if err := Serve(stdin, stdout, about, start); err != nil {
		fmt.Fprintf(os.Stderr, "%v\nThis program is for `raft-mutants --subject %s`.\n", err, os.Args[0])
		os.Exit(2)
	}
}

// Serve answers each line of in with one line to out.
func Serve[M, R any](in io.Reader, out io.Writer, about About, start Start[M, R]) error {
	h := &host[M, R]{about: about, start: start}
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, math.MaxInt)
	for lines.Scan() {
		if err := h.answer(lines.Bytes()); err != nil {
			return fmt.Errorf("cannot answer %.200q: %w", lines.Bytes(), err)
		}
		h.turn.line = append(h.turn.line, '\n')
		if _, err := out.Write(h.turn.line); err != nil {
			return err
		}
	}
	return lines.Err()
}

// host holds the nodes of the present run.
type host[M, R any] struct {
	about About
	start Start[M, R]
	nodes [maxNodes]Node[M]
	turn  Turn[M, R]
	input Input[M]
}

// answer leaves the answer to a line in h.turn.line.
func (h *host[M, R]) answer(line []byte) error {
	s := scanner{rest: line}
	err := errNoCall
	s.object(func(call []byte) {
		switch string(call) {
		case "step":
			err = h.step(&s)
		case "boot":
			err = h.boot(s.value())
		case "begin":
			err = h.begin(s.value())
		case "hello":
			s.value()
			h.turn.line, err = json.Marshal(struct {
				Protocol int `json:"protocol"`
				About
			}{protocol, h.about})
		default:
			s.value()
		}
	})
	if s.err != nil {
		return s.err
	}
	return err
}

func (h *host[M, R]) begin(text []byte) error {
	var call struct{ Traced bool }
	err := json.Unmarshal(text, &call)
	clear(h.nodes[:])
	h.turn.forget(call.Traced)
	h.turn.line = append(h.turn.line[:0], `{"ready":{}}`...)
	return err
}

func (h *host[M, R]) boot(text []byte) error {
	boot, err := parseBoot(text, h.turn.records)
	if err != nil {
		return err
	}
	if boot.Node < 0 || boot.Node >= maxNodes {
		return fmt.Errorf("there is no node %d", boot.Node)
	}
	h.nodes[boot.Node] = nil
	h.turn.open()
	defer h.turn.closeOnPanic()
	node, refusal := h.start(boot, &h.turn)
	if refusal != nil {
		h.turn.closeWith("refused", refusal.Error())
		return nil
	}
	h.nodes[boot.Node] = node
	h.turn.close(node.Deadline())
	return nil
}

func (h *host[M, R]) step(s *scanner) error {
	var node Node[M]
	var now Time
	h.input = Input[M]{}
	s.object(func(key []byte) {
		switch string(key) {
		case "node":
			node = h.nodes[s.id()]
		case "now":
			now = Time(s.word())
		case "input":
			s.object(func(kind []byte) { h.readInput(s, kind) })
		default:
			s.value()
		}
	})
	if s.err != nil || node == nil || h.input.Kind == 0 {
		return errors.New("a step needs a node that has started, and a known input")
	}
	h.turn.open()
	defer h.turn.closeOnPanic()
	node.Step(&h.input, now)
	h.turn.close(node.Deadline())
	return nil
}

var inputNames = []string{
	Timer: "timer", Synced: "synced", Message: "message", Request: "request",
	Add: "add", Remove: "remove", Reshape: "reshape", Transfer: "transfer",
}

// readInput reads any kind of input, since no two give one key different meanings.
func (h *host[M, R]) readInput(s *scanner, kind []byte) {
	in := &h.input
	in.Kind = InputKind(max(0, slices.Index(inputNames, string(kind))))
	s.object(func(key []byte) {
		switch string(key) {
		case "from", "server":
			in.Server = s.id()
		case "body":
			if number := s.number(uint64(len(h.turn.messages))); s.err == nil {
				in.Body = h.turn.messages[number]
			}
		case "voters":
			in.Target.Voters = s.set()
		case "learners":
			in.Target.Learners = s.set()
		case "client":
			in.Command.Client = s.word()
		case "sequence":
			in.Command.Sequence = s.word()
		case "operation":
			operation := slices.Index(operationNames, string(s.name()))
			if in.Command.Operation = Operation(operation); operation < 0 {
				s.fail("a known operation")
			}
		case "key":
			in.Command.Key = s.word()
		case "value":
			in.Command.Value = s.word()
		case "expected":
			in.Command.Expected = s.word()
		default:
			s.value()
		}
	})
}
