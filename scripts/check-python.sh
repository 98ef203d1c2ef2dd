#!/usr/bin/env bash
# Lints and type-checks all that is in Python, and tests the kit. It then simulates examples/python/solo.py,
# a cluster of one node, which must pass as it is and must fail with its planted bug switched on.
# Usage: check-python.sh BINARY
set -euo pipefail
binary=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
cd "$(dirname "$0")/.."
tools=$(mktemp -d)
trap 'rm -rf "$tools"' EXIT

python3 -m venv "$tools"
"$tools/bin/pip" install --quiet --disable-pip-version-check --no-compile --requirement scripts/requirements.txt
"$tools/bin/ruff" check --no-cache kits/python examples scripts/*.py
"$tools/bin/mypy" --strict --cache-dir "$tools/cache" kits/python/{raft_mutants,tests} examples/python/solo.py \
  examples/pysyncobj/{subject,surroundings,guards}.py scripts/*.py
PYTHONPATH=kits/python python3 -B -m unittest discover kits/python/tests
"$binary" --subject "python3 examples/python/solo.py" matrix --set nodes=1 --seeds 3

# What a release saved of a child process replays as it did.
frozen=tests/frozen/format-1/child
"$binary" --subject "python3 $frozen/solo.py" replay "$frozen/repro.json" | grep 'with the recorded digest'
