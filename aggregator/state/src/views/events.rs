//! Events until they are sealed: kept in the batches that they came in, and packed many batches to a row.
//!
//! Each row has a small summary, by which a filter skips most rows unread.

use std::collections::BTreeMap;

use bytes::Bytes;
use matchspool_model::{
    DataKind, Erasure, Origin,
    events::{EventBatch, value_hash},
    prepared::PreparedEvents,
};
use matchspool_proto::v1::{BatchHeader, Records};
use matchspool_queue::{Key, KeyRange, ROW_BYTES, Read, Result, Table, WriteTxn};
use prost::Message;

use super::shares;
use crate::{context::Context, erasures::Erasures};

/// By project and number, which is the order of arrival.
pub const ROWS: Table<EventRow> = Table::new(DataKind::Events.table());
/// Under the same keys as their rows.
pub const SUMMARIES: Table<RowSummary> = Table::new("event_summaries");

/// What a batch takes in its row besides itself.
const FRAMING_BYTES: usize = 4;

/// Some batches of one project.
#[derive(Clone, PartialEq, Message)]
pub struct EventRow {
    /// In the order of arrival.
    #[prost(message, repeated, tag = "1")]
    pub batches: Vec<StoredEvents>,
}

/// The events of one batch.
#[derive(Clone, PartialEq, Message)]
pub struct StoredEvents {
    /// Its server lacks the name and the host.
    #[prost(message, required, tag = "1")]
    pub origin: Origin,
    #[prost(message, required, tag = "2")]
    header: BatchHeader,
    #[prost(bytes = "bytes", tag = "3")]
    payload: Bytes,
    #[prost(uint64, tag = "4")]
    erasures_before: u64,
    /// Earlier releases kept neither the server's environment nor its labels.
    #[prost(bool, tag = "5")]
    pub has_labels: bool,
}

/// What is known of a row without reading it.
#[derive(Clone, PartialEq, Message)]
pub struct RowSummary {
    /// When it was stored.
    #[prost(int64, tag = "1")]
    pub stored_ms: i64,
    /// The time of its earliest event.
    #[prost(int64, tag = "2")]
    pub first_unix_us: i64,
    /// The time of its latest.
    #[prost(int64, tag = "3")]
    pub last_unix_us: i64,
    /// Sorted. See [`PreparedEvents::value_hashes`].
    #[prost(fixed32, repeated, tag = "4")]
    value_hashes: Vec<u32>,
    /// The lowest among its batches.
    #[prost(uint64, tag = "5")]
    erasures_before: u64,
}

/// The rows that a transaction is filling, by project.
#[derive(Default)]
pub(crate) struct Packer(BTreeMap<String, OpenRow>);

struct OpenRow {
    row: EventRow,
    bytes: usize,
    summary: RowSummary,
}

impl StoredEvents {
    /// The events, less the erased players.
    pub fn open(&self, erasures: &Erasures) -> Records {
        let mut records = self.batch().open();
        for erasure in erasures.reaching(&self.origin.project, self.erasures_before) {
            erasure.take_out_of(&mut records);
        }
        records
    }

    /// Its size once decompressed, which is what opening it costs.
    pub fn plain_bytes(&self) -> usize {
        self.batch().plain_bytes()
    }

    fn batch(&self) -> EventBatch {
        EventBatch { header: self.header.clone(), payload: self.payload.clone(), counts: Vec::new() }
    }
}

impl RowSummary {
    /// Whether a filter for `value` may find something in the row. A `false` is certain.
    pub fn may_hold(&self, value: &str) -> bool {
        self.value_hashes.binary_search(&value_hash(value)).is_ok()
    }

    fn new(stored_ms: i64, erasures_before: u64) -> Self {
        Self { stored_ms, first_unix_us: i64::MAX, erasures_before, ..Self::default() }
    }

    fn add(&mut self, events: &PreparedEvents, erasures_before: u64) {
        self.first_unix_us = self.first_unix_us.min(events.first_unix_us);
        self.last_unix_us = self.last_unix_us.max(events.last_unix_us);
        self.erasures_before = self.erasures_before.min(erasures_before);
        self.value_hashes.extend(&events.value_hashes);
    }

    fn save(mut self, txn: &WriteTxn<'_>, key: &Key) -> Result<()> {
        self.value_hashes.sort_unstable();
        self.value_hashes.dedup();
        SUMMARIES.put(txn, key, &self)
    }
}

