//! The commands that correct ratings, and that take the steps of the long work which follows from that.
//!
//! Ratings are shared state, so in a cluster even those steps go through the log. Each says how much it may do, and so
//! every replica has the same ratings after every entry.

use std::collections::BTreeMap;

use prost::{Message, Oneof};

use crate::{
    Origin,
    prepared::{PreparedDocument, Side},
};

/// One change to the ratings of one project.
#[derive(Clone, PartialEq, Message)]
pub struct Correct {
    /// The project.
    #[prost(string, tag = "1")]
    pub project: String,
    /// It is `None` only in an entry of a later release, which is refused.
    #[prost(oneof = "Correction", tags = "2, 3, 4, 5, 6, 7, 8")]
    pub correction: Option<Correction>,
}

/// What is to change.
#[derive(Clone, PartialEq, Oneof)]
pub enum Correction {
    /// Void a match, or let it stand again.
    #[prost(message, tag = "2")]
    Void(Box<Void>),
    /// Merge two players, or part an id from the player that it was merged into.
    #[prost(message, tag = "3")]
    Merge(Merge),
    /// Bar a player from the leaderboards, or admit them again.
    #[prost(message, tag = "4")]
    Bar(Bar),
    /// Begin to rescore the stored matches.
    #[prost(message, tag = "5")]
    BeginRescore(()),
    /// Take one step of that.
    #[prost(message, tag = "6")]
    Rescore(RescoreStep),
    /// Do so much work on the ratings that a change has reached.
    #[prost(uint64, tag = "7")]
    Replay(u64),
    /// Fold the outcomes before this key into the checkpoints.
    #[prost(bytes = "vec", tag = "8")]
    Settle(Vec<u8>),
}

/// An operator wants a match voided, or to stand again.
#[derive(Clone, PartialEq, Message)]
pub struct Void {
    /// The match.
    #[prost(string, tag = "1")]
    pub match_id: String,
    /// Whether it is to be void.
    #[prost(bool, tag = "2")]
    pub is_void: bool,
    /// Its document as it is to be, unless retention has removed that.
    #[prost(message, optional, tag = "3")]
    pub rewrite: Option<Rewrite>,
    /// The names in that document, by hashed id.
    #[prost(btree_map = "string, string", tag = "4")]
    pub names: BTreeMap<String, String>,
}

/// A stored match's new document. It was made outside any transaction, so it says what it was made from, and counts for
/// nothing if that has changed.
#[derive(Clone, PartialEq, Message)]
pub struct Rewrite {
    /// As much as is still known of where the match came from.
    #[prost(message, required, tag = "1")]
    pub origin: Origin,
    /// The document.
    #[prost(message, required, tag = "2")]
    pub document: PreparedDocument,
    /// The revision that it was made from.
    #[prost(uint64, tag = "3")]
    pub revision: u64,
    /// How many erasures there had been.
    #[prost(uint64, tag = "4")]
    pub erasures: u64,
    /// Whether it makes a new revision, which sinks are sent. It does not if it only says the same under newer rules.
    #[prost(bool, tag = "5")]
    pub is_news: bool,
}

/// An operator wants one id to count as another player's, or as its own again.
#[derive(Clone, PartialEq, Message)]
pub struct Merge {
    /// The hashed id that changes hands.
    #[prost(string, tag = "1")]
    pub player_id: String,
    /// The hashed id of the player who gets it, or `None` to undo that.
    #[prost(string, optional, tag = "2")]
    pub into: Option<String>,
}

/// An operator wants a player left off the leaderboards, or back on them.
#[derive(Clone, PartialEq, Message)]
pub struct Bar {
    /// The player's hashed id.
    #[prost(string, tag = "1")]
    pub player_id: String,
    /// Whether they are to be barred.
    #[prost(bool, tag = "2")]
    pub is_barred: bool,
}

