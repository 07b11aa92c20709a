//! Values that make a codec use each of its forms. With one cell to a block, each is compressed alone.

use hfile_format::OwnedCell;

use super::{letters, noise, put, row_name};

fn with_values(values: impl IntoIterator<Item = Vec<u8>>) -> Vec<OwnedCell> {
    values.into_iter().enumerate().map(|(index, value)| put(row_name(index), value)).collect()
}

/// Lengths around those at which LZ4, Snappy, LZO and deflate need another byte to state one.
fn lengths() -> impl Iterator<Item = usize> {
    (0..80).chain(215..300).chain(480..545)
}

/// Incompressible stretches of each such length between two runs.
pub(in crate::cases) fn literals() -> Vec<OwnedCell> {
    with_values(
        lengths()
            .map(|length| [vec![b'<'; 24], noise(length, 0), vec![b'<'; 24], noise(16, length)].concat()),
    )
}

/// Repeats of each such length, both of one byte and of a stretch that lies apart.
pub(in crate::cases) fn matches() -> Vec<OwnedCell> {
    with_values(lengths().map(|length| {
        [vec![b'='; length], noise(length, 1), b"-".to_vec(), noise(length, 1), noise(16, length)].concat()
    }))
}

/// Repeats that overlap their own output, with each short period.
pub(in crate::cases) fn overlaps() -> Vec<OwnedCell> {
    with_values(
        (1..=40).map(|period| [noise(period, 2).repeat(3 + 300 / period), noise(16, period)].concat()),
    )
}

/// Repeats from as far back as each form of offset reaches.
pub(in crate::cases) fn far_matches() -> Vec<OwnedCell> {
    let distances = [
        255, 256, 257, 2047, 2048, 2049, 16_383, 16_384, 16_385, 32_767, 32_768, 32_769, 49_151, 49_152,
        65_400, 65_535, 65_536, 70_000, 140_000,
    ];
    // A run between the two keeps the first in the compressor's table.
    with_values(
        distances.map(|distance| {
            [noise(48, 3), vec![0; distance - 48], noise(48, 3), noise(16, distance)].concat()
        }),
    )
}

/// One large value between two small ones.
pub(in crate::cases) fn large(value: Vec<u8>) -> Vec<OwnedCell> {
    with_values([b"before".to_vec(), value, b"after".to_vec()])
}

/// Text of `length` bytes that every codec shortens, and that never repeats at the distance of a chunk.
pub(in crate::cases) fn prose(length: usize) -> Vec<u8> {
    let words: Vec<_> = (0..64).map(|word| letters(2 + word % 9, word)).collect();
    noise(length, 4)
        .into_iter()
        .flat_map(|choice| &words[usize::from(choice) % words.len()])
        .copied()
        .take(length)
        .collect()
}
