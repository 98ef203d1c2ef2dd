#!/usr/bin/env bash
# Measures the CPU seconds that the tests of two libraries cost under `mutate --test`, and under the
# usual mutation tester of each language, on the same mutants. Prints CSV.
# Usage: audit-speed.sh BINARY FOLDER
# It installs gremlins and cargo-mutants in FOLDER, unless they are on the PATH.
set -euo pipefail
binary=$(realpath "$1")
mkdir -p "$2"
folder=$(realpath "$2")
scripts=$(cd "$(dirname "$0")" && pwd)
PATH=$folder/bin:$PATH
unset CARGO_TARGET_DIR
command -v gremlins >/dev/null || GOBIN=$folder/bin go install github.com/go-gremlins/gremlins/cmd/gremlins@v0.6.0
command -v cargo-mutants >/dev/null || cargo install --quiet --locked --root "$folder" cargo-mutants@27.1.0

# Prints the CPU seconds of a command, whose output goes to the file `log`. Each of these tools has an
# exit code for a survivor, so the output is checked instead.
cpu() {
  local TIMEFORMAT='%U %S'
  { time "$@" >"$folder/log" 2>&1 || true; } 2>&1 | awk '{ print $1 + $2 }'
}

# Usage: compare LIBRARY PEER PEER_MUTANTS PEER_TOTAL PEER_SETUP FLAGS_OF_MUTATE...
compare() {
  local ours=("$binary" mutate --jobs 1 --out "$folder/out" "${@:6}") total tests count
  cpu "${ours[@]}" --shard 0/1000 >/dev/null
  total=$(cpu "${ours[@]}")
  tests=$(sed -n 's/^Running the tests on the mutants took \(.*\) CPU seconds.$/\1/p' "$folder/log")
  count=$(($(wc -l <"$folder/out/mutants.csv") - 1))
  [[ -n $tests && $count == "$3" ]] || { echo "$2 had $3 mutants, and we had $count" >&2 && exit 1; }
  awk -v OFS=, -v OFMT=%.3g -v library="$1" -v peer="$2" -v n="$3" -v all="$4" -v setup="$5" -v tests="$tests" -v total="$total" \
    'BEGIN { print library, peer, n, (all - setup) / n, tests / n, (all - setup) / tests, all + 0, total + 0 }'
}

echo library,peer,mutants,peer_each,our_each,ratio_each,peer_total,our_total

"$scripts/audit.sh" "$binary" "$folder" etcd "$folder/out" --list >/dev/null
cd "$folder/etcd/raft"
# gremlins runs the tests of the mutated package alone, and cannot be given one file but by leaving out the rest.
gremlins=(env GOFLAGS=-count=1 gremlins unleash --workers 1 --exclude-files '^([^l]|log.*[^.]\.go)'
  --{arithmetic-base,conditionals-negation,increment-decrement,invert-negatives}"=false")
cpu "${gremlins[@]}" --dry-run >/dev/null
setup=$(cpu "${gremlins[@]}" --dry-run)
total=$(cpu "${gremlins[@]}")
ids=$("$binary" mutate --files log.go --only '*-boundary-*' --list |
  grep -Ff <(grep -E 'KILLED|LIVED|TIMED OUT' "$folder/log" | grep -o 'log.go:[0-9]*' | sed 's/$/ /') | cut -d' ' -f1 | paste -sd,)
# It also mutates conditions that only guard a panic, which we leave alone, so its cost is scaled to the mutants that both have.
count=$(tr , '\n' <<<"$ids" | wc -l)
total=$(awk -v all="$total" -v setup="$setup" -v n="$count" -v of="$(grep -c -E '(KILLED|LIVED|TIMED OUT) COND' "$folder/log")" 'BEGIN { print setup + (all - setup) * n / of }')
compare etcd gremlins "$count" "$total" "$setup" --files log.go --only "$ids" --test 'go test .'

"$scripts/audit.sh" "$binary" "$folder" raft-rs "$folder/out" --list >/dev/null
cd "$folder/raft-rs/raft"
# The library denies a lint that newer compilers raise in its tests.
export RUSTFLAGS=--cap-lints=allow
cargo test --quiet --all --no-run 2>/dev/null
# cargo-mutants moves only a strict boundary. Take four lines on which each tool has just one such mutant.
moved='replace (< with <=|> with >=)'
strict=$("$binary" mutate --files src/raft_log.rs --only '*-boundary-*' --list | grep -E ' [<>] .*  =>  ')
lone_lines() { grep -o 'raft_log.rs:[0-9]*' | sort | uniq -u; }
lines=$(comm -12 <(lone_lines <<<"$strict") <(cargo mutants --list --re "$moved" | lone_lines) | tail -4 | paste -sd'|')
listing=$(grep -E "($lines) " <<<"$strict")
total=$(cpu cargo mutants --in-place --baseline skip --timeout 60 --test-workspace true --re "($lines):.*$moved")
# Its filter lets a few other mutants through, so its cost is scaled to these four.
total=$(awk -v all="$total" -v of="$(cat mutants.out/{caught,missed,timeout,unviable}.txt | wc -l)" 'BEGIN { print all * 4 / of }')
rm -r mutants.out*
compare raft-rs cargo-mutants 4 "$total" 0 --files src/raft_log.rs --only "$(cut -d' ' -f1 <<<"$listing" | paste -sd,)" --test 'cargo test --all'
