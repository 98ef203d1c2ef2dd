name: Mechanical mutants

on:
  schedule:
    - cron: "47 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  mutate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - name: Every survivor has a reason in tests/survivors.toml
        run: make --silent mutate OUT=mutation | tee summary.txt
      - name: Summary
        if: ${{ !cancelled() }}
        run: sed 's/^/    /' summary.txt >>"$GITHUB_STEP_SUMMARY"
      - name: The report follows Stryker's schema
        if: ${{ !cancelled() }}
        run: scripts/check-mutation-report.sh mutation/mutation-report.json
      # An artifact loses its files' modes, and the mutated program must stay executable.
      - run: tar -czf mutation.tar.gz mutation
        if: ${{ !cancelled() }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: mutation
          path: mutation.tar.gz
