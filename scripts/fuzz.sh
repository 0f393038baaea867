#!/usr/bin/env bash
# Runs every Fuzz target in the module for $FUZZTIME (default 2m), one at a time, since go test fuzzes only one.
# A failing input is written to the package's testdata/fuzz, where it is a test from then on.
# Usage: fuzz.sh [flags for go test, such as -parallel 1]
set -euo pipefail
cd "$(dirname "$0")/.."
export CGO_ENABLED=0

targets=$(git grep --untracked -oE '^func Fuzz[A-Za-z0-9_]*' -- '*_test.go')
failed=()
while IFS=: read -r file declaration; do
  package=./$(dirname "$file") target=${declaration#func }
  echo "== $package $target"
  # By default Go may spend a minute shrinking each input that is merely new.
  go test -trimpath -tags disable_grpc_modules,grpcnotrace -run '^$' -fuzz "^$target\$" -fuzztime "${FUZZTIME:-2m}" \
    -fuzzminimizetime 20x "$package" "$@" </dev/null || failed+=("$package $target")
done <<<"$targets"
if [ ${#failed[@]} -gt 0 ]; then
  printf 'Failed: %s\n' "${failed[@]}" >&2
  exit 1
fi
