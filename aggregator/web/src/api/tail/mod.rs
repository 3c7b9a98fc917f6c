//! Records as they are committed, one JSON object a line.
//!
//! A tail never slows the aggregator. One that falls behind misses commits, and is told how many.

mod filter;
mod lines;
pub(super) mod stream;
