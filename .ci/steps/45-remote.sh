# shellcheck shell=bash
# hdfs:// and s3:// against real servers. The clients are slow to build, so they are not optimized.
CARGO_PROFILE_DEV_OPT_LEVEL=0 cargo build -p hfile-cli --features hdfs,s3 --target-dir target/remote
scripts/check-remote.sh target/remote/debug/hfile
