//! The ledger: per project and record kind, recorded = applied + pending + dropped.
//!
//! The two sides are counted apart. `recorded` and `pending` come from batch headers, `applied` and `dropped` from
//! what then became of each record, so a record that was lost or applied twice shows as an imbalance.

use std::{cell::RefCell, collections::BTreeMap};

use matchspool_proto::{kind_name, reason_name};
use matchspool_queue::{Change, Key, KeyRange, Read, Result, Table, WriteTxn};
use prost::Message;
use serde::Serialize;

const LEDGER: Table<Row> = Table::new("ledger");

/// The accounts of one record kind.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct LedgerLine {
    /// The project.
    pub project: String,
    /// Such as `event`.
    pub kind: String,
    /// What senders say they recorded, less what turned out to be a second copy of an item.
    pub recorded: u64,
    /// What took effect.
    pub applied: u64,
    /// What a sender has put in batches that have not come yet.
    pub pending: u64,
    /// What was given up.
    pub dropped: u64,
    /// The same, by reason.
    pub dropped_by_reason: BTreeMap<String, u64>,
    /// Second copies, which are in none of the above.
    pub duplicates: u64,
    /// Whether the accounts add up.
    pub balanced: bool,
}

/// What became of some records.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Entry {
    /// A header tells of them for the first time.
    Announced,
    /// Their batch has come, or never will.
    Arrived,
    Applied,
    /// For this `DropReason`.
    Dropped(i32),
    /// They were counted as dropped for this reason, and have come after all.
    Revived(i32),
    /// Their batch had come before.
    RepeatedBatch,
    /// Their batch is new, but they had come in another.
    RepeatedItem,
}

/// The entries of one transaction.
#[derive(Debug, Default)]
pub(crate) struct Tally(RefCell<BTreeMap<Key, Row>>);

/// Every figure only rises.
#[derive(Clone, PartialEq, prost::Message)]
struct Row {
    #[prost(uint64, tag = "1")]
    announced: u64,
    #[prost(uint64, tag = "2")]
    arrived: u64,
    #[prost(uint64, tag = "3")]
    applied: u64,
    #[prost(btree_map = "int32, uint64", tag = "4")]
    dropped: BTreeMap<i32, u64>,
    #[prost(uint64, tag = "5")]
    repeated_batches: u64,
    #[prost(uint64, tag = "6")]
    repeated_items: u64,
    #[prost(btree_map = "int32, uint64", tag = "7")]
    revived: BTreeMap<i32, u64>,
}

impl Tally {
    pub(crate) fn add(&self, project: &str, kind: impl Into<i32>, entry: Entry, records: u64) {
        if records == 0 {
            return;
        }
        let mut rows = self.0.borrow_mut();
        let row = rows.entry(Key::of(project).signed(bounded(kind.into()).into())).or_default();
        let figure = match entry {
            Entry::Announced => &mut row.announced,
            Entry::Arrived => &mut row.arrived,
            Entry::Applied => &mut row.applied,
            Entry::Dropped(reason) => row.dropped.entry(bounded(reason)).or_default(),
            Entry::Revived(reason) => row.revived.entry(bounded(reason)).or_default(),
            Entry::RepeatedBatch => &mut row.repeated_batches,
            Entry::RepeatedItem => &mut row.repeated_items,
        };
        raise(figure, records);
    }

    /// The entries as rows, each of which is to be added to the ledger's, not put in its place.
    pub(crate) fn export(self) -> Vec<Change> {
        self.0.into_inner().iter().map(|(key, row)| Change::put(LEDGER.name(), key, &row.encode_to_vec())).collect()
    }

    pub(crate) fn import(rows: Vec<Change>) -> Self {
        let rows = rows.into_iter().filter_map(|row| Some((row.key[..].into(), Row::decode(row.value?).ok()?)));
        Self(RefCell::new(rows.collect()))
    }

    pub(crate) fn absorb(&self, other: &Self) {
        for (key, added) in other.0.borrow().iter() {
            self.0.borrow_mut().entry(key.clone()).or_default().add(added);
        }
    }

    /// The ledger as it would be with these entries alone.
    pub(crate) fn lines(&self) -> Vec<LedgerLine> {
        self.0.borrow().iter().map(|(key, row)| line(key, row.clone())).collect()
    }

    pub(crate) fn save(self, txn: &WriteTxn<'_>) -> Result<()> {
        self.0.into_inner().iter().try_for_each(|(key, added)| LEDGER.update(txn, key, |row| row.add(added)))
    }
}

impl Row {
    fn add(&mut self, added: &Self) {
        raise(&mut self.announced, added.announced);
        raise(&mut self.arrived, added.arrived);
        raise(&mut self.applied, added.applied);
        raise(&mut self.repeated_batches, added.repeated_batches);
        raise(&mut self.repeated_items, added.repeated_items);
        for (reason, records) in &added.dropped {
            raise(self.dropped.entry(*reason).or_default(), *records);
        }
        for (reason, records) in &added.revived {
            raise(self.revived.entry(*reason).or_default(), *records);
        }
    }
}

pub(crate) fn lines(txn: &impl Read, project: &str) -> Result<Vec<LedgerLine>> {
    let rows = LEDGER.list(txn, &KeyRange::under(&Key::of(project)), usize::MAX)?;
    Ok(rows.into_iter().map(|(key, row)| line(&key, row)).collect())
}

/// Every project that has sent anything.
pub(crate) fn projects(txn: &impl Read) -> Result<Vec<String>> {
    let mut projects: Vec<String> =
        LEDGER.list(txn, &KeyRange::all(), usize::MAX)?.iter().map(|(key, _)| key.parts().text()).collect();
    projects.dedup();
    Ok(projects)
}

/// Folds the kinds and reasons that no release will have into "unspecified", so that a sender cannot mint rows.
pub(crate) fn bounded(number: i32) -> i32 {
    if (0..256).contains(&number) { number } else { 0 }
}

/// Adds to a count that a sender can drive as high as it likes.
pub(crate) fn raise(figure: &mut u64, by: u64) {
    *figure = figure.saturating_add(by);
}

fn line(key: &Key, mut row: Row) -> LedgerLine {
    row.dropped.retain(|reason, records| {
        *records = records.saturating_sub(row.revived.get(reason).copied().unwrap_or(0));
        *records > 0
    });
    let mut parts = key.parts();
    let recorded = row.announced.saturating_sub(row.repeated_items);
    let pending = row.announced.saturating_sub(row.arrived);
    let dropped = row.dropped.values().fold(0, |sum: u64, records| sum.saturating_add(*records));
    LedgerLine {
        project: parts.text(),
        kind: kind_name(parts.signed() as i32),
        recorded,
        applied: row.applied,
        pending,
        dropped,
        dropped_by_reason: row.dropped.into_iter().map(|(reason, records)| (reason_name(reason), records)).collect(),
        duplicates: row.repeated_batches.saturating_add(row.repeated_items),
        balanced: recorded == row.applied.saturating_add(pending).saturating_add(dropped),
    }
}
