//! The items that wait for each sink, and the count of what became of the others.
//!
//! A sink has a table of its own, keyed by lane and row number. A row is removed when all of it is settled, so the
//! first row of a lane is the sink's cursor there.

use std::ops::ControlFlow;

use bytes::Bytes;
use matchspool_proto::v1::Records;
use matchspool_queue::{Key, KeyRange, Read, Result, Store, Table, WriteTxn};
use prost::Message;

use crate::{
    Item, ItemKind, Origin,
    engine::Context,
    item::Body,
    render,
    sinks::protocol::{Outgoing, json_bytes},
};

const TABLE_PREFIX: &str = "sink/";
const ACCOUNTS: Table<Accounts> = Table::new("sink_accounts");

/// What became of a sink's items. Each that it was given is in exactly one of these figures.
#[derive(Clone, Copy, PartialEq, Eq, Message)]
#[non_exhaustive]
pub struct Accounts {
    /// In its outbox.
    #[prost(uint64, tag = "1")]
    pub waiting: u64,
    /// Taken by the receiver.
    #[prost(uint64, tag = "2")]
    pub delivered: u64,
    /// Refused, and kept as dead letters.
    #[prost(uint64, tag = "3")]
    pub dead: u64,
    /// Given up for lack of room, or lost to damage.
    #[prost(uint64, tag = "4")]
    pub dropped: u64,
    /// Left to another aggregator, erased, or discarded by an operator.
    #[prost(uint64, tag = "5")]
    pub skipped: u64,
    /// Rises when rows change in a way that a courier must not miss.
    #[prost(uint64, tag = "6")]
    pub(super) edition: u64,
}

/// Matches and crashes are sent first and dropped last.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Lane {
    Urgent,
    Bulk,
}

/// One item as it is stored. A block of events stays a block, so that intake does not pay for their JSON.
#[derive(Clone, PartialEq, Message)]
pub(super) struct Row {
    /// An [`ItemKind::name`].
    #[prost(string, tag = "1")]
    pub(super) kind: String,
    #[prost(string, tag = "2")]
    pub(super) key: String,
    #[prost(uint64, tag = "3")]
    pub(super) revision: u64,
    #[prost(int64, tag = "4")]
    pub(super) time_unix_us: i64,
    #[prost(message, required, tag = "5")]
    pub(super) origin: Origin,
    #[prost(int64, tag = "6")]
    pub(super) queued_ms: i64,
    /// See [`Outbox::skip_before`].
    #[prost(uint64, tag = "7")]
    pub(super) mark: u64,
    /// The items in it.
    #[prost(uint64, tag = "8")]
    pub(super) count: u64,
    /// JSON, unless it is a block of events.
    #[prost(bytes = "bytes", tag = "9")]
    pub(super) document: Bytes,
    /// An encoded `Records`.
    #[prost(bytes = "bytes", tag = "10")]
    pub(super) events: Bytes,
    /// Why the receiver refused it, if it is a dead letter.
    #[prost(string, tag = "11")]
    pub(super) refusal: String,
}

/// One sink's part of the store.
pub(crate) struct Outbox {
    name: String,
    table: String,
}

/// Puts `items` in the outbox of each sink that wants them. `mark` never falls: see [`Outbox::skip_before`].
pub(crate) fn enqueue(context: Context<'_>, items: &[Item], mark: u64) -> Result<()> {
    let mut rows: Vec<Option<Row>> = Vec::new();
    for sink in context.config.sinks.iter().filter(|sink| items.iter().any(|item| sink.wants(item))) {
        rows.resize(items.len(), None);
        let wanted = items.iter().zip(&mut rows).filter(|(item, _)| sink.wants(item));
        let wanted = wanted.map(|(item, row)| &*row.get_or_insert_with(|| Row::new(item, mark, context.now_ms)));
        Outbox::of(&sink.name).append(context.txn, wanted, sink.quota_bytes)?;
    }
    Ok(())
}

/// What all outboxes and dead letters take.
pub(crate) fn bytes_held(store: &Store) -> u64 {
    store.tables().iter().filter(|table| table.starts_with(TABLE_PREFIX)).map(|table| store.table_bytes(table)).sum()
}

impl Outbox {
    pub(crate) fn of(sink: &str) -> Self {
        Self { name: sink.to_owned(), table: format!("{TABLE_PREFIX}{sink}/outbox") }
    }

