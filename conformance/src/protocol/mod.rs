//! The adapter protocol, from both sides: requests, reply lines, and the loop that serves them.

mod cell;
mod fields;
mod reply;
mod request;
mod serve;

pub use cell::{cell_line, parse_cell, parse_cell_into};
pub use fields::{Fields, Part};
pub(crate) use reply::printable;
pub use reply::{End, Line, Reply, ReplyParser};
pub use request::{Query, Request, Verb};
pub(crate) use serve::answer_request;
pub use serve::{Adapter, Refusal, Replies, serve};

/// The fields of a line.
fn split_fields(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(b'\t', line).chain([line.len()]).map(move |end| {
        let field = &line[start..end];
        start = end + 1;
        field
    })
}

/// A line without its line feed, or carriage return and line feed.
pub(crate) fn without_line_end(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

fn decode_hex_into(field: &[u8], bytes: &mut Vec<u8>) -> Result<(), String> {
    bytes.resize(field.len() / 2, 0);
    const_hex::decode_to_slice(field, bytes)
        .map_err(|_| format!("\"{}\" is not hex", hfile_format::text::Abridged(field)))
}

fn decode_hex(field: &[u8]) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    decode_hex_into(field, &mut bytes).map(|()| bytes)
}

fn decode_number<T: std::str::FromStr>(field: &[u8]) -> Result<T, String> {
    (str::from_utf8(field).ok().and_then(|text| text.parse().ok()))
        .ok_or_else(|| format!("\"{}\" is not a number in range", hfile_format::text::Abridged(field)))
}
