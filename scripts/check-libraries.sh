#!/usr/bin/env bash
# Lints and tests the Go modules, builds each library as a subject, and checks that it is deterministic,
# that its repros replay, and that the manual's programs, present and released, catch their mistake.
# Usage: check-libraries.sh BINARY
set -euo pipefail
binary=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
cd "$(dirname "$0")/.."
subjects=${CARGO_TARGET_DIR:-target}/checked-subjects
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

unformatted=$(gofmt -l kits examples crates scripts)
[[ -z $unformatted ]] || { echo "Run gofmt on: $unformatted" >&2; exit 1; }
for module in kits/go kits/hashicorp kits/lab examples/etcd examples/hashicorp examples/audit/{rules,solo} crates/mutate/src/campaign/language/go scripts/porcupine; do
  go -C "$module" vet ./...
done
for module in kits/lab examples/etcd examples/hashicorp; do
  go -C "$module" test ./...
done
# The tests that start nodes with goroutines are built only with the deterministic runtime.
for module in kits/go kits/hashicorp; do
  go -C "$module" run raft-mutants/kit/cmd/deterministic test -vet=all ./...
done

libraries=(raft-rs etcd hashicorp openraft pysyncobj)
[[ $(uname -sm) != "Darwin arm64" ]] || unset 'libraries[0]'
PROFILE="test" scripts/subjects.sh "$subjects" "${libraries[@]}" pysyncobj-0.3.11 pysyncobj-0.3.14
on() { "$binary" --subject "$subjects/$1" "${@:2}"; }
replays() {
  on "$1" replay "$2" | tee "$scratch/replayed"
  if grep -q 'not the recorded run' "$scratch/replayed"; then exit 1; fi
}
# Runs a command that must find a failure, and say so in these words.
finds() {
  local code=0
  "${@:2}" >"$scratch/found" 2>&1 || code=$?
  if ((code != 1)) || ! grep "$1" "$scratch/found"; then cat "$scratch/found" >&2 && exit 1; fi
}

for library in "${libraries[@]}"; do
  on "$library" self-check --world hostile,rolling --seeds 2
  replays "$library" "examples/$library/repros"
done
# hashicorp/raft stores a vote in two writes, which the story must not take for two votes.
on hashicorp replay examples/hashicorp/repros/heartbeat-race.json --trace --timeline >"$scratch/story"
grep 'begins to store a vote' "$scratch/story"
grep 'with no vote reported in that term' "$scratch/story"
# This exits 0 only if the defaults are clean and each planted mistake is caught.
on etcd matrix --world hostile,rolling --seeds 20
on openraft --world hostile,rolling --seeds 4
cargo test --locked --package raft-mutants-openraft --test defects --test orders --test store

# With its repros as --known, each library passes a default sweep, and fails once it forgets its term at a restart.
for library in "${libraries[@]}"; do
  known=(--bug none --known "examples/$library/repros")
  on "$library" "${known[@]}" --seeds 3
  forget="python3 tests/inputs/forget-term.py"
  # The binding for openraft reads its term from the disk's note, which that filter leaves alone.
  [[ $library != openraft ]] || forget="python3 examples/openraft/forget-note.py"
  printf -v forgetful '%s | %q' "$forget" "$subjects/$library"
  finds term-regression "$binary" --subject "sh -c \"$forgetful\"" "${known[@]}" --world hostile --seeds 7..=12
done

for version in 0.3.11 0.3.14; do
  replays "pysyncobj-$version" "examples/pysyncobj/$version"
  for repro in examples/pysyncobj/"$version"/*.json; do finds "No check fired" on pysyncobj replay "$repro"; done
done
"$subjects/python/pysyncobj/bin/python" -B -W ignore -m unittest discover examples/pysyncobj

sweep=(--world hostile --seeds 3 --set raft.snapshot_every=5 --oracles replica-digest)
go -C examples/hashicorp run raft-mutants/kit/cmd/deterministic build -o "$scratch/own" ./own
finds "application's own state machine" "$binary" --subject "$scratch/own" "${sweep[@]}"
finds "application's own state machine" \
  cargo run --profile test --locked --package raft-mutants-openraft --example own -- "${sweep[@]}"

# The released programs must build against today's kits, and their repros must give the recorded runs.
frozen=$PWD/tests/frozen/083a829/bindings
go -C examples/hashicorp run raft-mutants/kit/cmd/deterministic build -o "$scratch/released" "$frozen/hashicorp/main.go"
"$binary" --subject "$scratch/released" replay "$frozen/hashicorp/repro.json" | grep 'with the recorded digest'
cargo run --profile test --locked --package raft-mutants-openraft --example released-own -- \
  replay "$frozen/openraft/repro.json" | grep 'with the recorded digest'
