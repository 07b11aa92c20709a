//! The largest cells and offsets that clusters hold.

use std::collections::HashMap;
use std::io::{self, Write};

use hfile_format::verify::verify_open;
use hfile_format::{Cell, OwnedKey, ReadOptions, Reader, Source, Writer};

use crate::MIB;
use crate::allocator::Meter;
use crate::support::{options, put, write};

#[test]
#[ignore = "needs 500 MB of memory and some seconds"]
fn a_cell_of_100_mb() {
    let meter = Meter::take();
    let value = Vec::from_iter(0..251).repeat(100 * MIB / 251 + 1);
    let cells = [put(b"a", "small"), put(b"b", value), put(b"c", "small")];
    for words in
        ["", "encoding=FAST_DIFF compression=LZ4 encryption=AES", "compression=ZSTD zstd_layout=bare"]
    {
        let reader = Reader::new(write(&cells, &options(words)), &crate::support::read_options()).unwrap();
        let ((), usage) = meter.measure(|| {
            let mut cursor = reader.cursor();
            cells
                .iter()
                .for_each(|cell| assert!(cursor.next_cell().unwrap() == Some(cell.as_cell()), "{words}"));
            assert!(cursor.next_cell().unwrap().is_none());
        });
        assert!(usage.peak_bytes < 200 * MIB, "{words}: {} bytes", usage.peak_bytes);
        assert!(verify_open(&reader, 2).findings.is_empty());
    }
}

const PAGE: usize = 4096;

/// A file in memory that leaves out its pages of zeros.
#[derive(Default)]
struct Sparse {
    pages: HashMap<u64, [u8; PAGE]>,
    size: u64,
}

impl Write for Sparse {
    fn write(&mut self, buffer: &[u8]) -> io::Result<usize> {
        let (page, start) = (self.size / PAGE as u64, self.size as usize % PAGE);
        let piece = &buffer[..buffer.len().min(PAGE - start)];
        if piece != &[0; PAGE][..piece.len()] {
            self.pages.entry(page).or_insert([0; PAGE])[start..][..piece.len()].copy_from_slice(piece);
        }
        self.size += piece.len() as u64;
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Source for Sparse {
    fn size(&self) -> io::Result<u64> {
        Ok(self.size)
    }

    fn read_at(&self, mut offset: u64, mut buffer: &mut [u8]) -> io::Result<()> {
        while !buffer.is_empty() {
            let page = self.pages.get(&(offset / PAGE as u64)).unwrap_or(&[0; PAGE]);
            offset += buffer.write(&page[offset as usize % PAGE..])? as u64;
        }
        Ok(())
    }
}

#[test]
#[ignore = "needs some seconds"]
fn offsets_past_4_gib() {
    const ROWS: u16 = 4200;
    let _meter = Meter::take();
    let value = vec![0; MIB];
    let key = |row: u16| put(&row.to_be_bytes(), "").key;
    let cell_on = |key| Cell { key: OwnedKey::as_key(key), value: &value, tags: &[], sequence_id: 0 };
    let keys: Vec<_> = (0..ROWS).map(key).collect();
    for version in ["2.1", "3.3"] {
        let words = format!(
            "version={version} index_chunk_size=1024 bloom=ROW bloom_chunk_size=128 meta_block=61:62"
        );
        let mut writer = Writer::new(Sparse::default(), &options(&words)).unwrap();
        keys.iter().for_each(|key| writer.append(cell_on(key)).unwrap());
        let reader = Reader::new(writer.finish().unwrap(), &ReadOptions::default()).unwrap();
        assert!(reader.trailer().last_data_block_offset > 1 << 32 && reader.trailer().index_levels == 3);

        let mut cursor = reader.cursor();
        for row in [4199, 1, 2047, 2048, 2049, 4095, 4096, 4097] {
            assert!(reader.may_contain_row(keys[row].as_key()).unwrap());
            assert!(cursor.seek(keys[row].as_key()).unwrap() == Some(cell_on(&keys[row])));
            assert!(cursor.previous_cell().unwrap() == Some(cell_on(&keys[row - 1])));
        }
        assert_eq!(reader.mid_key().unwrap().unwrap().as_key().row(), ((ROWS - 1) / 2).to_be_bytes());
        assert_eq!(reader.meta_block(b"a").unwrap().unwrap(), b"b");
        let report = verify_open(&reader, 2);
        assert!(report.findings.is_empty() && report.cells == u64::from(ROWS), "{:?}", report.worst());
    }
}
