//! The golden files in the library's own types.

use hfile_format::{AesKey, CellType, OwnedCell, OwnedKey, ReadOptions, Reader};
use hfile_golden::GoldenFile;

pub fn read_options(file: &GoldenFile) -> ReadOptions {
    let master_key = file.master_key.as_deref().map(|key| AesKey::new(key).unwrap());
    ReadOptions { master_key, zstd_dictionary: file.dictionary().map(Into::into), ..Default::default() }
}

pub fn open(file: &GoldenFile) -> Reader {
    Reader::new(file.bytes(), &read_options(file)).unwrap_or_else(|error| panic!("{}: {error}", file.name))
}

pub fn cells(file: &GoldenFile) -> Vec<OwnedCell> {
    let convert = |cell: hfile_golden::Cell| {
        let key =
            OwnedKey::new(&cell.row, &cell.family, &cell.qualifier, cell.timestamp, CellType(cell.type_code))
                .unwrap();
        OwnedCell { key, value: cell.value, tags: cell.tags, sequence_id: cell.sequence_id }
    };
    file.cells().into_iter().map(convert).collect()
}
