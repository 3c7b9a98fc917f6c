//! The pages. Each has a `draw` function, and some lend a panel to another page.

pub(super) mod builds;
mod common;
pub(super) mod crash;
pub(super) mod crashes;
pub(super) mod encounters;
pub(super) mod fleet;
pub(super) mod leaderboard;
pub(super) mod matches;
pub(super) mod pipeline;
pub(super) mod player;
pub(super) mod rescore;
pub(super) mod runs;
pub(super) mod scores;
pub(super) mod server;
mod stalls;
