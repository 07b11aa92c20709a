#!/usr/bin/env python3
"""Plants bugs behind the checksums of a copy of format/, and counts those that the target `file` finds with our
mutator and with libFuzzer's alone, at equal CPU time. Prints the tables of docs/fuzzing.md.

A planted bug prints its name and lets the run go on, so that an easy one does not hide the others.
"""

import argparse
import itertools
import os
import re
import shutil
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from nightly import LIMITS, ROOT, folder, run

# Every check in these decoders of payloads stands for a bug: that the check is missing.
DECODERS = ["encoding/*.rs", "index/block.rs", "bloom/metadata.rs", "file_info.rs", "codec/framing.rs"]
CHECK = re.compile(r"\b(damaged|expect_equal|expect_end)\(")

# Bugs that a value in a well-formed payload sets off: the file, the line that they go before, and their conditions.
VALUES = {
    ("encoding/data_block.rs", "decoded.inspect_err(|_| self.clear())"): {
        f"cell: {name}": f"decoded.is_ok() && self.cells().any(|cell| {condition})"
        for name, condition in {
            "negative sequence id": "cell.sequence_id < 0",
            "timestamp -1": "cell.key.timestamp() == -1",
            "type 255": "cell.key.cell_type().0 == 255",
            "family over 127 bytes": "cell.key.family().len() > 127",
            "value starts with PBUF": 'cell.value.starts_with(b"PBUF")',
            "tag of length 0": "cell.tags.starts_with(&[0, 0])",
        }.items()
    },
    ("index/block.rs", 'input.expect_end("entries")'): {
        "leaf: size 0": "block.entries.iter().any(|entry| entry.handle.size == 0)",
        "leaf: offset twice": "block.entries.windows(2).any(|two| two[0].handle.offset == two[1].handle.offset)",
    },
    ("index/block.rs", 'input.expect_end(&format!("the {count} entries'): {
        "root: offset past 4 GiB": "block.entries.iter().any(|entry| entry.handle.offset >> 32 > 0)",
        "root: mid key entry -1": "block.mid_key.is_some_and(|mid| mid.entry == u32::MAX)",
    },
    ("bloom/metadata.rs", "Ok(Self { total_bytes,"): {
        "Bloom: no hashes": "hash_count == 0",
        "Bloom: room for no keys": "max_keys == 0",
    },
    ("file_info.rs", "let tags = match"): {
        "file info: negative MAX_TAGS_LEN": "matches!(self.get(keys::MAX_TAGS_LEN), Ok(Some(..0)))",
        "file info: KEY_VALUE_VERSION 2": "matches!(self.get(keys::KEY_VALUE_VERSION), Ok(Some(2)))",
    },
}

TRIP = """
pub(crate) fn trip(bug: &'static str) {
    static SEEN: std::sync::Mutex<Vec<&str>> = std::sync::Mutex::new(Vec::new());
    let mut seen = SEEN.lock().unwrap();
    if !seen.contains(&bug) {
        seen.push(bug);
        eprintln!("BUG {bug}");
    }
}
impl Error {
    pub(crate) fn tripping(self, bug: &'static str) -> Self { trip(bug); self }
}
"""


def end_of_call(text: str, start: int) -> int:
    depths = itertools.accumulate(({"(": 1, ")": -1}.get(letter, 0) for letter in text[start:]), initial=1)
    return start + next(length for length, depth in enumerate(depths) if depth == 0)


def plant(source: Path) -> list[str]:
    """Edits the library's source, and gives the names of the bugs."""
    bugs = []
    for path in sorted(path for pattern in DECODERS for path in source.glob(pattern)):
        text = path.read_text()
        for check in reversed(list(CHECK.finditer(text))):
            bugs.append(f"{path.relative_to(source)}:{text.count(chr(10), 0, check.start()) + 1}")
            end, trip = end_of_call(text, check.end()), f'.tripping("{bugs[-1]}")'
            trip = trip if check[1] == "damaged" else f".map_err(|error| error{trip})"
            text = text[:end] + trip + text[end:]
        path.write_text(text)
    for (name, line), conditions in VALUES.items():
        before, after = (source / name).read_text().split(line)
        trips = "".join(f'if {condition} {{ crate::trip("{bug}") }}' for bug, condition in conditions.items())
        (source / name).write_text(before + trips + line + after)
        bugs += conditions
    with (source / "lib.rs").open("a") as library:
        library.write(TRIP)
    return bugs


def has_checksums(seed: bytes) -> bool:
    """A seed ends with the version and nine more bytes, and starts with a block's header."""
    return seed[-13:-9] != b"\0\0\0\2" and seed[24] != 0


def compare(copy: Path, options: argparse.Namespace) -> None:
    for name in run("git", "ls-files", check=True).stdout.splitlines():
        shutil.copy(ROOT / name, folder((copy / name).parent))
    bugs = plant(copy / "format" / "src")
    build = ["--sanitizer=none", "--release", "--codegen-units=16", f"--fuzz-dir={copy / 'fuzz'}"]
    run("cargo", "fuzz", "build", *build, f"--target-dir={copy / 'target'}", "file", check=True)
    program = next(copy.glob("target/*/release/file"))
    run("cargo", "run", "-p", "hfile-fuzz", "--example", "seed", copy / "seeds", check=True)
    corpora = {"All golden files": copy / "seeds" / "file", "Those with checksums": folder(copy, "summed")}
    for path in corpora["All golden files"].iterdir():
        if has_checksums(path.read_bytes()):
            shutil.copy(path, copy / "summed")

    def found(corpus: Path, flag: str, **variables: str) -> set[str]:
        limit = ["prlimit", f"--cpu={options.seconds}", "--core=0"]
        flags = [*LIMITS, flag, f"-artifact_prefix={copy}/"]
        done = run(*limit, program, *flags, tempfile.mkdtemp(dir=copy), corpus, check=False, **variables)
        if done.returncode > 0:
            raise RuntimeError(done.stdout[-3000:])
        return set(re.findall(r"^BUG (.*)", done.stdout, re.MULTILINE))

    in_seeds = found(corpora["All golden files"], "-runs=0")
    print(f"{len(bugs)} bugs, less {sorted(in_seeds)} that the seeds set off\n")
    print("| Seeds | Mutator | Found in each run | Mean | Found by no run |\n|---|---|---|---|---|")
    mutators: dict[str, dict[str, str]] = {"ours": {}, "libFuzzer's": {"HFILE_FUZZ_PLAIN": "1"}}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        rows = {
            (seeds, mutator): [
                pool.submit(found, corpus, f"-seed={seed}", **variables)
                for seed in range(1, options.runs + 1)
            ]
            for (seeds, corpus), (mutator, variables) in itertools.product(corpora.items(), mutators.items())
        }
    for (seeds, mutator), futures in rows.items():
        runs = [future.result() - in_seeds for future in futures]
        times = Counter(bug for one in runs for bug in one)
        missed = ", ".join(sorted(set(bugs) - in_seeds - set(times)))
        counts = ", ".join(str(len(one)) for one in runs)
        print(f"| {seeds} | {mutator} | {counts} | {times.total() / len(runs):.1f} | {missed} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=30, help="the CPU time of a run")
    parser.add_argument("--runs", type=int, default=5, help="the runs of each mutator on each set of seeds")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as copy:
        compare(Path(copy), options)


if __name__ == "__main__":
    main()
