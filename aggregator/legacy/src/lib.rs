//! Reads what version 1 of the aggregator wrote, and gives today's types for it.
//!
//! Version 1 stored documents as JSON, and its results log carried table rows and unscored reports. This crate is the
//! only code that knows those forms. They never change, so it changes only when a type that it fills does.

mod documents;
mod json;
mod log;
mod rows;

pub use log::read_entry;
pub use rows::{held_batch, stored_document, upgrade_outbox_row};
