#!/usr/bin/env bash
# Lints and type-checks the Python subject, and sweeps it with and without its planted mistake.
# Usage: check-python.sh BINARY
set -euo pipefail
solo=$(dirname "$0")/../examples/python/solo.py
tools=$(mktemp -d)
trap 'rm -rf "$tools"' EXIT

python3 -m venv "$tools"
"$tools/bin/pip" install --quiet --disable-pip-version-check --no-compile ruff==0.14.0 mypy==1.18.2
"$tools/bin/ruff" check --no-cache "$solo"
"$tools/bin/mypy" --strict --cache-dir "$tools/cache" "$solo"
"$1" --subject "python3 $(printf %q "$solo")" matrix --set nodes=1 --seeds 3

# What a release saved of a child process replays as it did.
frozen=$(dirname "$0")/../tests/frozen/format-1/child
"$1" --subject "python3 $(printf %q "$frozen/solo.py")" replay "$frozen/repro.json" | grep 'with the recorded digest'
