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
  isolated:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: make matrix OUT=together
      - run: make matrix-isolated OUT=apart
      - run: diff -r together apart

  fresh-seeds:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - name: The correct Raft, on seeds and in worlds that no earlier run has used
        run: |
          first=$(((GITHUB_RUN_NUMBER + 10) * 1000000))
          make control CONTROL_SEEDS="$first..$((first + 250000))" CONTROL_WORLDS="$first..$((first + 5000))"