    /// Those of every sink that was ever given an item.
    pub(super) fn all(txn: &impl Read) -> Result<Vec<Self>> {
        Ok(ACCOUNTS
            .list(txn, &KeyRange::all(), usize::MAX)?
            .iter()
            .map(|(key, _)| Self::of(&key.parts().text()))
            .collect())
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn table(&self) -> &str {
        &self.table
    }

    pub(super) fn dead_letter_table(&self) -> String {
        format!("{TABLE_PREFIX}{}/dead_letters", self.name)
    }

    pub(crate) fn accounts(&self, txn: &impl Read) -> Result<Accounts> {
        Ok(ACCOUNTS.get(txn, &Key::of(&self.name))?.unwrap_or_default())
    }

    /// How long the oldest item has waited.
    pub(crate) fn lag_seconds(&self, txn: &impl Read, now_ms: i64) -> Result<f64> {
        let waits = self.heads(txn)?.into_iter().map(|row| now_ms.saturating_sub(row.queued_ms));
        Ok(waits.fold(0, i64::max) as f64 / 1000.0)
    }

    /// The lowest mark among the waiting items.
    pub(crate) fn oldest_mark(&self, txn: &impl Read) -> Result<Option<u64>> {
        Ok(self.heads(txn)?.iter().map(|row| row.mark).min())
    }

    /// Gives up the items with a lower mark than `mark`, because another aggregator has delivered them.
    pub(crate) fn skip_before(&self, txn: &WriteTxn<'_>, mark: u64) -> Result<()> {
        for lane in Lane::ALL {
            let skipped = self.remove_while(txn, lane, |row, _| row.mark < mark)?;
            self.account(txn, |accounts| {
                accounts.skipped += accounts.take_waiting(skipped);
                accounts.edition += u64::from(skipped > 0);
            })?;
        }
        Ok(())
    }

    /// Gives every waiting item the same mark.
    pub(crate) fn set_marks(&self, txn: &WriteTxn<'_>, mark: u64) -> Result<()> {
        for lane in Lane::ALL {
            let mut numbers = Vec::new();
            self.read(txn, lane, 0, |number, _, _| {
                numbers.push(number);
                true
            })?;
            for key in numbers.into_iter().map(|number| lane.key(number)) {
                let Some(row) = txn.get(&self.table, &key)?.and_then(|row| Row::decode(&row[..]).ok()) else {
                    continue;
                };
                txn.put(&self.table, &key, &Row { mark, ..row }.encode_to_vec())?;
            }
        }
        Ok(())
    }

    /// Has a courier forget what it has read, since the rows are now another aggregator's. `salt` is new each time.
    pub(crate) fn note_replaced(&self, txn: &WriteTxn<'_>, salt: u64) -> Result<()> {
        self.account(txn, |accounts| accounts.edition = accounts.edition.wrapping_add(salt << 20))
    }

    /// Visits the rows of `lane` from number `from` on, each with its number and size, while `visit` returns true.
    pub(super) fn read(
        &self,
        txn: &impl Read,
        lane: Lane,
        from: u64,
        mut visit: impl FnMut(u64, Row, usize) -> bool,
    ) -> Result<()> {
        txn.scan(&self.table, &KeyRange::under(&lane.prefix()).from(lane.key(from)), &mut |key, value| {
            let mut parts = key.parts();
            let (_lane, number) = (parts.number(), parts.number());
            // The row has passed its checksum, so it is what `append` encoded.
            let more = visit(number, Row::decode(value).unwrap_or_default(), value.len());
            if more { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })
    }

    pub(super) fn append<'a>(
        &self,
        txn: &WriteTxn<'_>,
        rows: impl IntoIterator<Item = &'a Row>,
        quota_bytes: u64,
    ) -> Result<()> {
        let mut added = 0;
        for row in rows {
            txn.put(&self.table, &row.lane().key(txn.next_number("outbox_rows")?), &row.encode_to_vec())?;
            added += row.count;
        }
        let mut dropped = 0;
        for lane in [Lane::Bulk, Lane::Urgent] {
            let excess = txn.table_bytes(&self.table).saturating_sub(quota_bytes);
            if excess > 0 {
                dropped += self.remove_while(txn, lane, |_, freed| freed < excess)?;
            }
        }
        self.account(txn, |accounts| {
            accounts.waiting += added;
            accounts.dropped += accounts.take_waiting(dropped);
        })
    }

    /// Removes a row, and says whether it was still there.
    pub(super) fn remove(&self, txn: &WriteTxn<'_>, lane: Lane, number: u64) -> Result<bool> {
        let before = txn.table_bytes(&self.table);
        txn.remove(&self.table, &lane.key(number))?;
        Ok(txn.table_bytes(&self.table) < before)
    }

    pub(super) fn account(&self, txn: &WriteTxn<'_>, change: impl FnOnce(&mut Accounts)) -> Result<()> {
        ACCOUNTS.update(txn, &Key::of(&self.name), |accounts| {
            change(accounts);
            // A damaged row goes to quarantine without a word on what it held.
            if txn.table_bytes(&self.table) == 0 {
                accounts.dropped += std::mem::take(&mut accounts.waiting);
            }
        })
    }

    fn heads(&self, txn: &impl Read) -> Result<Vec<Row>> {
        let mut heads = Vec::new();
        for lane in Lane::ALL {
            self.read(txn, lane, 0, |_, row, _| {
                heads.push(row);
                false
            })?;
        }
        Ok(heads)
    }

    /// Removes the first rows of `lane` while `goes`, given a row and the bytes freed before it. Returns their items.
    pub(super) fn remove_while(&self, txn: &WriteTxn<'_>, lane: Lane, goes: impl Fn(&Row, u64) -> bool) -> Result<u64> {
        let (mut end, mut items, mut freed) = (0, 0, 0);
        self.read(txn, lane, 0, |number, row, bytes| {
            let goes = goes(&row, freed);
            if goes {
                (end, items, freed) = (number + 1, items + row.count, freed + bytes as u64);
            }
            goes
        })?;
        txn.remove_range(&self.table, &KeyRange::under(&lane.prefix()).before(lane.key(end)))?;
        Ok(items)
    }
}

impl Accounts {
    pub(super) fn take_waiting(&mut self, items: u64) -> u64 {
        self.waiting = self.waiting.saturating_sub(items);
        items
    }

