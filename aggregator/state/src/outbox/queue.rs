//! One sink's outbox.
//!
//! It is a table of its own, keyed by lane and row number. A row is removed when all of it is settled, so the first row
//! of a lane is the sink's cursor there.

use matchspool_model::{
    Item, ItemKind,
    outbox::{Lane, OutboxRow},
};
use matchspool_queue::{Key, KeyRange, Read, Result, Table, WriteTxn};
use prost::Message;

use super::accounts::Accounts;
use crate::{
    context::{Context, continue_if},
    erasures::Erasures,
    position::LOCAL_TABLES,
};

/// By sink.
const ACCOUNTS: Table<Accounts> = Table::new("sink_accounts");

const TABLE_PREFIX: &str = "sink/";

/// The counter that numbers the rows of all outboxes.
pub(crate) const ROW_COUNTER: &str = "outbox_rows";

/// One sink's part of the store.
#[derive(Debug, Clone)]
pub struct Outbox {
    name: String,
    table: String,
}

/// Puts `items` in the outbox of each sink that wants them, and returns those sinks.
pub(crate) fn enqueue<'a>(context: Context<'a>, items: &[Item]) -> Result<Vec<&'a str>> {
    let Context { now_ms, log_sequence, erasures_before, .. } = context;
    let mut given = Vec::new();
    for subscription in &context.settings.sinks {
        let wanted = items.iter().filter(|item| subscription.wants(item) && item.has_content());
        let mut rows = wanted.map(|item| {
            let can_wait = subscription.is_chat && item.kind != ItemKind::Alert;
            OutboxRow { log_sequence, erasures_before, can_wait, ..OutboxRow::new(item, now_ms) }
        });
        if let Some(first) = rows.next() {
            let rows = std::iter::once(first).chain(rows);
            Outbox::of(&subscription.sink).append(context, rows, subscription.quota_bytes)?;
            given.push(subscription.sink.as_str());
        }
    }
    Ok(given)
}

/// Whether `table` holds an outbox or dead letters.
pub(crate) fn is_sink_table(table: &str) -> bool {
    table.strip_prefix(LOCAL_TABLES).unwrap_or(table).starts_with(TABLE_PREFIX)
}

/// A stored row or dead letter of any version, with its body.
pub(crate) fn decode_row(value: &[u8]) -> OutboxRow {
    // The row has passed its checksum, so it is what was encoded.
    let mut row = OutboxRow::decode(value).unwrap_or_default();
    matchspool_legacy::upgrade_outbox_row(&mut row);
    row
}

impl Outbox {
    /// The outbox of the sink with this name.
    pub fn of(sink: &str) -> Self {
        Self { name: sink.to_owned(), table: format!("{TABLE_PREFIX}{sink}/outbox") }
    }

    /// The table that holds its rows.
    pub fn table(&self) -> &str {
        &self.table
    }

    /// What became of the sink's items.
    pub fn accounts(&self, txn: &impl Read) -> Result<Accounts> {
        Ok(ACCOUNTS.get(txn, &Key::of(&self.name))?.unwrap_or_default())
    }

    /// It changes when the rows change in such a way that a reader must forget what it has read. A copy of another replica
    /// shows in [`copies_begun`](crate::copies_begun) instead.
    pub fn edition(&self, txn: &impl Read) -> Result<u64> {
        Ok(self.accounts(txn)?.edition)
    }

    /// How long the oldest item has waited.
    pub fn lag_seconds(&self, txn: &impl Read, now_ms: i64) -> Result<f64> {
        let waits = self.heads(txn)?.into_iter().map(|(_, row)| now_ms.saturating_sub(row.queued_ms));
        Ok(waits.fold(0, i64::max) as f64 / 1000.0)
    }

    /// Visits the rows of `lane` from number `from` on, each with its number, while `visit` returns true. The rows come
    /// without the erased players, and those that were about one of them alone are left out.
    pub fn read(
        &self,
        txn: &impl Read,
        lane: Lane,
        from: u64,
        mut visit: impl FnMut(u64, OutboxRow) -> bool,
    ) -> Result<()> {
        let erasures = Erasures::pending(txn)?;
        txn.scan(&self.table, &lane_range(lane).from(row_key(lane, from)), &mut |key, value| {
            continue_if(erasures.filter_row(decode_row(value)).is_none_or(|row| visit(row_number(&key), row)))
        })
    }

    /// The newest row of a lane with its number, if that is `from` or later.
    pub fn newest(&self, txn: &impl Read, lane: Lane, from: u64) -> Result<Option<(u64, OutboxRow)>> {
        let (erasures, mut newest) = (Erasures::pending(txn)?, None);
        txn.scan(&self.table, &lane_range(lane).from(row_key(lane, from)).reversed(), &mut |key, value| {
            newest = erasures.filter_row(decode_row(value)).map(|row| (row_number(&key), row));
            continue_if(newest.is_none())
        })?;
        Ok(newest)
    }

