//! Committing what the jobs on segments have worked out.

use matchspool_model::{
    DataKind,
    segments::{Arrival, Replace, Seal, Segment, SegmentChange, SegmentKind, SegmentStep, ServerPoint},
};
use matchspool_queue::{Key, Read, Result, WriteTxn};

use super::erasure;
use crate::{
    context::Context,
    erasures::PendingErasure,
    recovered,
    results::removal::remove_document,
    segments::{
        identity, manifest, retired,
        shared::{self, Sharing},
    },
    views::{
        documents::Address,
        events,
        heartbeats::{RECENT, ROLLED_UP, rollup_key},
        shares,
    },
};

/// Returns the erasure that the change has finished, if it has.
pub(crate) fn apply(context: Context<'_>, change: SegmentChange) -> Result<Option<PendingErasure>> {
    let txn = context.txn;
    let is_same_data = change.generation == identity::generation(txn)?;
    match change.step {
        Some(SegmentStep::Seal(seal)) if is_same_data && has_all_heartbeats(txn, &seal)? => {
            add_segments(context, seal)?;
        }
        Some(SegmentStep::Seal(seal)) => seal.segments.iter().try_for_each(|segment| give_up(txn, segment))?,
        Some(SegmentStep::Replace(step)) if is_same_data && has_all_entries(txn, &step.old)? => {
            replace(context, *step)?
        }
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
        Some(
            SegmentStep::Retire(_) | SegmentStep::FinishErasure(_) | SegmentStep::Share(_) | SegmentStep::Sweep(_),
        )
        | None => {}
    }
    Ok(None)
}

/// Like [`apply`], for a change that has come through a cluster's log.
pub(crate) fn apply_shared(context: Context<'_>, change: SegmentChange) -> Result<()> {
    let txn = context.txn;
    let is_current = change.generation == Sharing::load(txn)?.generation;
    match change.step {
        // Whether it stands was settled when its entry began.
        Some(SegmentStep::Share(share)) => {
            // Rows that are stored from now on must come after these events in the list.
            let last_arrival = share.segments.iter().map(|segment| segment.last_arrival).max().unwrap_or(0);
            txn.skip_numbers_through(events::ROWS.name(), Arrival::of(last_arrival).row)?;
            shared::add(context, share)
        }
        Some(SegmentStep::Replace(step)) if is_current && has_all_entries(txn, &step.old)? => replace(context, *step),
        Some(SegmentStep::Replace(step)) => shared::give_up(context, step.new.map(|new| new.file)),
        Some(SegmentStep::Sweep(sweep)) => shared::sweep(context, sweep),
        Some(SegmentStep::Deleted(list)) => list.files.iter().try_for_each(|file| shared::note_deleted(txn, file)),
        Some(SegmentStep::Seal(_) | SegmentStep::Retire(_) | SegmentStep::FinishErasure(_)) | None => Ok(()),
    }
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
        manifest::add(txn, &Segment { number: txn.next_number(manifest::COUNTER)?, ..segment })?;
    }
    Ok(())
}

fn replace(context: Context<'_>, Replace { old, new, erased_batches, rollups }: Replace) -> Result<()> {
    let (txn, Some(first)) = (context.txn, old.first()) else { return Ok(()) };
    if !first.is_lost && new.as_ref().is_some_and(|new| new.is_lost) {
        let (table, rows) = (first.kind().data().table(), first.rows.saturating_sub(first.rolled_up_rows));
        if first.is_shared() {
            recovered::note_common_loss(txn, table, rows)?
        } else {
            txn.note_lost_rows(table, rows)?
        }
    }
    for ServerPoint { server_id, point } in rollups {
        let key = rollup_key(&Key::of(&first.project).text(&server_id), &point);
        ROLLED_UP.update(txn, &key, |rollup| rollup.absorb(point))?;
    }
    for (number, batches) in erased_batches {
        erasure::count_event_batches(txn, number, batches)?;
    }
    if first.is_shared() {
        shared::replace(context, &old, new.as_ref())
    } else {
        manifest::replace(txn, &old, new.as_ref())
    }
}

fn give_up(txn: &WriteTxn<'_>, segment: &Segment) -> Result<()> {
    retired::add(txn, &segment.file, segment.erasures_before)
}
