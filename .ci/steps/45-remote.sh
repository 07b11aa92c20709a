# shellcheck shell=bash
# hdfs:// and s3:// against real servers. The clients are slow to build, so they are not optimized.
export CARGO_PROFILE_DEV_OPT_LEVEL=0
flags=(-p hfile-cli --features "hdfs,s3" --target-dir target/remote)
cargo build "${flags[@]}"
scripts/check-remote.sh target/remote/debug/hfile
cargo clippy "${flags[@]}" --all-targets -- -D warnings