impl Packer {
    pub(crate) fn add(&mut self, context: Context<'_>, origin: &Origin, events: &PreparedEvents) -> Result<()> {
        let mut kept = origin.clone();
        (kept.server.name, kept.server.host) = Default::default();
        let stored = StoredEvents {
            origin: kept,
            header: events.batch.header.clone(),
            payload: events.batch.payload.clone(),
            erasures_before: context.erasures_before,
            has_labels: true,
        };
        let bytes = stored.encoded_len() + FRAMING_BYTES;

        let open = self.0.entry(origin.project.clone()).or_insert_with(|| OpenRow::new(context));
        if open.bytes > 0 && open.bytes + bytes > ROW_BYTES {
            std::mem::replace(open, OpenRow::new(context)).save(context.txn, &origin.project)?;
        }
        open.summary.add(events, context.erasures_before);
        open.row.batches.push(stored);
        open.bytes += bytes;
        Ok(())
    }

    /// Writes the rows as they are.
    pub(crate) fn save(&mut self, txn: &WriteTxn<'_>) -> Result<()> {
        std::mem::take(&mut self.0).into_iter().try_for_each(|(project, open)| open.save(txn, &project))
    }
}

impl OpenRow {
    fn new(context: Context<'_>) -> Self {
        Self { row: EventRow::default(), bytes: 0, summary: RowSummary::new(context.now_ms, context.erasures_before) }
    }

    fn save(self, txn: &WriteTxn<'_>, project: &str) -> Result<()> {
        let key = Key::of(project).number(txn.next_number(ROWS.name())?);
        shares::charge(txn, project, DataKind::Events, 0, || ROWS.put(txn, &key, &self.row))?;
        self.summary.save(txn, &key)
    }
}

/// The size of each project's rows.
pub fn bytes_by_project(txn: &impl Read) -> Result<Vec<(String, u64)>> {
    let shares = shares::all(txn)?.into_iter().filter(|share| share.kind == DataKind::Events);
    Ok(shares.map(|share| (share.project, share.size.bytes)).collect())
}

/// When the project's first row was stored, and its key.
pub(crate) fn oldest(txn: &impl Read, project: &str) -> Result<Option<(i64, Key)>> {
    let first = SUMMARIES.first(txn, &KeyRange::under(&Key::of(project)))?;
    Ok(first.map(|(key, summary)| (summary.stored_ms, key)))
}

pub(crate) fn remove(txn: &WriteTxn<'_>, project: &str, key: &Key) -> Result<()> {
    shares::charge(txn, project, DataKind::Events, 0, || ROWS.remove(txn, key))?;
    SUMMARIES.remove(txn, key)
}

/// Sums up `row` again, if damage has cost its summary.
pub(crate) fn reindex(context: Context<'_>, project: &str, key: &Key, row: &EventRow) -> Result<()> {
    let txn = context.txn;
    shares::ensure(txn, project, DataKind::Events)?;
    let next = SUMMARIES.first(txn, &KeyRange::under(&Key::of(project)).from(key.clone()))?;
    if next.as_ref().is_some_and(|(next_key, _)| next_key == key) {
        return Ok(());
    }
    // It was stored no later than the next row.
    let mut summary = RowSummary::new(next.map_or(context.now_ms, |(_, next)| next.stored_ms), u64::MAX);
    for stored in &row.batches {
        txn.add_work(stored.plain_bytes());
        summary
            .add(&PreparedEvents::new(&stored.origin, &stored.batch().open(), stored.batch()), stored.erasures_before);
    }
    summary.save(txn, key)
}

/// Takes the player's id out of the row with this `summary`, and returns how many of its batches had it.
pub(crate) fn erase(txn: &WriteTxn<'_>, erasure: &Erasure, key: &Key, summary: &RowSummary) -> Result<u64> {
    /// Decoding events and encoding them again takes about as long as storing so many times their bytes.
    const COST_FACTOR: usize = 4;

    if !erasure.reaches(&erasure.project, summary.erasures_before) || !summary.may_hold(&erasure.player_id) {
        return Ok(0);
    }
    let mut row = ROWS.get(txn, key)?.unwrap_or_default();
    let mut changed = 0;
    for stored in row.batches.iter_mut().filter(|stored| erasure.reaches(&erasure.project, stored.erasures_before)) {
        txn.add_work(COST_FACTOR * stored.plain_bytes());
        if let Some(batch) = erasure.events(&stored.batch()) {
            (stored.header, stored.payload) = (batch.header, batch.payload);
            changed += 1;
        }
    }
    if changed > 0 {
        shares::charge(txn, &erasure.project, DataKind::Events, 0, || ROWS.put(txn, key, &row))?;
    }
    Ok(changed)
}
