//! Timestamps, types and sequence ids, and each combination of what the delta encodings can leave out.

use hfile_format::{CellType, OwnedCell, Rule};

use super::{CellList, NOW, cell, letters, put, row_name};

pub(super) fn lists() -> Vec<CellList> {
    vec![
        CellList::new("timestamp-widths", Rule::CellKey, || with_timestamps(edges().chain(edges().rev()))),
        // After a far timestamp no delta is shorter, so each width is stored whole.
        CellList::new("timestamp-jumps", Rule::CellKey, || {
            with_timestamps(edges().flat_map(|edge| [i64::MAX - 7, edge]))
        }),
        CellList::new("timestamp-deltas", Rule::CellKey, || {
            let base = 0x3141_5926_5358_9793;
            with_timestamps(
                edges()
                    .filter(|&delta| delta < base)
                    .flat_map(|delta| [base, base + delta, base, base - delta]),
            )
        }),
        CellList::new("timestamp-versions", Rule::OrderCells, || {
            edges()
                .map(|timestamp| cell("row", "q", timestamp, CellType::PUT, timestamp.to_string()))
                .collect()
        }),
        CellList::new("sequence-id-widths", Rule::CellSequenceId, || {
            let ids = edges().chain([0, 111, 112, 113, 119, 120, 121, 0]).enumerate();
            ids.map(|(index, sequence_id)| OwnedCell { sequence_id, ..put(row_name(index), "v") }).collect()
        }),
        CellList::new("types", Rule::CellType, type_pairs),
        CellList::new("repeats-across-rows", Rule::CellLayout, || repeats(Step::Row)),
        CellList::new("repeats-across-columns", Rule::CellLayout, || repeats(Step::Column)),
        CellList::new("repeats-across-versions", Rule::CellLayout, || repeats(Step::Version)),
        CellList::new("equal-values", Rule::CellLayout, || {
            let values = [
                "", "", "\0", "\0", "", "a", "a", "a", "b", "a", "aa", "aa", "a", "", "", "ab", "ba", "ba",
                "ab", "ab",
            ];
            values.iter().enumerate().map(|(index, value)| put(row_name(index), value)).collect()
        }),
        CellList::new("values-like-structures", Rule::CellLayout, || {
            let values: [&[u8]; 7] = [
                b"DATABLK*",
                b"TRABLK\"$",
                b"\x03\0\0\x03",
                b"PBUF",
                &[0; 40],
                &[0xff; 40],
                b"\t\n\r@\\\x80",
            ];
            values.iter().enumerate().map(|(index, value)| put(row_name(index), value)).collect()
        }),
    ]
}

/// The numbers on both sides of each point at which one more byte is needed, with or without a sign bit.
fn edges() -> impl DoubleEndedIterator<Item = i64> {
    let bits = (1..8).flat_map(|bytes| [8 * bytes - 1, 8 * bytes]);
    [0, 1].into_iter().chain(bits.flat_map(|bits| [(1 << bits) - 1, 1 << bits])).chain([
        0x0123_4567_89ab_cdef,
        i64::MAX - 1,
        i64::MAX,
    ])
}

fn with_timestamps(timestamps: impl Iterator<Item = i64>) -> Vec<OwnedCell> {
    timestamps
        .enumerate()
        .map(|(index, timestamp)| cell(row_name(index), "q", timestamp, CellType::PUT, "v"))
        .collect()
}

/// HBase 0.94 and 0.98 read these. Later releases write them, and cannot scan them.
pub(in crate::cases) fn negative_timestamps() -> Vec<OwnedCell> {
    let versions = [5, 0, -1, -2, -256, i64::MIN + 1]
        .map(|timestamp| cell("versions", "q", timestamp, CellType::PUT, "v"));
    [with_timestamps(edges().flat_map(|edge| [-edge, NOW])), versions.to_vec()].concat()
}

/// Every type after every type, and all of them under one timestamp.
fn type_pairs() -> Vec<OwnedCell> {
    let pairs = CellType::STORED
        .into_iter()
        .flat_map(|first| CellType::STORED.into_iter().flat_map(move |second| [first, second]));
    let apart = pairs.enumerate().map(|(index, cell_type)| cell(row_name(index), "", NOW, cell_type, ""));
    apart.chain(CellType::STORED.map(|cell_type| cell("together", "", NOW, cell_type, ""))).collect()
}

#[derive(Clone, Copy)]
enum Step {
    Row,
    Column,
    Version,
}

/// Each combination of same or other key length, type and value, with each number of timestamp bytes kept.
fn repeats(step: Step) -> Vec<OwnedCell> {
    let (mut cells, mut timestamp) = (Vec::new(), 0x7e7e_7e7e_7e7e_7e7e_i64);
    let (mut is_longer, mut is_delete, mut value) = (false, false, letters(2, 0));
    for combination in 0..8 * 3 * 4 {
        let (changed_byte, value_change, flags) = (combination % 8, combination / 8 % 3, combination / 24);
        is_longer ^= flags & 1 != 0;
        is_delete ^= flags & 2 != 0;
        if value_change > 0 {
            value = letters(if value_change == 1 { value.len() } else { 5 - value.len() }, combination + 1);
        }
        let rises = !matches!(step, Step::Version) && combination / 8 % 2 == 1;
        timestamp += if rises { 1 } else { -1 } << (8 * changed_byte);
        let name = format!("{combination:03}{}", if is_longer { "+" } else { "" });
        let (row, qualifier) = match step {
            Step::Row => (name.as_str(), "q"),
            Step::Column => ("row", name.as_str()),
            Step::Version => ("row", "q"),
        };
        cells.push(cell(
            row,
            qualifier,
            timestamp,
            if is_delete { CellType::DELETE } else { CellType::PUT },
            &value,
        ));
    }
    cells
}
