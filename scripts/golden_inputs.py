"""The cells that go into the golden files. Each input is seeded, so that it is the same on every run."""

import random
import struct
from collections.abc import Callable, Iterable
from typing import NamedTuple

PUT, DELETE, DELETE_FAMILY_VERSION, DELETE_COLUMN, DELETE_FAMILY = 4, 8, 10, 12, 14
LATEST = 2**63 - 1
RECENT = 1_700_000_000_000
WORDS = [
    "region",
    "store",
    "flush",
    "größe",
    "naïve",
    "行",
    "키",
    "строка",
    "✓",
    "𠀀",
    "\ue000",
    "a",
    "ab",
    "abc",
]
# Both sides of each width of Hadoop's varint.
SEQUENCE_IDS = [0, 1, 127, 128, 255, 256, 65535, 65536, 2**24, 2**32 - 1, 2**32, 2**40, 2**48, 2**56, LATEST]
TIMESTAMPS = [
    0,
    1,
    127,
    128,
    255,
    256,
    65536,
    2**31,
    2**32,
    RECENT,
    RECENT + 1,
    RECENT + 300,
    2**55,
    2**56,
    LATEST,
]


class Cell(NamedTuple):
    row: bytes
    family: bytes = b"cf"
    qualifier: bytes = b"q"
    timestamp: int = RECENT
    type: int = PUT
    value: bytes = b""
    tags: bytes = b""
    sequence_id: int = 0

    def line(self) -> str:
        """The protocol's CELL."""
        return "\t".join(field.hex() if isinstance(field, bytes) else str(field) for field in self)

    def order(self) -> tuple[bytes, bytes, bytes, int, int]:
        return self.row, self.family, self.qualifier, -self.timestamp, -self.type


def in_order(cells: Iterable[Cell]) -> list[Cell]:
    """Sorted, with one cell to a key."""
    return sorted({cell.order(): cell for cell in cells}.values(), key=Cell.order)


def tag(kind: int, value: bytes) -> bytes:
    return struct.pack(">HB", len(value) + 1, kind) + value


def text(rng: random.Random, words: int) -> bytes:
    return " ".join(rng.choices(WORDS, k=words)).encode()


def some_tags(rng: random.Random) -> bytes:
    pool = [
        tag(1, b"acl"),
        tag(7, "geheim✓".encode()),
        tag(64, b""),
        tag(200, rng.randbytes(3)),
        tag(65, b"\xff" * 9),
    ]
    return b"".join(rng.sample(pool, rng.choice([0, 0, 1, 1, 2, 3])))


def any_cell(rng: random.Random, row: bytes, qualifier: bytes) -> Cell:
    """A put or a marker, with a timestamp, tags and a sequence id of any width."""
    kind = rng.choice([PUT] * 8 + [DELETE, DELETE_FAMILY_VERSION, DELETE_COLUMN, DELETE_FAMILY])
    value = rng.choice([b"", b"\0", b"same", b"same", rng.randbytes(4), text(rng, 3)]) if kind == PUT else b""
    column = b"" if kind in (DELETE_FAMILY, DELETE_FAMILY_VERSION) else qualifier
    return Cell(
        row, b"cf", column, rng.choice(TIMESTAMPS), kind, value, some_tags(rng), rng.choice(SEQUENCE_IDS)
    )


def empty(rng: random.Random) -> list[Cell]:
    return []


def one(rng: random.Random) -> list[Cell]:
    return [Cell(b"row1", value=b"v")]


def plain(rng: random.Random) -> list[Cell]:
    """Rows and values only, as a key-value user of the format writes them."""
    rows = [text(rng, 2) + b"-%03d" % n for n in range(110)]
    rows += [b"k" * length for length in (1, 115, 116, 127, 128, 255, 256)] + [b"\x7f", "\x80".encode()]
    return in_order(Cell(row, b"", b"", LATEST, PUT, text(rng, rng.randrange(5))) for row in rows)


def mixed(rng: random.Random) -> list[Cell]:
    """Binary rows, rows that are prefixes of each other, several versions and every type."""
    rows = [
        b"\0",
        b"\0\0",
        b"a",
        b"aa",
        b"ab",
        b"ab\0",
        b"b",
        b"\x7f",
        b"\x80",
        b"\xff",
        b"\xff\xff",
        b"r" * 130,
    ]
    rows += [rng.randbytes(rng.randint(1, 9)) for _ in range(8)] + [
        b"user-" + text(rng, 1) for _ in range(10)
    ]
    qualifiers = [b"", b"q", b"q\0", b"qq", "größe".encode(), b"\xfe\xff"]
    return in_order(
        any_cell(rng, row, rng.choice(qualifiers)) for row in rows for _ in range(rng.randint(1, 9))
    )


def short(rng: random.Random) -> list[Cell]:
    """Many rows of 1 to 13 random bytes: every tail length of the Bloom hashes, with the high bit set and clear."""
    kinds = [PUT, PUT, PUT, DELETE_FAMILY]
    rows = [rng.randbytes(1 + n % 13) for n in range(330)]
    return in_order(Cell(row, b"f", b"", RECENT, rng.choice(kinds), sequence_id=1) for row in rows)


