//! Expected cells, kept as gzipped `CELL` lines of the adapter protocol.

use std::io;

use flate2::read::GzDecoder;

/// One expected cell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cell {
    pub row: Vec<u8>,
    pub family: Vec<u8>,
    pub qualifier: Vec<u8>,
    pub timestamp: i64,
    /// The numeric type. Put is 4.
    pub type_code: u8,
    pub value: Vec<u8>,
    /// The whole tag area, uncompressed.
    pub tags: Vec<u8>,
    /// 0 in a file without sequence ids.
    pub sequence_id: i64,
}

pub(crate) fn parse_list(gzipped: &[u8]) -> Vec<Cell> {
    let text = io::read_to_string(GzDecoder::new(gzipped)).expect("embedded cell lists are gzipped text");
    text.lines().map(|line| parse(line).expect("embedded cell lists hold CELL lines")).collect()
}

fn parse(line: &str) -> Option<Cell> {
    let mut fields = line.split('\t');
    let hex = |field: &str| const_hex::decode(field).ok();
    Some(Cell {
        row: hex(fields.next()?)?,
        family: hex(fields.next()?)?,
        qualifier: hex(fields.next()?)?,
        timestamp: fields.next()?.parse().ok()?,
        type_code: fields.next()?.parse().ok()?,
        value: hex(fields.next()?)?,
        tags: hex(fields.next()?)?,
        sequence_id: fields.next()?.parse().ok()?,
    })
}
