//! Several store files as one sorted run of cells.

use std::cmp::Ordering;

use super::file::{FileCursor, StoreFile};
use crate::{Cell, Key, Result};

pub(super) struct Merge<'a> {
    /// The cursors that stand on a cell, sorted so that the last has the first cell. Runs of cells from one
    /// file are the rule, and cost one comparison each. The boxes make reordering cheap.
    #[allow(clippy::vec_box)]
    cursors: Vec<Box<FileCursor<'a>>>,
}

/// Among equal keys the later write comes first: by its own sequence id, and then by its file's.
#[inline(always)]
fn precedes(left: &FileCursor<'_>, right: &FileCursor<'_>) -> bool {
    match left.file.comparator().compare(left.key(), right.key()) {
        Ordering::Equal => {
            (left.cell().sequence_id, left.file.rank) > (right.cell().sequence_id, right.file.rank)
        }
        order => order.is_lt(),
    }
}

impl<'a> Merge<'a> {
    pub fn new(cursors: impl IntoIterator<Item = FileCursor<'a>>) -> Self {
        let mut merge = Self { cursors: Vec::new() };
        for cursor in cursors {
            merge.cursors.push(Box::new(cursor));
            merge.settle(true);
        }
        merge
    }

    /// The current cell and its file.
    #[inline(always)]
    pub fn current(&self) -> Option<(Cell<'_>, &'a StoreFile)> {
        self.cursors.last().map(|cursor| (cursor.cell(), cursor.file))
    }

    #[inline(always)]
    pub fn advance(&mut self) -> Result<()> {
        if let Some(first) = self.cursors.last_mut() {
            let on_cell = first.advance()?;
            self.settle(on_cell);
        }
        Ok(())
    }

    /// Moves forward to the first cell at or after `key`. Returns whether that is a move.
    pub fn skip_to(&mut self, key: Key<'_>) -> Result<bool> {
        let mut moved = false;
        while let Some(first) = self.cursors.last_mut()
            && first.file.comparator().compare(first.key(), key).is_lt()
        {
            let on_cell = first.skip_to(key)?;
            self.settle(on_cell);
            moved = true;
        }
        Ok(moved)
    }

    /// Puts the last cursor, which has just moved, in its place.
    #[inline(always)]
    fn settle(&mut self, on_cell: bool) {
        if !on_cell {
            self.cursors.pop();
        } else if let [rest @ .., second, moved] = self.cursors.as_slice()
            && precedes(second, moved)
        {
            let place = rest.partition_point(|other| precedes(moved, other));
            self.cursors[place..].rotate_right(1);
        }
    }
}
