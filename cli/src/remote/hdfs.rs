//! HDFS. The client pages through listings, and tries each replica of a block in turn.

use std::io;
use std::sync::Arc;

use hdfs_native::HdfsError;
use hdfs_native::sync::{Client, ClientBuilder, FileReader};
use hfile_format::Source;
use hfile_format::store::tree::may_hold_store_files;

use super::Store;

/// With no authority, the cluster is the default one of `$HADOOP_CONF_DIR`.
pub fn connect(scheme: &str, authority: &str) -> io::Result<Client> {
    let builder = ClientBuilder::new();
    let builder =
        if authority.is_empty() { builder } else { builder.with_url(format!("{scheme}://{authority}")) };
    builder.build().map_err(to_io)
}

fn to_io(error: HdfsError) -> io::Error {
    match error {
        HdfsError::IOError(error) => error,
        HdfsError::FileNotFound(_) => io::Error::new(io::ErrorKind::NotFound, "no such file or folder"),
        // The text of a server's exception goes on with its stack trace.
        HdfsError::RPCError(class, text) | HdfsError::FatalRPCError(class, text) => {
            let kind = if class.ends_with("FileNotFoundException") {
                io::ErrorKind::NotFound
            } else {
                io::ErrorKind::Other
            };
            io::Error::new(kind, text.lines().next().unwrap_or(&class))
        }
        error => io::Error::other(format!("{error:?}")),
    }
}

impl Store for Client {
    fn open(&self, path: &str) -> io::Result<Arc<dyn Source>> {
        Ok(Arc::new(File(self.read(path).map_err(to_io)?)))
    }

    fn list(&self, path: &str) -> io::Result<Vec<(String, u64)>> {
        let (mut files, mut folders) =
            (Vec::new(), vec![if path.is_empty() { "/" } else { path }.to_owned()]);
        while let Some(folder) = folders.pop() {
            let listing = match self.list_status(&folder, false).map_err(to_io) {
                // A live cluster removes folders all the time.
                Err(error) if error.kind() == io::ErrorKind::NotFound && folder != path => continue,
                listing => listing?,
            };
            for status in listing {
                if !status.isdir {
                    files.push((status.path, status.length as u64));
                } else if status.path.rsplit('/').next().is_some_and(may_hold_store_files) {
                    folders.push(status.path);
                }
            }
        }
        Ok(files)
    }
}

struct File(FileReader);

impl Source for File {
    fn size(&self) -> io::Result<u64> {
        Ok(self.0.file_length() as u64)
    }

    /// The client reports a short read as an error. It panics past the end, which `ReadAhead` never asks for.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.0.read_range_buf(buffer, offset as usize).map_err(to_io)
    }
}
