//! Reads the log of a Quake 3 family server as match reports and kill events.
//!
//! The crate is pure: bytes go into a [`Reader`] in pieces of any size, and [`Output`]s come out. Memory does not grow
//! with the log. The same lines always give the same match ids and kill ordinals, so a log can be read again, whole
//! or after it has grown, without making a second copy of anything.
//!
//! The module `text` turns bytes into lines and what they say, `games` finds the games among those, `game` follows one,
//! and `report` makes its report. All that differs between the games as products is data in `titles`.
//!
//! ```
//! use matchspool_gamelog::{Output, Reader};
//! use matchspool_scoring::Privacy;
//!
//! let log = br"
//!   0:00 InitGame: \g_gametype\0\mapname\oa_dm1
//!   0:09 Kill: 0 1 10: Ada killed Bo by MOD_RAILGUN
//!   0:09 Exit: Fraglimit hit.
//! ";
//! let mut reader = Reader::new("eu1", Privacy::new("default"));
//! let mut found = Vec::new();
//! reader.feed(log, &mut found);
//! reader.finish(&mut found);
//!
//! assert!(matches!(&found[..], [Output::Kill(_), Output::Match(report)] if report.is_complete()));
//! ```

mod fingerprint;
mod game;
mod games;
mod reader;
mod report;
mod summary;
mod text;
mod titles;

use matchspool_scoring::Report;
use serde::{Deserialize, Serialize};

pub use reader::{Checkpoint, Reader};
pub use summary::{Recognition, Summary};
pub use text::is_json_log;

/// Something that a log told of.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Output {
    /// A match. It can come again under the same id, as a later revision.
    Match(Report),
    /// A death.
    Kill(Kill),
}

/// A death outside warm-up.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Kill {
    /// The id of the match that it happened in.
    pub match_id: String,
    /// Tells the kill from the match's others. Ordinals count from 0, but can have gaps.
    pub ordinal: u64,
    /// The hashed id of the killer; `None` for the world, or anything else that is no player.
    pub killer_id: Option<String>,
    /// The hashed id of the victim.
    pub victim_id: String,
    /// The means of death, such as `MOD_RAILGUN`.
    pub weapon: String,
    /// Who died by whose hand.
    pub kind: KillKind,
    /// The time into the match, if the log has a clock.
    pub match_seconds: Option<u64>,
    /// The match was already decided.
    pub after_exit: bool,
    /// The match's map, if the log has said.
    #[serde(default)]
    pub map: Option<String>,
    /// Its mode, if that is known by now.
    #[serde(default)]
    pub mode: Option<String>,
}

/// Who died by whose hand.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub enum KillKind {
    /// An opponent's.
    Frag,
    /// A teammate's.
    TeamKill,
    /// Their own.
    Suicide,
    /// Nobody's: lava, a fall, a crusher, a creature.
    World,
}

impl KillKind {
    /// `frag`, `team_kill`, `suicide` or `world`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Frag => "frag",
            Self::TeamKill => "team_kill",
            Self::Suicide => "suicide",
            Self::World => "world",
        }
    }
}
