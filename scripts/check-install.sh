#!/usr/bin/env bash
# Installs raft-mutants outside the checkout in two ways, and tries each:
# from a git URL, which takes the last commit, and from the packages that Cargo would publish.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CARGO_TARGET_DIR=$scratch/target

# Runs the program that was installed in the folder $2, and requires the exit code $1.
ends_with() {
  local code=0
  (cd "$scratch/$2" && GOCACHE=$(go env GOCACHE) XDG_CACHE_HOME=$scratch/cache bin/raft-mutants "${@:3}" >log 2>&1) || code=$?
  ((code == $1)) || { cat "$scratch/$2/log" >&2 && exit 1; }
}

install_and_sweep() {
  local name=$1
  shift
  (cd "$scratch" && cargo install --quiet --features all-bugs,mutate --root "$name" "$@" &&
    "$name/bin/raft-mutants" matrix --out "$name/results" >/dev/null)
  cmp "$scratch/$name/results/matrix.csv" results/matrix.csv
  # An audit and `lab` need source files that are built into the program.
  cp -R examples/audit "$scratch/$name/audit"
  cp -R tests/inputs/lab "$scratch/$name/lab"
  ends_with 3 "$name" mutate --dir audit/rules --files rules.go --test 'go test ./...' --out audited
  ends_with 1 "$name" lab lab --out finds
  echo "Installed from $name, it gives results/matrix.csv, audits a module and tests a lab solution."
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
