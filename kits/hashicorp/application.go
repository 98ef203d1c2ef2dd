// What an application gives the binding: its settings and its state machine.

package hashicorp

import (
	"errors"
	"reflect"

	"github.com/hashicorp/raft"

	"raft-mutants/kit"
)

// Subject describes your application of the library, which is what the harness tests. Each field is
// optional.
type Subject struct {
	// Name is recorded in each saved failure, which can be replayed only by a program with the same
	// name. The default is "hashicorp".
	Name string
	// Configure changes the library's default configuration. If it leaves MaxAppendEntries,
	// PreVoteDisabled or SnapshotThreshold at the default, the harness varies that setting from run to
	// run.
	Configure func(config *raft.Config)
	// NewMachine makes an empty state machine.
	NewMachine func() Machine
	// Operations lists what a [Store] can do besides "get" and "put": any of "delete", "cas" and "append".
	Operations []string
}

// Machine is your state machine. The run fails if two nodes have different digests after the same entry.
// It may also be a [Store], a [Checker], a raft.BatchingFSM or a raft.ConfigurationStore.
type Machine interface {
	raft.FSM
	// Encode turns a simulated client's command into the data of a log entry for your Apply. If it
	// returns nil, your state machine does not see that command. Unless the machine is a [Store], Encode
	// may ignore the command and draw one of its own with math/rand, which the run's seed decides.
	Encode(command kit.Command) []byte
	// Digest returns a hash of the whole state. [kit.Digest] can compute it.
	Digest() uint64
}

// Store is a [Machine] that holds keys and values. Clients then get its own answers, and those answers
// must be linearizable. Its Apply must return true or false for a compare-and-swap. A client retries
// until it is answered, so the binding keeps a repeated command from reaching Apply.
type Store interface {
	Machine
	// Get serves a client's get as your application does, on whichever node the client has asked. It
	// returns 0 for a key that holds nothing. After an error the client tries again, at the leader.
	Get(node *raft.Raft, key uint32) (value uint32, err error)
}

// Checker is a [Machine] with rules of its own, such as that the sum of all balances never changes.
type Checker interface {
	Machine
	// Check is called after each change of the state. It calls broken for each rule that does not hold,
	// with the rule's name and with what it found.
	Check(broken func(rule, detail string))
}

// vetMethods returns an error if a machine seems meant to be a [Store] or a [Checker], but is not one.
// Its gets or its rules would otherwise go untested without a word.
func vetMethods(machine Machine) error {
	if machine == nil {
		return nil
	}
	// A machine that is passed by value lacks the methods of its pointer.
	t := reflect.TypeOf(machine)
	if t.Kind() != reflect.Pointer {
		t = reflect.PointerTo(t)
	}
	firstParameter := func(name string) reflect.Type {
		if method, found := t.MethodByName(name); found && method.Type.NumIn() > 1 {
			return method.Type.In(1)
		}
		return t
	}
	if _, isStore := machine.(Store); !isStore && firstParameter("Get") == reflect.TypeFor[*raft.Raft]() {
		return errors.New("the machine's Get would never be called: what NewMachine returns needs Get(*raft.Raft, uint32) (uint32, error)")
	}
	if _, checks := machine.(Checker); !checks && firstParameter("Check").Kind() == reflect.Func {
		return errors.New("the machine's Check would never be called: what NewMachine returns needs Check(broken func(rule, detail string))")
	}
	return nil
}
