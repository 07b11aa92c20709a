//! Reads, writes and verifies HFiles.
