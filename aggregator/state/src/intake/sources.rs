//! What is remembered of each source: which batches have come, and what its headers have announced.

use std::collections::BTreeMap;

use matchspool_model::{Origin, add_to};
use matchspool_proto::v1::{BatchHeader, DropReason, RecordKind};
use matchspool_queue::{Key, Table};
use prost::Message;

use crate::{
    context::Context,
    ledger::{Fate, Tally, bounded},
    number_set::NumberSet,
};

/// By project and session.
pub(crate) const SOURCES: Table<Source> = Table::new("sources");

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Source {
    #[prost(message, required, tag = "1")]
    sequences: NumberSet,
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
    /// Whether it has shut down or died.
    #[prost(bool, tag = "6")]
    pub(super) is_gone: bool,
    /// Its first batch was already too old, so it may be one that was forgotten, whose totals are in the ledger.
    #[prost(bool, tag = "7")]
    has_returned: bool,
}

pub(super) fn key(project: &str, session_id: &str) -> Key {
    Key::of(project).text(session_id)
}

impl Source {
    /// Enters a batch's header in the ledger, unless the batch has come before. Says whether it is new.
    pub(super) fn note_batch(
        &mut self,
        context: Context<'_>,
        origin: &Origin,
        header: &BatchHeader,
        is_too_old: bool,
    ) -> bool {
        self.has_returned |= is_too_old && self.seen_ms == 0;
        self.seen_ms = self.seen_ms.max(context.now_ms);
        if !self.sequences.insert(origin.sequence) {
            return false;
        }

        let tally = |kind, fate, records| context.tally.add(&origin.project, kind, fate, records);
        for count in &header.counts {
            let arrived = self.arrived.entry(bounded(count.kind)).or_default();
            add_to(arrived, count.count);
            tally(count.kind, Fate::Arrived, count.count);
            tally(count.kind, Fate::Announced, raise_to(&mut self.announced, bounded(count.kind), *arrived));
        }
        if self.has_returned {
            return true;
        }
        for total in &header.totals {
            tally(total.kind, Fate::Announced, raise_to(&mut self.announced, bounded(total.kind), total.count));
        }
        for dropped in &header.drops {
            let kind_and_reason = bounded(dropped.kind) * 256 + bounded(dropped.reason);
            let newly_dropped = raise_to(&mut self.drops, kind_and_reason, dropped.count);
            for fate in [Fate::Announced, Fate::Arrived, Fate::Dropped(dropped.reason)] {
                tally(dropped.kind, fate, newly_dropped);
            }
        }
        true
    }

    /// Whether it has gone, and no match record that it is known to have sent is still on its way.
    pub(super) fn has_said_all_about_matches(&self) -> bool {
        self.is_gone && self.pending(RecordKind::MatchRecord.into()) == 0
    }

    /// Counts as lost whatever it has announced and not delivered.
    pub(super) fn write_off(&self, tally: &Tally, project: &str) {
        for &kind in self.announced.keys() {
            for fate in [Fate::Arrived, Fate::Dropped(DropReason::Lost.into())] {
                tally.add(project, kind, fate, self.pending(kind));
            }
        }
    }

    fn pending(&self, kind: i32) -> u64 {
        let count = |counts: &BTreeMap<i32, u64>| counts.get(&kind).copied().unwrap_or(0);
        count(&self.announced).saturating_sub(count(&self.arrived))
    }
}

/// Raises a cumulative count to `total`, if it is lower, and returns by how much.
fn raise_to(counts: &mut BTreeMap<i32, u64>, key: i32, total: u64) -> u64 {
    let count = counts.entry(key).or_default();
    let rise = total.saturating_sub(*count);
    *count += rise;
    rise
}
