//! Where a replica stands in its cluster's log, and how it gets to stand in one.

use std::collections::BTreeMap;

use bytes::Bytes;
use matchspool_queue::{Key, Read, Result, Table, WriteTxn};
use prost::Message;

use crate::{
    Engine, ledger,
    replica::{
        Replica, copy,
        entry::{Body, Entry, Founding},
    },
};

pub(super) const POSITION: Table<Position> = Table::new("cluster_position");

/// It commits with what it describes.
#[derive(Clone, PartialEq, Message)]
pub struct Position {
    /// Names the log. Zero outside a cluster.
    #[prost(fixed64, tag = "1")]
    pub log: u64,
    /// That of the last entry applied.
    #[prost(uint64, tag = "2")]
    pub sequence: u64,
    #[prost(btree_map = "uint32, message", tag = "3")]
    pub(super) partitions: BTreeMap<u32, Cursor>,
    /// Saved before founding a log, so that the founder knows its own entry after a crash.
    #[prost(fixed64, tag = "4")]
    claim: u64,
    /// The store holds a part of a copy.
    #[prost(bool, tag = "5")]
    pub(super) is_partial: bool,
    /// By sink.
    #[prost(btree_map = "string, message", tag = "6")]
    pub(super) deliveries: BTreeMap<String, Progress>,
}

/// What the log has said about one sink.
#[derive(Clone, Copy, PartialEq, Message)]
pub(super) struct Progress {
    /// The last entry that gave it an item.
    #[prost(uint64, tag = "1")]
    pub(super) last_queued: u64,
    /// See `Delivery::settled_before`.
    #[prost(uint64, tag = "2")]
    pub(super) settled_before: u64,
}

/// How far one partition has got.
#[derive(Clone, Copy, PartialEq, Eq, Message)]
pub struct Cursor {
    /// The last entry that changed the partition's rows. A step that was built on an earlier one is void.
    #[prost(uint64, tag = "1")]
    pub(super) fence: u64,
    /// Names the stream that the batches came from.
    #[prost(fixed64, tag = "2")]
    pub input: u64,
    /// The last message taken from there.
    #[prost(uint64, tag = "3")]
    pub sequence: u64,
}

/// What a replica must do to follow a log that it has not followed before.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Admission {
    /// Its data is what the log starts from.
    Adopt,
    /// It has nothing, and the log tells everything. A copy would do as well.
    Replay,
    /// It needs another replica's data, and has nothing to lose by it.
    Copy,
    /// It has data of its own, which a copy would destroy.
    Refuse,
}

impl Position {
    /// How far `partition` has got.
    pub fn cursor(&self, partition: u32) -> Cursor {
        self.partitions.get(&partition).copied().unwrap_or_default()
    }

    pub(super) fn partial() -> Self {
        Self { is_partial: true, ..Self::default() }
    }

    /// Voids every step that is under way.
    pub(super) fn fence_all(&mut self) {
        for partition in 0..super::PARTITIONS {
            self.partitions.entry(partition).or_default().fence = self.sequence;
        }
    }

    pub(super) fn load(txn: &impl Read) -> Result<Self> {
        Ok(POSITION.get(txn, &Key::default())?.unwrap_or_default())
    }

    pub(super) fn save(&self, txn: &WriteTxn<'_>) -> Result<()> {
        POSITION.put(txn, &Key::default(), self)
    }

    fn is_blank(&self, txn: &impl Read) -> Result<bool> {
        Ok(self.is_partial || ledger::projects(txn)?.is_empty())
    }
}

impl Replica {
    /// Where it stands.
    pub fn position(&self) -> Result<Position> {
        self.engine().store().read(|txn| Position::load(txn))
    }

    /// The entry with which this replica offers its data as the start of an empty log.
    pub fn founding(&self, now_ms: i64) -> Result<Bytes> {
        let founding = self.engine().store().write(|txn| {
            let mut position = Position::load(txn)?;
            if position.claim == 0 {
                position.claim = self.id();
                position.save(txn)?;
            }
            Ok(Founding {
                claim: position.claim,
                from_nothing: position.is_blank(txn)?,
                former_log: position.log,
                former_sequence: position.sequence,
            })
        })?;
        Ok(self.entry(Body::Founding(founding), 0, now_ms))
    }

    /// Judges a new log by its `first` entry, if it still has that.
    pub fn admission(&self, first: Option<Bytes>) -> Result<Admission> {
        let founding = match first.and_then(|entry| Entry::decode(entry).ok()?.body) {
            Some(Body::Founding(founding)) => Some(founding),
            _ => None,
        };
        self.engine().store().read(|txn| {
            let position = Position::load(txn)?;
            let is_blank = position.is_blank(txn)?;
            Ok(match founding {
                Some(founding) if founding.claim == position.claim => Admission::Adopt,
                Some(founding) if is_blank && founding.from_nothing => Admission::Replay,
                // One that was further along has results that the founder lacks.
                Some(it)
                    if position.log != 0
                        && it.former_log == position.log
                        && it.former_sequence >= position.sequence =>
                {
                    Admission::Copy
                }
                _ if is_blank => Admission::Copy,
                _ => Admission::Refuse,
            })
        })
    }

    /// Takes the data as it is for the outcome of `log`'s first entry.
    pub fn adopt(&self, log: u64) -> Result<()> {
        self.engine().store().write(|txn| {
            let before = Position::load(txn)?;
            if before.is_partial {
                copy::clear(txn)?;
            }
            let mut position = Position { log, sequence: 1, partitions: before.partitions, ..Position::default() };
            position.fence_all();
            super::sinks::start_over(self, txn, &mut position)?;
            position.save(txn)
        })
    }
}

/// Whether the store, whose tables have these sizes, is a cluster's.
pub(crate) fn is_member(table_bytes: impl Fn(&str) -> u64) -> bool {
    table_bytes(POSITION.name()) > 0
}

/// Readies `engine` to run alone. If it was a replica, it can then no longer follow the log from where it was.
pub fn leave(engine: &Engine) -> Result<()> {
    if !is_member(|table| engine.store().table_bytes(table)) {
        return Ok(());
    }
    tracing::warn!("this data was a cluster's; from now on it is this aggregator's alone");
    engine.store().write(|txn| {
        if Position::load(txn)?.is_partial {
            copy::clear(txn)?;
        }
        POSITION.remove(txn, &Key::default())
    })
}
