// The main loop. It reads each call of the harness as a line of JSON, passes the call to the right
// node, and writes one line of JSON in answer. docs/protocol.md describes the calls.

package kit

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"runtime/debug"
)

const (
	protocol        = 1
	usualRunsAtOnce = 16
)

var errNoCall = errors.New("it has no call of this protocol")

// Main serves the harness on standard input and output, until the input ends.
func Main(about About, start Start) {
	// Nodes keep little, and make much garbage, so collecting less often costs only a few megabytes.
	debug.SetGCPercent(400)
	MainOn(Stdin, about, start)
}

// MainOn is like [Main], but reads the harness's calls from in. It is for a program that wraps
// [Stdin] to see each call before this package handles it.
func MainOn(in io.Reader, about About, start Start) {
	// One thread is enough, because the harness runs a separate copy of this program for each core.
	runtime.GOMAXPROCS(1)
	if err := Serve(in, takeStdout(), about, start); err != nil {
		fmt.Fprintf(os.Stderr, "%v\nThis program is for `raft-mutants --subject %s`.\n", err, os.Args[0])
		os.Exit(2)
	}
}

// Serve reads the harness's calls from in, and writes one line of answer to out for each, until in
// ends. The harness may send a call for each of several runs at once. Their answers are written
// together, when no more input is waiting.
func Serve(in io.Reader, out io.Writer, about About, start Start) error {
	about.RunsAtOnce = cmp.Or(about.RunsAtOnce, usualRunsAtOnce)
	h := &host{about: about, start: start, runs: make([]run, about.RunsAtOnce)}
	if about.Describe == nil {
		h.about.Describe = Describe
	}
	calls := bufio.NewScanner(flushing{in, out, h})
	calls.Buffer(make([]byte, 1<<16), math.MaxInt)
	for calls.Scan() {
		if err := h.answer(calls.Bytes()); err != nil {
			return errors.Join(h.flush(out), fmt.Errorf("cannot answer %.200q: %w", calls.Bytes(), err))
		}
		h.unsent = h.unsent.text("\n")
	}
	return errors.Join(calls.Err(), h.flush(out))
}

// flushing is the input, which sends the host's answers before each read.
type flushing struct {
	in   io.Reader
	out  io.Writer
	host *host
}

func (f flushing) Read(buffer []byte) (int, error) {
	if err := f.host.flush(f.out); err != nil {
		return 0, err
	}
	return f.in.Read(buffer)
}

// host holds the runs that the harness is making in this process.
type host struct {
	about  About
	start  Start
	runs   []run
	input  Input
	unsent line
}

// run holds all the nodes of one simulated run.
type run struct {
	nodes   [MaxNodes]Node
	failing [MaxNodes]storageErrors
	turn    Turn
}

func (h *host) flush(out io.Writer) (err error) {
	if len(h.unsent) > 0 {
		_, err = out.Write(h.unsent)
		h.unsent = h.unsent[:0]
	}
	return err
}

func (h *host) run(number uint) (*run, error) {
	if number >= uint(len(h.runs)) {
		return nil, fmt.Errorf("there is no run %d", number)
	}
	return &h.runs[number], nil
}

// answer handles one call of the harness, and appends the JSON of the answer to h.unsent.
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
			err = h.greet()
		default:
			s.value()
		}
	})
	return cmp.Or(s.err, err)
}

func (h *host) greet() error {
	greeting, err := json.Marshal(struct {
		Protocol int    `json:"protocol"`
		Level    string `json:"level"`
		About
	}{protocol, "storage", h.about})
	h.unsent = append(h.unsent, greeting...)
	return err
}

// begin starts a new simulated run. It drops the nodes, messages and writes of the run that had the
// same number before.
func (h *host) begin(text []byte) error {
	var call struct {
		Traced bool
		Run    uint
	}
	if err := json.Unmarshal(text, &call); err != nil {
		return err
	}
	run, err := h.run(call.Run)
	if err != nil {
		return err
	}
	clear(run.nodes[:])
	run.turn.reset(call.Traced, h.about.Describe)
	if h.about.Retires != nil && h.about.Retires() {
		h.unsent = h.unsent.text(`{"ready":{"retire":true}}`)
	} else {
		h.unsent = h.unsent.text(`{"ready":{}}`)
	}
	return nil
}

// boot starts a node, or restarts it after a crash. If the node panics or refuses to start, that is
// reported in the answer to the harness. An error means that the call itself is malformed.
func (h *host) boot(text []byte) error {
	call, err := parseBoot(text)
	if err != nil {
		return err
	}
	run, err := h.run(call.Run)
	if err != nil {
		return err
	}
	boot, err := call.withDisk(run.turn.written)
	if err != nil {
		return err
	}
	run.nodes[boot.Node], run.failing[boot.Node] = nil, call.Failing
	run.turn.open(&run.failing[boot.Node])
	defer h.finish(&run.turn)
	node, refusal := h.start(boot, &run.turn)
	if refusal != nil {
		run.turn.fail("refused", refusal.Error())
		return nil
	}
	run.nodes[boot.Node] = node
	run.turn.close(node.Status())
	return nil
}

// step gives one input to one node, and builds the answer from the node's actions and its new
// status.
func (h *host) step(s *scanner) error {
	var id ID
	var now Time
	var body uint32
	run := &h.runs[0]
	h.input = Input{}
	s.object(func(key []byte) {
		switch string(key) {
		case "node":
			id = s.id()
		case "now":
			now = Time(s.word())
		case "input":
			s.object(func(kind []byte) { body = h.input.read(s, kind) })
		case "run":
			run = &h.runs[s.number(uint64(len(h.runs)))]
		default:
			s.value()
		}
	})
	node := run.nodes[id]
	if s.err != nil || node == nil || h.input.Kind == 0 {
		return errors.New("a step needs a node that has started, and a known input")
	}
	if h.input.Kind == Message {
		if int(body) >= len(run.turn.messages) {
			return fmt.Errorf("no message was sent as %d in this run", body)
		}
		h.input.Body = run.turn.messages[body]
	}
	if h.input.Kind == StorageErrors {
		run.failing[id] = h.input.failing
	}
	run.turn.open(&run.failing[id])
	defer h.finish(&run.turn)
	node.Step(&h.input, now)
	run.turn.close(node.Status())
	return nil
}

// finish queues a node's turn as the answer, or reports its panic instead. It must be deferred.
func (h *host) finish(turn *Turn) {
	if cause := recover(); cause != nil {
		turn.fail("panic", fmt.Sprint(cause))
	}
	h.unsent = append(h.unsent, turn.line...)
}