    pub(super) fn take_dead(&mut self, items: u64) -> u64 {
        self.dead = self.dead.saturating_sub(items);
        items
    }
}

impl Lane {
    pub(super) const ALL: [Self; 2] = [Self::Urgent, Self::Bulk];

    pub(super) fn key(self, number: u64) -> Key {
        self.prefix().number(number)
    }

    fn prefix(self) -> Key {
        Key::default().number(self as u64)
    }
}

impl Row {
    fn new(item: &Item, mark: u64, now_ms: i64) -> Self {
        let (count, document, events) = match &item.body {
            Body::Events(records) => {
                (records.counts().iter().map(|it| it.count).sum(), Vec::new(), records.encode_to_vec())
            }
            Body::Document(document) => (1, json_bytes(document), Vec::new()),
            Body::Heartbeat(it) => (1, json_bytes(&render::heartbeat(&item.origin, &item.key, it)), Vec::new()),
        };
        Self {
            kind: item.kind.name().into(),
            key: item.key.clone(),
            revision: item.revision,
            time_unix_us: item.time_unix_us,
            origin: Origin::clone(&item.origin),
            queued_ms: now_ms,
            mark,
            count,
            document: document.into(),
            events: events.into(),
            refusal: String::new(),
        }
    }

    /// What it holds, the same each time.
    pub(super) fn unpack(&self) -> Vec<Outgoing<'_>> {
        let Some(kind) = ItemKind::named(&self.kind) else { return Vec::new() };
        let records = Records::decode(self.events.clone()).unwrap_or_default();
        let stored = serde_json::from_slice(&self.document).into_iter();
        let documents = stored.chain(render::events(&records).map(|event| event.document(&self.origin)));
        let outgoing = documents.map(|document: serde_json::Value| {
            let of_event = |field: &str| document[field].as_str().filter(|_| kind == ItemKind::Event);
            let time = of_event("time").and_then(|time| time.parse().ok()).map(jiff::Timestamp::as_microsecond);
            Outgoing {
                kind,
                key: of_event("id").unwrap_or(&self.key).to_owned(),
                revision: self.revision,
                time_unix_us: time.unwrap_or(self.time_unix_us),
                origin: &self.origin,
                document,
            }
        });
        outgoing.collect()
    }

    /// A row like this one that holds `item` alone.
    pub(super) fn with_only(&self, item: &Outgoing<'_>) -> Self {
        Self {
            key: item.key.clone(),
            time_unix_us: item.time_unix_us,
            count: 1,
            document: json_bytes(&item.document).into(),
            events: Bytes::new(),
            ..self.clone()
        }
    }

    fn lane(&self) -> Lane {
        match ItemKind::named(&self.kind) {
            Some(ItemKind::Match | ItemKind::Crash) => Lane::Urgent,
            _ => Lane::Bulk,
        }
    }
}
