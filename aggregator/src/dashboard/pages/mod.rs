//! The pages, in the order of the menu: fleet and server, builds, matches and scores, players, crashes and crash, runs,
//! encounters, pipeline.

pub(super) mod builds;
pub(super) mod crash;
pub(super) mod crashes;
pub(super) mod encounters;
pub(super) mod fleet;
pub(super) mod matches;
pub(super) mod pipeline;
pub(super) mod players;
pub(super) mod runs;
pub(super) mod scores;
pub(super) mod server;
