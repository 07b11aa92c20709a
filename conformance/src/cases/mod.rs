//! The cases of the suite.

mod golden;

use crate::Case;

/// Every case, in the order in which they run.
pub fn all() -> Vec<Case> {
    golden::cases()
}
