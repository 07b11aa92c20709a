//! HDFS. The client pages through listings, and tries each replica of a block in turn.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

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
        let reader = self.read(path).map_err(to_io)?;
        let size = reader.file_length();
        Ok(Arc::new(File {
            client: self.clone(),
            path: path.to_owned(),
            size,
            reader: Mutex::new(Arc::new(reader)),
        }))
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

struct File {
    client: Client,
    path: String,
    size: usize,
    reader: Mutex<Arc<FileReader>>,
}

impl Source for File {
    fn size(&self) -> io::Result<u64> {
        Ok(self.size as u64)
    }

    /// The client reports a short read as an error. It panics past the end, which `ReadAhead` never asks for.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let held = || self.reader.lock().unwrap_or_else(PoisonError::into_inner);
        let reader = Arc::clone(&held());
        if reader.read_range_buf(buffer, offset as usize).is_ok() {
            return Ok(());
        }
        // A reader gives up on a data node that lacked one block, so only a new one can tell about another.
        let reader = self.client.read(&self.path).map_err(to_io)?;
        if reader.file_length() != self.size {
            return Err(io::Error::other("the file changed while it was read"));
        }
        reader.read_range_buf(buffer, offset as usize).map_err(to_io)?;
        *held() = Arc::new(reader);
        Ok(())
    }
}
