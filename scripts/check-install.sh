#!/usr/bin/env bash
# Installs raft-mutants outside the checkout in two ways, and has each give the committed matrix:
# from a git URL, which takes the last commit, and from the packages that Cargo would publish.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CARGO_TARGET_DIR=$scratch/target

install_and_sweep() {
  local name=$1
  shift
  (cd "$scratch" && cargo install --quiet --features all-bugs --root "$name" "$@" &&
    "$name/bin/raft-mutants" matrix --out "$name/results" >/dev/null)
  cmp "$scratch/$name/results/matrix.csv" results/matrix.csv
  echo "Installed from $name, it gives results/matrix.csv."
}

install_and_sweep git --locked --git "file://$checkout" raft-mutants

cargo package --quiet --locked --workspace --allow-dirty --no-verify
mkdir "$scratch/unpacked"
patches=()
for archive in "$CARGO_TARGET_DIR"/package/*.crate; do
  tar -xzf "$archive" -C "$scratch/unpacked"
  folder=$(basename "$archive" .crate)
  if [[ ${folder%-*} == raft-mutants ]]; then
    root=$scratch/unpacked/$folder
  else
    patches+=(--config "patch.crates-io.${folder%-*}.path='$scratch/unpacked/$folder'")
  fi
done
install_and_sweep packages --path "$root" "${patches[@]}"
