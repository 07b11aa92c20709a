//! The regressions, embedded. Each is a folder that `hfile keep` made of a finding.

use include_dir::{Dir, include_dir};

static REGRESSIONS: Dir = include_dir!("$CARGO_MANIFEST_DIR/regressions");

/// One regression's folder.
#[derive(Clone, Copy, Debug)]
pub struct Regression(&'static Dir<'static>);

/// Every regression, by name.
pub fn regressions() -> impl Iterator<Item = Regression> {
    REGRESSIONS.dirs().map(Regression)
}

impl Regression {
    /// The folder's name.
    pub fn name(self) -> &'static str {
        self.0.path().to_str().unwrap_or_default()
    }

    /// The file of this name in the folder.
    pub fn file(self, name: &str) -> Option<&'static [u8]> {
        self.0.get_file(self.0.path().join(name)).map(|file| file.contents())
    }
}
