//! One body for each target.

mod family;
mod files;
mod protocol;
mod salvage;
mod structures;

use std::sync::{Arc, LazyLock};

pub use family::family;
pub use files::{bloom, file, round_trip};
use hfile_conformance::generate::MASTER_KEY;
use hfile_format::{AesKey, ReadOptions};
pub use protocol::protocol;
pub use salvage::salvage;
pub(crate) use structures::shape_code;
pub use structures::{block_header, codec, encoded_block, file_info, index, trailer};

/// A body, which takes any bytes.
pub type Body = fn(&[u8]);

macro_rules! by_name {
    ($($name:ident),*) => { &[$((stringify!($name), $name)),*] };
}

/// Every target's name and body.
pub const ALL: &[(&str, Body)] = by_name![
    trailer,
    block_header,
    index,
    encoded_block,
    file_info,
    codec,
    bloom,
    file,
    round_trip,
    salvage,
    family,
    protocol
];

/// The key of generated files, and the dictionary of golden ones.
pub(crate) fn read_options() -> ReadOptions {
    static DICTIONARY: LazyLock<Option<Arc<[u8]>>> =
        LazyLock::new(|| hfile_golden::files().iter().find_map(|file| file.dictionary()).map(Arc::from));
    let master_key = AesKey::new(&MASTER_KEY).ok();
    ReadOptions { master_key, zstd_dictionary: DICTIONARY.clone(), ..ReadOptions::default() }
}
