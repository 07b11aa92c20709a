//! The cap on allocation. It sees Rust's allocator on the calling thread, and not `malloc` in C.

use hfile_format::limits::MAX_BLOCK_BYTES;
use hfile_format::{Compression, Trailer};

/// A block at the limit: stored, decompressed, and decoded in vectors that double.
const MOST: usize = 8 * MAX_BLOCK_BYTES;

/// Runs `body`, and panics if it ever held more than `cap` bytes.
pub fn within(cap: usize, body: impl FnOnce()) {
    let peak = allocation_counter::measure(body).bytes_max as usize;
    assert!(peak <= cap.min(MOST), "{peak} bytes were allocated, and the input justifies {cap}");
}

/// For a structure whose parts cannot stand for more than they are. A traced field takes 48 bytes.
pub fn plain(length: usize) -> usize {
    (1 << 20) + length.saturating_mul(256)
}

/// For a data block, in which a few bytes can repeat a key that is half as long as the block.
pub fn cells(length: usize) -> usize {
    plain(length).saturating_add(length.saturating_mul(length).saturating_mul(4))
}

/// The most that `length` bytes decompress to, and what the codec needs to start with.
pub fn expanded(compression: Compression, length: usize) -> (usize, usize) {
    match compression {
        Compression::None => (length, 2 << 20),
        Compression::Snappy => (22 * length, 2 << 20),
        Compression::Lz4 | Compression::Lzo => (255 * length, 2 << 20),
        Compression::Gz => (1032 * length, 2 << 20),
        Compression::Zstd => (32768 * length, 2 << 20),
        Compression::Lzma => (8192 * length, 16 << 20),
        Compression::Bzip2 | Compression::Brotli => (MAX_BLOCK_BYTES, 32 << 20),
    }
}

/// For a whole file.
pub fn file(bytes: &[u8]) -> usize {
    let compression = Trailer::read(bytes).map_or(Compression::None, |(trailer, _)| trailer.compression);
    let (length, to_start) = expanded(compression, bytes.len());
    // A verification lists its findings, and a Bloom filter has a chunk of its own.
    cells(length).saturating_add(to_start + (8 << 20))
}
