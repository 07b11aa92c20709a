//! Each target's first inputs, cut from the files that HBase wrote.

use std::collections::BTreeSet;

use hfile_conformance::generate::Dice;
use hfile_conformance::protocol::cell_line;
use hfile_conformance::{Request, Specimen, Verb};
use hfile_format::unpacked::{Unpacked, UnpackedBlock};
use hfile_format::{AesKey, ReadOptions, Structure, Version};
use hfile_golden::GoldenFile;

use crate::script;
use crate::targets::{read_options, shape_code};

/// The longest input worth its time.
pub const MAX_BYTES: usize = 16 << 10;

/// The distinct seeds of the target of this name.
pub fn of(target: &str) -> BTreeSet<Vec<u8>> {
    let mut seeds = BTreeSet::new();
    if ["round_trip", "family", "bloom"].contains(&target) {
        seeds.extend((0..64).map(|stream| Dice::new(0, stream).noise(300)));
    }
    for golden in hfile_golden::files() {
        let bytes = golden.bytes();
        let master_key = golden.master_key.as_deref().and_then(|key| AesKey::new(key).ok());
        let file =
            Unpacked::new(bytes, &ReadOptions { master_key, ..read_options() }).expect("HBase wrote it");
        match target {
            "file" | "salvage" | "family" => seeds.extend([script::join(bytes, b"")]),
            "protocol" => seeds.extend(conversation(golden).ok()),
            "trailer" => {
                let (fields, version) = bytes[bytes.len() - file.trailer.version.trailer_size()..]
                    .split_last_chunk::<4>()
                    .expect("it has a trailer");
                let end = fields.iter().rposition(|&byte| byte != 0).unwrap_or(0);
                seeds.insert([&fields[..=end], version].concat());
            }
            _ => {
                // The first block of each kind.
                let mut seen = BTreeSet::new();
                let blocks = file.blocks.iter().filter(|block| seen.insert(block.structure));
                seeds.extend(blocks.filter_map(|block| of_block(target, bytes, &file, block)));
            }
        }
    }
    seeds.retain(|seed| seed.len() <= MAX_BYTES);
    seeds
}

/// Requests about the file, its cells as for `write`, and replies, cut to a few lines of each kind.
fn conversation(golden: &GoldenFile) -> hfile_format::Result<Vec<u8>> {
    let mut model = Specimen::golden(golden)?.model;
    model.cells.truncate(1);
    let request =
        |verb| Request::File { path: golden.path.as_str().into(), query: model.thorough(verb) }.to_line();
    let mut text = Verb::QUERIES.map(request).concat();
    text += "hello\t1\nkey\t00\ndictionary\td\nwrite\tp\tc\ta=b\nread\tf\ncompact\tf\tp\n";
    for line in model.cells.iter().map(|cell| cell_line(cell.as_cell())) {
        text += &format!("{line}@\tcell\t{line}");
    }
    text +=
        "@\tname\tn\t1\n@\tfields\trow\n@\tcount\t1\n@\tmid\t00\n@\tentry\t00\t00\n@\tnone\n@\treject\tno\n";
    Ok(text.into_bytes())
}

fn of_block(target: &str, bytes: &[u8], file: &Unpacked, block: &UnpackedBlock) -> Option<Vec<u8>> {
    let UnpackedBlock { structure, origin, header, payload, .. } = block;
    let whole = &bytes[origin.offset as usize..origin.end() as usize];
    let trailer = &file.trailer;
    let (start, rest) = match (target, structure) {
        ("block_header", Structure::RootIndex | Structure::MetaIndex) => {
            (vec![Version::ALL.iter().position(|version| *version == header.version)? as u8], whole)
        }
        ("index", Structure::RootIndex | Structure::IntermediateIndex | Structure::LeafIndex) => {
            (vec![trailer.root_entry_count as u8, trailer.index_levels as u8], &payload[..])
        }
        ("encoded_block", Structure::DataBlock) => (vec![shape_code(file.context.shape)], &payload[..]),
        ("file_info", Structure::FileInfo) | ("bloom", Structure::BloomMetadata) => {
            (Vec::new(), &payload[..])
        }
        ("codec", _) if header.stored_size != payload.len() && trailer.wrapped_key.is_none() => (
            [&[trailer.compression as u8 | 0x10][..], &(payload.len() as u32).to_be_bytes()].concat(),
            &whole[header.version.header_size()..header.data_size()],
        ),
        _ => return None,
    };
    Some([&start, rest].concat())
}
