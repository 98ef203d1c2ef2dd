#!/usr/bin/env bash
# Grades our harness and the three rivals, one process at a time, and writes OUT/leaderboard.*.
# BIN, STATERIGHT, TURMOIL and BLACK_BOX name prebuilt all-bugs binaries; any that is unset is built.
# TRIALS is the runs for each bug, BUDGET the CPU time of a run, and SUITE the bugs.
set -euo pipefail
: "${TRIALS:=3}" "${BUDGET:=10s}" "${SUITE:=core}" "${OUT:=results}"
release=${CARGO_TARGET_DIR:-target}/release

# The rivals' search is in their dependencies, so these get the same optimisation as our own code.
if [[ -z ${BIN:-} || -z ${STATERIGHT:-} || -z ${TURMOIL:-} || -z ${BLACK_BOX:-} ]]; then
  cargo build --release --locked --features all-bugs,rival-stateright,rival-turmoil,rival-black-box \
    --config 'profile.release.package."*".opt-level=3' \
    --bin raft-mutants --example rival-stateright --example rival-turmoil --example rival-black-box
fi
: "${BIN:=$release/raft-mutants}" "${STATERIGHT:=$release/examples/rival-stateright}"
: "${TURMOIL:=$release/examples/rival-turmoil}" "${BLACK_BOX:=$release/examples/rival-black-box}"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Ours needs a shell to read the variables, so each harness pays for one.
grade() {
  local name=$1
  shift
  printf '\n== %s\n' "$name"
  "$BIN" grade --suite "$SUITE" --trials "$TRIALS" --timeout 10m --jobs 1 --out "$scratch/$name" \
    -- sh -c "$@" || test $? = 3
  # Each of the four reports a violation with 1. Any other failure is no catch.
  awk -F, '$3 == "caught" && $4 != 1 { print "Not a violation: " $0; bad = 1 } END { exit bad }' \
    "$scratch/$name/times.csv"
}

# shellcheck disable=SC2016 # The inner shell expands these.
{
  grade raft-mutants 'first=$((RAFT_MUTANT_SEED * 10000000))
    exec "$0" hunt --first --no-shrink --for "$1" --jobs 1 --bug "$RAFT_MUTANT" \
      --seeds "$((first + 1))..=$((first + 10000000))" --out "$2/$RAFT_MUTANT-$RAFT_MUTANT_SEED"' \
    "$BIN" "$BUDGET" "$scratch/repros"
  grade stateright 'exec "$0" --for "$1"' "$STATERIGHT" "$BUDGET"
  grade turmoil 'exec "$0" --for "$1"' "$TURMOIL" "$BUDGET"
  grade black-box 'exec "$0" --for "$1" "$2"' "$BLACK_BOX" "$BUDGET" "$BIN"
}

echo
"$BIN" grade --rank "$scratch"/{raft-mutants,stateright,turmoil,black-box} --out "$OUT"
if [[ $(uname) == Darwin ]]; then
  processor=$(sysctl -n machdep.cpu.brand_string)
else
  processor=$(lscpu | sed -n 's/^Model name: *//p' | head -1)
fi
cat >"$OUT/leaderboard.method.md" <<EOF
| suite | trials for each bug | CPU time for each trial | machine |
|---|--:|--:|---|
| $SUITE | $TRIALS | $BUDGET | $processor, $(uname -sm) |
EOF
