//! Limits and memory, under an allocator that counts.

mod allocator;
mod large;
mod refusals;
mod streaming;
#[path = "../support/mod.rs"]
mod support;

const MIB: usize = 1 << 20;
