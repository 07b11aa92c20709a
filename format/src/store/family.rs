//! A column family's folder, opened.

use std::collections::BTreeSet;
use std::path::Path;

use super::descriptor::FamilyDescriptor;
use super::file::StoreFile;
use super::folder::{self, IgnoredFile, in_file};
use super::judge::{Judge, Purpose, Verdict};
use super::merge::Merge;
use super::{FamilySettings, Rows, Scan, Scanner, is_region};
use crate::text::Escaped;
use crate::{AesKey, Error, OwnedCell, ReadOptions, Result, Rule};

/// The store files of one column family of one region.
pub struct Family {
    pub(super) files: Vec<StoreFile>,
    /// The files that linger after their compaction, each opened if it still can be.
    pub(super) compacted_away: Vec<(String, Option<StoreFile>)>,
    pub(super) descriptor: Option<FamilyDescriptor>,
    pub(super) master_key: Option<AesKey>,
    pub(super) threads: usize,
    ignored: Vec<IgnoredFile>,
}

/// One stored cell of a row, and what a scan makes of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Explanation<'a> {
    /// The cell, with the sequence id that a region gives it.
    pub cell: OwnedCell,
    /// The name of its file in the family's folder.
    pub file: &'a str,
    /// Whether it is shown and, if not, why.
    pub verdict: Verdict,
}

impl Family {
    /// Opens the store files in `folder`, following references and links. It changes nothing on disk.
    pub fn open(folder: &Path, options: &ReadOptions) -> Result<Self> {
        let folder = folder.canonicalize().map_err(in_file(folder))?;
        if is_region(&folder)? {
            return Err(in_file(&folder)(Error::invalid(
                "it holds folders, where a column family's holds store files",
            )));
        }
        let descriptor = match (folder.ancestors().nth(2), folder.file_name()) {
            (Some(table), Some(name)) => FamilyDescriptor::read_all(table)?.remove(name.as_encoded_bytes()),
            _ => None,
        };
        let tracker =
            descriptor.as_ref().and_then(|family| family.attribute("hbase.store.file-tracker.impl"));
        let (names, ignored) =
            folder::list(&folder, tracker.is_some_and(|name| name.eq_ignore_ascii_case("FILE")))?;

        let opened: Vec<_> = names.iter().map(|name| StoreFile::open(&folder, name, options)).collect();
        let replaced: BTreeSet<String> =
            opened.iter().flatten().flat_map(|file| file.replaces.clone()).collect();
        let master_key = options.master_key.clone();
        let mut family = Self {
            files: Vec::new(),
            compacted_away: Vec::new(),
            descriptor,
            master_key,
            threads: 1,
            ignored,
        };
        for (name, file) in names.into_iter().zip(opened) {
            if replaced.contains(&name) {
                family.compacted_away.push((name, file.ok()));
            } else {
                family.files.push(file?);
            }
        }
        family.files.sort_by(|left, right| left.age().cmp(&right.age()));
        family.files.iter_mut().enumerate().for_each(|(rank, file)| file.rank = rank);
        family.check_files_agree()?;
        Ok(family)
    }

    fn check_files_agree(&self) -> Result<()> {
        let mut holding_cells = self.files.iter().filter_map(|file| Some((file, file.family()?)));
        let Some((first, family)) = holding_cells.next() else { return Ok(()) };
        for (file, other) in holding_cells {
            let subject = |what| format!("{what}, as in {}", Escaped(first.name().as_bytes()));
            if other != family {
                let error =
                    Error::damaged(Rule::StoreMerge, subject("family"), Escaped(family), Escaped(other));
                return Err(file.blame(error));
            }
            if file.comparator() != first.comparator() {
                let error = Error::damaged(
                    Rule::StoreMerge,
                    subject("key order"),
                    first.comparator(),
                    file.comparator(),
                );
                return Err(file.blame(error));
            }
        }
        Ok(())
    }

    /// Lets scans and compactions decode and compress blocks on about `threads` threads in all.
    #[must_use]
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// The live store files, oldest first.
    pub fn files(&self) -> &[StoreFile] {
        &self.files
    }

    /// The entries of the folder that may hold data, and that are passed over because a region passes over them.
    pub fn ignored(&self) -> &[IgnoredFile] {
        &self.ignored
    }

    /// The family's settings in its table's descriptor, if the folder lies in a table that has one.
    pub fn described_settings(&self) -> Option<FamilySettings> {
        self.descriptor.as_ref().map(|descriptor| descriptor.settings)
    }

    /// Starts a scan.
    pub fn scan(&self, settings: &FamilySettings, scan: &Scan) -> Result<Scanner<'_>> {
        Scanner::new(&self.files, Judge::new(Purpose::Read, settings, scan)?, scan, self.threads)
    }

    /// Every stored cell of `row`, and what `scan` makes of it, whichever rows `scan` names. The cells of live
    /// files come first, in the order in which a scan meets them.
    pub fn explain(
        &self,
        row: &[u8],
        settings: &FamilySettings,
        scan: &Scan,
    ) -> Result<Vec<Explanation<'_>>> {
        let keys = Rows::One(row.to_vec()).keys()?;
        let (mut live, mut foreign) = (Vec::new(), Vec::new());
        for file in &self.files {
            if let Some(cursor) = file.cursor(&file.clip(&keys), 1)? {
                live.push(cursor);
            } else {
                foreign.push((file, Verdict::OtherHalf));
            }
        }
        let lingering = self.compacted_away.iter().filter_map(|(_, file)| file.as_ref());
        foreign.extend(lingering.map(|file| (file, Verdict::CompactedAway)));

        let mut merges = vec![(Merge::new(live), None)];
        for (file, verdict) in foreign {
            merges.push((Merge::new(Vec::from_iter(file.cursor(&keys, 1)?)), Some(verdict)));
        }
        let mut judge = Judge::new(Purpose::Read, settings, scan)?;
        let mut explanations = Vec::new();
        for (mut merge, verdict) in merges {
            while let Some((cell, file)) = merge.current() {
                judge.enter(cell.key);
                let verdict =
                    verdict.map_or_else(|| judge.judge(cell), Ok).map_err(|error| file.blame(error))?;
                explanations.push(Explanation { cell: cell.to_owned(), file: file.name(), verdict });
                merge.advance_until(|_, _| Ok(true))?;
            }
        }
        Ok(explanations)
    }
}
