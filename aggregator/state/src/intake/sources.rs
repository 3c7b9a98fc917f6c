//! What is remembered of each source: which batches have come, and what its headers have announced.

use std::collections::BTreeMap;

use matchspool_model::{Origin, add_to, command::FoldedBatch, prepared::PreparedBatch, skew::is_in_future};
use matchspool_proto::v1::{BatchHeader, DropReason, RecordKind};
use matchspool_queue::{Key, Table};
use prost::Message;

use super::write_offs::WriteOffs;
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
    pub(crate) seen_ms: i64,
    /// Whether it has shut down or died.
    #[prost(bool, tag = "6")]
    pub(super) is_gone: bool,
    /// Its first batch was already too old, so it may be one that was forgotten, whose totals are in the ledger. Or
    /// it began before its project was purged.
    #[prost(bool, tag = "7")]
    pub(super) has_returned: bool,
    /// How many [write-offs](super::write_offs) there had been when it last changed.
    #[prost(uint64, tag = "8")]
    write_offs: u64,
    /// By kind, those of its missing records that the ledger counts as lost, and not as pending.
    #[prost(btree_map = "int32, uint64", tag = "9")]
    written_off: BTreeMap<i32, u64>,
    /// No batch has come yet that was received after the latest loss. Only such a batch announces all that the loss took.
    #[prost(bool, tag = "10")]
    may_show_loss: bool,
}

pub(crate) fn key(project: &str, session_id: &str) -> Key {
    Key::of(project).text(session_id)
}

impl Source {
    /// Enters a batch's header in the ledger, unless the batch has come before. Says whether it is new.
    pub(super) fn note_batch(
        &mut self,
        context: Context<'_>,
        write_offs: &WriteOffs,
        batch: &PreparedBatch,
        header: &BatchHeader,
    ) -> bool {
        let (tally, Origin { project, sequence, anchor_unix_us, received_unix_ms, .. }) =
            (context.tally, &batch.origin);
        self.has_returned |= batch.is_too_old && self.seen_ms == 0;
        self.note_heard(context.now_ms);
        if !self.claim(*sequence) {
            return false;
        }

        self.learn_of(write_offs);
        if !self.has_returned {
            header.totals.iter().for_each(|total| self.announce(tally, project, bounded(total.kind), total.count));
            for dropped in &header.drops {
                self.announce_drops(
                    tally,
                    project,
                    bounded(dropped.kind) * 256 + bounded(dropped.reason),
                    dropped.count,
                );
            }
        }
        header.counts.iter().for_each(|count| self.note_arrival(tally, project, bounded(count.kind), count.count));

        if self.may_show_loss {
            let lost_ms = write_offs.latest_loss_ms();
            if anchor_unix_us / 1000 <= lost_ms {
                self.write_off(write_offs, tally, project);
            }
            self.may_show_loss = *received_unix_ms < lost_ms;
        }
        true
    }

    /// Notes that the batch with this number has come, and says whether it is new.
    pub(crate) fn claim(&mut self, sequence: u64) -> bool {
        self.sequences.insert(sequence)
    }

    /// Enters the batches in the ledger that were `folded` into one which has just been noted.
    pub(super) fn note_folded(&mut self, tally: &Tally, project: &str, folded: &[FoldedBatch]) {
        let mut events = 0;
        for batch in folded {
            self.claim(batch.sequence);
            add_to(&mut events, batch.events);
        }
        if events > 0 {
            self.note_arrival(tally, project, RecordKind::Event.into(), events);
        }
    }

    /// What a wrong clock has put in the future would keep the source's matches open until then.
    pub(super) fn note_heard(&mut self, now_ms: i64) {
        self.seen_ms = if is_in_future(self.seen_ms, now_ms) { now_ms } else { self.seen_ms.max(now_ms) };
    }

    /// Takes over what the same source had announced to a `later` copy of the store, but not what had come there.
    pub(crate) fn inherit(&mut self, later: &Self, write_offs: &WriteOffs, tally: &Tally, project: &str) {
        self.learn_of(write_offs);
        self.seen_ms = self.seen_ms.max(later.seen_ms);
        later.announced.iter().for_each(|(kind, total)| self.announce(tally, project, *kind, *total));
        later.drops.iter().for_each(|(key, total)| self.announce_drops(tally, project, *key, *total));
    }

    /// Whether it has gone, and no match record that it is known to have sent is still on its way.
    pub(super) fn has_said_all_about_matches(&self) -> bool {
        self.is_gone && self.missing(RecordKind::MatchRecord.into()) == 0
    }

    /// Counts as lost whatever it has announced and not delivered.
    pub(super) fn write_off(&mut self, write_offs: &WriteOffs, tally: &Tally, project: &str) {
        self.learn_of(write_offs);
        for (kind, missing) in self.all_missing() {
            tally.write_off(project, kind, raise_to(&mut self.written_off, kind, missing));
        }
    }

    /// A write-off since it last changed has taken all that it lacks out of what the ledger has pending.
    fn learn_of(&mut self, write_offs: &WriteOffs) {
        if self.write_offs != write_offs.count {
            (self.write_offs, self.written_off, self.may_show_loss) = (write_offs.count, self.all_missing(), true);
        }
    }

    fn announce(&mut self, tally: &Tally, project: &str, kind: i32, total: u64) {
        tally.add(project, kind, Fate::Announced, raise_to(&mut self.announced, kind, total));
    }

    fn announce_drops(&mut self, tally: &Tally, project: &str, kind_and_reason: i32, total: u64) {
        let newly_dropped = raise_to(&mut self.drops, kind_and_reason, total);
        for fate in [Fate::Announced, Fate::Arrived, Fate::Dropped(kind_and_reason % 256)] {
            tally.add(project, kind_and_reason / 256, fate, newly_dropped);
        }
    }

    fn note_arrival(&mut self, tally: &Tally, project: &str, kind: i32, records: u64) {
        let arrived = self.arrived.entry(kind).or_default();
        add_to(arrived, records);
        let arrived = *arrived;
        self.announce(tally, project, kind, arrived);

        // No more can be lost than is missing. The rest has come after all, and a write-off has it as arrived already.
        let missing = self.missing(kind);
        let lower = |written_off: &mut u64| std::mem::replace(written_off, missing.min(*written_off)) - *written_off;
        let revived = self.written_off.get_mut(&kind).map_or(0, lower);
        tally.add(project, kind, Fate::Revived(DropReason::Lost.into()), revived);
        tally.add(project, kind, Fate::Arrived, records.saturating_sub(revived));
    }

    /// The records of one kind that it has announced and that have not come.
    fn missing(&self, kind: i32) -> u64 {
        let count = |counts: &BTreeMap<i32, u64>| counts.get(&kind).copied().unwrap_or(0);
        count(&self.announced).saturating_sub(count(&self.arrived))
    }

    fn all_missing(&self) -> BTreeMap<i32, u64> {
        self.announced.keys().map(|kind| (*kind, self.missing(*kind))).filter(|(_, missing)| *missing > 0).collect()
    }
}

/// Raises a cumulative count to `total`, if it is lower, and returns by how much.
fn raise_to(counts: &mut BTreeMap<i32, u64>, key: i32, total: u64) -> u64 {
    let count = counts.entry(key).or_default();
    let rise = total.saturating_sub(*count);
    *count += rise;
    rise
}
