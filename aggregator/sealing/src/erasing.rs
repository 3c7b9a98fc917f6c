//! Taking erased players out of the segments, and ending their erasures.
//!
//! A file is rewritten for all pending erasures at once. An erasure ends when no file that could have its player is left,
//! in the manifest or retired.

use matchspool_model::segments::{Segment, SegmentStep};
use matchspool_state::{
    Erasures, PendingErasure,
    segments::{
        manifest, retired,
        shared::{Retired, Sharing},
    },
};
use matchspool_tables::events;

use crate::{
    Result,
    rewriting::rewrite,
    workshop::{Workshop, change_of_entry, open},
};

/// One step looks through no more files than this.
const MAX_SEARCHED: usize = 32;

/// Looks through some files, rewrites the first that has an erased player, and says whether any was due.
pub(crate) fn step(workshop: Workshop<'_>) -> Result<bool> {
    let Workshop { state, files, .. } = workshop;
    let (erasures, so_far) = state.store().read(|txn| Ok((Erasures::pending(txn)?, Erasures::so_far(txn)?)))?;
    if erasures.count() == 0 {
        return Ok(false);
    }
    let mut reached = workshop.manifest()?;
    reached.retain(|segment| erasures.reaching(&segment.project, segment.erasures_before).next().is_some());
    reached.retain(|segment| !(segment.is_lost && workshop.has_loss));
    // That way the oldest erasure ends, however many others keep coming.
    reached.sort_by_key(|segment| segment.erasures_before);

    let (is_due, mut cleared) = (!reached.is_empty(), Vec::new());
    for segment in reached.into_iter().take(MAX_SEARCHED) {
        // A lost file cannot be rewritten, and so must never come back. The erasure has waited for an operator to give it up.
        if segment.is_lost {
            cleared.push(change_of_entry(segment, None));
            continue;
        }
        let ids = events::player_ids(&open(state, files, &segment.file)?)?;
        if erasures.reaching(&segment.project, segment.erasures_before).any(|it| ids.contains(&it.player_id)) {
            cleared.extend(rewrite(state, files, vec![segment], workshop.cluster_folder())?);
            break;
        }
        let clear = Segment { erasures_before: so_far, ..segment.clone() };
        cleared.push(change_of_entry(segment, Some(clear)));
    }
    workshop.commit(cleared).map(|()| is_due)
}

/// Ends the erasures that are over, and says whether there were any. The files that nothing names must have been swept up.
pub(crate) fn finish(workshop: Workshop<'_>) -> Result<bool> {
    let over = workshop.state.store().read(|txn| {
        let mut pending = PendingErasure::all(txn)?;
        pending.retain(|pending| pending.has_left_rows);
        if !pending.is_empty() {
            let (segments, sharing) = (manifest::all(txn)?, Sharing::load(txn)?);
            let own_retired = retired::all(txn)?.into_iter().map(|it| it.erasures_before);
            let oldest_retired = own_retired.chain(Retired::all(txn)?.into_iter().map(|it| it.erasures_before)).min();
            pending.retain(|PendingErasure { erasure, .. }| {
                !segments.iter().any(|segment| erasure.reaches(&segment.project, segment.erasures_before))
                    && oldest_retired.is_none_or(|erasures_before| erasures_before >= erasure.number)
                    && sharing.has_swept_for(erasure.number)
            });
        }
        Ok(pending)
    })?;
    workshop.commit(over.iter().map(|pending| SegmentStep::FinishErasure(pending.erasure.number)))?;
    Ok(!over.is_empty())
}
