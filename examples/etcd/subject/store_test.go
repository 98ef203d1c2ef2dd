package subject

import "testing"

func TestOperationsAndSessions(t *testing.T) {
	var store Store
	for _, step := range []struct {
		command Command
		value   uint32
		outcome Outcome
	}{
		{Command{Sequence: 0, Operation: Append, Value: 64}, 0, Executed},
		{Command{Sequence: 1, Operation: Append, Value: 129}, 64, Executed},
		{Command{Sequence: 1, Operation: Append, Value: 129}, 64, Repeated},
		{Command{Sequence: 0, Operation: Append, Value: 64}, 0, Outdated},
		{Command{Client: 2, Operation: Put, Value: 5}, 3317915578, Executed}, // the protocol's example
		{Command{Sequence: 2, Operation: Cas, Value: 6, Expected: 4}, 0, Executed},
		{Command{Sequence: 3, Operation: Cas, Value: 7, Expected: 5}, 1, Executed},
		{Command{Sequence: 4, Operation: Get}, 7, Executed},
	} {
		before := store.Digest(Membership{})
		store = DecodeStore(store.Encode())
		result, outcome := store.Apply(DecodeCommand(step.command.Encode()))
		if result.Value != step.value || outcome != step.outcome {
			t.Errorf("%+v gave %+v and outcome %d", step, result, outcome)
		}
		if changed := store.Digest(Membership{}) != before; changed != (outcome == Executed) {
			t.Errorf("%+v: the digest should change just if it is executed", step)
		}
	}
	if store.Read(0).Value != 7 || store.Read(9).Value != 0 {
		t.Error("a read should see the last write, or 0")
	}
	if store.Digest(Membership{Voters: 1}) == store.Digest(Membership{Learners: 1}) {
		t.Error("the digest should cover the configuration")
	}
}
