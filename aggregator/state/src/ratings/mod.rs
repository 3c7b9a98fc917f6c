//! Ratings, as a function of the matches that stand.
//!
//! Each match leaves an *outcome*: its sides, their places, and each player's share of the time. A project's outcomes
//! are stored in the order in which they count, and each has the ratings that its players left it with. So every outcome
//! is a checkpoint for those after it, and these hold:
//!
//! - A player's rating before an outcome is the one in their latest earlier *appearance*, or else in their *checkpoint*,
//!   which stands for all their matches that have no outcome any more.
//! - A change to an outcome costs no more than its own players unless one of them has a later match. If so, that player
//!   is *stale*, and a *replay* goes on from there through the outcomes that stale players reach.
//! - A *standing* is a copy of a player's latest rating for the leaderboards. A stale player's is renewed last.
//!
//! All of it is shared state. Only commands change it, and how far a step gets depends on nothing but that state.
//!
//! | Modules | Job |
//! |---|---|
//! | [`preview`], [`season`], [`history`], `schedule` | Reads, and the steps that are due |
//! | `rescoring`, `settling`, `moderation`, `placing` | What commands do |
//! | `replay` | Brings ratings up to date after a change |
//! | [`inheritance`] | The matches and ratings of earlier releases |
//! | `standings`, [`league`], `outcomes`, [`accounts`] | The tables |

pub mod accounts;
pub mod history;
pub mod inheritance;
pub mod league;
pub(crate) mod moderation;
pub(crate) mod outcomes;
pub(crate) mod placing;
pub mod preview;
pub(crate) mod replay;
pub(crate) mod rescoring;
mod schedule;
pub mod season;
pub(crate) mod settling;
pub(crate) mod standings;

pub use moderation::{MAX_IDS, Refusal};
pub use outcomes::Career;
pub use schedule::due_steps;
