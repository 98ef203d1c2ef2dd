#!/usr/bin/env bash
# The CPU seconds of the builds that a user waits for, each from an empty folder or the one before.
# Usage: build-times.sh [CHECKOUT], to measure another version beside this one
set -euo pipefail
cd "${1:-$(dirname "$0")/..}"
CARGO_TARGET_DIR=$(mktemp -d)
export CARGO_TARGET_DIR
trap 'rm -rf "$CARGO_TARGET_DIR"' EXIT
cargo fetch --quiet --locked

measure() {
  local label=$1 TIMEFORMAT='%U %S'
  shift
  { time "$@" >/dev/null 2>&3; } 3>&2 2>&1 | awk -v label="$label" '{ printf "%6.1f  %s\n", $1 + $2, label }'
}
build() { cargo build --quiet --locked "$@"; }
each_alone() {
  sed -n '/^core-bugs/,/^]/s/.*"\(bug-.*\)".*/\1/p' Cargo.toml | while read -r feature; do
    build --release --features "$feature"
  done
}

measure "make build" build --release --features all-bugs
measure "then each of the 13 core bugs alone" each_alone
measure "cargo run, with one bug" build --features bug-figure8-commit
measure "then with another" build --features bug-blind-truncate
