// Each time that a node starts, it draws its Ready loop and some settings of the library. These are
// local to a node, so a cluster may mix them, as it does while an operator rolls out new settings.

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"

	"raft-mutants/kit"
)

// loopKind is the value of the option ready_loop.
type loopKind uint32

const (
	// eitherLoop is the default. It has to be 0, because `--known` takes an option that is 0 to match
	// a repro that lacks the option.
	eitherLoop loopKind = iota
	synchronous
	asynchronous
)

// chooseOptions reads the run's options, and draws those that the run leaves open.
func chooseOptions(boot *kit.Boot) (options, error) {
	// A new run lists every option. A repro that lacks these two was saved when nothing was drawn, and
	// must replay in the same way.
	chosen := defaults
	chosen.ReadyLoop, chosen.FixedConfig = asynchronous, true
	if err := json.Unmarshal(boot.Options, &chosen); err != nil {
		return chosen, err
	}
	if chosen.ReadyLoop > asynchronous {
		return chosen, fmt.Errorf("options.ready_loop must be 0 (either), 1 (synchronous) or 2 (asynchronous), not %d",
			chosen.ReadyLoop)
	}

	// These draws have a generator of their own, so that they do not change the election timeouts.
	random := rand.New(rand.NewPCG(boot.Seed, 1))
	chosen.ReadyLoop = cmp.Or(chosen.ReadyLoop, pick(random, synchronous, asynchronous))
	if !chosen.FixedConfig {
		chosen.MaxInflight = cmp.Or(chosen.MaxInflight, pick[uint64](random, 0, 0, 4, 16))
		chosen.MaxUncommitted = cmp.Or(chosen.MaxUncommitted, pick[uint64](random, 0, 0, 4, 16))
		chosen.MaxApplying = cmp.Or(chosen.MaxApplying, pick[uint64](random, 0, 0, 4, 16))
		chosen.TrailingEntries = cmp.Or(chosen.TrailingEntries, pick[uint64](random, 0, 0, 2, 8))
		chosen.ForwardProposals = chosen.ForwardProposals || random.IntN(3) == 0
		chosen.ReportUnreachable = chosen.ReportUnreachable || random.IntN(3) == 0
	}
	return chosen, nil
}

func pick[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }
