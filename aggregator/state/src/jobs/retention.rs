//! Removing the data that is past its age or its size, or that a full store has no room for.
//!
//! Age counts from when the aggregator stored something, so an old log that is imported today is kept like any other.
//! A segment goes whole, once its latest record is due. A project's segments are older than all of its rows.

use std::{cmp::Reverse, collections::BTreeMap, ops::RangeInclusive};

use matchspool_model::{
    DataKind,
    segments::{Segment, SegmentKind},
};
use matchspool_queue::{Key, Read, Result};

use super::{history, rollup, symbols};
use crate::{
    ages::Ages,
    context::Context,
    reprieve::Reprieve,
    results::removal::remove_document,
    segments::manifest,
    space::{Excess, Space},
    sweep,
    views::{
        documents::{self, Address},
        events,
        shares::{self, Share},
    },
};

/// After this much of one kind has gone, the sizes are compared again.
const MAX_RUN_BYTES: u64 = 256 << 10;

/// What is to be removed next.
pub(super) enum Removal {
    /// One segment.
    Segment(Box<Segment>),
    /// A project's oldest rows of one kind, until this much is freed or the next has a stamp that is `kept`.
    Oldest { project: String, kind: DataKind, max_bytes: u64, kept: Option<RangeInclusive<i64>> },
    /// The oldest heartbeats or roll-ups of all servers.
    TimeSlice(DataKind),
    /// The history of matches that are gone, which is older than any match.
    Orphans,
    /// The symbols that have gone unused the longest.
    Symbols,
}

/// Size comes before age, since it is what can stop the aggregator.
pub(super) fn next(txn: &impl Read, space: &Space, ages: Ages<'_>) -> Result<Option<Removal>> {
    let (shares, reprieve) = (shares::all(txn)?, Reprieve::current(txn, ages.timeline)?);
    for excess in space.excesses(&space.kind_sizes(&shares), ages.retention, &reprieve) {
        if let Some(removal) = for_room(txn, space, &shares, &excess)? {
            return Ok(Some(removal));
        }
    }
    for Share { project, kind, size } in shares {
        if let Some(max_bytes) = ages.retention.project_max_bytes(&project, kind)
            && let excess_bytes @ 1.. = space.project_bytes(&project, kind, size).saturating_sub(max_bytes)
            && let Some(removal) = oldest_of_project(txn, &project, kind, excess_bytes, false)?
        {
            return Ok(Some(removal));
        }
        let kept = ages.kept(&project, kind);
        if let Some(segment) = oldest_segment(txn, &project, kind, false)?.filter(|it| !kept.contains(&it.stored_ms)) {
            return Ok(Some(Removal::Segment(segment)));
        }
        if oldest(txn, &project, kind)?.is_some_and(|(stored_ms, _)| !kept.contains(&stored_ms)) {
            return Ok(Some(Removal::Oldest { project, kind, max_bytes: u64::MAX, kept: Some(kept) }));
        }
    }
    Ok(None)
}

/// How much is past a size limit, or `None` if nothing is.
pub(super) fn excess_bytes(txn: &impl Read, space: &Space, ages: Ages<'_>) -> Result<Option<u64>> {
    let sizes = space.kind_sizes(&shares::all(txn)?);
    let excesses = space.excesses(&sizes, ages.retention, &Reprieve::current(txn, ages.timeline)?);
    Ok(excesses.into_iter().map(|excess| excess.bytes).max())
}

impl Removal {
    /// Removes as much of it as the budget allows, and at least one row.
    pub(super) fn carry_out(self, context: Context<'_>) -> Result<()> {
        let (project, kind, max_bytes, kept) = match self {
            Self::Oldest { project, kind, max_bytes, kept } => (project, kind, max_bytes, kept),
            Self::Segment(segment) => {
                let stays = segment.once_expired();
                return manifest::replace(context.txn, &[*segment], stays.as_ref());
            }
            Self::TimeSlice(kind) => return rollup::step(context, kind, true),
            Self::Orphans => return history::step(context, |_| i64::MAX),
            Self::Symbols => return symbols::make_room(context),
        };
        let txn = context.txn;
        let footprint_before = txn.footprint();
        let is_kept = |stored_ms: &i64| kept.as_ref().is_some_and(|kept| kept.contains(stored_ms));
        while let Some((_, place)) = oldest(txn, &project, kind)?.filter(|(stored_ms, _)| !is_kept(stored_ms)) {
            match kind {
                DataKind::Events => events::remove(txn, &project, &place)?,
                _ => remove_document(context, &Address { project: &project, kind, place })?,
            }
            if footprint_before.saturating_sub(txn.footprint()) >= max_bytes || !context.has_budget() {
                break;
            }
        }
        Ok(())
    }
}

/// What frees some of an `excess`, if anything does.
fn for_room(txn: &impl Read, space: &Space, shares: &[Share], excess: &Excess) -> Result<Option<Removal>> {
    let kind = excess.kind;
    let mut sizes: BTreeMap<&str, u64> = BTreeMap::new();
    let in_rows = shares.iter().filter(|share| share.kind == kind).map(|share| (&*share.project, share.size.bytes));
    let in_segments = SegmentKind::of(kind).into_iter().flat_map(|kind| space.segments().by_project(kind));
    in_rows.chain(in_segments).for_each(|(project, bytes)| *sizes.entry(project).or_default() += bytes);
    let mut largest_first: Vec<(&str, u64)> = sizes.into_iter().collect();
    largest_first.sort_by_key(|(_, bytes)| Reverse(*bytes));

    if kind == DataKind::Matches && history::may_have_orphans(txn)? {
        return Ok(Some(Removal::Orphans));
    }
    for (index, &(project, bytes)) in largest_first.iter().enumerate() {
        // A project loses no more in one run than it has above the next.
        let lead_bytes = largest_first.get(index + 1).map_or(u64::MAX, |(_, next_bytes)| bytes - next_bytes);
        if let Some(removal) = oldest_of_project(txn, project, kind, excess.bytes.min(lead_bytes), excess.is_on_disk)? {
            return Ok(Some(removal));
        }
    }
    if rollup::KINDS.contains(&kind) {
        return Ok(sweep::has_rows(txn, kind.table())?.then_some(Removal::TimeSlice(kind)));
    }
    if kind == DataKind::Symbols {
        return Ok(sweep::has_rows(txn, kind.table())?.then_some(Removal::Symbols));
    }
    Ok(None)
}

/// What frees about `bytes` of a project's data of one kind, if it has any.
fn oldest_of_project(
    txn: &impl Read,
    project: &str,
    kind: DataKind,
    bytes: u64,
    only_local: bool,
) -> Result<Option<Removal>> {
    if let Some(segment) = oldest_segment(txn, project, kind, only_local)? {
        return Ok(Some(Removal::Segment(segment)));
    }
    let rows = || Removal::Oldest { project: project.into(), kind, max_bytes: bytes.min(MAX_RUN_BYTES), kept: None };
    Ok(oldest(txn, project, kind)?.map(|_| rows()))
}

fn oldest_segment(txn: &impl Read, project: &str, kind: DataKind, only_local: bool) -> Result<Option<Box<Segment>>> {
    let Some(kind) = SegmentKind::of(kind) else { return Ok(None) };
    Ok(manifest::oldest(txn, project, kind, only_local)?.map(Box::new))
}

/// When a project's first row of one kind was stored, and what finds that row.
fn oldest(txn: &impl Read, project: &str, kind: DataKind) -> Result<Option<(i64, Key)>> {
    if kind == DataKind::Events { events::oldest(txn, project) } else { documents::oldest(txn, project, kind) }
}
