//! Memory does not grow with a file's cells.

use std::io::{self, Write};

use hfile_format::verify::verify_open;
use hfile_format::{BlockCache, CellType, Direction, ReadOptions, Reader, WriteOptions, Writer};

use crate::MIB;
use crate::allocator::Meter;
use crate::support::{options, put};

/// Writes cells of about 250 bytes each.
fn write_rows<W: Write>(output: W, rows: u32, options: &WriteOptions) -> W {
    let (mut writer, mut cell) = (Writer::new(output, options).unwrap(), put(b"", [0; 220]));
    for row in 0..rows {
        cell.key.set(&row.to_be_bytes(), b"cf", b"q", 1, CellType::PUT).unwrap();
        cell.value[..4].copy_from_slice(&row.to_le_bytes());
        writer.append(cell.as_cell()).unwrap();
    }
    writer.finish().unwrap()
}

#[test]
fn writing_100_mb_takes_a_few() {
    let meter = Meter::take();
    for (words, threads) in [("bloom=ROW", 1), ("encoding=FAST_DIFF compression=LZ4 bloom=ROWCOL", 3)] {
        let options = WriteOptions { threads, ..options(words) };
        let (_, usage) = meter.measure(|| write_rows(io::sink(), 400_000, &options));
        assert!(usage.peak_bytes < 3 * MIB + threads * 2 * MIB, "{words}: {} bytes", usage.peak_bytes);
        assert!(usage.allocations < 40_000, "{words}: {} allocations", usage.allocations);
    }
}

#[test]
fn reading_25_mb_takes_a_few_and_allocates_nothing_per_cell() {
    let meter = Meter::take();
    for words in ["bloom=ROW", "encoding=DIFF compression=SNAPPY"] {
        let cache = BlockCache::new(2 * MIB as u64);
        let bytes = write_rows(Vec::new(), 100_000, &options(words));
        let reader = Reader::new(bytes, &ReadOptions { cache, ..Default::default() }).unwrap();
        for (direction, threads) in
            [(Direction::Forward, 1), (Direction::Backward, 1), (Direction::Forward, 2)]
        {
            let mut cursor = reader.cursor().with_threads(threads);
            let (count, usage) =
                meter.measure(|| std::iter::from_fn(|| cursor.step(direction).unwrap().map(drop)).count());
            assert!(count == 100_000 && usage.peak_bytes < 4 * MIB, "{words}: {} bytes", usage.peak_bytes);
            assert!(usage.allocations < 5000, "{words}: {} allocations", usage.allocations);
        }
        let (report, usage) = meter.measure(|| verify_open(&reader, 2));
        assert!(report.is_sound() && usage.peak_bytes < 4 * MIB, "{words}: {} bytes", usage.peak_bytes);

        // What the cache counts is what it really holds.
        let (_, usage) = meter.measure(|| {
            for row in (0..100_000_u32).step_by(50) {
                assert_eq!(crate::support::get(&mut reader.cursor(), &row.to_be_bytes()).unwrap().len(), 1);
            }
        });
        assert!((MIB..3 * MIB).contains(&usage.peak_bytes), "{words}: {} bytes", usage.peak_bytes);
    }
}
