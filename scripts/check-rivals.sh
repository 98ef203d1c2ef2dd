#!/usr/bin/env bash
# Each rival passes the correct Raft and catches one bug.
# Usage: check-rivals.sh RAFT_MUTANTS_BINARY, which has every bug
set -euo pipefail
binary=$1
examples=${CARGO_TARGET_DIR:-target}/debug/examples

cargo build --locked --profile test --features all-bugs,rival-stateright,rival-turmoil,rival-black-box \
  --example rival-stateright --example rival-turmoil --example rival-black-box

check() {
  local bug=$1 runs=$2 rival=$examples/rival-$3
  shift 3
  RAFT_MUTANT=none "$rival" --runs "$runs" "$@"
  RAFT_MUTANT=$bug "$rival" --for 60s "$@" || { test $? = 1 && return; }
  echo "$rival did not catch $bug" >&2
  return 1
}

check no-prev-log-check 15 stateright
check no-prev-log-check 10 turmoil
check no-session-dedup 3 black-box "$binary"
