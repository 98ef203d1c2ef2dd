name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  # The steps of `.ci/run`, side by side.
  check:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        steps: [tests go-audit go-subjects pages manual, lints raft-rs, gates other-gates one-bug, rivals python, libraries, install, oldest-rust, isolated]
    env:
      # Each new clippy has new lints, which should not fail a change that did not cause them.
      RUSTUP_TOOLCHAIN: 1.95.0
      CHROMIUM: google-chrome
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: examples/etcd/go.mod
          cache-dependency-path: examples/*/go.sum
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: .ci/run ${{ matrix.steps }}

  # These two jobs are the ones to copy: a larger sweep of the core bugs in four shards, and its gate.
  shard:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        shard: [0, 1, 2, 3]
    steps:
      - uses: actions/checkout@v5
      # A failure of the control (exit code 1) is for the gate to report.
      - run: cargo run --locked --features core-bugs -- matrix --seeds 5000 --shard ${{ matrix.shard }}/4 --out part || test $? = 1
      - uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.shard }}
          path: part
          if-no-files-found: error

  gate:
    needs: shard
    # A skipped job would count as passed. With a shard missing, the merge fails instead.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: parts
      - run: cargo build --locked --features core-bugs
      - name: Merge
        run: |
          target/debug/raft-mutants merge parts/* --out merged || test $? != 2
          cat merged/matrix.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        with:
          name: results
          path: merged
      - name: Gate
        run: target/debug/raft-mutants gate --markdown --baseline results/baseline.csv merged/matrix.csv | tee -a "$GITHUB_STEP_SUMMARY"
