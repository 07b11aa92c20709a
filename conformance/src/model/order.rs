//! The order of cells in a file, and the rows for which HBase's order is sound.

use std::cmp::Ordering;

use hfile_format::{Comparator, OwnedCell};

/// By key, and among equal keys the later write first.
pub fn cell_order(comparator: Comparator, left: &OwnedCell, right: &OwnedCell) -> Ordering {
    comparator.compare(left.key.as_key(), right.key.as_key()).then(right.sequence_id.cmp(&left.sequence_id))
}

/// HBase compares catalog rows soundly only if they have two commas.
pub(crate) fn missing_commas(comparator: Comparator, row: &[u8]) -> usize {
    let needed = if comparator == Comparator::Cell { 0 } else { 2 };
    needed - row.iter().filter(|&&byte| byte == b',').take(needed).count()
}
