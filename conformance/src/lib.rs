//! Tests implementations of HFile.

pub mod dialect;
pub mod generate;
pub mod recipe;
pub mod mutate;
