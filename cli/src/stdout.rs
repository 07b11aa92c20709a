//! Buffered standard output that takes a closed pipe calmly.

use std::io::{self, Write};
use std::{error, fmt};

const SPILL_BYTES: usize = 64 << 10;

/// The cause of an error that ends the command quietly.
#[derive(Debug)]
pub struct ClosedPipe;

impl fmt::Display for ClosedPipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("standard output is closed")
    }
}

impl error::Error for ClosedPipe {}

/// Standard output. Call `flush` at the end, so that a full disk is noticed.
pub struct Stdout {
    buffer: Vec<u8>,
    stops_when_closed: bool,
}

impl Stdout {
    /// For a command whose result is its output. A closed pipe ends it, with status 0.
    pub fn for_data() -> Self {
        Self { buffer: Vec::new(), stops_when_closed: true }
    }

    /// For a command whose result is its exit status. It goes on past a closed pipe, so that the status is true.
    pub fn for_verdict() -> Self {
        Self { buffer: Vec::new(), stops_when_closed: false }
    }

    /// The text that is not yet written, to append to. Call [`Self::spill`] after each line.
    #[inline]
    pub fn buffer(&mut self) -> &mut Vec<u8> {
        &mut self.buffer
    }

    /// Writes the buffer out if it is full.
    #[inline]
    pub fn spill(&mut self) -> io::Result<()> {
        if self.buffer.len() >= SPILL_BYTES { self.flush() } else { Ok(()) }
    }

    fn send(&self, bytes: &[u8]) -> io::Result<()> {
        let mut stdout = io::stdout().lock();
        match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(io::Error::new(error.kind(), format!("cannot write to standard output: {error}")))
            }
            Err(error) if self.stops_when_closed => Err(io::Error::new(error.kind(), ClosedPipe)),
            _ => Ok(()),
        }
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.len() >= SPILL_BYTES {
            self.flush()?;
            self.send(bytes)?;
        } else {
            self.buffer.extend_from_slice(bytes);
            self.spill()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let sent = self.send(&self.buffer);
        self.buffer.clear();
        sent
    }
}

impl Drop for Stdout {
    /// What was printed before an error still goes out.
    fn drop(&mut self) {
        drop(self.flush());
    }
}
