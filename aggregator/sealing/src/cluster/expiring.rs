//! Retention for shared segments. They count against the limits of their kinds, apart from what each aggregator has of its own.

use std::collections::{BTreeMap, VecDeque};

use matchspool_model::{
    Retention,
    segments::{Segment, SegmentKind},
};
use matchspool_queue::Timeline;

use crate::{
    Result,
    workshop::{Workshop, change_of_entry},
};

/// One step gives up no more than this.
const MAX_EXPIRED: usize = 256;

/// What one project has of one kind.
#[derive(Default)]
struct Holding {
    oldest_first: VecDeque<Segment>,
    bytes: u64,
}

/// Gives up some segments, and says whether any was due.
pub(super) fn step(workshop: Workshop<'_>) -> Result<bool> {
    let (segments, timeline) = workshop.manifest_and_timeline()?;
    let retention = &workshop.state.settings().retention;
    let expired = SegmentKind::ALL.into_iter().flat_map(|kind| expired(&segments, kind, retention, &timeline));
    let steps = Vec::from_iter(expired.take(MAX_EXPIRED).map(|segment| {
        let stays = segment.once_expired();
        change_of_entry(segment, stays)
    }));
    let is_due = !steps.is_empty();
    workshop.commit(steps).map(|()| is_due)
}

/// Past the kind's size, the project that stores the most loses its oldest.
fn expired(segments: &[Segment], kind: SegmentKind, retention: &Retention, timeline: &Timeline) -> Vec<Segment> {
    let mut counted = Vec::from_iter(segments.iter().filter(|segment| segment.kind() == kind && !segment.is_expired));
    counted.sort_by_key(|segment| segment.stored_ms);
    let (mut expired, mut holdings) = (Vec::new(), BTreeMap::<&str, Holding>::new());
    for segment in counted {
        // Heartbeats age by their own time, which is the roll-ups' affair.
        let kept = timeline.stamps_within(retention.max_age_ms(&segment.project, kind.data()));
        if kind != SegmentKind::Heartbeats && !kept.contains(&segment.stored_ms) {
            expired.push(segment.clone());
            continue;
        }
        let holding = holdings.entry(&segment.project).or_default();
        holding.bytes += segment.file.bytes;
        holding.oldest_first.push_back(segment.clone());
    }
    for (project, holding) in &mut holdings {
        while holding.bytes > retention.project_max_bytes(project, kind.data()).unwrap_or(u64::MAX) {
            expired.extend(holding.take_oldest());
        }
    }
    while holdings.values().map(|holding| holding.bytes).sum::<u64>() > retention.limit(kind.data()).max_bytes {
        expired.extend(holdings.values_mut().max_by_key(|holding| holding.bytes).and_then(Holding::take_oldest));
    }
    expired
}

impl Holding {
    fn take_oldest(&mut self) -> Option<Segment> {
        self.oldest_first.pop_front().inspect(|segment| self.bytes -= segment.file.bytes)
    }
}
