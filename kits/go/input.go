// The inputs that the harness gives to a node: timers, messages, requests and so on.

package kit

import "slices"

// InputKind says what an [Input] is, and so which of its fields are set.
type InputKind uint8

// The kinds of input. The operator is the simulated administrator of the cluster.
const (
	Timer         InputKind = iota + 1 // the deadline in the node's [Status] has passed
	Synced                             // the oldest unfinished [Turn.Sync] has completed
	Message                            // the message Body has arrived from Server
	Request                            // a client sent Command
	Add                                // the operator asks to make Server a voter
	Remove                             // the operator asks to remove Server
	Reshape                            // the operator asks to change the configuration to Target
	Transfer                           // the operator asks the leader to transfer leadership to Server
	Disconnected                       // the connection to Server broke
	Stall                              // delay one in OneIn task wake-ups, by up to Longest; a OneIn of 0 ends this
	StorageErrors                      // the calls for which [Turn.StorageError] returns an error have changed
)

var inputNames = []string{
	Timer: "timer", Synced: "synced", Message: "message", Request: "request", Add: "add",
	Remove: "remove", Reshape: "reshape", Transfer: "transfer", Disconnected: "disconnected", Stall: "stall",
	StorageErrors: "storage_errors",
}

// Input is one event for a node to handle. The same struct is reused for the next event, so do not
// keep a pointer to it after [Node.Step] returns.
type Input struct {
	Kind    InputKind
	Server  ID
	Body    any
	Command Command
	Target  Membership
	OneIn   uint32
	Longest Time

	failing storageErrors
}

// Operation is what a command does to its key.
type Operation uint8

// The operations of the key-value state machine. The harness executes them, so a Raft need not.
const (
	Get Operation = iota
	Put
	Cas
	Append
	Delete // only for a Raft that lists it in [About.Operations]
)

var operationNames = []string{Get: "get", Put: "put", Cas: "cas", Append: "append"}

// Command is a client's request. Its Number identifies it to the harness, and stays the same when
// the client retries. A Raft needs to replicate only that Number.
type Command struct {
	Number               uint32
	Operation            Operation
	Key, Value, Expected uint32
	// The client that sent the command, and how many commands it had sent by then, counting this one.
	Client, Sequence uint32
	// Size is how many bytes the command should take in the log. It is 0 unless [Settings.MaxBytes] is set.
	Size uint32
}

// read parses the JSON object of an input of the given kind. One switch serves all kinds, because
// each key has the same meaning in every kind that uses it. It returns the body of a message, which
// is a position in the list of all messages sent in this run.
func (in *Input) read(s *scanner, kind []byte) (body uint32) {
	in.Kind = InputKind(max(0, slices.Index(inputNames, string(kind))))
	s.object(func(key []byte) {
		switch string(key) {
		case "from", "server", "peer":
			in.Server = s.id()
		case "body":
			body = s.word()
		case "voters":
			in.Target.Voters = s.set()
		case "learners":
			in.Target.Learners = s.set()
		case "client":
			in.Command.Client = s.word()
		case "sequence":
			in.Command.Sequence = s.word()
		case "size":
			in.Command.Size = s.word()
		case "always":
			in.failing.Always = s.calls()
		case "once":
			in.failing.Once = s.calls()
		case "number":
			in.Command.Number = s.word()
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
		case "one_in":
			in.OneIn = s.word()
		case "longest_ms":
			in.Longest = Time(s.word())
		default:
			s.value()
		}
	})
	if in.Command.Operation == Put && in.Command.Value == 0 {
		in.Command.Operation = Delete
	}
	return body
}
