//! What is remembered of each source: which batches have come, and what its headers have announced.

use std::collections::BTreeMap;

use matchspool_proto::{
    limits::MAX_BATCH_AGE_MS,
    v1::{BatchHeader, DropReason, RecordKind},
};
use matchspool_queue::{Key, Result, Table};

use crate::{
    Origin,
    engine::Context,
    intake::{open_matches, tombstones},
    ledger::{Entry, bounded, raise},
    retention::sweep,
    seen::Seen,
};

pub(super) const SOURCES: Table<Source> = Table::new("sources");

/// A day longer than any of its batches stays acceptable, so that none can come twice unnoticed.
const MEMORY_MS: i64 = MAX_BATCH_AGE_MS + 24 * 60 * 60 * 1000;

#[derive(Clone, PartialEq, prost::Message)]
pub(super) struct Source {
    #[prost(message, required, tag = "1")]
    sequences: Seen,
    /// By kind, the records known to have been put in batches.
    #[prost(btree_map = "int32, uint64", tag = "2")]
    announced: BTreeMap<i32, u64>,
    /// By kind, the records in the batches that have come.
    #[prost(btree_map = "int32, uint64", tag = "3")]
    arrived: BTreeMap<i32, u64>,
    /// By kind × 256 + reason, the records that the source dropped itself.
    #[prost(btree_map = "int32, uint64", tag = "4")]
    drops: BTreeMap<i32, u64>,
    #[prost(int64, tag = "5")]
    pub(super) seen_ms: i64,
    /// It has shut down or died.
    #[prost(bool, tag = "6")]
    pub(super) gone: bool,
    /// Its first batch was already too old, so it may be one that was forgotten, whose totals are in the ledger.
    #[prost(bool, tag = "7")]
    returned: bool,
}

pub(super) fn key(project: &str, session_id: &str) -> Key {
    Key::of(project).text(session_id)
}

impl Source {
    /// Enters a batch's header in the ledger, unless the batch has come before. Says whether it is new.
    pub(super) fn note_batch(
        &mut self,
        origin: &Origin,
        header: &BatchHeader,
        too_old: bool,
        context: Context<'_>,
    ) -> bool {
        self.returned |= too_old && self.seen_ms == 0;
        self.seen_ms = self.seen_ms.max(context.now_ms);
        if !self.sequences.insert(origin.sequence) {
            return false;
        }

        let tally = |kind, entry, records| context.tally.add(&origin.project, kind, entry, records);
        for count in &header.counts {
            let arrived = self.arrived.entry(bounded(count.kind)).or_default();
            raise(arrived, count.count);
            tally(count.kind, Entry::Arrived, count.count);
            tally(count.kind, Entry::Announced, lift(&mut self.announced, bounded(count.kind), *arrived));
        }
        if self.returned {
            return true;
        }
        for total in &header.totals {
            tally(total.kind, Entry::Announced, lift(&mut self.announced, bounded(total.kind), total.count));
        }
        for drop in &header.drops {
            let new = lift(&mut self.drops, bounded(drop.kind) * 256 + bounded(drop.reason), drop.count);
            for entry in [Entry::Announced, Entry::Arrived, Entry::Dropped(drop.reason)] {
                tally(drop.kind, entry, new);
            }
        }
        true
    }

    /// Whether it has gone, and no match record that it is known to have sent is still on its way.
    pub(super) fn has_said_all_about_matches(&self) -> bool {
        self.gone && self.pending(RecordKind::MatchRecord.into()) == 0
    }

    fn pending(&self, kind: i32) -> u64 {
        let count = |counts: &BTreeMap<i32, u64>| counts.get(&kind).copied().unwrap_or(0);
        count(&self.announced).saturating_sub(count(&self.arrived))
    }
}

/// Forgets some of the sources that have long been silent. What they still owe is counted as lost.
pub(crate) fn forget_idle_sources(context: Context<'_>) -> Result<()> {
    for (key, source) in sweep(context.txn, &SOURCES)? {
        if source.seen_ms < context.now_ms.saturating_sub(MEMORY_MS) {
            let project = key.parts().text();
            for &kind in source.announced.keys() {
                for entry in [Entry::Arrived, Entry::Dropped(DropReason::Lost.into())] {
                    context.tally.add(&project, kind, entry, source.pending(kind));
                }
            }
            open_matches::forget_matches_of(context.txn, &key)?;
            tombstones::forget_those_of(context.txn, &key)?;
            SOURCES.remove(context.txn, &key)?;
        }
    }
    Ok(())
}

/// Raises a cumulative count to `to`, if it is lower, and returns by how much.
fn lift(counts: &mut BTreeMap<i32, u64>, key: i32, to: u64) -> u64 {
    let count = counts.entry(key).or_default();
    let by = to.saturating_sub(*count);
    *count += by;
    by
}
