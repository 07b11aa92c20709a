//! Real folders, odd ones, and what a compaction's output says of itself.

use std::fs;
use std::path::Path;

use hfile_format::info_keys::{MAJOR_COMPACTION, MAX_SEQ_ID};
use hfile_format::store::{Compaction, Family, FamilySettings, Reference, Scan};
use hfile_format::{
    AesKey, BloomType, CellType, Comparator, Encoding, Encryption, Error, ErrorKind, OwnedCell, OwnedKey,
    ReadOptions, Reader, Rule, Tag, WriteOptions, write_to_vec,
};

use crate::{open, put, read, write};

fn refusal(folder: &Path) -> Error {
    Family::open(folder, &ReadOptions::default()).err().expect("it is refused")
}

fn compact(family: &Family, compaction: Compaction) -> Result<Vec<u8>, Error> {
    let mut output = Vec::new();
    family.compact(&FamilySettings::default(), &compaction, 0, &family.write_options()?, &mut output)?;
    Ok(output)
}

#[test]
fn links_resolve_in_a_table_that_was_copied_out_of_its_tree() {
    let golden = hfile_golden::families().iter().find(|family| family.name == "server/split-1").unwrap();
    let root = tempfile::tempdir().unwrap();
    let family = open(&golden.extract(root.path()).unwrap());
    assert!(family.files().iter().any(|file| file.name().contains('=')));
    let rows = |cells: Vec<Vec<u8>>| cells.into_iter().collect::<std::collections::BTreeSet<_>>();
    let found = read(&family, &Default::default(), &Scan::default());
    assert_eq!(
        rows(found.iter().map(|cell| cell.key.as_key().row().to_vec()).collect()),
        rows(golden.cells().into_iter().map(|cell| cell.row).collect())
    );
}

#[test]
fn a_missing_parent_or_a_damaged_reference_is_named() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("daughter/f");
    fs::create_dir_all(&folder).unwrap();
    let reference = Reference { split_key: OwnedKey::first_on_row(b"m").unwrap(), top: true };
    fs::write(folder.join("ab.cd"), reference.encode()).unwrap();
    let error = refusal(&folder);
    assert_eq!((error.kind(), error.rule()), (ErrorKind::Damaged, Some(Rule::StoreReference)));
    assert!(
        error.message().contains("ab.cd: the parent's file is missing")
            && error.message().contains("cd/f/ab"),
        "{error}"
    );

    write(&root.path().join("cd/f/ab"), &[put("z", "q", 1, 1)], &Default::default());
    for bytes in [reference.encode(), reference.encode_writable()] {
        assert_eq!(Reference::decode(&bytes).unwrap(), reference);
        for length in 1..bytes.len() {
            fs::write(folder.join("ab.cd"), &bytes[..length]).unwrap();
            assert_eq!(refusal(&folder).kind(), ErrorKind::Damaged);
        }
    }
}

#[test]
fn names_cannot_lead_out_of_the_tree() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("t/r/f");
    write(&root.path().join("f/ab"), &[put("a", "q", 1, 1)], &Default::default());
    fs::create_dir_all(&folder).unwrap();
    for name in ["t=..-ab", "ab...", "ab-copy"] {
        fs::write(folder.join(name), "PBUF").unwrap();
    }
    let family = open(&folder);
    assert_eq!((family.files().len(), family.ignored().len()), (0, 3));
}

#[test]
fn files_of_two_families_or_two_orders_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    write(&folder.path().join("1"), &[put("a", "q", 1, 1)], &Default::default());
    let foreign = OwnedCell::new(OwnedKey::new(b"a", b"g", b"q", 1, CellType::PUT).unwrap(), []);
    for (cell, comparator) in [(foreign, Comparator::Cell), (put("a", "q", 1, 2), Comparator::Meta)] {
        write(&folder.path().join("2"), &[cell], &WriteOptions { comparator, ..Default::default() });
        assert_eq!(refusal(folder.path()).rule(), Some(Rule::StoreMerge));
    }
}

