#!/usr/bin/env bash
# usage: measure-memory.sh HFILE_BINARY
# Prints each command's peak memory on a 200 MB and on a 2 GB file. It needs GNU time, and 5 GB under $TMPDIR.
set -euo pipefail
hfile=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"

peak() {
  env time -q -f %M -o peak "$hfile" "$@" >/dev/null || [[ $1 == salvage ]]
  printf '%s\t%s MiB\t%s\n' "$size" $(($(<peak) / 1024)) "$*"
  rm -f out
}

for size in 200MB 2000MB; do
  rows=$((${size%MB} * 1000))
  awk -v rows=$rows 'BEGIN { value = sprintf("%0964d", 0); for (row = 0; row < rows; row++)
    printf "{\"row\":\"row%08d\",\"family\":\"cf\",\"timestamp\":1,\"value\":\"%s\"}\n", row, value }' |
    peak write file bloom=ROW --force
  seq -f 'row%08.0f' 0 $((rows / 10000)) $((rows - 1)) >rows
  peak dump -p file
  peak cells file
  peak layout file
  peak get file --rows-from rows
  peak verify file
  peak rewrite file out compression=LZ4
  truncate -s -1000000 file
  peak salvage file out compression=LZ4
done
