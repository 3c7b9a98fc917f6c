//! What each fuzz target does with an input. A check panics when the product breaks a promise.
//!
//! The checks are a member of the main workspace, which the targets are not, so that its lints keep them compiling.
#![expect(clippy::unwrap_used, reason = "a check fails by panicking")]

pub mod batch;
pub mod log;
pub mod report;
pub mod ring;
pub mod salvage;
pub mod spool;
pub mod symbols;
pub mod unwind;
