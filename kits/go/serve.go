// The main loop. It reads each call of the harness as a line of JSON, passes the call to the right
// node, and writes one line of JSON in answer. docs/protocol.md describes the calls.

package kit

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
)

const protocol = 1

var errNoCall = errors.New("it has no call of this protocol")

// Main serves the harness on standard input and output, until the input ends.
func Main(about About, start Start) {
	MainOn(Stdin, about, start)
}

// MainOn is like [Main], but reads the harness's calls from in. It is for a program that wraps
// [Stdin] to see each call before this package handles it.
func MainOn(in io.Reader, about About, start Start) {
	// One thread is enough, because the harness runs a separate copy of this program for each core.
	runtime.GOMAXPROCS(1)
	if err := Serve(in, stdout, about, start); err != nil {
		fmt.Fprintf(os.Stderr, "%v\nThis program is for `raft-mutants --subject %s`.\n", err, os.Args[0])
		os.Exit(2)
	}
}

// Serve reads the harness's calls from in, and writes one line of answer to out for each, until in
// ends.
func Serve(in io.Reader, out io.Writer, about About, start Start) error {
	h := &host{about: about, start: start}
	if h.turn.describe = about.Describe; about.Describe == nil {
		h.turn.describe = Describe
	}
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

// host holds all the nodes of the current simulated run.
type host struct {
	about About
	start Start
	nodes [MaxNodes]Node
	turn  Turn
	input Input
}

// answer handles one call of the harness, and stores the JSON of the answer in h.turn.line.
func (h *host) answer(line []byte) error {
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
				Protocol int    `json:"protocol"`
				Level    string `json:"level"`
				About
			}{protocol, "storage", h.about})
		default:
			s.value()
		}
	})
	if s.err != nil {
		return s.err
	}
	return err
}

// begin starts a new simulated run, and drops the nodes, messages and writes of the previous run.
func (h *host) begin(text []byte) error {
	var call struct{ Traced bool }
	err := json.Unmarshal(text, &call)
	clear(h.nodes[:])
	h.turn.forget(call.Traced)
	h.turn.line = append(h.turn.line[:0], `{"ready":{}}`...)
	return err
}

// boot starts a node, or restarts it after a crash. If the node panics or refuses to start, that is
// reported in the answer to the harness. An error means that the call itself is malformed.
func (h *host) boot(text []byte) error {
	boot, err := parseBoot(text, h.turn.written)
	if err != nil {
		return err
	}
	if boot.Node < 0 || boot.Node >= MaxNodes {
		return fmt.Errorf("there is no node %d", boot.Node)
	}
	h.nodes[boot.Node] = nil
	h.turn.open()
	defer h.turn.failOnPanic()
	node, refusal := h.start(boot, &h.turn)
	if refusal != nil {
		h.turn.fail("refused", refusal.Error())
		return nil
	}
	h.nodes[boot.Node] = node
	h.turn.close(node.Status())
	return nil
}

// step gives one input to one node, and builds the answer from the node's actions and its new
// status.
func (h *host) step(s *scanner) error {
	var node Node
	var now Time
	h.input = Input{}
	s.object(func(key []byte) {
		switch string(key) {
		case "node":
			node = h.nodes[s.id()]
		case "now":
			now = Time(s.word())
		case "input":
			s.object(func(kind []byte) { h.input.read(s, kind, h.turn.messages) })
		default:
			s.value()
		}
	})
	if s.err != nil || node == nil || h.input.Kind == 0 {
		return errors.New("a step needs a node that has started, and a known input")
	}
	h.turn.open()
	defer h.turn.failOnPanic()
	node.Step(&h.input, now)
	h.turn.close(node.Status())
	return nil
}
