use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use hfile_format::verify::verify;
use hfile_format::{Reader, Rule};

use crate::targets::{ALL, read_options};
use crate::{memory, mutator, script, seeds};

fn entries(folder: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    fs::read_dir(&folder).expect("the folder exists").map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn every_body_has_a_program() {
    let programs: BTreeSet<_> =
        entries("fuzz_targets").iter().map(|path| path.file_stem().unwrap().to_owned()).collect();
    assert_eq!(programs, ALL.iter().map(|(name, _)| name.into()).collect());
}

#[test]
fn the_seeds_pass() {
    for (name, body) in ALL {
        let seeds = seeds::of(name);
        assert!(!seeds.is_empty(), "{name} has no seeds");
        seeds.iter().for_each(|seed| body(seed));
    }
}

#[test]
fn the_corpus_passes() {
    for (name, body) in ALL {
        let inputs = entries(&format!("../corpus/seeds/{name}"));
        assert!(!inputs.is_empty(), "{name} has no corpus");
        for path in inputs {
            let input = fs::read(&path).unwrap();
            assert!(std::panic::catch_unwind(|| body(&input)).is_ok(), "{} fails", path.display());
        }
    }
}

#[test]
fn the_corpora_are_under_5_mb() {
    fn size(path: &Path) -> u64 {
        fs::read_dir(path).map_or(path.metadata().unwrap().len(), |folder| {
            folder.map(|entry| size(&entry.unwrap().path())).sum()
        })
    }
    let bytes: u64 = entries("../corpus").iter().map(|path| size(path)).sum();
    assert!(bytes < 5_000_000, "{bytes}");
}

#[test]
fn the_mutator_gets_past_the_checksums() {
    let seed = hfile_golden::file("2.6.4/one-cell").unwrap().bytes();
    let (mut damaged, mut by_checksum, mut opened) = (0, 0, 0);
    for turn in 0..500 {
        let mut buffer = [seed, &[0; 20_000]].concat();
        let max_size = buffer.len();
        let size = mutator::mutate(&mut buffer, seed.len(), max_size, turn, |bytes, size, _| {
            bytes[size / 2] ^= 1;
            size
        });
        let (file, _) = script::split(&buffer[..size]);
        let report = verify(file.clone(), &read_options(), 1);
        damaged += usize::from(!report.is_sound());
        by_checksum +=
            usize::from(report.worst().is_some_and(|worst| worst.error.rule() == Some(Rule::BlockChecksum)));
        opened += usize::from(Reader::new(file.clone(), &read_options()).is_ok());
    }
    assert!(damaged > 250 && by_checksum < 50 && opened > 250, "{damaged} {by_checksum} {opened}");
}

#[test]
#[should_panic(expected = "the input justifies")]
fn the_cap_on_allocation_holds() {
    memory::within(memory::plain(10), || drop(std::hint::black_box(vec![0_u8; 2 << 20])));
}
