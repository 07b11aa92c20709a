//! Which entries of a family's folder are store files.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};

use super::locate::Name;
use crate::text::Escaped;
use crate::{Error, Result, Rule, protobuf};

/// An entry of a family's folder that is not read, because a region would not read it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IgnoredFile {
    /// Its name in the folder.
    pub name: String,
    /// Why, as a phrase to follow "it is".
    pub reason: &'static str,
}

/// Puts a file's path before an error's message.
pub(super) fn in_file<E: Into<Error>>(path: &Path) -> impl Fn(E) -> Error {
    move |error| error.into().about(Escaped(path.as_os_str().as_encoded_bytes()))
}

/// Checksum side files, HBase's own bookkeeping, and what MapReduce leaves beside its output.
pub(super) fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || matches!(name, "_SUCCESS" | "_temporary")
}

/// The sorted names of a folder's entries, of folders if `folders` is true and of all else if not.
pub(super) fn entry_names(folder: &Path, folders: bool) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder).map_err(in_file(folder))? {
        let entry = entry.map_err(in_file(folder))?;
        if entry.path().is_dir() == folders {
            names.push(entry.file_name().to_string_lossy().into_owned());
        }
    }
    names.sort();
    Ok(names)
}

pub(super) fn file_names(folder: &Path) -> Result<Vec<String>> {
    entry_names(folder, false)
}

/// The names of the store files in `folder`, and the files that look like data but are not read.
/// With `tracked`, the family keeps a list of its files, and any other is unfinished or obsolete.
pub(super) fn list(folder: &Path, tracked: bool) -> Result<(Vec<String>, Vec<IgnoredFile>)> {
    let mut present = file_names(folder)?;
    present.retain(|name| !is_hidden(name));
    let listed = if tracked { tracked_names(&folder.join(".filelist"))? } else { None };
    let (mut names, mut ignored) = (Vec::new(), Vec::new());
    for name in present {
        let path = folder.join(&name);
        let reason = match (&listed, Name::parse(&name)) {
            (Some(listed), _) if listed.contains(&name) => continue,
            (Some(_), _) => "not in the family's file list",
            (None, None) => "not named like a store file",
            (None, Some(parsed))
                if !parsed.is_link() && fs::metadata(&path).map_err(in_file(&path))?.len() == 0 =>
            {
                "empty"
            }
            (None, Some(_)) => {
                names.push(name);
                continue;
            }
        };
        ignored.push(IgnoredFile { name, reason });
    }
    Ok((listed.unwrap_or(names), ignored))
}

#[derive(prost::Message)]
struct FileList {
    #[prost(uint64, tag = "1")]
    timestamp: u64,
    #[prost(message, repeated, tag = "2")]
    files: Vec<ListedFile>,
    #[prost(uint64, tag = "3")]
    version: u64,
}

#[derive(prost::Message)]
struct ListedFile {
    #[prost(string, tag = "1")]
    name: String,
}

/// The `FILE` tracker writes `f1.GENERATION` and `f2.GENERATION` in turn. The latest whole one counts.
/// A copy of the folder may have come without them.
fn tracked_names(folder: &Path) -> Result<Option<Vec<String>>> {
    if !folder.is_dir() {
        return Ok(None);
    }
    let mut paths: Vec<(Reverse<u64>, PathBuf)> = Vec::new();
    for name in file_names(folder)? {
        let (side, generation) = name.split_once('.').unwrap_or((&name, "0"));
        if let ("f1" | "f2", Ok(generation)) = (side, generation.parse()) {
            paths.push((Reverse(generation), folder.join(&name)));
        }
    }
    paths.sort();
    for generation in paths.chunk_by(|left, right| left.0 == right.0) {
        let mut lists = Vec::new();
        for (_, path) in generation {
            lists.extend(decode_list(&fs::read(path).map_err(in_file(path))?).map_err(in_file(path))?);
        }
        if let Some(list) = lists.into_iter().max_by_key(|list| list.timestamp) {
            return Ok(Some(list.files.into_iter().map(|file| file.name).collect()));
        }
    }
    Ok(Some(Vec::new()))
}

/// A length, the message and its CRC32. Gives nothing if the writing was cut short.
fn decode_list(bytes: &[u8]) -> Result<Option<FileList>> {
    let parts = bytes.split_first_chunk().and_then(|(length, rest)| {
        let (message, rest) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        Some((message, u32::from_be_bytes(*rest.first_chunk()?)))
    });
    let Some((message, checksum)) = parts else { return Ok(None) };
    crate::error::expect_equal(Rule::StoreFolder, "file list checksum", crc32fast::hash(message), checksum)?;
    let list: FileList = protobuf::decode(message, Rule::StoreFolder, "file list")?;
    if list.version > 1 {
        return Err(Error::unsupported(
            Rule::StoreFolder,
            format!("a file list of version {}", list.version),
        ));
    }
    Ok(Some(list))
}
