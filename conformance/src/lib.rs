//! Tests implementations of HFile.
