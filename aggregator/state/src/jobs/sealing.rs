//! Committing what the jobs on segments have worked out.

use matchspool_model::{
    DataKind,
    segments::{Replace, Seal, Segment, SegmentChange, SegmentKind, SegmentStep, ServerPoint},
};
use matchspool_queue::{Key, Read, Result, WriteTxn};

use super::erasure;
use crate::{
    context::Context,
    erasures::PendingErasure,
    results::removal::remove_document,
    segments::{identity, manifest, retired},
    views::{
        documents::Address,
        events,
        heartbeats::{RECENT, ROLLED_UP, rollup_key},
        shares,
    },
};

/// The counter that numbers segments.
const COUNTER: &str = "segments";

/// Returns the erasure that the change has finished, if it has.
pub(crate) fn apply(context: Context<'_>, change: SegmentChange) -> Result<Option<PendingErasure>> {
    let txn = context.txn;
    let is_same_data = change.copies == identity::copies(txn)?;
    match change.step {
        Some(SegmentStep::Seal(seal)) if is_same_data && has_all_heartbeats(txn, &seal)? => {
            add_segments(context, seal)?;
        }
        Some(SegmentStep::Seal(seal)) => seal.segments.iter().try_for_each(|segment| give_up(txn, segment))?,
        Some(SegmentStep::Replace(step)) if is_same_data && has_all_entries(txn, &step.old)? => replace(txn, *step)?,
        Some(SegmentStep::Replace(step)) => {
            let Replace { old, new, .. } = *step;
            let has_own_file = |new: &Segment| old.iter().all(|old| old.file != new.file);
            new.filter(has_own_file).map_or(Ok(()), |new| give_up(txn, &new))?;
        }
        // Nothing is known of what such files hold, so every erasure waits for them.
        Some(SegmentStep::Retire(list)) if is_same_data => {
            list.files.iter().try_for_each(|file| retired::add(txn, file, 0))?;
        }
        Some(SegmentStep::Deleted(list)) => list.files.iter().try_for_each(|file| retired::remove(txn, file))?,
        Some(SegmentStep::FinishErasure(number)) if is_same_data => return erasure::finish(txn, number),
        Some(SegmentStep::Retire(_) | SegmentStep::FinishErasure(_)) | None => {}
    }
    Ok(None)
}

/// A heartbeat that has gone since it was read is in a roll-up, and would count twice. Other rows go only to retention,
/// which takes them again with their segment. Were those to void a seal too, a full store would never get one through.
fn has_all_heartbeats(txn: &WriteTxn<'_>, seal: &Seal) -> Result<bool> {
    for row in seal.rows.iter().filter(|_| seal.kind() == SegmentKind::Heartbeats) {
        if txn.get(RECENT.name(), &Key::of(&seal.project).join(&row[..].into()))?.is_none() {
            return Ok(false);
        }
    }
    Ok(true)
}

fn has_all_entries(txn: &WriteTxn<'_>, segments: &[Segment]) -> Result<bool> {
    segments.iter().try_fold(true, |has_all, segment| Ok(has_all && manifest::has(txn, segment)?))
}

fn add_segments(context: Context<'_>, seal: Seal) -> Result<()> {
    let (txn, kind, project) = (context.txn, seal.kind(), &seal.project);
    for place in seal.rows.iter().map(|row| Key::from(&row[..])) {
        match kind {
            SegmentKind::Events => events::remove(txn, project, &Key::of(project).join(&place))?,
            SegmentKind::Heartbeats => RECENT.remove(txn, &Key::of(project).join(&place))?,
            SegmentKind::Frames => remove_document(context, &Address { project, kind: DataKind::Frames, place })?,
        }
    }
    if kind != SegmentKind::Heartbeats {
        shares::ensure(txn, project, kind.data())?;
    }
    for segment in seal.segments {
        manifest::add(txn, &Segment { number: txn.next_number(COUNTER)?, ..segment })?;
    }
    Ok(())
}

fn replace(txn: &WriteTxn<'_>, Replace { old, new, erased_batches, rollups }: Replace) -> Result<()> {
    let Some(first) = old.first() else { return Ok(()) };
    if !first.is_lost && new.as_ref().is_some_and(|new| new.is_lost) {
        txn.note_lost_rows(first.kind().data().table(), first.rows.saturating_sub(first.rolled_up_rows))?;
    }
    for ServerPoint { server_id, point } in rollups {
        let key = rollup_key(&Key::of(&first.project).text(&server_id), &point);
        ROLLED_UP.update(txn, &key, |rollup| rollup.absorb(point))?;
    }
    for (number, batches) in erased_batches {
        erasure::count_event_batches(txn, number, batches)?;
    }
    manifest::replace(txn, &old, new.as_ref())
}

fn give_up(txn: &WriteTxn<'_>, segment: &Segment) -> Result<()> {
    retired::add(txn, &segment.file, segment.erasures_before)
}