/// What today's rules make of a stretch of a project's matches.
#[derive(Clone, PartialEq, Message)]
pub struct RescoreStep {
    /// The key of the outcome at which it begins. If the rescore is elsewhere by now, the step counts for nothing.
    #[prost(bytes = "vec", tag = "1")]
    pub from: Vec<u8>,
    /// Where the next step begins, or `None` if this is the last.
    #[prost(bytes = "vec", optional, tag = "2")]
    pub next: Option<Vec<u8>>,
    /// What it found.
    #[prost(message, required, tag = "3")]
    pub counts: RescoreCounts,
    /// The matches for which anything is to be stored.
    #[prost(message, repeated, tag = "4")]
    pub matches: Vec<Rescored>,
}

/// What a rescore, or a part of one, has found.
#[derive(Clone, Copy, PartialEq, Eq, Message)]
pub struct RescoreCounts {
    /// How many matches it has looked at.
    #[prost(uint64, tag = "1")]
    pub examined: u64,
    /// How many of those have other scores or another result.
    #[prost(uint64, tag = "2")]
    pub changed: u64,
    /// How many stay as they are, since their reports are no longer stored or cannot be read.
    #[prost(uint64, tag = "3")]
    pub skipped: u64,
}

/// One match as today's rules score it.
#[derive(Clone, PartialEq, Message)]
pub struct Rescored {
    /// Its document.
    #[prost(message, required, tag = "1")]
    pub rewrite: Rewrite,
    /// The mode whose ratings it moves.
    #[prost(string, tag = "2")]
    pub mode: String,
    /// Who played against whom.
    #[prost(message, repeated, tag = "3")]
    pub sides: Vec<Side>,
}

/// One step in giving an outcome to each match that an earlier release stored.
#[derive(Clone, PartialEq, Message)]
pub struct Inherit {
    /// The key among the documents' locators at which it begins. If the pass is elsewhere by now, it counts for nothing.
    #[prost(bytes = "vec", tag = "1")]
    pub from: Vec<u8>,
    /// Where the next step begins, or `None` if this is the last.
    #[prost(bytes = "vec", optional, tag = "2")]
    pub next: Option<Vec<u8>>,
    /// How many erasures there had been when the matches were read.
    #[prost(uint64, tag = "3")]
    pub erasures: u64,
    /// The matches.
    #[prost(message, repeated, tag = "4")]
    pub matches: Vec<InheritedMatch>,
}

/// A match that an earlier release stored, as that release rated it.
#[derive(Clone, PartialEq, Message)]
#[allow(missing_docs, reason = "the fields are those of the document")]
pub struct InheritedMatch {
    #[prost(string, tag = "1")]
    pub project: String,
    #[prost(string, tag = "2")]
    pub match_id: String,
    #[prost(uint64, tag = "3")]
    pub revision: u64,
    #[prost(int64, tag = "4")]
    pub time_unix_us: i64,
    #[prost(string, tag = "5")]
    pub mode: String,
    #[prost(message, repeated, tag = "6")]
    pub sides: Vec<Side>,
    /// Whether its own report voids it.
    #[prost(bool, tag = "7")]
    pub is_withdrawn: bool,
    /// What it did to the rating of each player whose history has it.
    #[prost(message, repeated, tag = "8")]
    pub effects: Vec<InheritedEffect>,
}

/// What an earlier release added to one player's standing for one match.
#[derive(Clone, PartialEq, Message)]
#[allow(missing_docs, reason = "the names say all")]
pub struct InheritedEffect {
    #[prost(string, tag = "1")]
    pub player_id: String,
    #[prost(string, tag = "2")]
    pub mode: String,
    #[prost(double, tag = "3")]
    pub rating_change: f64,
    #[prost(double, tag = "4")]
    pub normalized_score: f64,
}

impl Correct {
    /// `correction` for `project`.
    pub fn new(project: &str, correction: Correction) -> Self {
        Self { project: project.into(), correction: Some(correction) }
    }
}

impl std::ops::AddAssign for RescoreCounts {
    fn add_assign(&mut self, more: Self) {
        self.examined += more.examined;
        self.changed += more.changed;
        self.skipped += more.skipped;
    }
}
