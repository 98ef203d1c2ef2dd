#!/usr/bin/env bash
# Audits a library's own tests, as its maintainer would: with a copy of the library's source and a
# copy of our adapter beside it, in FOLDER. Without --bugs, it mutates the files of the protocol.
# Usage: audit.sh BINARY FOLDER LIBRARY OUT [FLAGS OF MUTATE...]
# With WITHOUT_TESTS=1, the bugs go straight to the simulator.
# The published raft crate lacks most of its tests, so its repository is cloned, from RAFT_RS_GIT if set.
set -euo pipefail
binary=$1 folder=$2/$3 library=$3 out=$4
shift 4
repository=$(cd "$(dirname "$0")/.." && pwd)
adapter=$folder/adapter
rm -rf "$adapter"
mkdir -p "$adapter"

# Copies our Go adapter, and points it at a copy of this module in place of the published one.
prepare_go() {
  local module=$1 source
  cp "$repository/examples/$library"/{*.go,go.mod,go.sum} "$adapter"
  go -C "$adapter" mod edit -replace "raft-mutants/kit=$repository/kits/go"
  [[ $library != hashicorp ]] || go -C "$adapter" mod edit -replace "raft-mutants/hashicorp=$repository/kits/hashicorp"
  go -C "$adapter" mod download "$module"
  read -r version source < <(go -C "$adapter" list -m -f '{{.Version}} {{.Dir}}' "$module")
  rm -rf "$folder/raft"
  cp -R "$source" "$folder/raft"
  chmod -R u+w "$folder/raft"
  go -C "$adapter" mod edit -replace "$module=../raft"
}

prepare_raft_rs() {
  version=10c6e9db6792b85c81784e44fc278f895d5f0ab0 # The commit of 0.7.0.
  [[ -d $folder/raft ]] || git clone --quiet "${RAFT_RS_GIT:-https://github.com/tikv/raft-rs}" "$folder/raft"
  git -C "$folder/raft" -c advice.detachedHead=false checkout --quiet "$version"
  # Its repository has no lock file, so both builds start from the versions that ours has.
  cp "$repository/Cargo.lock" "$folder/raft"
  cp "$repository/Cargo.lock" "$adapter"
  mkdir "$adapter/src"
  cp "$repository"/examples/raft-rs/*.rs "$adapter/src"
  cat >"$adapter/Cargo.toml" <<TOML
[package]
name = "adapter"
edition = "2024"

[dependencies]
protobuf = "2"
raft = { path = "../raft", default-features = false, features = ["protobuf-codec"] }
raft-mutants = { path = "$repository", default-features = false, features = ["tools"] }
slog = "2"

[workspace]

# Optimise only what a run spends its time in.
[profile.release]
opt-level = 2
package.raft-mutants-tools.opt-level = 0
package.raft-mutants-history.opt-level = 0
package.raft-mutants-reports.opt-level = 0
package.raft-mutants-mutate.opt-level = 0
package.raft-mutants-serve.opt-level = 0
TOML
}

case $library in
etcd)
  prepare_go go.etcd.io/raft/v3
  tests='go test ./...'
  files=({raft,log,log_unstable,rawnode,read_only,storage,util}.go tracker/{tracker,progress,inflights}.go
    quorum/{majority,joint}.go confchange/{confchange,restore}.go)
  ;;
hashicorp)
  prepare_go github.com/hashicorp/raft
  # The first of these two fails for root, and the second fails often with no bug planted.
  tests="go test -failfast -skip 'TestFileSS_BadPerm|TestRaft_HasExistingState' ./..."
  files=({raft,replication,commitment,snapshot}.go)
  ;;
raft-rs)
  prepare_raft_rs
  tests='cargo test --all'
  files=(src/{raft,raft_log,log_unstable,raw_node,read_only,tracker}.rs src/tracker/{progress,inflights}.rs src/quorum/{majority,joint}.rs)
  ;;
*) echo "There is no audit of $library: choose etcd, raft-rs or hashicorp." >&2 && exit 2 ;;
esac

[[ " $* " == *" --bugs "* ]] || set -- --files "${files[@]/#/../raft/}" "$@"
[[ -n ${WITHOUT_TESTS:-} ]] || set -- --test "$tests" "$@"
mkdir -p "$out"
printf '%s\n' "$version" "$tests" >"$out/audited.txt"
exec "$binary" mutate --dir "$adapter" --build-dir "$folder" --out "$out" "$@"
