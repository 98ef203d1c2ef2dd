#!/usr/bin/env bash
# Hunts a subject under each line of a plan, and prints a row for each find.
# Usage: hunt.sh PLAN FOLDER COMMAND...
# A line of PLAN is a name, a number of runs, and settings for --set. Its repros go to FOLDER/NAME.
# Each hunt has one job, and seeds that follow from its name, so that it can be repeated.
set -euo pipefail
plan=$1 folder=$2
shift 2

echo "hunt,settings,runs,symptoms,failures"
grep -v '^#\|^$' "$plan" | while read -r name runs settings; do
  first=$(($(cksum <<<"$name" | cut -d' ' -f1) % 1000 * 1000000))
  flags=(--for 8h --jobs 1 --seeds "$((first + 1))..=$((first + runs))" --out "$folder/$name")
  for setting in $settings; do flags+=(--set "$setting"); done
  rm -rf "${folder:?}/$name"
  if "$@" hunt "${flags[@]}" >&2 </dev/null; then
    echo "$name,$settings,$runs,,0"
  else
    test $? = 1
    awk -F, -v hunt="$name,$settings,$runs" 'NR > 1 { print hunt "," $3 "," $2 }' "$folder/$name/finds.csv"
  fi
done