def columns(rng: random.Random) -> list[Cell]:
    """Rows of several columns, so that a row crosses the chunks of a ROWCOL filter."""
    rows = [rng.randbytes(1 + n % 5) for n in range(50)]
    return in_order(Cell(row, b"f", rng.randbytes(n), RECENT, PUT, b"v") for row in rows for n in range(5))


def boundaries(rng: random.Random) -> list[Cell]:
    """The longest row and family, and each length on both sides of a varint's or a short's limit."""
    family = b"F" * 127
    lengths = [0, 1, 127, 128, 255, 256, 16383, 16384, 32767, 32768, 65535, 65536]
    cells = [Cell(b"r" * length, family) for length in lengths if 0 < length <= 32767]
    cells += [Cell(b"qualifiers", family, b"q" * length) for length in lengths]
    cells += [Cell(b"values", family, b"%05d" % length, value=b"\x80" * length) for length in lengths]
    cells += [
        Cell(b"tags", family, b"%05d" % n, tags=tag(64, b"t" * (n - 3))) for n in lengths if 3 <= n <= 32767
    ]
    return in_order([*cells, Cell(b"z", family)])


def equal_keys(rng: random.Random) -> list[Cell]:
    """Runs of one key, as a flush can leave them. A block never ends inside one."""
    return [
        Cell(b"row%02d" % n, value=b"%d" % id, sequence_id=id)
        for n in range(12)
        for id in range(1 + n * n % 13, 0, -1)
    ]


def many_tags(rng: random.Random) -> list[Cell]:
    """More distinct tags than the dictionary holds: some stay in use, and some come back after eviction."""
    cells = []
    for n in range(260):
        tags = (
            tag(64, b"%d" % (n % 170))
            + tag(65, b"hot") * (n % 20 == 0)
            + tag(64, b"%d" % rng.randrange(170)) * (n % 3 == 0)
        )
        cells.append(Cell(b"%03d" % n, b"f", tags=tags + tag(66, b"long" * 40) * (n % 129 == 0)))
    return cells


def prose(rng: random.Random) -> list[Cell]:
    """Values that compress well, and some that do not."""
    values = [rng.randbytes(200) if n % 40 == 7 else text(rng, 14) for n in range(120)]
    return [Cell(b"row%04d" % n, value=value, sequence_id=n) for n, value in enumerate(values)]


def large(rng: random.Random) -> list[Cell]:
    """A block that needs three of any codec's chunks, between small ones."""
    paragraph = text(rng, 120)
    value = b"".join(b"%d" % n + paragraph for n in range(540_000 // len(paragraph)))
    return [Cell(b"a", value=b"small"), Cell(b"b", value=value), Cell(b"c", value=b"small")]


def catalog(rng: random.Random) -> list[Cell]:
    """Rows shaped like those of hbase:meta, whose order differs from the order of their bytes."""
    tables, starts = [b"t", b"t!", b"t-2", b"ns:t"], [b"", b"\0", b"a", b"a!", b"a,b", b"a,b,", b"\xff"]
    parts = sorted(
        (table, start, id) for table in tables for start in starts for id in (b"1700.ab.", b"99.cd.")
    )
    return [
        Cell(b",".join(part), b"info", column, value=rng.randbytes(4))
        for part in parts
        for column in (b"regioninfo", b"server")
    ]


def trie(rng: random.Random) -> list[Cell]:
    """For PREFIX_TREE: a node of 256 children, a deep chain, qualifiers that share their ends, two-byte indexes."""
    rows = [b"fan" + bytes([n]) for n in range(256)] + [
        b"chain"[: n % 6] + b"x" * (n // 6) for n in range(1, 90)
    ]
    rows += [b"fan", b"fan\x80" + b"token" * 30, b"\0", b"\xff\xff"]
    cells = []
    for row in rows:
        for _ in range(rng.choice([1, 1, 1, 2])):
            cell = any_cell(
                rng, row, rng.choice([b"", rng.randbytes(1), rng.randbytes(2) + b"-name", b"name"])
            )
            cells.append(
                cell._replace(timestamp=RECENT + rng.randrange(2**20), sequence_id=300 + rng.randrange(2**17))
            )
    return in_order(cells)


def wide_row(rng: random.Random) -> list[Cell]:
    """One row of more than 127 cells, with one timestamp, type and sequence id, and no values."""
    return in_order(Cell(b"wide", qualifier=b"%d:col" % n, sequence_id=7) for n in range(300))


def activity(seed: int, rows: range, kinds: list[int]) -> list[Cell]:
    """What a client sends to the server: puts and markers that meet in a few columns and timestamps."""
    rng = random.Random(seed)
    cells = []
    for n in rows:
        for _ in range(rng.randint(1, 3)):
            kind = rng.choice(kinds)
            qualifier = (
                b""
                if kind in (DELETE_FAMILY, DELETE_FAMILY_VERSION)
                else rng.choice([b"name", "größe".encode()])
            )
            value = text(rng, 2) if kind == PUT else b""
            cells.append(
                Cell("行%03d".encode() % n, b"cf", qualifier, RECENT + rng.randrange(4), kind, value)
            )
    return in_order(cells)


Input = Callable[[random.Random], list[Cell]]


def cells_of(source: Input) -> list[Cell]:
    return source(random.Random(source.__name__))
