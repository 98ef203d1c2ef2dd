// Tests that a simulated RPC copies values as gob does.

package lab

import (
	"reflect"
	"testing"
)

type exchanged struct {
	Term    int
	Entries []int
	hidden  int
}

func TestARequestSharesNothingWithItsSenderAndLosesUnexportedFields(t *testing.T) {
	args := &exchanged{Term: 2, Entries: []int{7}, hidden: 1}
	request := requestOf("Raft.AppendEntries", args)
	args.Entries[0] = 8
	if got, want := request.body.Interface(), (&exchanged{Term: 2, Entries: []int{7}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAZeroInAReplyOverwritesNothing(t *testing.T) {
	reused := exchanged{Term: 5}
	message{body: reflect.ValueOf(&exchanged{Entries: []int{1}})}.deliver(&reused)
	if want := (exchanged{Term: 5, Entries: []int{1}}); !reflect.DeepEqual(reused, want) {
		t.Errorf("got %+v, want %+v", reused, want)
	}
}
