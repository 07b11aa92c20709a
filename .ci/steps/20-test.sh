#!/usr/bin/env bash
# The README's two commands. Later steps use the release build that this leaves.
cargo test --workspace
cargo run --release -- conform
