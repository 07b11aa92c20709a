//! Lengths at the edges of a byte, a short and each width of the two varints, signed and unsigned.

use hfile_format::{CellType, OwnedCell, Rule};

use super::{CellList, FAMILY, NOW, cell, key, letters, put};

/// A key's two lengths, the usual family, timestamp and type.
const KEY_OVERHEAD: usize = 12 + FAMILY.len();

pub(super) fn lists() -> Vec<CellList> {
    let mut lists = Vec::new();
    let mut add = |part: &str, rule, lengths: &[usize], cells: fn(usize) -> Vec<OwnedCell>| {
        lists.extend(
            lengths
                .iter()
                .map(|&length| CellList::new(format!("{part}-of-{length}"), rule, move || cells(length))),
        );
    };
    add("row", Rule::CellKey, &[0, 1, 127, 128, 255, 256, 16_384, 32_767], long_rows);
    add("family", Rule::CellKey, &[0, 1, 64, 127], long_family);
    add("qualifier", Rule::CellKey, &[0, 127, 128, 255, 256, 32_768, 65_536], long_qualifiers);
    add("key", Rule::CellLayout, &[127, 128, 255, 256, 16_383, 16_384, 32_768, 65_535, 65_536], |length| {
        long_qualifiers(length - KEY_OVERHEAD - 1)
    });
    add("shared-prefix", Rule::CellKey, &[127, 128, 255, 256, 16_383, 16_384, 65_536], long_shared_prefix);
    add(
        "value",
        Rule::CellLayout,
        &[0, 1, 127, 128, 255, 256, 16_383, 16_384, 32_768, 65_535, 65_536],
        long_values,
    );
    lists
}

/// Two strings of `length` bytes that differ only at the end, and one that differs from the start.
fn siblings(length: usize) -> Vec<Vec<u8>> {
    let Some(shorter) = length.checked_sub(1) else { return vec![Vec::new()] };
    let stem = letters(shorter, 0);
    vec![[&stem, &b"b"[..]].concat(), [&stem, &b"f"[..]].concat(), [b"{", &stem[..]].concat()]
}

fn long_rows(length: usize) -> Vec<OwnedCell> {
    let mut cells = vec![put("A", "before"), put("~~", "after")];
    for (index, row) in siblings(length).iter().enumerate() {
        cells.push(put(row, format!("long-{index}")));
    }
    cells.extend(siblings(length).first().map(|row| cell(row, "r", NOW, CellType::PUT, "second column")));
    cells
}

fn long_family(length: usize) -> Vec<OwnedCell> {
    let family = letters(length, 1);
    let columns = [("a", "q"), ("a", "r"), ("a", "rr"), ("b", ""), ("bbb", "q"), ("c", "q")];
    let make = |(row, qualifier): (&str, &str)| {
        OwnedCell::new(key(row.as_bytes(), &family, qualifier.as_bytes(), NOW, CellType::PUT), row)
    };
    columns.map(make).to_vec()
}

fn long_qualifiers(length: usize) -> Vec<OwnedCell> {
    let mut cells = vec![put("a", "before"), put("c", "after")];
    for (index, qualifier) in siblings(length).iter().enumerate() {
        cells.push(cell("b", qualifier, NOW, CellType::PUT, format!("long-{index}")));
    }
    cells
}

/// Neighbours whose flat keys have exactly `length` bytes in common, and then one more.
fn long_shared_prefix(length: usize) -> Vec<OwnedCell> {
    let stem = letters(length - 4 - FAMILY.len(), 2);
    let column = |end: &str| cell("b", [&stem, end.as_bytes()].concat(), NOW, CellType::PUT, end);
    vec![put("a", "before"), column("bb"), column("fb"), column("ff"), put("c", "after")]
}

fn long_values(length: usize) -> Vec<OwnedCell> {
    let (value, other) = (letters(length, 3), letters(length, 4));
    vec![put("a", "before"), put("b", &value), put("c", &value), put("d", other), put("e", "after")]
}
