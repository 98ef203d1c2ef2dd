package main

import (
	"encoding/json"
	"testing"

	"raft-mutants/kit"
)

func TestTheDefaultsDrawEachLoopAboutEquallyOften(t *testing.T) {
	listed, counts := must(json.Marshal(defaults)), map[loopKind]int{}
	for seed := range uint64(200) {
		counts[must(chooseOptions(&kit.Boot{Seed: seed, Options: listed})).ReadyLoop]++
	}
	if counts[synchronous] < 80 || counts[asynchronous] < 80 {
		t.Errorf("the loops were drawn unevenly: %v", counts)
	}
}

func TestAnOlderReproDrawsNothing(t *testing.T) {
	want := defaults
	want.ReadyLoop, want.FixedConfig = asynchronous, true
	for seed := range uint64(20) {
		if got := must(chooseOptions(&kit.Boot{Seed: seed, Options: []byte("{}")})); got != want {
			t.Fatalf("seed %d gave %+v", seed, got)
		}
	}
}
