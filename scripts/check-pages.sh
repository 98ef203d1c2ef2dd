#!/usr/bin/env bash
# Loads pages in headless Chromium. Fails on any console message, or on a page of 2 MB or more.
# Usage: check-pages.sh PAGE...
# CHROMIUM=PATH names another build of the browser, such as Chrome.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
flags=(--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update
  --enable-logging=stderr --user-data-dir="$scratch/profile")
((EUID != 0)) || flags+=(--no-sandbox)

is_quiet() {
  local url
  url="file://$(cd "$(dirname "$1")" && pwd)/$(basename "$1")"
  # Perl's alarm is a time limit that macOS has too.
  perl -e 'alarm 120; exec @ARGV or die "cannot run $ARGV[0]\n"' "${CHROMIUM:-chromium}" "${flags[@]}" --dump-dom "$url" >"$scratch/dom" 2>"$scratch/log" &&
    grep -q '<svg' "$scratch/dom" && ! grep 'CONSOLE' "$scratch/log"
}

# A page with a broken drawing shows that the check can fail.
echo "<svg><rect width='wide'/></svg>" >"$scratch/broken.html"
if is_quiet "$scratch/broken.html" >/dev/null; then
  echo "Chromium reports no console errors, so this check would prove nothing" >&2
  exit 1
fi
for page; do
  test "$(wc -c <"$page")" -lt 2000000
  is_quiet "$page" || { tail -n 5 "$scratch/log" >&2; exit 1; }
  echo "$page loads cleanly"
done
