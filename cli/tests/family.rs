//! `hfile read` and `hfile compact`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use hfile_format::{CellType, Encoding, OwnedCell, OwnedKey, Reader, WriteOptions, write_to_vec};
use tempfile::TempDir;

/// Written by HBase 2.6.4 for a family `f` with 2 versions, a TTL of 100 seconds, FAST_DIFF and a ROW filter.
const DESCRIPTOR: &[u8] = include_bytes!("data/tableinfo");

struct Table(TempDir);

impl Table {
    /// The family `f` of the region `r`, without a descriptor.
    fn new() -> Self {
        let table = Self(tempfile::tempdir().unwrap());
        let (put, delete) = (CellType::PUT, CellType::DELETE_COLUMN);
        table.flush("r/f/1", 1, &[("a", 30, put), ("a", 20, put), ("a", 10, put), ("b", 10, put)]);
        table.flush("r/f/2", 2, &[("a", 30, put), ("b", 15, delete), ("c", 40, put)]);
        table
    }

    fn path(&self, within: &str) -> PathBuf {
        self.0.path().join(within)
    }

    fn write(&self, within: &str, bytes: &[u8]) {
        fs::create_dir_all(self.path(within).parent().unwrap()).unwrap();
        fs::write(self.path(within), bytes).unwrap();
    }

    fn flush(&self, within: &str, sequence_id: i64, cells: &[(&str, i64, CellType)]) {
        let family = within.split('/').nth(1).unwrap().as_bytes();
        let cell = |&(row, timestamp, cell_type): &(&str, _, _)| OwnedCell {
            sequence_id,
            ..OwnedCell::new(OwnedKey::new(row.as_bytes(), family, b"q", timestamp, cell_type).unwrap(), [])
        };
        let cells: Vec<_> = cells.iter().map(cell).collect();
        self.write(
            within,
            &write_to_vec(cells.iter().map(OwnedCell::as_cell), &WriteOptions::default()).unwrap(),
        );
    }

    /// Gives the exit status, standard output and standard error.
    fn run(&self, arguments: &str) -> (i32, String, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hfile"));
        let output = command.args(arguments.split(' ')).current_dir(self.0.path()).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
    }

    /// Each cell's row, column and timestamp.
    fn read(&self, arguments: &str) -> String {
        let (status, cells, errors) = self.run(&format!("read {arguments}"));
        assert_eq!(status, 0, "{errors}");
        let short = |line: &str| line[3..].split('/').take(3).collect::<Vec<_>>().join("/");
        cells.lines().map(short).collect::<Vec<_>>().join(" ")
    }
}

fn cell_count(path: &Path) -> u64 {
    Reader::open(path).unwrap().trailer().cell_count
}

#[test]
fn without_settings_read_says_what_it_assumes_and_compact_refuses() {
    let table = Table::new();
    assert_eq!(table.read("r/f --read-versions 9"), "a/f:q/30 c/f:q/40");
    assert!(table.run("read r/f").2.contains("assuming versions=1 min_versions=0"));
    assert_eq!(table.run("read r/f --versions 1").2, "");
    for arguments in ["compact r/f out", "compact r/f out --ttl 5"] {
        let (status, _, errors) = table.run(arguments);
        assert!(status == 2 && errors.contains("--versions") && !table.path("out").exists(), "{errors}");
    }
    assert_eq!(table.run("compact r/f out --versions 3").0, 0);
    assert_eq!(cell_count(&table.path("out")), 4);
}

#[test]
fn settings_come_from_the_newest_whole_descriptor_and_options_replace_them() {
    let table = Table::new();
    table.write(&format!(".tabledesc/.tableinfo.0000000002.{}", DESCRIPTOR.len()), &DESCRIPTOR[..200]);
    assert_eq!(table.run("read r/f").0, 1);
    table.write(".tabledesc/.tableinfo.0000000001", DESCRIPTOR);
    assert_eq!(table.run("read r/f").2, "");
    assert_eq!(table.read("r/f --read-versions 9 --now 0"), "a/f:q/30 a/f:q/20 c/f:q/40");
    assert_eq!(table.read("r/f --read-versions 9 --now 100031"), "c/f:q/40");
    assert_eq!(table.read("r/f --read-versions 9 --now 100011 --versions 3"), "a/f:q/30 a/f:q/20 c/f:q/40");
    assert_eq!(table.read("r/f --now 100031 --min-versions 1"), "a/f:q/30 c/f:q/40");

    assert_eq!(table.run("compact r/f out --now 0").0, 0);
    let output = Reader::open(table.path("out")).unwrap();
    assert_eq!((output.trailer().cell_count, output.cell_shape().encoding), (3, Encoding::FastDiff));
}

