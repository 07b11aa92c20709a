//! Tests implementations of HFile.

mod case;
pub mod cases;
pub mod cleanup;
pub mod dialect;
mod feature;
pub mod fuzz;
pub mod generate;
mod implementation;
mod judge;
mod model;
pub mod mutate;
pub mod protocol;
mod queries;
pub mod recipe;
mod reference;
pub mod regression;
pub mod report;
mod session;
pub mod shrink;
pub mod store_request;
pub mod suite;
mod support;
mod trial;
mod verdict;

pub use case::{Case, Level};
pub use feature::Feature;
pub use implementation::Target;
pub use judge::judge;
pub use model::{Model, Secrets, Specimen, golden_cell, stored_cells};
pub use protocol::{Adapter, Fields, Part, Query, Refusal, Replies, Request, Verb, serve};
pub use reference::Reference;
pub use session::{DEFAULT_TIMEOUT, Identity, Session};
pub use suite::Suite;
pub use support::Support;
pub use trial::{DamageTrial, ReadTrial, StoreQuery, StoreTrial, Trial, WriteTrial};
pub use verdict::{Outcome, Verdict};
