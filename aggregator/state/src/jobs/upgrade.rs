//! Rewriting what version 1 stored.
//!
//! Every reader knows both versions, so the aggregator works throughout. The job packs each document, notes it as seen,
//! and holds again the batches that version 1 was too old to read.

use matchspool_model::{DataKind, documents::Document};
use matchspool_queue::{Key, KeyRange, Read, Result, Table, Usage};
use prost::Message;

use super::history;
use crate::{
    context::Context,
    intake::held,
    reprieve::Reprieve,
    results::seen,
    segments::totals::Totals,
    space::Space,
    version::FORMAT,
    views::{
        documents::{Address, StoredDocument},
        shares,
    },
};

/// It has a row once nothing of version 1 is left. A file or a copy of version 1 has none.
const FINISHED: Table<u32> = Table::new("upgraded");
/// It has a row while the job is under way.
const PROGRESS: Table<Progress> = Table::new("upgrade");

/// The tables of version 1 that nothing reads any more.
const UNUSED_TABLES: [&str; 2] = ["obituaries", "sweeps"];

#[derive(Clone, PartialEq, Message)]
struct Progress {
    /// How many of the [`tables`] are finished, and the key at which the next goes on.
    #[prost(uint32, tag = "1")]
    finished_tables: u32,
    #[prost(bytes = "vec", tag = "2")]
    next: Vec<u8>,
    /// What the documents took at the start, and how much of that has been read.
    #[prost(uint64, tag = "3")]
    total_bytes: u64,
    #[prost(uint64, tag = "4")]
    done_bytes: u64,
}

pub(super) fn is_due(usage: &Usage) -> bool {
    usage.bytes(FINISHED.name()) == 0
}

pub(super) fn remaining_bytes(txn: &impl Read, usage: &Usage) -> Result<u64> {
    let progress = PROGRESS.get(txn, &Key::default())?;
    Ok(progress.map_or_else(|| document_bytes(usage), |it| it.total_bytes.saturating_sub(it.done_bytes)))
}

pub(super) fn step(context: Context<'_>) -> Result<()> {
    let (txn, usage) = (context.txn, context.txn.usage());
    if !is_due(&usage) {
        return Ok(());
    }
    let mut progress = PROGRESS.get(txn, &Key::default())?.unwrap_or_else(|| Progress::start(&usage));
    let tenths_before = progress.percent() / 10;

    for (table, kind) in tables().skip(progress.finished_tables as usize) {
        let rest = KeyRange::all().from(progress.next[..].into());
        let next = context.walk(table, rest, |key, value| {
            let Some(kind) = kind else { return txn.remove(table, key) };
            progress.done_bytes += (key.as_bytes().len() + value.len()) as u64;
            upgrade_document(context, kind, key, StoredDocument::decode(value).unwrap_or_default())
        })?;
        progress.next = next.as_ref().map(|key| key.as_bytes().into()).unwrap_or_default();
        if next.is_some() {
            if progress.percent() / 10 > tenths_before {
                tracing::info!(percent = progress.percent(), "upgrading the stored data");
            }
            return PROGRESS.put(txn, &Key::default(), &progress);
        }
        progress.finished_tables += 1;
    }

    if progress.total_bytes > 0 {
        tracing::info!("upgraded the stored data");
    }
    history::look_for_orphans(txn)?;
    let space = Space::new(txn.usage(), Totals::load(txn)?, context.settings.quota_bytes, true, context.disk);
    let sizes = space.kind_sizes(&shares::all(txn)?);
    if space.is_over_limits(&sizes, &context.settings.retention) {
        Reprieve::grant(txn, |kind| sizes.of(kind), space.data_bytes(), context.now_ms)?;
    }
    PROGRESS.remove(txn, &Key::default())?;
    FINISHED.put(txn, &Key::default(), &FORMAT.version)
}

impl Progress {
    fn start(usage: &Usage) -> Self {
        let total_bytes = document_bytes(usage);
        if total_bytes > 0 {
            tracing::info!(
                bytes = total_bytes,
                "upgrading the data that an earlier release stored; all of it is served meanwhile"
            );
        }
        Self { total_bytes, ..Self::default() }
    }

    fn percent(&self) -> u64 {
        (self.done_bytes.saturating_mul(100) / self.total_bytes.max(1)).min(99)
    }
}

/// The tables that the job passes over, each with the kind of its documents. One without a kind is emptied.
fn tables() -> impl Iterator<Item = (&'static str, Option<DataKind>)> {
    DataKind::of_documents().map(|kind| (kind.table(), Some(kind))).chain(UNUSED_TABLES.map(|table| (table, None)))
}

fn document_bytes(usage: &Usage) -> u64 {
    DataKind::of_documents().map(|kind| usage.bytes(kind.table())).sum()
}

fn upgrade_document(context: Context<'_>, kind: DataKind, key: &Key, mut stored: StoredDocument) -> Result<()> {
    /// Parsing JSON and packing it takes about as long as storing so many times its bytes.
    const COST_FACTOR: usize = 8;

    let (txn, plain_bytes) = (context.txn, stored.plain_bytes());
    let Some(document) = stored.upgrade(kind) else { return Ok(()) };
    txn.add_work(COST_FACTOR * plain_bytes);

    let mut parts = key.parts();
    let project = parts.text();
    seen::adopt_v1(txn, &project, kind, &stored.key, context.now_ms)?;
    if let Document::DeadBatch(dead) = &document
        && let Some(batch) = matchspool_legacy::held_batch(dead)
    {
        held::hold(txn, batch, 0)?;
    }
    Address { project: &project, kind, place: parts.rest() }.save(txn, stored)
}
