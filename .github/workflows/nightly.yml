# GitHub disables a scheduled workflow after 60 idle days, so these jobs are kept apart from the gate.
name: Nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  slow-steps:
    runs-on: ubuntu-latest
    env:
      SEEDS: 2000
      CHROMIUM: google-chrome
    steps:
      - uses: actions/checkout@v5
      - run: .ci/run isolated building-manual

  # `.ci/run other-gates` gates these suites on fewer seeds.
  gate-other-suites:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        suite: [field, extended]
    steps:
      - uses: actions/checkout@v5
      - run: make gate SUITE=${{ matrix.suite }}

  fresh-seeds:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - name: The correct Raft, on seeds and in worlds that no earlier run has used
        run: |
          first=$(((GITHUB_RUN_NUMBER + 10) * 1000000))
          make control CONTROL_SEEDS="$first..$((first + 250000))" CONTROL_WORLDS="$first..$((first + 5000))"

  libraries:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        library: [raft-rs, etcd, hashicorp, openraft, pysyncobj]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: examples/etcd/go.mod
          cache-dependency-path: examples/*/go.sum
      - run: make build subjects SUBJECTS=${{ matrix.library }}
      - name: A hunt for anything but its known defects
        run: |
          target/release/raft-mutants --subject target/subjects/${{ matrix.library }} hunt --for 1h --out finds \
            --known examples/${{ matrix.library }}/repros
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: finds-${{ matrix.library }}
          path: finds
