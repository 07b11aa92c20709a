//! What each file in a tree of HBase's folders is, in any file system.

use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::locate::{MAX_REFERENCE_BYTES, Name, Reference};
use crate::block::BlockType;
use crate::{Result, Source, Trailer};

/// Folders of write-ahead logs and of files on their way in.
const OTHER_FOLDERS: [&str; 7] =
    ["WALs", "oldWALs", "MasterProcWALs", "recovered.edits", "recovered.wals", "staging", "_temporary"];

/// Opens the file at a path.
pub type Open<'a> = &'a dyn Fn(&Path) -> Result<Arc<dyn Source>>;

/// What a file is to HBase.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    /// It holds cells itself.
    HFile,
    /// It stands for half of a file of the region that was split.
    Reference,
    /// It is empty, and its name says where the cells are.
    Link,
    /// A log, a descriptor, a marker, or nothing of HBase's.
    Other,
}

/// Whether a region's files can lie in or below a folder of this name.
pub fn may_hold_store_files(folder: &str) -> bool {
    !folder.starts_with('.') && !OTHER_FOLDERS.contains(&folder)
}

fn is_hex(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn looks_like_hfile(source: &dyn Source) -> bool {
    let mut magic = [0; 8];
    (source.read_at(0, &mut magic).is_ok() && BlockType::from_magic(&magic).is_some())
        || Trailer::locate(source).is_ok()
}

/// The role of a file that was found at `within` below the top of a tree, and whose whole path is `path`.
///
/// A name that HBase gives decides, so that a file is checked however little is left of it. Under any other name,
/// a file counts if it starts or ends as an HFile does.
pub fn role_in_tree(path: &Path, within: &Path, open: Open<'_>) -> Role {
    let is_passed_over = |part: Component<'_>| !may_hold_store_files(&part.as_os_str().to_string_lossy());
    if within.components().any(is_passed_over) {
        return Role::Other;
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let region = path.ancestors().nth(2).and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    let is_named_by_hbase = |parsed: Name<'_>| {
        let is_in_family = region.len() == 32 && is_hex(&region) && !name.starts_with('_');
        parsed.parent.is_none() && (is_in_family || parsed.file.split('_').next().is_some_and(is_hex))
    };
    // What these stood for can have been cleaned away before them.
    let is_archived = path.ancestors().nth(6).is_some_and(|folder| folder.ends_with("archive"));
    match role_of(path, open) {
        Role::HFile if name.ends_with(".hfile") || Name::parse(&name).is_some_and(is_named_by_hbase) => {
            Role::HFile
        }
        Role::HFile if open(path).is_ok_and(|source| !looks_like_hfile(&*source)) => Role::Other,
        Role::Reference | Role::Link if is_archived => Role::Other,
        role => role,
    }
}

/// The role of a file that is known to be a store file.
pub fn role_of(path: &Path, open: Open<'_>) -> Role {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let role = match Name::parse(&name) {
        Some(parsed) if parsed.is_link() => Role::Link,
        Some(parsed) if parsed.parent.is_some_and(is_hex) => Role::Reference,
        _ => return Role::HFile,
    };
    if open(path).is_ok_and(|source| looks_like_hfile(&*source)) { Role::HFile } else { role }
}

/// Checks a reference or a link, and gives the HFile that it stands for. `path` must be absolute.
pub fn target_of(path: &Path, open: Open<'_>) -> Result<PathBuf> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let Some(parsed) = Name::parse(&name) else { return Ok(path.to_owned()) };
    if parsed.parent.is_some() {
        let source = open(path)?;
        let mut bytes = vec![0; source.size()?.min(MAX_REFERENCE_BYTES) as usize];
        source.read_at(0, &mut bytes)?;
        Reference::decode(&bytes)?;
    }
    let exists = |place: &Path| match open(place) {
        Err(error) if error.io_kind() == Some(io::ErrorKind::NotFound) => Ok(false),
        opened => opened.map(|_| true),
    };
    parsed.locate_by(path.parent().unwrap_or(path), &exists)
}