#[test]
fn catalog_files_merge_in_catalog_order() {
    let folder = tempfile::tempdir().unwrap();
    let cells = [put("t,,1", "q", 1, 1), put("t,\0,1", "q", 1, 2)];
    for (name, cell) in ["1", "2"].into_iter().zip(&cells) {
        let options = WriteOptions { comparator: Comparator::Meta, ..Default::default() };
        fs::write(folder.path().join(name), write_to_vec([cell.as_cell()], &options).unwrap()).unwrap();
    }
    let family = open(folder.path());
    assert_eq!(read(&family, &Default::default(), &Scan::default()), cells);
    let output = Reader::new(compact(&family, Compaction::Major).unwrap(), &Default::default()).unwrap();
    assert_eq!(output.comparator(), Comparator::Meta);
}

#[test]
fn a_pointer_to_a_mob_file_is_never_taken_for_the_value() {
    let folder = tempfile::tempdir().unwrap();
    let mut pointer = put("a", "q", 1, 1);
    Tag { tag_type: 5, value: b"" }.encode(&mut pointer.tags);
    write(&folder.path().join("1"), &[pointer.clone()], &Default::default());
    let family = open(folder.path());
    let mut scanner = family.scan(&Default::default(), &Scan::default()).unwrap();
    assert_eq!(scanner.next_cell().unwrap_err().kind(), ErrorKind::Unsupported);
    assert_eq!(scanner.next_cell().unwrap(), None);
    assert_eq!(compact(&family, Compaction::Major).unwrap_err().kind(), ErrorKind::Unsupported);
    assert_eq!(read(&family, &Default::default(), &Scan { raw: true, ..Default::default() }), [pointer]);
}

#[test]
fn an_output_is_stored_like_the_newest_input_and_stays_encrypted() {
    let (folder, master_key) = (tempfile::tempdir().unwrap(), AesKey::new(&[7; 16]).ok());
    let secret =
        WriteOptions { encryption: Encryption::Aes, master_key: master_key.clone(), ..Default::default() };
    write(&folder.path().join("1"), &[put("a", "q", 1, 1)], &secret);
    let newest = WriteOptions { encoding: Encoding::FastDiff, bloom: BloomType::Row, ..Default::default() };
    write(&folder.path().join("2"), &[put("b", "q", 1, 8)], &newest);
    assert_eq!(refusal(folder.path()).kind(), ErrorKind::Locked);

    let options = ReadOptions { master_key, ..Default::default() };
    let bytes = compact(&Family::open(folder.path(), &options).unwrap(), Compaction::Major).unwrap();
    let output = Reader::new(bytes, &options).unwrap();
    assert!(output.trailer().wrapped_key.is_some() && output.bloom_filter().is_some());
    assert_eq!(output.cell_shape().encoding, Encoding::FastDiff);
    assert_eq!(output.file_info().get(MAX_SEQ_ID).unwrap(), Some(8));
    assert_eq!(output.file_info().get(MAJOR_COMPACTION).unwrap(), Some(true));
}

#[test]
fn a_minor_compaction_takes_only_neighbours_and_keeps_older_inputs_hidden() {
    let folder = tempfile::tempdir().unwrap();
    for id in 1..=3 {
        write(&folder.path().join(id.to_string()), &[put("a", "q", id, id)], &Default::default());
    }
    let minor = |names: &[&str]| {
        compact(&open(folder.path()), Compaction::Minor(names.iter().map(|&name| name.into()).collect()))
    };
    for names in [&["1", "3"][..], &["4"], &[]] {
        assert_eq!(minor(names).unwrap_err().kind(), ErrorKind::Invalid);
    }
    fs::write(folder.path().join("a"), minor(&["2", "1"]).unwrap()).unwrap();
    fs::write(folder.path().join("b"), minor(&["a", "3"]).unwrap()).unwrap();
    fs::remove_file(folder.path().join("a")).unwrap();
    assert_eq!(open(folder.path()).files().iter().map(|file| file.name()).collect::<Vec<_>>(), ["b"]);
}
