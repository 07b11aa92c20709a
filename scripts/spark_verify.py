"""Verifies a cluster's worth of HFiles on Spark. See docs/remote.md.

    hfile verify --list hdfs://namenode/hbase > paths
    spark-submit --files "$(command -v hfile)" spark_verify.py paths REPORT_FOLDER

The report has the JSON line of `hfile verify` for each path. The exit status is 1 unless every file is sound.
"""

import argparse
import json
import shlex
import sys
from pathlib import Path

from pyspark import SparkContext  # type: ignore[import-not-found, unused-ignore]

FILES_PER_TASK = 16


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("paths", type=Path, help="a local file with the paths of store files, one a line")
    parser.add_argument("report", help="the folder to make, on any file system that Spark can write to")
    parser.add_argument("--hfile", default="./hfile", help="the command on the executors")
    arguments = parser.parse_args()
    paths = [line for line in arguments.paths.read_text("utf-8-sig").splitlines() if line.strip()]

    with SparkContext(appName="hfile verify") as spark:
        tasks = spark.parallelize(paths, len(paths) // FILES_PER_TASK + 1)
        # A damaged file is a result, not a failed task, so the status is ignored and the lines are counted.
        lines = tasks.pipe(
            shlex.join([arguments.hfile, "verify", "--format=json", "--threads=1", "-"])
        ).cache()
        lines.saveAsTextFile(arguments.report)
        outcomes = lines.map(lambda line: json.loads(line)["outcome"]).countByValue()

    outcomes["without a result"] = max(0, len(paths) - sum(outcomes.values()))
    print(", ".join(f"{count} {outcome}" for outcome, count in sorted(outcomes.items()) if count) or "0 ok")
    return int(sum(outcomes.values()) > outcomes.get("ok", 0))


if __name__ == "__main__":
    sys.exit(main())
