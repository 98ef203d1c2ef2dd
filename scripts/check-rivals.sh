#!/usr/bin/env bash
# Each rival passes the correct Raft and catches one bug, in the dev profile.
# Usage: check-rivals.sh RAFT_MUTANTS_BINARY, which has every bug
set -euo pipefail
binary=$1
examples=${CARGO_TARGET_DIR:-target}/debug/examples

# Compiling is what takes the time, so nothing here is optimised.
cargo build --locked --features all-bugs,rival-stateright,rival-turmoil,rival-black-box \
  --config profile.dev.package.raft-mutants.opt-level=0 \
  --example rival-stateright --example rival-turmoil --example rival-black-box

check() {
  local bug=$1 runs=$2 rival=$examples/rival-$3
  shift 3
  RAFT_MUTANT=none "$rival" --runs "$runs" "$@"
  RAFT_MUTANT=$bug "$rival" --for 60s "$@" || { test $? = 1 && return; }
  echo "$rival did not catch $bug" >&2
  return 1
}

check no-prev-log-check 40 stateright
check no-prev-log-check 20 turmoil
check no-session-dedup 3 black-box "$binary"
