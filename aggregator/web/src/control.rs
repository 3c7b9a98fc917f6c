//! What the routes ask of the running aggregator, apart from reading.

use std::{collections::BTreeMap, pin::Pin, sync::Arc};

use matchspool_model::{
    Item,
    command::{Disposal, Selection},
    diagnosis::{Triage, Upload},
};
use matchspool_query::DryRun;
use serde::Serialize;
use tokio::sync::broadcast;
use utoipa::ToSchema;

/// An answer of the aggregator's that takes some time.
pub type Pending<'a, T> = Pin<Box<dyn Future<Output = Result<T, ControlError>> + Send + 'a>>;

/// What the routes ask of the running aggregator, apart from reading.
pub trait Control: Send + Sync + 'static {
    /// Why no batch is being applied just now, if there is a reason.
    fn trouble(&self) -> Option<String>;

    /// What its cluster says of itself, if it is one of a cluster.
    fn cluster_status(&self) -> Option<serde_json::Value>;

    /// Whether its settings name this project.
    fn is_configured(&self, project: &str) -> bool;

    /// The names of the metrics in its scoring rules, in alphabetical order. The CSV of matches has columns for each.
    fn metric_names(&self) -> Vec<String>;

    /// Follows the items of each commit.
    fn subscribe(&self) -> broadcast::Receiver<Arc<[Item]>>;

    /// Erases a player. When this returns, the erasure is in effect for every read.
    fn erase_player(&self, project: String, raw_or_hashed_id: String) -> Pending<'_, ErasureReport>;

    /// The stored form of a player's id, which is given raw or hashed.
    fn hashed_id(&self, project: &str, raw_or_hashed_id: &str) -> String;

    /// Makes a correction, and waits a little for the ratings to follow. Says whether they have.
    fn moderate(&self, project: String, moderation: Moderation) -> Pending<'_, bool>;

    /// Begins to apply its rules to a project's stored matches, or only to work out what that would do.
    fn begin_rescore(&self, project: String, is_dry_run: bool) -> Pending<'_, ()>;

    /// The project's latest dry run on this aggregator.
    fn dry_run(&self, project: &str) -> Option<DryRun>;

    /// The version of its scoring rules.
    fn rules_version(&self) -> String;

    /// Takes one step in uploading symbols.
    fn upload(&self, step: Upload) -> Pending<'_, ()>;

    /// Stores a decision about a crash group.
    fn triage(&self, triage: Triage) -> Pending<'_, ()>;

    /// Replays or discards the selected dead letters, and returns how many there were.
    fn dispose(&self, selection: Selection, disposal: Disposal) -> Pending<'_, u64>;
}

/// A correction that an operator makes. Each has its opposite, and each can be repeated. Ids are hashed.
#[derive(Debug, Clone)]
#[allow(missing_docs, reason = "the names of the fields say all")]
pub enum Moderation {
    /// Void a match, or let it stand again.
    Void { match_id: String, is_void: bool },
    /// Merge a player into another or, without one, part an id from the player that it was merged into.
    Merge { player_id: String, into: Option<String> },
    /// Bar a player from the leaderboards, or admit them again.
    Bar { player_id: String, is_barred: bool },
}

/// Why the aggregator did not do what it was asked.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ControlError {
    /// The change could not be stored, for this reason. It is answered with a 503.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    /// Too many such requests are under way, as this sentence says. It is answered with a 429.
    #[error("{0}")]
    TooMany(String),
    /// This sentence says what there is no such thing as. It is answered with a 404.
    #[error("{0}")]
    NotFound(String),
    /// This sentence says why it cannot be done. It is answered with a 409.
    #[error("{0}")]
    Impossible(String),
}

/// What erasing a player has done. The erasure is in effect for every read at once.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Erasure)]
pub struct ErasureReport {
    /// The player's hashed id.
    pub player_id: String,
    /// The other ids of a merged player, which are erased too and are not in the counts.
    pub merged_ids: Vec<String>,
    /// How much of each kind was changed or removed. Until the erasure has finished, these are the counts so far.
    pub erased: BTreeMap<String, u64>,
    /// Whether the stored data has been rewritten too.
    pub finished: bool,
}
