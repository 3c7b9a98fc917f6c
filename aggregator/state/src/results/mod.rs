//! The second stage of a commit: deciding, across a project's sources, what is new, and making items of it.

pub(crate) mod corrections;
pub(crate) mod crash_names;
pub(crate) mod keys;
pub(crate) mod removal;
pub(crate) mod seen;
pub(crate) mod stage;
