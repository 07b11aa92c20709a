#!/usr/bin/env bash
# Formatting, linters and type checks. Java is linted as the scripts compile it.
# shellcheck source=.ci/install.sh
source .ci/install.sh

need_apt shellcheck shellcheck
need_pip ruff ruff
need_pip mypy mypy
cargo fmt --version >/dev/null 2>&1 && cargo clippy --version >/dev/null 2>&1 || rustup component add rustfmt clippy

git ls-files -z '*.rs' | xargs -0 rustfmt --edition 2024 --check
cargo clippy --workspace --all-targets -- -D warnings
git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck -x
ruff check
ruff format --check
git ls-files -z '*.py' ':!*/tests/*' | xargs -0 mypy --strict