    /// Those of every sink that was ever given an item.
    pub(crate) fn all(txn: &impl Read) -> Result<Vec<Self>> {
        let rows = ACCOUNTS.list(txn, &KeyRange::all(), usize::MAX)?;
        Ok(rows.iter().map(|(key, _)| Self::of(&key.parts().text())).collect())
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// The table of its dead letters, by id.
    pub(crate) fn letter_table(&self) -> String {
        format!("{TABLE_PREFIX}{}/dead_letters", self.name)
    }

    /// The table of the dead letters that this replica has yet to share with its cluster, by number.
    pub(crate) fn unshared_table(&self) -> String {
        format!("{LOCAL_TABLES}{}", self.letter_table())
    }

    /// The first row of each lane that has one, with its number. The bodies are not to be shown.
    pub(crate) fn heads(&self, txn: &impl Read) -> Result<Vec<(u64, OutboxRow)>> {
        let mut heads = Vec::new();
        for lane in Lane::ALL {
            txn.scan(&self.table, &lane_range(lane), &mut |key, value| {
                heads.push((row_number(&key), OutboxRow::decode(value).unwrap_or_default()));
                continue_if(false)
            })?;
        }
        Ok(heads)
    }

    /// Adds `rows`, and makes room for them if the outbox is then past its quota.
    pub(crate) fn append(
        &self,
        context: Context<'_>,
        rows: impl Iterator<Item = OutboxRow>,
        quota_bytes: u64,
    ) -> Result<()> {
        let (txn, work_before) = (context.txn, context.txn.work());
        let mut added = 0;
        for row in rows {
            txn.put(&self.table, &row_key(row.lane(), txn.next_number(ROW_COUNTER)?), &row.encode_to_vec())?;
            added += row.count;
        }
        self.account(txn, |accounts| accounts.waiting += added)?;
        // A quota that was lowered is left to a job, so this removes little more than was added.
        let work_limit = txn.work() + 2 * (txn.work() - work_before);
        self.drop_excess(Context { work_limit, ..context }, context.outbox_quota(quota_bytes))
    }

    /// Drops the oldest rows, matches and crashes last, while the outbox is past its quota.
    pub(crate) fn drop_excess(&self, context: Context<'_>, quota_bytes: u64) -> Result<()> {
        let is_over = || context.txn.table_bytes(&self.table) > quota_bytes;
        if !is_over() {
            return Ok(());
        }
        let mut dropped = self.remove_while(context, Lane::Bulk, |_, _| is_over())?;
        if dropped == 0 || context.has_budget() {
            dropped += self.remove_while(context, Lane::Urgent, |_, _| is_over())?;
        }
        self.account(context.txn, |accounts| accounts.dropped += accounts.take_waiting(dropped))
    }

    /// Removes the first rows of `lane` while `goes`, given a row and its number, and the budget lasts. Returns how
    /// many items they held.
    pub(crate) fn remove_while(
        &self,
        context: Context<'_>,
        lane: Lane,
        goes: impl Fn(u64, &OutboxRow) -> bool,
    ) -> Result<u64> {
        let mut items = 0;
        loop {
            let mut first = None;
            context.txn.scan(&self.table, &lane_range(lane), &mut |key, value| {
                first = Some((key, OutboxRow::decode(value).unwrap_or_default()));
                continue_if(false)
            })?;
            let Some((key, row)) = first.filter(|(key, row)| goes(row_number(key), row)) else { return Ok(items) };
            context.txn.remove(&self.table, &key)?;
            items += row.count;
            if !context.has_budget() {
                return Ok(items);
            }
        }
    }

    /// Removes a row, and says whether it was still there.
    pub(super) fn remove(&self, txn: &WriteTxn<'_>, lane: Lane, number: u64) -> Result<bool> {
        let before = txn.table_bytes(&self.table);
        txn.remove(&self.table, &row_key(lane, number))?;
        Ok(txn.table_bytes(&self.table) < before)
    }

    pub(crate) fn account(&self, txn: &WriteTxn<'_>, change: impl FnOnce(&mut Accounts)) -> Result<()> {
        ACCOUNTS.update(txn, &Key::of(&self.name), |accounts| {
            change(accounts);
            // A damaged row goes to quarantine without a word on what it held.
            if txn.table_bytes(&self.table) == 0 {
                accounts.dropped += std::mem::take(&mut accounts.waiting);
            }
        })
    }
}

/// The rows of `lane` up to the one with this number.
pub(crate) fn rows_through(lane: Lane, number: u64) -> KeyRange {
    lane_range(lane).before(row_key(lane, number).successor())
}

fn lane_range(lane: Lane) -> KeyRange {
    KeyRange::under(&Key::default().number(lane as u64))
}

fn row_key(lane: Lane, number: u64) -> Key {
    Key::default().number(lane as u64).number(number)
}

fn row_number(key: &Key) -> u64 {
    let mut parts = key.parts();
    let (_lane, number) = (parts.number(), parts.number());
    number
}
