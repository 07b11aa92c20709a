//! Output files that appear whole or not at all.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempPath;

use crate::input::{name_of, without_file_scheme};

/// The permission to replace a file.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct OutputArgs {
    /// Replace the output file if it exists
    #[arg(long, display_order = 700)]
    force: bool,
}

/// A file that gets its name in [`Self::commit`]. Dropped before that, it leaves nothing.
pub struct OutputFile {
    file: File,
    path: PathBuf,
    /// The file's name until then. Without one, not even a kill leaves anything behind.
    draft: Option<TempPath>,
    replaces: bool,
}

impl OutputArgs {
    /// Starts the file, unless `path` is one of `inputs`, or exists and may not be replaced.
    pub fn create(&self, path: &Path, inputs: &[&Path]) -> Result<OutputFile> {
        self.start(path, inputs).with_context(|| name_of(path))
    }

    fn start(&self, path: &Path, inputs: &[&Path]) -> Result<OutputFile> {
        ensure!(!path.to_string_lossy().contains("://"), "the output must be a local file");
        let existing = fs::symlink_metadata(path).ok();
        if let Some(existing) = &existing {
            ensure!(existing.is_file(), "it exists, and is not a regular file");
            let is_output =
                |input: &&Path| input.is_file() && same_file::is_same_file(input, path).unwrap_or(false);
            if inputs.iter().map(|input| without_file_scheme(input)).any(|input| is_output(&input)) {
                bail!("it is the input, which is never replaced");
            }
            ensure!(self.force, "it exists; --force replaces it");
        }
        let (file, draft) = match unnamed::create(folder_of(path)) {
            Ok(file) => (file, None),
            Err(_) => {
                let (file, draft) =
                    drafts().make_in(folder_of(path), |path| File::create_new(path))?.into_parts();
                (file, Some(draft))
            }
        };
        if let Some(existing) = &existing {
            file.set_permissions(existing.permissions())?;
        }
        Ok(OutputFile { file, path: path.to_owned(), draft, replaces: existing.is_some() })
    }
}

impl OutputFile {
    /// Where to write. It is not buffered.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// Gives the finished file its name.
    pub fn commit(self) -> Result<()> {
        let name = name_of(&self.path);
        self.publish().context(name)
    }

    fn publish(self) -> io::Result<()> {
        let Self { file, path, draft, replaces } = self;
        // An old file must not go before the new one is safe, and network file systems report a full disk late.
        if replaces || draft.is_some() {
            file.sync_all()?;
        }
        let draft = match draft {
            Some(draft) => draft,
            None if replaces => {
                drafts().make_in(folder_of(&path), |draft| unnamed::link(&file, draft))?.into_temp_path()
            }
            None => return unnamed::link(&file, &path),
        };
        Ok(if replaces { draft.persist(path) } else { draft.persist_noclobber(path) }?)
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Names that HBase does not take for a store file's.
fn drafts() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".hfile-").suffix(".tmp");
    builder
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};

    use super::{File, Path, fs, io};

    fn handle_of(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }

    pub fn create(folder: &Path) -> io::Result<File> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        let file = File::from(open(folder, flags, Mode::from_raw_mode(0o666))?);
        fs::symlink_metadata(handle_of(&file)).map(|_| file)
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        Ok(linkat(CWD, handle_of(file), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use super::{File, Path, io};

    pub fn create(_: &Path) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
