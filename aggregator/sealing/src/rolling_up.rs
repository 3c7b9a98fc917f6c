//! Merging the heartbeats of old segments into roll-ups.
//!
//! A segment can have thousands of servers, so it takes several steps. Each adds to the roll-ups and hides the rows that it
//! has read in one transaction, so no heartbeat is ever in both places, or in neither.

use std::collections::BTreeMap;

use matchspool_model::{
    DataKind,
    heartbeats::Point,
    segments::{Replace, Segment, SegmentKind, SegmentStep, ServerPoint},
};
use matchspool_tables::records;

use crate::{
    Result,
    workshop::{Workshop, change_of_entry, open_checked},
};

/// What reading and writing one roll-up costs a transaction.
const WORK_PER_ROLLUP: u64 = 12;

/// Takes a step through one segment, and says whether any was due.
pub(crate) fn step(workshop: Workshop<'_>) -> Result<bool> {
    let Workshop { state, files, .. } = workshop;
    let (segments, timeline) = workshop.manifest_and_timeline()?;
    let retention = &state.settings().retention;
    let oldest_ms =
        |project: &str| *timeline.stamps_within(retention.max_age_ms(project, DataKind::Heartbeats)).start();
    let is_old = |it: &Segment| it.is_expired || it.stored_ms < oldest_ms(&it.project);
    let is_due = |it: &Segment| it.kind() == SegmentKind::Heartbeats && is_old(it);
    let Some(segment) = segments.into_iter().filter(is_due).find(|it| !(it.is_lost && workshop.has_loss)) else {
        return Ok(false);
    };
    if segment.is_lost {
        return workshop.commit([change_of_entry(segment, None)]).map(|()| true);
    }

    let max_rollups = (state.settings().budget.commit_work / WORK_PER_ROLLUP).max(1) as usize;
    let (mut rollups, mut rolled_up_rows, mut has_more) = (BTreeMap::<_, Point>::new(), segment.rolled_up_rows, false);
    'reading: for some in records::decode(&segment, &open_checked(state, files, &segment.file)?)? {
        for record in some? {
            let point = record.point();
            let key = (record.server_id, point.rollup_start_us(), point.build.clone());
            has_more = rollups.len() >= max_rollups && !rollups.contains_key(&key);
            if has_more {
                break 'reading;
            }
            rollups.entry(key).or_default().absorb(point);
            rolled_up_rows += 1;
        }
    }

    let new = has_more.then(|| Segment { is_expired: true, rolled_up_rows, ..segment.clone() });
    let rollups = rollups.into_iter().map(|((server_id, ..), point)| ServerPoint { server_id, point }).collect();
    workshop.commit([SegmentStep::Replace(Box::new(Replace {
        old: vec![segment],
        new,
        rollups,
        ..Replace::default()
    }))])?;
    Ok(true)
}
