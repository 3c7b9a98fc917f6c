//! The aggregator's side of SQL.
//!
//! Each statement runs in a process of its own, at a low priority and under a limit on its memory. So whatever it does, it
//! can be killed, and it takes nothing else with it. That process knows no project and never opens the store. It asks for
//! the rows that it needs, and gets them from ordinary reads, under the access of whoever gave the statement.

mod error;
mod pages;
mod parts;
mod process;
mod runner;

pub use error::SqlError;
pub use parts::SegmentListing;
pub use runner::{SqlLimits, SqlRunner};
