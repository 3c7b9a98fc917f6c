//! The symbols that have been uploaded, by project and build id, and naming stacks from them.
//!
//! Like the views, they are each replica's own: an upload goes through a cluster's log, and each replica keeps it by its
//! own retention.

pub mod files;
mod namer;

pub use namer::Namer;
