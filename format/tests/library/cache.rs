//! The block cache: its limit, and who shares it.

use hfile_format::{BlockCache, OwnedCell, ReadOptions, Reader};

use crate::io_failures::Flaky;
use crate::support::{get, options, put, scan, write};

fn cells(value: u8) -> Vec<OwnedCell> {
    (0..2000_u32).map(|row| put(&row.to_be_bytes(), [value; 100])).collect()
}

fn open_with(cache: &BlockCache, cells: &[OwnedCell], words: &str) -> (Reader, Flaky) {
    let source = Flaky::new(write(cells, &options(&format!("block_size=1024 {words}"))));
    (
        Reader::new(source.clone(), &ReadOptions { cache: cache.clone(), ..Default::default() }).unwrap(),
        source,
    )
}

fn look_up_all(reader: &Reader, cells: &[OwnedCell], mut after_each: impl FnMut()) {
    let mut cursor = reader.cursor();
    for index in 0..cells.len() {
        let cell = &cells[index * 37 % cells.len()];
        assert_eq!(get(&mut cursor, cell.key.as_key().row()).unwrap(), std::slice::from_ref(cell));
        after_each();
    }
}

#[test]
fn it_never_holds_more_than_its_limit() {
    for limit in [0, 1000, 64 << 10] {
        let (cache, cells) = (BlockCache::new(limit), cells(1));
        let (reader, _) = open_with(&cache, &cells, "bloom=ROW index_chunk_size=512 compression=LZ4");
        look_up_all(&reader, &cells, || assert!(cache.used_bytes() <= limit, "{cache:?}"));
        assert!(limit < 64 << 10 || cache.used_bytes() > limit / 2, "{cache:?}");
    }
}

#[test]
fn what_one_thread_read_no_other_reads_again() {
    let (cache, cells) = (BlockCache::default(), cells(1));
    let (reader, source) = open_with(&cache, &cells, "bloom=ROW index_chunk_size=512");
    look_up_all(&reader, &cells, || ());
    let reads = source.reads();
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| look_up_all(&reader.clone(), &cells, || ()));
        }
    });
    assert_eq!(source.reads(), reads);
}

#[test]
fn files_of_one_layout_share_the_limit_but_not_their_blocks() {
    for limit in [100 << 10, 10 << 20] {
        let cache = BlockCache::new(limit);
        std::thread::scope(|scope| {
            for value in 0..3 {
                let (cache, cells) = (&cache, cells(value));
                scope.spawn(move || look_up_all(&open_with(cache, &cells, "").0, &cells, || ()));
            }
        });
        assert!((limit.min(3 * 2000 * 100) / 2..=limit).contains(&cache.used_bytes()), "{cache:?}");
    }
}

#[test]
fn a_scan_does_not_fill_it() {
    let (cache, cells) = (BlockCache::default(), cells(1));
    assert_eq!(scan(&open_with(&cache, &cells, "").0).unwrap(), cells);
    assert_eq!(cache.used_bytes(), 0);
}

#[test]
fn blocks_stay_encoded_in_it() {
    let used = |words| {
        let (cache, cells) = (BlockCache::default(), cells(1));
        look_up_all(&open_with(&cache, &cells, words).0, &cells, || ());
        cache.used_bytes()
    };
    // FAST_DIFF stores a repeated value once.
    assert!(used("encoding=FAST_DIFF") < used("encoding=NONE") * 3 / 4);
}
