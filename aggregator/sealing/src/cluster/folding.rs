//! Making the commands of sealed batches as few and as small as can be, since every aggregator has to apply them.

use matchspool_model::{
    command::{FoldedBatch, Ingest},
    events::{EventBatch, EventCount},
    prepared::{PreparedBatch, PreparedRecords},
};
use matchspool_proto::v1::RecordKind;

/// Leaves out the events, unless their project is one that something `wants` them of. Of the batches of one source that have
/// nothing else, only the latest then keeps its command.
#[expect(clippy::vec_box, reason = "commands hold them in boxes")]
pub(super) fn fold(mut batches: Vec<Box<Ingest>>, wants: impl Fn(&str) -> bool) -> Vec<Box<Ingest>> {
    for PreparedBatch { origin, records, .. } in batches.iter_mut().map(|ingest| &mut ingest.batch) {
        if let Some(events) = records.as_mut().and_then(|records| records.events.as_mut()) {
            events.value_hashes = Vec::new();
            if !wants(&origin.project) {
                events.batch.payload.clear();
            }
        }
    }
    // In this order a commit also writes each source's row, and each page of those rows, only once.
    batches.sort_by(|a, b| {
        let order = |it: &Ingest| (has_only_counts(&it.batch), std::cmp::Reverse(it.batch.origin.sequence));
        source_of(a).cmp(&source_of(b)).then_with(|| order(a).cmp(&order(b)))
    });
    batches.dedup_by(|earlier, latest| {
        source_of(earlier) == source_of(latest) && has_only_counts(&latest.batch) && absorb(latest, earlier).is_some()
    });
    batches
}

fn source_of(ingest: &Ingest) -> (&str, &str) {
    (&ingest.batch.origin.project, &ingest.batch.origin.session_id)
}

/// Whether applying it does nothing but count events.
fn has_only_counts(batch: &PreparedBatch) -> bool {
    let is_plain = |records: &PreparedRecords| {
        records.item_key.is_empty()
            && records.events.as_ref().is_some_and(|events| events.batch.is_left_out() && events.keys.is_empty())
    };
    batch.header.iter().flat_map(|header| &header.counts).all(|count| count.kind() == RecordKind::Event)
        && batch.dropped.is_empty()
        && batch.records.as_ref().is_some_and(is_plain)
}

/// A header's totals and drops count all that came before it, so the latest says all that an earlier one does.
fn absorb(latest: &mut Ingest, earlier: &mut Ingest) -> Option<()> {
    let (own, others) = (events_of(&mut latest.batch)?, events_of(&mut earlier.batch)?);
    let events = others.count();
    for other in others.counts.drain(..) {
        let is_alike = |it: &&mut EventCount| it.name == other.name && it.sample_rate == other.sample_rate;
        // The search is bounded, since a sender can make up any number of names.
        match own.counts.iter_mut().take(64).find(is_alike) {
            Some(alike) => alike.count += other.count,
            None => own.counts.push(other),
        }
    }
    latest.sealed.get_or_insert_default().folded.push(FoldedBatch { sequence: earlier.batch.origin.sequence, events });
    Some(())
}

fn events_of(batch: &mut PreparedBatch) -> Option<&mut EventBatch> {
    Some(&mut batch.records.as_mut()?.events.as_mut()?.batch)
}
