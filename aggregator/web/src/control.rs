//! What the routes ask of the running aggregator, apart from reading.

use std::{collections::BTreeMap, pin::Pin, sync::Arc};

use matchspool_model::{
    Item,
    command::{Disposal, Selection},
};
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

    /// Replays or discards the selected dead letters, and returns how many there were.
    fn dispose(&self, selection: Selection, disposal: Disposal) -> Pending<'_, u64>;
}

/// Why the aggregator did not do what it was asked. Either way, a retry can help.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ControlError {
    /// The change could not be stored, for this reason. It is answered with a 503.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    /// Too many such requests are under way, as this sentence says. It is answered with a 429.
    #[error("{0}")]
    TooMany(String),
}

/// What erasing a player has done. The erasure is in effect for every read at once.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Erasure)]
pub struct ErasureReport {
    /// The player's hashed id.
    pub player_id: String,
    /// How much of each kind was changed or removed. Until the erasure has finished, these are the counts so far.
    pub erased: BTreeMap<String, u64>,
    /// Whether the stored data has been rewritten too.
    pub finished: bool,
}
