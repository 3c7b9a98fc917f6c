//! The views: what the API reads. Every key starts with the project.
//!
//! Each module owns some tables and is the only one that writes them. Their rows are public, so that queries can read
//! them. Whatever can hold a player is opened through [`Erasures`](crate::Erasures).

pub mod crash_groups;
pub mod documents;
pub mod encounters;
pub mod events;
pub mod fleet;
pub mod heartbeats;
pub mod players;
pub(crate) mod shares;
pub mod slices;
pub mod stored_matches;
