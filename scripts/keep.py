#!/usr/bin/env python3
"""Turns a finding of the nightly run into a regression, and prints what to commit."""

import argparse
import json
import shutil
import sys
from pathlib import Path

from nightly import HBASE_BASELINE, ROOT, SEEDS, TARGETS, run

IN_CI = ["hbase-2.6.4", "hudi-io"]


def keep_input(finding: Path, name: str) -> list[Path]:
    """An input on which a target failed. `cargo test` replays it, and fails until the fault is fixed."""
    if finding.parent.name not in TARGETS:
        raise RuntimeError(f"{finding} is not in a folder that is named after a target")
    kept = SEEDS / finding.parent.name / f"regression-{name}"
    with finding.open("rb") as source, kept.open("xb") as copy:
        shutil.copyfileobj(source, copy)
    return [kept]


def keep_case(finding: Path, name: str) -> list[Path]:
    """A bug of HBase's. It becomes a case of the suite, and the baselines that CI checks learn of it."""
    hfile = ["cargo", "run", "--quiet", "--release", "--"]
    run(*hfile, "keep", finding, name, "--origin=HBase 2.6.4, nightly", check=True)
    # An empty HFILE has the script build one that knows the case.
    run("scripts/conform.sh", *IN_CI, "--", f"--run=*/regression/{name}", "--bless", check=True, HFILE="")
    with (ROOT / HBASE_BASELINE).open("a") as baseline:
        print(json.loads((finding / "case.json").read_text())["id"], file=baseline)
    return [ROOT / "corpus/regressions" / name, ROOT / HBASE_BASELINE, ROOT / "conformance/baselines"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("finding", type=Path, help="a path from the nightly report")
    parser.add_argument("name", help="what goes wrong, in words joined by dashes")
    options = parser.parse_args()
    try:
        keep = keep_case if options.finding.is_dir() else keep_input
        print(*(path.relative_to(ROOT) for path in keep(options.finding.resolve(), options.name)), sep="\n")
    except (RuntimeError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
