#!/usr/bin/env bash
# Lints and tests the Go module, sweeps etcd's Raft briefly, and replays its repros.
# Usage: check-etcd.sh BINARY
set -euo pipefail
binary=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
cd "$(dirname "$0")/../examples/etcd"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

unformatted=$(gofmt -l .)
[[ -z $unformatted ]] || { echo "Run gofmt on: $unformatted" >&2; exit 1; }
go vet ./...
go test ./...
go build -o "$scratch/etcd" .

etcd() { "$binary" --subject "$scratch/etcd" "$@"; }
# This exits 0 only if the defaults are clean and each planted mistake is caught.
etcd matrix --world hostile,rolling --seeds 20
etcd replay repros | tee "$scratch/replayed"
if grep -q 'not the recorded run' "$scratch/replayed"; then exit 1; fi
