//! The jobs that write, merge, rewrite and remove segments.
//!
//! They read the state and the files, and change the state only by commands. One [`Sealer`] does all of them, one after
//! another, so none has to reckon with another that is under way.
//!
//! | Modules | Job |
//! |---|---|
//! | [`cluster`] | The same for the segments that a cluster shares, and its snapshots |
//! | `sealer` | Takes a step of each job in turn, and remembers what has gone wrong |
//! | `sealing`, `merging`, `erasing`, `rolling_up`, `moving`, `sweeping`, `checking` | The jobs |
//! | [`unsealed`], `gathering`, `circumstances`, `rewriting` | Making the content of a segment, from rows or from other segments |
//! | `workshop`, `error` | What all of those work with |

mod checking;
mod circumstances;
pub mod cluster;
mod erasing;
mod error;
mod gathering;
mod merging;
mod moving;
mod rewriting;
mod rolling_up;
mod sealer;
mod sealing;
mod sweeping;
pub mod unsealed;
mod workshop;

pub use error::{Error, Result};
pub use sealer::Sealer;
pub use workshop::{Commit, carried_content};
