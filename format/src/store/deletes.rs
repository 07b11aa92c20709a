//! What hides a put: the delete markers before it in its row, and newer versions that pushed it out.

use std::iter;

use crate::CellType;

/// A delete marker, less its row and column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Marker {
    pub cell_type: CellType,
    pub timestamp: i64,
    pub sequence_id: i64,
}

impl Marker {
    pub(super) fn hides_older_versions(self) -> bool {
        matches!(self.cell_type, CellType::DELETE_FAMILY | CellType::DELETE_COLUMN)
    }
}

/// The markers met so far in a row. Key order brings each one before every put that it can hide.
#[derive(Default)]
pub(super) struct Deletes {
    /// Whether a marker spares what was written after it.
    by_sequence: bool,
    /// By descending timestamp, as are `family_versions`.
    families: Vec<Marker>,
    family_versions: Vec<Marker>,
    /// The current column's, by descending sequence id, as are `versions`.
    columns: Vec<Marker>,
    /// Only those of the last timestamp met.
    versions: Vec<Marker>,
    /// False only if all four lists are empty.
    any: bool,
}

impl Deletes {
    pub fn new(by_sequence: bool) -> Self {
        Self { by_sequence, ..Self::default() }
    }

    #[inline]
    pub fn start_column(&mut self, starts_row: impl FnOnce() -> bool) {
        if !self.any {
            return;
        }
        self.columns.clear();
        self.versions.clear();
        if starts_row() {
            self.families.clear();
            self.family_versions.clear();
            self.any = false;
        }
    }

    pub fn add(&mut self, marker: Marker) {
        self.any = true;
        let list = match marker.cell_type {
            CellType::DELETE_FAMILY => &mut self.families,
            CellType::DELETE_FAMILY_VERSION => &mut self.family_versions,
            CellType::DELETE_COLUMN => &mut self.columns,
            _ => {
                if self.versions.first().is_some_and(|earlier| earlier.timestamp != marker.timestamp) {
                    self.versions.clear();
                }
                &mut self.versions
            }
        };
        if !self.by_sequence && marker.hides_older_versions() && !list.is_empty() {
            // The first has the higher timestamp, so it hides all that this one does.
            return;
        }
        let place = list.partition_point(|other| {
            if marker.cell_type.is_family_marker() {
                other.timestamp >= marker.timestamp
            } else {
                other.sequence_id >= marker.sequence_id
            }
        });
        list.insert(place, marker);
    }

    /// The marker that hides a put of the current column. In the order of writing, it is the first to do so.
    #[inline]
    pub fn hiding(&self, timestamp: i64, sequence_id: i64) -> Option<Marker> {
        if self.any { self.search(timestamp, sequence_id) } else { None }
    }

    fn search(&self, timestamp: i64, sequence_id: i64) -> Option<Marker> {
        let written = if self.by_sequence { sequence_id } else { i64::MIN };
        let first_since =
            |list: &[Marker]| list[..list.partition_point(|m| m.sequence_id >= written)].last().copied();
        let same_time =
            &self.family_versions[self.family_versions.partition_point(|m| m.timestamp > timestamp)..];
        let mut hiding = (self.families.iter().take_while(|m| m.timestamp >= timestamp))
            .chain(same_time.iter().take_while(|m| m.timestamp == timestamp))
            .copied()
            .filter(|m| m.sequence_id >= written)
            .chain(first_since(&self.columns))
            .chain(first_since(&self.versions).filter(|m| m.timestamp == timestamp));
        if self.by_sequence { hiding.min_by_key(|m| m.sequence_id) } else { hiding.next() }
    }
}

/// For `NEW_VERSION_BEHAVIOR`: the spans of sequence ids during which a column's versions were alive.
/// A version is pushed out, for good, at the first moment at which `limit` newer ones are alive.
pub(super) struct Lifetimes {
    limit: usize,
    /// Both descend, because newer timestamps come first and were mostly written later.
    firsts: Vec<i64>,
    lasts: Vec<i64>,
}

impl Lifetimes {
    pub fn new(limit: u32) -> Self {
        Self { limit: limit as usize, firsts: Vec::new(), lasts: Vec::new() }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.firsts.clear();
        self.lasts.clear();
    }

    /// Adds the next older version, which lives from `first` to `last` unless it is pushed out. Says if it is.
    pub fn add(&mut self, first: i64, last: i64) -> bool {
        let pushed_out = self.first_full_moment(first, last);
        if first <= last && pushed_out != Some(first) {
            let last = pushed_out.map_or(last, |moment| moment - 1);
            self.firsts.insert(self.firsts.partition_point(|&other| other >= first), first);
            self.lasts.insert(self.lasts.partition_point(|&other| other >= last), last);
        }
        pushed_out.is_some()
    }

    fn first_full_moment(&self, first: i64, last: i64) -> Option<i64> {
        if self.firsts.len() < self.limit {
            return None;
        }
        let born_after = |moment| self.firsts.partition_point(|&other| other > moment);
        let alive_at = |moment| self.lasts.partition_point(|&other| other >= moment) - born_after(moment);
        // The count only rises when a version is written.
        iter::once(first)
            .chain(self.firsts[..born_after(first)].iter().rev().copied())
            .take_while(|&moment| moment <= last)
            .find(|&moment| alive_at(moment) >= self.limit)
    }
}
