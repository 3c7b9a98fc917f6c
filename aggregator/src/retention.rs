//! How long and how much of each kind of data is kept, and the work that keeps it so.
//!
//! Age counts from when the aggregator stored something, so an old log that is imported today is kept like any other.
//! Only heartbeats age by their own time.

use std::time::Duration;

use matchspool_queue::{Key, KeyRange, Result, Store, Table, WriteTxn};
use prost::Message;

use crate::{
    engine::Context,
    results, sinks,
    views::{
        crash_groups,
        documents::{self, Collection},
        encounters, events, fleet, heartbeats, players,
    },
};

/// By table: the key at which its sweep goes on.
const SWEEPS: Table<Vec<u8>> = Table::new("sweeps");

/// The most rows of one kind that one transaction removes or looks at, which keeps ingest from waiting long.
const BUDGET: usize = 2_000;

/// The limits of every kind of data.
#[derive(Debug, Clone)]
pub struct Retention([Limit; DataKind::ALL.len()]);

/// Whichever is reached first, the oldest data goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limit {
    /// The longest that it is kept.
    pub max_age: Duration,
    /// The most that is kept, over all projects.
    pub max_bytes: u64,
}

/// What has a [`Limit`] of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the API's list of the same name")]
#[non_exhaustive]
pub enum DataKind {
    Matches,
    Crashes,
    Sessions,
    Runs,
    Diagnostics,
    Encounters,
    Frames,
    DeadBatches,
    Events,
    /// Past their limit, heartbeats become roll-ups.
    Heartbeats,
    Rollups,
}

impl DataKind {
    /// Every kind.
    pub const ALL: [Self; 11] = [
        Self::Matches,
        Self::Crashes,
        Self::Sessions,
        Self::Runs,
        Self::Diagnostics,
        Self::Encounters,
        Self::Frames,
        Self::DeadBatches,
        Self::Events,
        Self::Heartbeats,
        Self::Rollups,
    ];

    /// Its name in settings.
    pub fn name(self) -> &'static str {
        match self {
            Self::DeadBatches => "dead_batches",
            Self::Rollups => "rollups",
            other => other.table(),
        }
    }

    fn collection(self) -> Option<Collection> {
        Some(match self {
            Self::Matches => Collection::Matches,
            Self::Crashes => Collection::Crashes,
            Self::Sessions => Collection::Sessions,
            Self::Runs => Collection::Runs,
            Self::Diagnostics => Collection::Diagnostics,
            Self::Encounters => Collection::Encounters,
            Self::Frames => Collection::Frames,
            Self::DeadBatches => Collection::DeadBatches,
            Self::Events | Self::Heartbeats | Self::Rollups => return None,
        })
    }

    pub(crate) fn table(self) -> &'static str {
        match (self.collection(), self) {
            (Some(collection), _) => collection.name(),
            (None, Self::Events) => events::ROWS.name(),
            (None, Self::Heartbeats) => heartbeats::RECENT.name(),
            (None, _) => heartbeats::ROLLED_UP.name(),
        }
    }

    fn default_limit(self) -> Limit {
        let (days, mib) = match self {
            Self::Matches => (365, 8192),
            Self::Crashes | Self::Runs | Self::Encounters => (90, 1024),
            Self::Sessions => (90, 512),
            Self::Diagnostics => (30, 512),
            Self::Frames => (7, 512),
            Self::DeadBatches => (30, 256),
            Self::Events => (7, 4096),
            Self::Heartbeats => (1, 2048),
            Self::Rollups => (90, 2048),
        };
        Limit { max_age: Duration::from_secs(days * 24 * 60 * 60), max_bytes: mib << 20 }
    }
}

impl Retention {
    /// The limit of one kind.
    pub fn limit(&self, kind: DataKind) -> Limit {
        self.0[kind as usize]
    }

    /// Changes the limit of one kind.
    pub fn set(&mut self, kind: DataKind, limit: Limit) {
        self.0[kind as usize] = limit;
    }

    pub(crate) fn is_exceeded(&self, store: &Store) -> bool {
        DataKind::ALL.into_iter().any(|kind| store.table_bytes(kind.table()) > self.limit(kind).max_bytes)
    }
}

impl Default for Retention {
    fn default() -> Self {
        Self(DataKind::ALL.map(DataKind::default_limit))
    }
}

impl Limit {
    /// What was stored before this has expired.
    pub(crate) fn oldest_ms(self, now_ms: i64) -> i64 {
        now_ms.saturating_sub(i64::try_from(self.max_age.as_millis()).unwrap_or(i64::MAX))
    }
}

/// Does a bounded share of the removing that is due, and says whether that was all.
pub(crate) fn enforce(context: Context<'_>) -> Result<bool> {
    let limit = |kind| context.config.retention.limit(kind);
    let oldest_ms = |kind| limit(kind).oldest_ms(context.now_ms);

    let mut finished = events::trim(context, limit(DataKind::Events), 4 * BUDGET)?;
    finished &= heartbeats::age(context, limit(DataKind::Heartbeats), limit(DataKind::Rollups))?;
    for kind in DataKind::ALL {
        if let Some(collection) = kind.collection() {
            finished &= documents::trim(context, collection, limit(kind), BUDGET)?;
        }
    }
    fleet::forget_builds(context, oldest_ms(DataKind::Rollups))?;
    crash_groups::forget(context, oldest_ms(DataKind::Crashes))?;
    encounters::forget(context, oldest_ms(DataKind::Encounters))?;
    players::forget_history(context, oldest_ms(DataKind::Matches))?;
    results::forget_old_keys(context)?;
    sinks::forget_removed_sinks(context)?;
    Ok(finished)
}

/// The next rows of a walk through `table` that goes round and round, for tables that are not ordered by age.
pub(crate) fn sweep<V: Message + Default>(txn: &WriteTxn<'_>, table: &Table<V>) -> Result<Vec<(Key, V)>> {
    let name = Key::of(table.name());
    let from = SWEEPS.get(txn, &name)?.unwrap_or_default();
    let mut rows = table.list(txn, &KeyRange::all().from(from[..].into()), BUDGET + 1)?;
    let next = rows.drain(rows.len().min(BUDGET)..).next().map(|(key, _)| key.as_bytes().to_vec()).unwrap_or_default();
    if next != from {
        SWEEPS.put(txn, &name, &next)?;
    }
    Ok(rows)
}

/// Removes the rows of the next [`sweep`] that have `expired`.
pub(crate) fn remove_where<V: Message + Default>(
    txn: &WriteTxn<'_>,
    table: &Table<V>,
    expired: impl Fn(&V) -> bool,
) -> Result<()> {
    sweep(txn, table)?.iter().filter(|(_, row)| expired(row)).try_for_each(|(key, _)| table.remove(txn, key))
}
