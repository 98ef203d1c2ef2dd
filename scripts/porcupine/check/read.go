package main

// Porcupine has no reader of its own. This one is written to cost Porcupine as little as possible:
// it copies no text and validates nothing. It needs one event on each line, in EDN or JSON, with
// no escapes in strings and no fields after `value` other than `time` and `index`.

import (
	"math"
	"slices"
	"strings"

	"github.com/anishathalye/porcupine"
)

// absent stands for nil and null.
const absent = "\x00"

var isPunctuation = [256]bool{
	' ': true, ',': true, ':': true, '{': true, '}': true, '[': true, ']': true, '\r': true, '\n': true,
}

// words appends the names, numbers and strings of a line to found.
func words(found []string, line string) []string {
	for at := 0; at < len(line); at++ {
		switch start := at; {
		case isPunctuation[line[at]]:
		case line[at] == '"':
			at += 1 + strings.IndexByte(line[at+1:], '"')
			found = append(found, line[start+1:at])
		default:
			for at < len(line) && !isPunctuation[line[at]] {
				at++
			}
			word := line[start:at]
			if word == "nil" || word == "null" {
				word = absent
			}
			found = append(found, word)
		}
	}
	return found
}

// event is what one line says.
type event struct {
	process, kind string
	call
}

func parse(words []string) (e event) {
	for at := 0; at+1 < len(words); at += 2 {
		switch name, value := words[at], words[at+1]; name {
		case "process":
			e.process = value
		case "type":
			e.kind = value
		case "f":
			e.function = functionNamed(value)
		case "key":
			e.key = value
		case "value":
			e.setValue(words[at+1:])
			return e
		}
	}
	return e
}

// setValue takes the words of a value, which is `[key value]` if the history has independent keys.
func (c *call) setValue(words []string) {
	if end := slices.IndexFunc(words, func(word string) bool { return word == "time" || word == "index" }); end >= 0 {
		words = words[:end]
	}
	c.value, words = words[len(words)-1], words[:len(words)-1]
	if c.function == swap && len(words) > 0 {
		c.expected, words = words[len(words)-1], words[:len(words)-1]
	}
	if len(words) > 0 {
		c.key = words[0]
	}
}

func functionNamed(name string) function {
	switch name {
	case "put", "write":
		return put
	case "append":
		return appendTo
	case "cas":
		return swap
	default:
		return get
	}
}

// read pairs invocations with their completions. As in check-history, failed operations and
// unanswered reads are left out, and an unanswered write stays open for ever.
func read(text string) []porcupine.Operation {
	history := make([]porcupine.Operation, 0, strings.Count(text, "\n")/2)
	open := map[string]int{}
	var found []string
	var now int64
	for line := range strings.Lines(text) {
		now++
		found = words(found[:0], line)
		switch e := parse(found); e.kind {
		case "invoke":
			open[e.process] = len(history)
			history = append(history, porcupine.Operation{Input: new(e.call), Call: now, Return: math.MaxInt64})
		case "ok":
			operation := &history[open[e.process]]
			c := operation.Input.(*call)
			operation.Return, c.isAnswered = now, true
			if c.function == get {
				c.value = e.value
			}
		case "fail":
			history[open[e.process]].Input = nil
		}
	}
	return slices.DeleteFunc(history, func(operation porcupine.Operation) bool {
		c, isKept := operation.Input.(*call)
		return !isKept || c.function == get && !c.isAnswered
	})
}