#[test]
fn scan_options_select_cells() {
    let table = Table::new();
    assert_eq!(table.read("r/f --start-row \\x62"), "c/f:q/40");
    assert_eq!(table.read("r/f --stop-row c --max-time 30"), "a/f:q/20");
    assert_eq!(table.read("r/f --min-time 40"), "c/f:q/40");
    assert_eq!(table.read("r/f --row b --raw"), "b/f:q/15 b/f:q/10");
    assert_eq!(table.read("r/f --row b --max-time 15 --keep-deleted-cells true"), "b/f:q/10");
    assert_eq!(table.read("r/f --column p"), "");
    assert_eq!(table.run("read r/f --min-time 5 --max-time 4").0, 2);
}

#[test]
fn explain_gives_each_stored_cell_its_file_and_its_reason() {
    let table = Table::new();
    insta::assert_snapshot!(table.run("read r/f --explain a").1 + &table.run("read r/f --explain b").1, @r"
    K: a/f:q/30/Put/vlen=0/seqid=2 V: 	2	shown
    K: a/f:q/30/Put/vlen=0/seqid=1 V: 	1	hidden: overwritten by a later write of the same key
    K: a/f:q/20/Put/vlen=0/seqid=1 V: 	1	hidden: beyond the number of versions
    K: a/f:q/10/Put/vlen=0/seqid=1 V: 	1	hidden: beyond the number of versions
    K: b/f:q/15/DeleteColumn/vlen=0/seqid=2 V: 	2	hidden: a delete marker
    K: b/f:q/10/Put/vlen=0/seqid=1 V: 	1	hidden: deleted by the DeleteColumn at 15, sequence id 2
    ");
}

#[test]
fn a_region_merges_the_named_families_into_rows_and_opens_no_other() {
    let table = Table::new();
    table.flush("r/e/1", 3, &[("b", 1, CellType::PUT), ("c", 1, CellType::PUT)]);
    table.write("r/recovered.edits/9.seqid", b"x");
    let merged = "a/f:q/30 b/e:q/1 c/e:q/1 c/f:q/40";
    assert_eq!(table.read("r"), merged);
    table.write("r/g/1", b"damaged");
    assert_eq!(table.run("read r").0, 1);
    assert_eq!(table.read("r --family f --family e"), merged);
    for arguments in ["read r --family h", "read .", "read absent", "compact r out --versions 1"] {
        assert_eq!(table.run(arguments).0, 2, "{arguments}");
    }
}

#[test]
fn an_output_in_the_folder_takes_the_place_of_its_inputs_and_never_overwrites_one() {
    let table = Table::new();
    assert_eq!(table.run("compact r/f r/f/2 --versions 1 --force").0, 2);
    assert_eq!(table.run("compact r/f r/f/3 --versions 1 --minor 2").0, 0);
    assert_eq!(cell_count(&table.path("r/f/3")), 3);
    assert_eq!(table.run("compact r/f r/f/4 --versions 1 compression=GZ").0, 0);
    assert_eq!(table.read("r/f --raw --read-versions 9"), "a/f:q/30 c/f:q/40");
    assert_eq!(table.run("read r/f --explain b").1.matches("its file was compacted away").count(), 3);
}

#[test]
fn damage_leaves_no_output_and_ignored_files_are_named() {
    let table = Table::new();
    table.write("r/f/2-copy", b"x");
    let mut bytes = fs::read(table.path("r/f/1")).unwrap();
    bytes[50] ^= 1;
    table.write("r/f/1", &bytes);
    let (status, _, errors) = table.run("compact r/f out --versions 1");
    assert!(status == 1 && errors.contains("r/f/1") && !table.path("out").exists(), "{errors}");
    fs::remove_file(table.path("r/f/1")).unwrap();
    assert!(table.run("read r/f").2.contains("ignoring r/f/2-copy"));
}
