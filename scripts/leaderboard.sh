#!/usr/bin/env bash
# Grades our harness and the three rivals, and writes OUT/leaderboard.*.
# BIN, STATERIGHT, TURMOIL and BLACK_BOX name prebuilt all-bugs binaries; any that is unset is built.
# TRIALS is the runs for each bug, BUDGET the CPU time of a run, and SUITE the bugs. The black-box
# tester runs in real time, so it has BLACK_BOX_TRIALS. With KEEP_RIVALS=1, only our harness is graded, and
# the rivals keep their trials in OUT/leaderboard.csv, which must be from the same kind of machine.
set -euo pipefail
: "${TRIALS:=20}" "${BLACK_BOX_TRIALS:=3}" "${BUDGET:=1s}" "${SUITE:=all}" "${OUT:=results}"
root=$(cd "$(dirname "$0")/.." && pwd)
release=${CARGO_TARGET_DIR:-target}/release
# The rivals' search is in their dependencies, which only the release profile optimises.
if [[ -z ${BIN:-} || (-z ${KEEP_RIVALS:-} && (-z ${STATERIGHT:-} || -z ${TURMOIL:-} || -z ${BLACK_BOX:-})) ]]; then
  cargo build --release --locked --features all-bugs --package raft-mutants --package raft-mutants-rivals
fi
: "${BIN:=$release/raft-mutants}" "${STATERIGHT:=$release/rival-stateright}"
: "${TURMOIL:=$release/rival-turmoil}" "${BLACK_BOX:=$release/rival-black-box}"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Usage: keep_trials NAME OUT_OF_REACH_FILE
keep_trials() {
  mkdir "$scratch/$1"
  awk -F, -v OFS=, -v name="$1" 'NR == 1 { print $0, "exit_code" } $1 == name { print $0, ($4 == "caught") }' \
    "$OUT/leaderboard.csv" >"$scratch/$1/times.csv"
  [[ ! -e $2 ]] || cp "$2" "$scratch/$1"
}

# Usage: grade NAME TRIALS SCRIPT ARGUMENT...
grade() {
  local name=$1 trials=$2 list=$root/examples/rivals/$1/out-of-reach.csv bugs=() manifest bug
  shift 2
  for manifest in "$root"/mutants/*/mutant.toml; do
    bug=$(basename "$(dirname "$manifest")")
    [[ $SUITE == all ]] || grep -q "^suite = \"$SUITE\"" "$manifest" || continue
    grep -qs "^$bug," "$list" || bugs+=(--bug "$bug")
  done
  printf '\n== %s\n' "$name"
  if [[ -n ${KEEP_RIVALS:-} && $name != raft-mutants* ]]; then
    keep_trials "$name" "$list"
    return
  fi
  "$BIN" grade "${bugs[@]}" --trials "$trials" --timeout 10m --out "$scratch/$name" \
    -- sh -c "$@" >/dev/null || test $? = 3
  [[ ! -e $list ]] || cp "$list" "$scratch/$name"
  # Each of them reports a violation with 1. Any other failure is no catch.
  awk -F, '$3 == "caught" && $4 != 1 { print "Not a violation: " $0; bad = 1 } END { exit bad }' \
    "$scratch/$name/times.csv"
}

# shellcheck disable=SC2016 # The inner shell expands these.
{
  # With one job, a budget by the wall clock allows no more CPU time than a rival gets.
  ours='first=$((RAFT_MUTANT_SEED * 10000000))
    exec "$0" hunt --first --no-shrink --for "$1" --jobs 1 --bug "$RAFT_MUTANT" --nemesis "$3" --oracles invariants \
      --seeds "$((first + 1))..=$((first + 10000000))" --out "$2/$3-$RAFT_MUTANT-$RAFT_MUTANT_SEED"'
  grade raft-mutants "$TRIALS" "$ours" "$BIN" "$BUDGET" "$scratch/repros" mixed &
  grade raft-mutants-general "$TRIALS" "$ours" "$BIN" "$BUDGET" "$scratch/repros" general
  wait $!
  grade stateright "$TRIALS" 'exec "$0" --for "$1"' "$STATERIGHT" "$BUDGET"
  grade turmoil "$TRIALS" 'exec "$0" --for "$1"' "$TURMOIL" "$BUDGET"
  grade black-box "$BLACK_BOX_TRIALS" 'exec "$0" --for "$1" "$2"' "$BLACK_BOX" "$BUDGET" "$BIN"
}
echo
"$BIN" grade --rank "$scratch"/{raft-mutants,raft-mutants-general,stateright,turmoil,black-box} --out "$OUT"

if [[ $(uname) == Darwin ]]; then
  processor=$(sysctl -n machdep.cpu.brand_string)
else
  processor=$(lscpu | sed -n 's/^Model name: *//p' | head -1)
fi
cat >"$OUT/leaderboard.method.md" <<END
| suite | trials for each bug | CPU time for each trial | machine |
|---|--:|--:|---|
| $SUITE | $TRIALS (black-box: $BLACK_BOX_TRIALS) | $BUDGET | $processor, $(uname -sm), $(getconf _NPROCESSORS_ONLN) cores |
END
