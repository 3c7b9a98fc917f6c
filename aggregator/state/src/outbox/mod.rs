//! The items that wait for each sink, and what became of the others.
//!
//! An item joins the outbox of every sink that wants it, in the transaction that makes the item. It leaves once the sink
//! has taken or refused it. In a cluster, every replica fills every outbox, one delivers it, and that one tells the
//! others how far it has got.

mod accounts;
pub mod dead_letters;
mod queue;
pub(crate) mod settling;
pub(crate) mod sharing;

pub use accounts::Accounts;
pub use queue::Outbox;
pub(crate) use queue::{ROW_COUNTER, decode_row, enqueue, is_sink_table, rows_through};
