#!/usr/bin/env bash
# Validates a mutation-report.json against Stryker's published schema, which npm fetches.
# Usage: check-mutation-report.sh REPORT
set -euo pipefail
report=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
npm install --silent --prefix . --ignore-scripts --no-audit --no-fund \
  mutation-testing-report-schema@3 ajv-cli@5 ajv-formats@2
schema=$(find node_modules/mutation-testing-report-schema -name mutation-testing-report-schema.json -print -quit)

validate() {
  node_modules/.bin/ajv validate --strict=false -c ajv-formats -s "$schema" -d "$1"
}

validate "$report"
# Wrong statuses show that the check can fail, and that the report holds a mutant.
sed 's/"status": "/&Not/' "$report" >broken.json
if validate broken.json >/dev/null 2>&1; then
  echo "A report with wrong statuses passes too, so this check proves nothing" >&2
  exit 1
fi
