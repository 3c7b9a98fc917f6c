//! Where a replica stands in its cluster's log.

use std::collections::BTreeMap;

use matchspool_model::{Cursor, PARTITIONS};
use matchspool_queue::{Key, Read, Result, Table, WriteTxn};
use prost::Message;

use crate::stamps::RecentStamps;

/// It has one row, and none outside a cluster.
pub(crate) const POSITION: Table<Position> = Table::new("cluster_position");

/// It has at most one row. Unlike the generation of the segments, it does not count purges, after which a courier need resend nothing.
const COPIES_BEGUN: Table<u64> = Table::new("local/copies_begun");

/// Starts the names of the tables that are about one aggregator, and so are not copied to another.
pub(crate) const LOCAL_TABLES: &str = "local/";

/// Where a replica stands in its cluster's log. It commits with what it describes.
#[derive(Clone, PartialEq, Message)]
pub struct Position {
    /// Names the log. Zero outside a cluster.
    #[prost(fixed64, tag = "1")]
    pub log: u64,
    /// That of the last entry that is applied whole.
    #[prost(uint64, tag = "2")]
    pub sequence: u64,
    #[prost(btree_map = "uint32, message", tag = "3")]
    pub(crate) partitions: BTreeMap<u32, Cursor>,
    /// Saved before founding a log, so that the founder knows its own entry after a crash.
    #[prost(fixed64, tag = "4")]
    pub(crate) claim: u64,
    /// The store holds only a part of a copy.
    #[prost(bool, tag = "5")]
    pub(crate) is_partial: bool,
    /// By sink.
    #[prost(btree_map = "string, message", tag = "6")]
    pub(crate) deliveries: BTreeMap<String, DeliveryProgress>,
    /// The highest version among the entries so far.
    #[prost(uint32, tag = "7")]
    pub(crate) log_version: u32,
    /// How many commands of the entry after `sequence` are applied, if it takes several transactions.
    #[prost(uint64, tag = "8")]
    pub(crate) commands_applied: u64,
    /// The outbox rows up to this number were waiting when the log began, and count as its first entry's.
    #[prost(uint64, tag = "9")]
    pub(crate) rows_before_log: u64,
    /// The times of the latest entries.
    #[prost(message, required, tag = "10")]
    pub(crate) stamps: RecentStamps,
}

/// What the log has said about one sink.
#[derive(Clone, Copy, PartialEq, Message)]
pub(crate) struct DeliveryProgress {
    /// The last entry that gave it an item.
    #[prost(uint64, tag = "1")]
    pub(crate) last_queued: u64,
    /// See [`Delivery::settled_before`](matchspool_model::command::Delivery::settled_before).
    #[prost(uint64, tag = "2")]
    pub(crate) settled_before: u64,
}

impl Position {
    /// How far `partition` has got.
    pub fn cursor(&self, partition: u32) -> Cursor {
        self.partitions.get(&partition).copied().unwrap_or_default()
    }

    /// `None` outside a cluster.
    pub(crate) fn load(txn: &impl Read) -> Result<Option<Self>> {
        POSITION.get(txn, &Key::default())
    }

    pub(crate) fn save(&self, txn: &WriteTxn<'_>) -> Result<()> {
        POSITION.put(txn, &Key::default(), self)
    }

    /// Voids every entry that was built on a partition's cursor from before the log's entry number `sequence`.
    pub(crate) fn fence_all(&mut self, sequence: u64) {
        for partition in 0..PARTITIONS {
            self.partitions.insert(partition, self.cursor(partition).fenced_at(sequence));
        }
    }

    /// The log's entry number `sequence` has given `sink` an item.
    pub(crate) fn note_queued(&mut self, sink: &str, sequence: u64) {
        let progress = self.deliveries.entry(sink.into()).or_default();
        progress.last_queued = progress.last_queued.max(sequence);
    }

    pub(crate) fn delivery(&self, sink: &str) -> DeliveryProgress {
        self.deliveries.get(sink).copied().unwrap_or_default()
    }
}

/// How often the store's data has been removed to make way for another replica's. A row's number means nothing across that.
pub fn copies_begun(txn: &impl Read) -> Result<u64> {
    Ok(COPIES_BEGUN.get(txn, &Key::default())?.unwrap_or(0))
}

pub(crate) fn begin_copy(txn: &WriteTxn<'_>) -> Result<()> {
    COPIES_BEGUN.update(txn, &Key::default(), |copies| *copies += 1)?;
    Position { is_partial: true, ..Position::default() }.save(txn)
}
