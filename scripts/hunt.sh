#!/usr/bin/env bash
# Sweeps raft-rs over its options, and prints for each sweep the checks that fired first.
# Usage: hunt.sh EXAMPLE_BINARY
set -euo pipefail
binary=$1
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT

hunt() {
  local seeds=$1 flags=(--seeds "$1" --out "$out")
  shift
  for setting; do flags+=(--set "$setting"); done
  "$binary" "${flags[@]}" >/dev/null 2>&1 || test $? = 1
  awk -F, -v settings="${*:-defaults}" -v seeds="$seeds" '
    NR > 1 { runs++ }
    NR > 1 && $6 != "" && !failed[$6]++ { first[$6] = $2 "," $3; order[++kinds] = $6 }
    END {
      if (!kinds) print settings "," seeds "," runs ",,0,,"
      for (kind = 1; kind <= kinds; kind++) print settings "," seeds "," runs "," order[kind] "," failed[order[kind]] "," first[order[kind]]
    }
  ' "$out/seeds.csv"
}

# Pre-vote, check-quorum, batch size, snapshots and safe ReadIndex are knobs, drawn in every sweep.
short=duration_ms=4000
echo "settings,seeds,runs,first_invariant,failed,world,seed"
hunt 10001..=30000
hunt 100001..=101000 "$short" options.batch_append=true
hunt 200001..=202000 "$short" options.step_down_removed=false
hunt 300001..=310000 "$short" options.tick_during_install=true
hunt 400001..=420000 "$short" raft.reads=lease clients.get=200
hunt 500001..=600000 "$short" raft.reads=read-index options.forward_reads=true clients.get=100 network.duplication=0.2
hunt 600001..=700000 "$short" options.report_unreachable=true
