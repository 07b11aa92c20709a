//! Keys that sort differently under each wrong order: signed, by length, by UTF-16, or as flat bytes.

use hfile_format::{CellType, Comparator, OwnedCell, Rule};

use super::{CellList, NOW, cell, key, put, row_name, sorted};

pub(super) fn lists() -> Vec<CellList> {
    let rows = |name, strings: fn() -> Vec<Vec<u8>>| {
        CellList::new(format!("rows-{name}"), Rule::OrderCells, move || {
            strings().iter().map(|row| put(row, row)).collect()
        })
    };
    let qualifiers = |name, strings: fn() -> Vec<Vec<u8>>| {
        CellList::new(format!("qualifiers-{name}"), Rule::OrderCells, move || {
            let columns =
                strings().into_iter().chain([Vec::new()]).zip([NOW, 0, i64::MAX].into_iter().cycle());
            let cells = columns
                .map(|(qualifier, timestamp)| cell("m", &qualifier, timestamp, CellType::PUT, &qualifier));
            cells.chain([put("a", "before"), put("z", "after")]).collect()
        })
    };
    vec![
        rows("of-edge-bytes", edge_bytes),
        rows("that-extend-each-other", prefixes),
        rows("in-unicode", unicode),
        rows("that-differ-late", late_differences),
        qualifiers("of-edge-bytes", edge_bytes),
        qualifiers("that-extend-each-other", prefixes),
        qualifiers("that-differ-late", late_differences),
        CellList::new("equal-keys", Rule::OrderCells, equal_keys),
        CellList::new("wide-rows", Rule::OrderCells, wide_rows),
        CellList::new("no-family-or-qualifier", Rule::CellKey, || {
            let make =
                |row: &Vec<u8>| OwnedCell::new(key(row, b"", b"", i64::MAX, CellType::PUT), row.clone());
            prefixes().iter().map(make).collect()
        }),
        CellList::new("all-empty", Rule::CellKey, || {
            vec![OwnedCell::new(key(b"", b"", b"", 0, CellType::PUT), ""); 3]
        }),
        CellList::new("rows-like-key-tails", Rule::CellKey, || {
            // Flat, each of these reads on as the family and qualifier of the row before.
            let rows: [&[u8]; 5] = [b"a", b"a\x02", b"a\x02cf", b"a\x02cfq", b"a\x02cfq\x00\x00\x01"];
            rows.iter()
                .flat_map(|row| {
                    [put(row, "q"), cell(row, b"q\x00\x00\x01\x8b", NOW, CellType::PUT, "longer")]
                })
                .collect()
        }),
    ]
}

fn edge_bytes() -> Vec<Vec<u8>> {
    let bytes = [0x00, 0x01, 0x7e, 0x7f, 0x80, 0x81, 0xfe, 0xff];
    bytes
        .into_iter()
        .flat_map(|first| {
            [vec![first], vec![first, 0x00], vec![first, 0x7f], vec![first, 0x80], vec![first, 0xff]]
        })
        .collect()
}

/// Shared prefixes that grow and shrink, and later strings that are shorter.
fn prefixes() -> Vec<Vec<u8>> {
    let strings =
        "a a\0 a\0\0 a\x01 aa aaa aaaa aaaaaaaaa aaab aab ab abc b ba bb bbbbbbbbbbbbbbbbbb c cz d r10 r9";
    strings.split(' ').map(Vec::from).collect()
}

fn unicode() -> Vec<Vec<u8>> {
    ["A", "Z", "a", "z", "\u{7f}", "\u{80}", "é", "e\u{301}", "\u{d7ff}", "\u{e000}", "\u{ffff}", "\u{20000}"]
        .map(Vec::from)
        .to_vec()
}

/// Strings that first differ at each position up to 33, which word-wise comparisons must all get right.
fn late_differences() -> Vec<Vec<u8>> {
    let differ_at = |position: usize| {
        let mut bytes = vec![0x70; 34];
        // The byte after it would give the opposite order.
        (bytes[position], bytes[position + 1]) =
            if position.is_multiple_of(2) { (0x90, 0x01) } else { (0x10, 0xf0) };
        bytes
    };
    (0..33).map(differ_at).collect()
}

/// Runs of one key, which differ in their values and fall in their sequence ids.
fn equal_keys() -> Vec<OwnedCell> {
    let run = |(index, length): (usize, i64)| {
        (0..length).map(move |copy| OwnedCell {
            sequence_id: length - copy,
            ..put(row_name(index), format!("copy-{copy}"))
        })
    };
    [3, 1, 2, 9, 1, 4].into_iter().enumerate().flat_map(run).collect()
}

/// Rows of many columns and versions, so that one row spans blocks.
fn wide_rows() -> Vec<OwnedCell> {
    let mut cells = Vec::new();
    for (index, columns) in [7, 1, 12, 2, 1, 6].into_iter().enumerate() {
        cells.push(cell(row_name(index), "", NOW - 5, CellType::DELETE_FAMILY, ""));
        for (column, version) in
            (0..columns).flat_map(|column| (0..=column % 3).map(move |version| (column, version)))
        {
            cells.push(cell(
                row_name(index),
                format!("c{:02}", 2 * column),
                NOW - 2 * version,
                CellType::PUT,
                format!("{column}.{version}"),
            ));
        }
    }
    cells
}

/// Rows `table,start key,region id` whose order is not that of their bytes.
pub(in crate::cases) fn catalog_rows() -> Vec<OwnedCell> {
    let tables: [&[u8]; 5] = [b"t", b"t!", b"t-1", b"t\x80", b"ns:t"];
    let start_keys: [&[u8]; 8] = [b"", b"\x00", b"a", b"a!", b"a,b", b"a,", b",", b"\xff"];
    let mut cells = Vec::new();
    for (index, (table, start_key)) in
        tables.into_iter().flat_map(|table| start_keys.map(|start_key| (table, start_key))).enumerate()
    {
        for region_id in &["1700000000000.5e1f.", "9", "10"][..1 + index % 3] {
            cells.push(put([table, b",", start_key, b",", region_id.as_bytes()].concat(), region_id));
        }
    }
    sorted(cells, Comparator::Meta)
}
