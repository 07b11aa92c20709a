#!/usr/bin/env bash
# Builds every fuzz target into $OUT, with its seeds and limits. The builder sets the sanitizer's flags.
set -euo pipefail

cargo fuzz build --release --debug-assertions --codegen-units 16 "$@"
for target in $(cargo fuzz list); do
  cp "${CARGO_TARGET_DIR:-target}/x86_64-unknown-linux-gnu/release/$target" "$OUT/"
  python3 -m zipfile -c "$OUT/${target}_seed_corpus.zip" "corpus/seeds/$target"/*
  printf '[libfuzzer]\nmax_len = 16384\n' >"$OUT/$target.options"
done
