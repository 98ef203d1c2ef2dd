package main

import (
	"bytes"
	"fmt"
	"strconv"
)

// notation is a way to write a history: as Jepsen does, or as JSON with one object on each line.
type notation struct {
	name string
	// line is the format of an event, and key that of its optional field `key`.
	line, key       string
	null, separator string
}

var notations = []notation{
	{"EDN", "{:index %d, :time %d, :type :%s, :process %d, :f :%s, %s:value %s}\n", `:key "%d", `, "nil", " "},
	{"JSON", `{"index":%d,"time":%d,"type":"%s","process":%d,"f":"%s",%s"value":%s}` + "\n", `"key":"%d",`, "null", ","},
}

func (n notation) write(history []event, hasPairs bool) []byte {
	const nanosecondsApart = 123_457
	var text bytes.Buffer
	for index, e := range history {
		key, value := fmt.Sprintf(n.key, e.key), e.value
		if hasPairs {
			key, value = "", []any{e.key, e.value}
		}
		fmt.Fprintf(&text, n.line, index, index*nanosecondsApart, e.kind, e.process, e.function, key, n.value(value))
	}
	return text.Bytes()
}

func (n notation) value(value any) string {
	switch value := value.(type) {
	case int:
		return strconv.Itoa(value)
	case string:
		return strconv.Quote(value)
	case []any:
		return "[" + n.value(value[0]) + n.separator + n.value(value[1]) + "]"
	default:
		return n.null
	}
}
