name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: make test lint

  shard:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        shard: [0, 1, 2, 3]
    steps:
      - uses: actions/checkout@v4
      # A failure of the control (exit code 1) is for the gate to report.
      - run: cargo run --release --locked --features core-bugs -- matrix --seeds 5000 --shard ${{ matrix.shard }}/4 --out part || test $? = 1
      - uses: actions/upload-artifact@v4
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
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: parts
      - run: cargo build --release --locked --features core-bugs
      - name: Merge
        run: |
          target/release/raft-mutants merge parts/* --out merged || test $? != 2
          cat merged/matrix.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: results
          path: merged
      - name: Gate
        run: target/release/raft-mutants gate --markdown --baseline results/baseline.csv merged/matrix.csv | tee -a "$GITHUB_STEP_SUMMARY"

  isolated:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: make matrix OUT=together
      - run: make matrix-isolated OUT=apart
      - run: diff -r together apart

  fresh-seeds:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: The correct Raft, on seeds that no earlier run has used
        run: |
          first=$(((GITHUB_RUN_NUMBER + 10) * 1000000))
          make control CONTROL_SEEDS="$first..$((first + 250000))"
