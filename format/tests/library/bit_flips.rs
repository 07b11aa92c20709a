//! In a file with checksums, any one flipped bit gives an error or the intact file's answer.

use hfile_format::{Direction, OwnedCell, OwnedKey, Reader};

use crate::support::{as_stored, cells_of_row, get, open, options, sample_cells, scan_into, verified, write};

/// Asks everything of `reader`, and gives the first answer that is neither right nor an error.
fn wrong_answer(reader: &Reader, cells: &[OwnedCell], rows: &[Vec<u8>]) -> Option<String> {
    let mut expected: Vec<_> = cells.iter().collect();
    for direction in [Direction::Forward, Direction::Backward] {
        let mut found = Vec::new();
        let ended = scan_into(&mut reader.cursor(), direction, &mut found).is_ok();
        if !expected.starts_with(&found.iter().collect::<Vec<_>>()) || (ended && found.len() < cells.len()) {
            return Some(format!("scan {direction:?}: {found:?}"));
        }
        expected.reverse();
    }
    let (mut cursor, order) = (reader.cursor(), reader.comparator());
    for row in rows {
        if get(&mut cursor, row).is_ok_and(|found| found != cells_of_row(cells, row)) {
            return Some(format!("lookup of {row:?}"));
        }
    }
    for (index, cell) in cells.iter().enumerate() {
        let before = index.checked_sub(1).map(|before| cells[before].as_cell());
        if cursor.seek(cell.key.as_key()).is_ok_and(|found| found != Some(cell.as_cell()))
            || cursor.seek_before(cell.key.as_key()).is_ok_and(|found| found != before)
        {
            return Some(format!("seek to {:?} in {order} order", cell.key));
        }
    }
    let is_wrong =
        |found: Option<OwnedKey>, end: Option<&OwnedCell>| found.as_ref() != end.map(|cell| &cell.key);
    (reader.first_key().is_ok_and(|key| is_wrong(key, cells.first()))
        || reader.last_key().is_ok_and(|key| is_wrong(key, cells.last())))
    .then(|| "first or last key".to_owned())
}

fn flip_every_bit(words: &str, cells: &[OwnedCell]) {
    let options = options(&format!("block_size=70 {words}"));
    let (mut bytes, cells) = (write(cells, &options), as_stored(cells, &options));
    let mut rows: Vec<_> = cells.iter().map(|cell| cell.key.as_key().row().to_vec()).collect();
    rows.dedup();
    rows.extend([b"a".to_vec(), b"row00001".to_vec(), b"z".to_vec()]);
    let intact = open(&bytes).unwrap();
    assert!(verified(&bytes).findings.is_empty() && wrong_answer(&intact, &cells, &rows).is_none());

    // Version 3's padding is most of a small file. Only the file of one row has all of that flipped.
    let padding_stride = if cells.len() == 2 { 1 } else { 487 };
    let trailer = intact.blocks().end as usize;
    let padding = trailer + 300..bytes.len() - 8;
    for bit in (0..8 * bytes.len()).filter(|bit| !padding.contains(&(bit / 8)) || bit % padding_stride == 0) {
        bytes[bit / 8] ^= 1 << (bit % 8);
        if let Ok(reader) = open(&bytes) {
            assert_eq!(
                wrong_answer(&reader, &cells, &rows),
                None,
                "{words}: bit {} of byte {}",
                bit % 8,
                bit / 8
            );
            assert!(bit / 8 >= trailer || !verified(&bytes).is_sound(), "{words}: byte {} verifies", bit / 8);
        }
        bytes[bit / 8] ^= 1 << (bit % 8);
    }
}

macro_rules! flips {
    ($($name:ident $rows:literal $words:literal,)*) => {$(
        #[test]
        fn $name() {
            flip_every_bit($words, &sample_cells($rows));
        }
    )*};
}

flips! {
    no_cells 0 "",
    one_row 1 "",
    version_2_1 3 "version=2.1 checksum=CRC32 bloom=ROW",
    version_2_2 3 "version=2.2 encoding=PREFIX",
    version_2_3 3 "version=2.3 encoding=DIFF bloom=ROWCOL",
    version_3_0 3 "version=3.0 tags=true bytes_per_checksum=40 meta_block=61:62",
    tag_dictionary 3 "encoding=FAST_DIFF tags=compressed bloom=ROWPREFIX_FIXED_LENGTH bloom_prefix_length=7",
    row_index 3 "encoding=ROW_INDEX_V1 seqids=false",
    compressed 3 "compression=SNAPPY bloom=ROW",
    encrypted 3 "encryption=AES bloom=ROW",
    compressed_and_encrypted 3 "encryption=AES compression=GZ",
    several_index_levels 6 "index_chunk_size=60 min_index_entries=1 bloom=ROW",
}

#[test]
fn meta_order() {
    // These sort the other way round as plain bytes.
    let cells =
        ["t,,1", "t,+,1", "t,a,1", "t,a+,1", "t+,,1"].map(|row| crate::support::put(row.as_bytes(), "v"));
    for version in ["2.1", "3.3"] {
        flip_every_bit(&format!("comparator=meta bloom=ROW version={version}"), &cells);
    }
}
