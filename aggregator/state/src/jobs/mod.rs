//! Jobs: all that is long, done in steps that take turns with ingest.
//!
//! A job keeps its cursor in the store, in the transaction of the step that moved it, so it goes on after a crash. Each
//! module has a function that says whether its job is due, which only reads, and one that takes a step.

mod closed_matches;
pub(crate) mod erasure;
mod history;
mod outboxes;
mod reindex;
mod retention;
mod rollup;
mod schedule;
pub(crate) mod sealing;
mod summaries;
mod symbols;
mod upgrade;

pub use schedule::{DueJob, Remaining};
pub(crate) use schedule::{are_rows_in_order, due, keep_up, space, step};
