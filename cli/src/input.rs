//! Opening the files that are to be read, with the keys that they need.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use hfile_format::{AesKey, ReadOptions, Reader, Source, WriteOptions};

use crate::status::printable;

const KEY_VARIABLE: &str = "HFILE_KEY";

/// What a file can need from outside itself.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct KeyArgs {
    /// A file with the AES master key in hex [default: the hex in $HFILE_KEY]
    #[arg(long, value_name = "FILE", display_order = 800)]
    key_file: Option<PathBuf>,
    /// The dictionary of ZSTD blocks that were compressed with one
    #[arg(long, value_name = "FILE", display_order = 802)]
    zstd_dictionary: Option<PathBuf>,
}

impl KeyArgs {
    /// Loads the key and the dictionary.
    pub fn read_options(&self) -> Result<ReadOptions> {
        let load = |path: &PathBuf| fs::read(path).map(Arc::from).with_context(|| name_of(path));
        Ok(ReadOptions {
            master_key: load_key(self.key_file.as_deref(), KEY_VARIABLE)?,
            zstd_dictionary: self.zstd_dictionary.as_ref().map(load).transpose()?,
            ..Default::default()
        })
    }

    /// Opens an HFile. An error names it.
    pub fn open(&self, path: &Path) -> Result<Reader> {
        open(path, &self.read_options()?)
    }
}

/// The key in a file, or else in an environment variable. No error shows any of it.
pub fn load_key(file: Option<&Path>, variable: &str) -> Result<Option<AesKey>> {
    let (text, origin) = match (file, std::env::var_os(variable)) {
        (Some(path), _) => (fs::read(path).with_context(|| name_of(path))?, name_of(path)),
        (None, Some(text)) if !text.is_empty() => (text.into_encoded_bytes(), format!("${variable}")),
        (None, _) => return Ok(None),
    };
    let digits = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text).trim_ascii();
    let key = const_hex::decode(digits).ok().and_then(|bytes| AesKey::new(&bytes).ok());
    key.map(Some).ok_or_else(|| anyhow!("{origin}: expected an AES key as 32, 48 or 64 hex digits"))
}

/// Opens an HFile. An error names it.
pub fn open(path: &Path, options: &ReadOptions) -> Result<Reader> {
    open_source(path).and_then(|source| Reader::new(source, options)).with_context(|| name_of(path))
}

/// The bytes at a path.
pub fn open_source(path: &Path) -> hfile_format::Result<Arc<dyn Source>> {
    // Opening a named pipe would wait for its writer.
    if !fs::metadata(path)?.is_file() {
        return Err(std::io::Error::other("not a regular file").into());
    }
    Ok(Arc::new(File::open(path)?))
}

/// A path as messages show it.
pub fn name_of(path: &Path) -> String {
    printable(path.display())
}

/// Applies `name=value` arguments. A name that is not known is a wrong call.
pub fn set_options(options: &mut WriteOptions, pairs: &[String]) -> Result<()> {
    pairs.iter().try_for_each(|pair| options.set_pair(pair)).map_err(|error| anyhow!("{}", error.message()))
}
