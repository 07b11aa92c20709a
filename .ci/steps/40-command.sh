# shellcheck shell=bash
# `hfile dump` prints what `hbase hfile` does, and HBase reads what `rewrite` and `salvage` write.
source .ci/install.sh
need_apt mvn maven openjdk-17-jdk-headless

cargo test --workspace --test command -- --ignored real_hbase
