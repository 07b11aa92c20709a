//! A failed read or write is reported as that, and never as damage, an end or a success.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use hfile_format::verify::{Severity, verify};
use hfile_format::{Direction, Error, ErrorKind, OwnedCell, Reader, Result, Source, WriteOptions, Writer};

use crate::support::{
    EVERY_SECTION, as_stored, cells_of_row, get, options, put, read_options, sample_cells, sample_file,
    scan_into, write,
};

const REASON: io::ErrorKind = io::ErrorKind::ConnectionReset;

/// A file that counts its reads, and can fail one of them. Clones share the count.
#[derive(Clone)]
pub struct Flaky {
    bytes: Arc<[u8]>,
    reads: Arc<AtomicUsize>,
    failing_read: usize,
}

impl Flaky {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { bytes: bytes.into(), reads: Arc::default(), failing_read: usize::MAX }
    }

    pub fn reads(&self) -> usize {
        self.reads.load(SeqCst)
    }

    /// Runs `work` once for each read that it makes, with that read failing.
    fn fail_each_read(bytes: &[u8], work: impl Fn(Self)) {
        for failing_read in 0.. {
            let source = Self { failing_read, ..Self::new(bytes.to_vec()) };
            work(source.clone());
            if source.reads() <= failing_read {
                return assert!(failing_read > 10);
            }
        }
    }

    fn has_failed(&self) -> bool {
        self.reads() > self.failing_read
    }
}

impl Source for Flaky {
    fn size(&self) -> io::Result<u64> {
        self.bytes.size()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        if self.reads.fetch_add(1, SeqCst) == self.failing_read {
            buffer.fill(0xa5);
            return Err(REASON.into());
        }
        self.bytes.read_at(offset, buffer)
    }
}

fn assert_io(error: &Error) {
    assert_eq!((error.kind(), error.io_kind()), (ErrorKind::Io, Some(REASON)), "{error}");
}

fn expected_cells() -> Vec<OwnedCell> {
    as_stored(&sample_cells(24), &options(""))
}

#[test]
fn a_scan_stops_at_a_failed_read_and_can_start_again() {
    let bytes = sample_file(&format!("{EVERY_SECTION} compression=SNAPPY"));
    let mut expected = expected_cells();
    for direction in [Direction::Forward, Direction::Backward] {
        for threads in [1, 3] {
            Flaky::fail_each_read(&bytes, |source| {
                let Ok(reader) = Reader::new(source, &read_options()).inspect_err(assert_io) else { return };
                let (mut cursor, mut found) = (reader.cursor().with_threads(threads), Vec::new());
                if let Err(error) = scan_into(&mut cursor, direction, &mut found) {
                    assert_io(&error);
                    assert!(expected.starts_with(&found));
                    assert_io(&cursor.step(direction).unwrap_err());
                    cursor.rewind();
                    found.clear();
                    scan_into(&mut cursor, direction, &mut found).unwrap();
                }
                assert_eq!(found, expected);
            });
        }
        expected.reverse();
    }
}

#[test]
fn a_failed_lookup_succeeds_when_repeated() {
    let cells = expected_cells();
    Flaky::fail_each_read(&sample_file(EVERY_SECTION), |source| {
        let Ok(reader) = Reader::new(source, &read_options()).inspect_err(assert_io) else { return };
        let mut cursor = reader.cursor();
        for index in 0..cells.len() {
            let row = cells[index * 7 % cells.len()].key.as_key().row();
            let found = get(&mut cursor, row).inspect_err(assert_io).or_else(|_| get(&mut cursor, row));
            assert_eq!(found.unwrap(), cells_of_row(&cells, row));
        }
    });
}

#[test]
fn verification_calls_what_it_could_not_read_unchecked() {
    Flaky::fail_each_read(&sample_file(EVERY_SECTION), |source| {
        let report = verify(source.clone(), &read_options(), 1);
        assert_eq!(report.is_sound(), !source.has_failed());
        for finding in &report.findings {
            assert_io(&finding.error);
            assert_eq!(finding.severity, Severity::Unchecked);
        }
    });
}

/// Takes a few bytes a call. It fails once at `failing_offset`, or in `flush` if that is the end.
struct FlakyOutput {
    bytes: Vec<u8>,
    failing_offset: Option<usize>,
}

impl Write for FlakyOutput {
    fn write(&mut self, buffer: &[u8]) -> io::Result<usize> {
        self.flush()?;
        let room = self.failing_offset.map_or(usize::MAX, |offset| offset - self.bytes.len());
        self.bytes.write(&buffer[..buffer.len().min(room).min(1000)])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.failing_offset
            .take_if(|offset| *offset == self.bytes.len())
            .map_or(Ok(()), |_| Err(REASON.into()))
    }
}

#[test]
fn a_writer_that_lost_bytes_never_finishes() {
    // No codec can shrink these, so they outgrow the writer's own buffer several times.
    let noise = |seed: u32| {
        (0..250).flat_map(move |word: u32| crc32fast::hash(&(seed << 8 | word).to_be_bytes()).to_be_bytes())
    };
    let cells: Vec<_> =
        (0..1000_u32).map(|row| put(&row.to_be_bytes(), Vec::from_iter(noise(row)))).collect();
    for (words, threads) in [("", 1), ("compression=SNAPPY", 3)] {
        let options = WriteOptions { threads, ..options(&format!("block_size=4096 {words}")) };
        let intact = write(&cells, &options);
        let attempt = |failing_offset| -> Result<Vec<u8>> {
            let mut writer = Writer::new(FlakyOutput { bytes: Vec::new(), failing_offset }, &options)?;
            // A careless caller takes every error for a refused cell, and goes on.
            cells
                .iter()
                .for_each(|cell| writer.append(cell.as_cell()).unwrap_or_else(|error| assert_io(&error)));
            Ok(writer.finish()?.bytes)
        };
        assert!(attempt(None).unwrap() == intact);
        for offset in (0..intact.len()).step_by(100_003).chain([intact.len() - 1, intact.len()]) {
            assert_io(&attempt(Some(offset)).map(|bytes| bytes.len()).unwrap_err());
        }
    }
}
