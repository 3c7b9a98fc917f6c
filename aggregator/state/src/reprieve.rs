//! A week in which an upgrade from version 1 costs no data.
//!
//! Version 1 counted only the bytes in a kind's own rows. The same data is now counted at several times that, and can
//! be past limits that it was well within. It keeps its room until the operator has had time to raise them.

use std::collections::BTreeMap;

use matchspool_model::DataKind;
use matchspool_queue::{Key, Read, Result, Table, Timeline, WriteTxn};
use prost::Message;

/// It has at most one row.
const REPRIEVE: Table<Reprieve> = Table::new("reprieve");

const REPRIEVE_DAYS: i64 = 7;
const DAY_MS: i64 = 24 * 60 * 60 * 1000;

/// The sizes that hold for now, where the settings allow less. The default allows nothing.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Reprieve {
    #[prost(int64, tag = "1")]
    until_ms: i64,
    /// By the kind's name.
    #[prost(btree_map = "string, uint64", tag = "2")]
    kind_bytes: BTreeMap<String, u64>,
    /// Of all kinds together.
    #[prost(uint64, tag = "3")]
    pub(crate) data_bytes: u64,
}

impl Reprieve {
    pub(crate) fn current(txn: &impl Read, timeline: &Timeline) -> Result<Self> {
        Ok(REPRIEVE.get(txn, &Key::default())?.filter(|reprieve| reprieve.days_left(timeline) > 0).unwrap_or_default())
    }

    pub(crate) fn grant(
        txn: &WriteTxn<'_>,
        size_of: impl Fn(DataKind) -> u64,
        data_bytes: u64,
        now_ms: i64,
    ) -> Result<()> {
        let kind_bytes = DataKind::ALL.map(|kind| (kind.name().into(), size_of(kind))).into();
        let until_ms = now_ms.saturating_add(REPRIEVE_DAYS * DAY_MS);
        REPRIEVE.put(txn, &Key::default(), &Self { until_ms, kind_bytes, data_bytes })
    }

    pub(crate) fn bytes_of(&self, kind: DataKind) -> u64 {
        self.kind_bytes.get(kind.name()).copied().unwrap_or(0)
    }

    /// Rounded up. It is 0 for one that is over.
    pub(crate) fn days_left(&self, timeline: &Timeline) -> u64 {
        let granted_ms = self.until_ms.saturating_sub(REPRIEVE_DAYS * DAY_MS);
        let is_running = |days: &i64| timeline.oldest_ms((REPRIEVE_DAYS - days) * DAY_MS) < granted_ms;
        (0..REPRIEVE_DAYS).take_while(|days| self.until_ms != 0 && is_running(days)).count() as u64
    }
}
