//! The columns of every table but those of events. Once released, a column keeps its name, its type and its meaning.

mod common;
mod diagnosis;
mod frames;
mod matches;
mod play;

pub use diagnosis::{crashes, diagnostics, sessions};
pub use frames::{HeartbeatRow, frame_details, heartbeats};
pub use matches::{MatchPlayerRow, MatchRow, RatingRow, match_players, matches, merges, ratings};
pub use play::{encounters, runs};
