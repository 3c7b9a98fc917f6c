//! Sealing rows into segments.
//!
//! Every so often, a pass takes all that each project has. Events do not wait for it once there are enough for a full stretch.

use std::collections::VecDeque;

use matchspool_model::segments::{Seal, SegmentKind, SegmentStep};
use matchspool_queue::Key;
use matchspool_state::{ledger, views::events};

use crate::{
    Result,
    unsealed::{Bounds, MAX_STRETCH_BYTES, Stretch},
    workshop::{Workshop, put},
};

/// How far the passes have got.
#[derive(Debug, Default)]
pub(crate) struct Passes {
    last_began_ms: Option<i64>,
    /// What the pass that is under way has yet to finish.
    waiting: VecDeque<(String, SegmentKind)>,
}

impl Passes {
    /// Has the next step begin a pass, however lately one began.
    pub(crate) fn hasten(&mut self) {
        self.last_began_ms = None;
    }

    /// Seals one stretch, and says whether there was any.
    pub(crate) fn step(&mut self, workshop: Workshop<'_>, interval_ms: u64) -> Result<bool> {
        let (state, now_ms) = (workshop.state, workshop.now_ms);
        if !workshop.has_room() || !state.store().read(|txn| state.can_seal(txn))? {
            return Ok(false);
        }

        let mut wanted = Vec::new();
        if self.last_began_ms.is_none_or(|began_ms| now_ms.abs_diff(began_ms) >= interval_ms) {
            self.last_began_ms = Some(now_ms);
            let projects = state.store().read(|txn| ledger::projects(txn))?;
            wanted.extend(projects.iter().flat_map(|project| SegmentKind::ALL.map(|kind| (project.clone(), kind))));
        }
        wanted.retain(|it| !self.waiting.contains(it));
        self.waiting.extend(wanted);

        let mut has_sealed = false;
        for (project, bytes) in state.store().read(|txn| events::bytes_by_project(txn))? {
            let is_full = bytes >= bounds(workshop, &project, SegmentKind::Events).bytes;
            has_sealed |= is_full && seal(workshop, &project, SegmentKind::Events)? != Outcome::Nothing;
        }
        while let Some((project, kind)) = self.waiting.front().cloned() {
            let outcome = seal(workshop, &project, kind)?;
            self.waiting.pop_front();
            if outcome == Outcome::More {
                self.waiting.push_back((project, kind));
            }
            if outcome != Outcome::Nothing {
                return Ok(true);
            }
        }
        Ok(has_sealed)
    }
}

#[derive(PartialEq)]
enum Outcome {
    Nothing,
    All,
    More,
}

/// One transaction removes all rows of a stretch, so there are no more than its budget has room for.
fn bounds(workshop: Workshop<'_>, project: &str, kind: SegmentKind) -> Bounds {
    let work_per_row = match kind {
        SegmentKind::Events => 30,
        SegmentKind::Heartbeats => 8,
        // Each has its entries in the index.
        SegmentKind::Frames => 50,
    };
    let rows = (workshop.state.settings().budget.commit_work / work_per_row).max(1) as usize;
    let bytes = workshop.target_bytes(project, kind, workshop.room_bytes()).min(MAX_STRETCH_BYTES);
    Bounds { bytes, rows, period_ms: workshop.period_ms(project, kind) }
}

/// Seals a project's first stretch of one kind.
fn seal(workshop: Workshop<'_>, project: &str, kind: SegmentKind) -> Result<Outcome> {
    let (files, bounds) = (workshop.files, bounds(workshop, project, kind));
    let stretch = workshop.state.store().read(|txn| Stretch::read(txn, project, kind, &Key::default(), bounds))?;
    if stretch.rows.is_empty() {
        return Ok(Outcome::Nothing);
    }
    let outcome = if stretch.next.is_some() { Outcome::More } else { Outcome::All };
    let rows = stretch.rows.iter().map(|key| key.as_bytes().to_vec()).collect();
    let segments = files.for_each(stretch.encode(), |encoded| put(files, encoded?, None))?;
    workshop.commit([SegmentStep::Seal(Seal { project: project.into(), kind: kind.into(), rows, segments })])?;
    Ok(outcome)
}
