//! Prepare: all the work on input that needs no transaction, and so can run on any core.
//!
//! A [`Preparer`] decodes a batch, vets it, hashes its ids, scores its reports and packs its documents. What comes out is
//! a command, which the state only has to store. Nothing here reads a clock, a socket or the store.

mod arrival;
mod assembly;
mod batch;
mod closing;
mod documents;
mod fingerprint;
mod holding;
mod matches;
mod presence;
mod present;
mod scored;
mod settings;
mod stored_matches;
mod vetting;

pub use arrival::Arrival;
pub use documents::pack_dead_batch;
pub use present::Present;
pub use scored::read_scored_match;
pub use settings::{Abilities, Preparer, ProjectSettings};
pub use stored_matches::StoredMatch;
