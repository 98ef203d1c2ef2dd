// Stands in for labrpc: it copies arguments and replies as gob would, and calls the handlers.

package lab

import (
	"fmt"
	"reflect"
	"strings"
)

// message is a request or a reply on the network. Nothing changes its body once it has been sent.
type message struct {
	method  string
	isReply bool
	body    reflect.Value // not valid in the reply of a peer that has not started yet
}

func requestOf(method string, args any) message {
	return message{method: method[strings.LastIndex(method, ".")+1:], body: copyOf(reflect.ValueOf(args))}
}

// handle calls the handler that a request names, and returns its reply.
func (p *peer) handle(request message) message {
	reply := message{method: request.method, isReply: true}
	if p.raft == nil {
		return reply
	}
	handler := reflect.ValueOf(p.raft).MethodByName(request.method)
	if !handler.IsValid() || handler.Type().NumIn() != 2 {
		panic(fmt.Sprintf("labrpc: there is no handler %s", request.method))
	}
	written := reflect.New(handler.Type().In(1).Elem())
	handler.Call([]reflect.Value{copyOf(request.body), written})
	reply.body = copyOf(written)
	return reply
}

// deliver decodes a reply into the caller's variable, and reports whether there was one.
func (m message) deliver(reply any) bool {
	if m.body.IsValid() {
		merge(reflect.ValueOf(reply), m.body)
	}
	return m.body.IsValid()
}

func copyOf(value reflect.Value) reflect.Value {
	copied := reflect.New(value.Type()).Elem()
	merge(copied, value)
	return copied
}

// merge does what encoding from and decoding into to would do with gob, at a fraction of the cost. So it
// leaves out fields that are not exported, and a field whose value is zero overwrites nothing.
func merge(to, from reflect.Value) {
	switch {
	case to.Kind() == reflect.Pointer:
		if to.IsNil() {
			to.Set(reflect.New(to.Type().Elem()))
		}
		merge(to.Elem(), from)
	case from.Kind() == reflect.Pointer:
		if !from.IsNil() {
			merge(to, from.Elem())
		}
	case from.Kind() == reflect.Struct && from.Type().PkgPath() != "time":
		mergeFields(to, from)
	case from.Kind() == reflect.Slice && from.Type().Elem().Kind() == reflect.Uint8:
		to.SetBytes(append([]byte(nil), from.Bytes()...))
	case from.Kind() == reflect.Slice || from.Kind() == reflect.Array:
		if from.Kind() == reflect.Slice && from.Len() > 0 {
			to.Set(reflect.MakeSlice(to.Type(), from.Len(), from.Len()))
		}
		for place := range from.Len() {
			merge(to.Index(place), from.Index(place))
		}
	case from.Kind() == reflect.Map:
		to.Set(reflect.MakeMap(to.Type()))
		for key, value := range from.Seq2() {
			to.SetMapIndex(key, copyOf(value))
		}
	case from.Kind() == reflect.Interface && !from.IsNil() && !from.Elem().CanInt():
		to.Set(copyOf(from.Elem()))
	case from.Kind() != reflect.Chan && from.Kind() != reflect.Func:
		to.Set(from.Convert(to.Type()))
	}
}

func mergeFields(to, from reflect.Value) {
	for place := range from.NumField() {
		field := from.Field(place)
		if !field.CanInterface() || field.IsZero() {
			continue
		}
		if to.Type() == from.Type() {
			merge(to.Field(place), field)
		} else if target := to.FieldByName(from.Type().Field(place).Name); target.IsValid() {
			merge(target, field)
		}
	}
}

// field returns the field of the message's body that has one of these names, in any letter case.
func (m message) field(names ...string) reflect.Value {
	body := reflect.Indirect(m.body)
	if body.Kind() != reflect.Struct {
		return reflect.Value{}
	}
	for _, field := range fieldsOf(body.Type()) {
		for _, name := range names {
			if strings.EqualFold(field.Name, name) {
				return body.FieldByIndex(field.Index)
			}
		}
	}
	return reflect.Value{}
}

func (m message) number(names ...string) (int, bool) { return numberIn(m.field(names...)) }

func (m message) says(names ...string) bool {
	field := m.field(names...)
	return field.Kind() == reflect.Bool && field.Bool()
}

// describe returns a message's text in traces. Its first word names the kind of message.
func describe(sent any) string {
	m := sent.(message)
	text, body := m.method, reflect.Indirect(m.body)
	if m.isReply {
		text += "Reply"
	}
	if body.Kind() != reflect.Struct {
		return text
	}
	for _, field := range fieldsOf(body.Type()) {
		value := body.FieldByIndex(field.Index)
		if value.Kind() == reflect.Slice && value.Type().Elem().Kind() != reflect.Uint8 {
			text += fmt.Sprintf(" len(%s)=%d", field.Name, value.Len())
		} else if value.CanInt() || value.CanUint() || value.Kind() == reflect.Bool {
			text += fmt.Sprintf(" %s=%v", field.Name, value)
		}
	}
	return text
}

var knownFields = map[reflect.Type][]reflect.StructField{}

// fieldsOf returns the exported fields of a struct. Listing them is slow, so the lists are kept.
func fieldsOf(t reflect.Type) []reflect.StructField {
	fields, isKnown := knownFields[t]
	if !isKnown {
		for field := range t.Fields() {
			if field.IsExported() {
				fields = append(fields, field)
			}
		}
		knownFields[t] = fields
	}
	return fields
}
