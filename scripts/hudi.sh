#!/usr/bin/env bash
# Runs one of Apache Hudi's two HFile libraries behind the adapter protocol, building its adapter if needed.
set -euo pipefail
# shellcheck source=scripts/build.sh
source "$(dirname "${BASH_SOURCE[0]}")/build.sh"

case ${1:-} in
  io)
    fetch_jars hudi-io "$adapters/hudi-io/pom.xml"
    add_classes "$adapters"/java/*.java "$adapters"/hudi-io/*.java
    # The library allocates whatever size a damaged file claims, so the heap is kept small.
    exec "${bin}java" -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmx512m -XX:-UsePerfData -cp "$classpath" HudiAdapter
    ;;
  core)
    crate=$adapters/hudi-core
    run_cargo() {
      cargo build --locked --manifest-path "$crate/Cargo.toml" --target-dir "$cache/hudi-core"
      cp "$cache/hudi-core/debug/hudi-core-adapter" "$1"
    }
    adapter=$cache/hudi-core/adapter-$(digest "$crate"/Cargo.* "$crate"/src/*.rs)
    cached "$adapter" run_cargo
    exec "$adapter"
    ;;
  *)
    cat >&2 <<'END'
usage: hudi.sh io|core
  io    hudi-io 1.0.2, the Java reader
  core  hudi-core 0.6.0-rc.1, the Rust reader and writer. Its first build takes minutes, and needs
        Debian's protobuf-compiler and libprotobuf-dev
To build ahead of a run, whose time limit would not wait: hudi.sh core </dev/null
END
    exit 2
    ;;
esac
