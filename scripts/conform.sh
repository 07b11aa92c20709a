#!/usr/bin/env bash
# Runs the suite on real implementations against their baselines, and builds the matrix. See docs/findings.md.
#
# usage: conform.sh [NAME...] [-- CONFORM_FLAG...]
#   NAME  that of a file in conformance/baselines, such as hbase-2.6.4 or hudi-io (default: all)
# The results go to target/conform. HFILE names a built `hfile`.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

names=()
while [[ $# -gt 0 && $1 != -- ]]; do
  names+=("$1")
  shift
done
[[ ${#names[@]} -gt 0 ]] || mapfile -t names < <(basename -s .txt conformance/baselines/*.txt | sort -rV | sort -st- -k1,1)
[[ -n ${HFILE:-} ]] || cargo build --release
hfile=${HFILE:-target/release/hfile}

mkdir -p target/conform
# The reference has no baseline to bless.
flags=()
for flag in "${@:2}"; do
  [[ $flag == --bless ]] || flags+=("$flag")
done
"$hfile" conform "${flags[@]}" --json target/conform/reference.json
results=(target/conform/reference.json)
status=0
for name in "${names[@]}"; do
  case $name in
    hbase-*) adapter=(scripts/hbase.sh "${name#hbase-}" adapter) ;;
    *) adapter=(scripts/hudi.sh "${name#hudi-}") ;;
  esac
  # The first start fetches and builds, which no time-out should cut short.
  "${adapter[@]}" </dev/null
  results+=("target/conform/$name.json")
  "$hfile" conform "${@:2}" --baseline "conformance/baselines/$name.txt" --json "${results[-1]}" -- "${adapter[@]}" ||
    status=$?
done
"$hfile" matrix "${results[@]}" >target/conform/matrix.html
exit "$status"
