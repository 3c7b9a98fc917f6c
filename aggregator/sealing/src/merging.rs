//! Merging small segments, so that a query opens few files.

use std::{cmp::Reverse, collections::BTreeMap};

use matchspool_model::segments::Segment;

use crate::{
    Result,
    rewriting::rewrite,
    workshop::{MAX_TARGET_BYTES, Workshop},
};

/// Events that hardly differ take next to no room, and still take time. Other records are all in memory during a merge.
const MAX_ROWS: u64 = 2 << 20;
const MAX_PLAIN_BYTES: u64 = 24 << 20;

/// A segment is small until it has one part in so many of any of its limits.
const SMALL_SHARE: u64 = 4;

/// While more segments are coming, so many are merged at once at least. None of them may have over a third of their rows,
/// so a row is written again only each time that its segment triples.
const MIN_PARTS: usize = 8;
const MIN_GROWTH: u64 = 3;

const MAX_PARTS: usize = 64;

/// Once so many segments wait to be merged, sealing waits for that. Otherwise it could add files faster than they go.
const MAX_WAITING: usize = 512;

/// The merges that are due, each with its parts. Those with the most come first.
pub(crate) struct Merges(Vec<Vec<Segment>>);

impl Merges {
    pub(crate) fn are_behind(&self) -> bool {
        self.0.iter().map(Vec::len).sum::<usize>() > MAX_WAITING
    }

    /// Makes the first, and with it as many others as take no more memory together than one can. Says whether there was any.
    pub(crate) fn step(self, workshop: Workshop<'_>) -> Result<bool> {
        let (Workshop { state, files, .. }, Self(mut merges)) = (workshop, self);
        merges.truncate(files.at_once());
        while merges.len() > 1 && !fits(&merges.concat(), 1, MAX_TARGET_BYTES) {
            merges.pop();
        }
        let cluster_folder = workshop.cluster_folder();
        let steps = files.for_each(merges, |parts| rewrite(state, files, parts, cluster_folder))?;
        let has_merged = !steps.is_empty();
        workshop.commit(steps.into_iter().flatten()).map(|()| has_merged)
    }
}

pub(crate) fn due(workshop: Workshop<'_>) -> Result<Merges> {
    if !workshop.has_room() {
        return Ok(Merges(Vec::new()));
    }
    let room_bytes = workshop.room_bytes();
    let mut groups: BTreeMap<_, Vec<Segment>> = BTreeMap::new();
    for segment in workshop.manifest()?.into_iter().filter(|segment| !segment.is_lost && !segment.is_expired) {
        let kind = segment.kind();
        if fits([&segment], SMALL_SHARE, workshop.target_bytes(&segment.project, kind, room_bytes)) {
            let period = segment.stored_ms.div_euclid(workshop.period_ms(&segment.project, kind));
            groups
                .entry((kind, period, segment.project.clone(), segment.event_name.clone()))
                .or_default()
                .push(segment);
        }
    }
    let merges = groups.iter().map(|((kind, period, project, _), small)| {
        let is_growing = *period == workshop.now_ms.div_euclid(workshop.period_ms(project, *kind));
        choose(small, is_growing, workshop.target_bytes(project, *kind, room_bytes))
    });
    let mut merges: Vec<_> = merges.filter(|parts| parts.len() > 1).map(<[Segment]>::to_vec).collect();
    merges.sort_by_key(|parts| Reverse(parts.len()));
    Ok(Merges(merges))
}

/// Which to merge of the `small` segments of one period, which are in order.
fn choose(small: &[Segment], is_growing: bool, target_bytes: u64) -> &[Segment] {
    let is_worth_it = |parts: &[Segment]| {
        let rows = || parts.iter().map(|segment| segment.rows);
        !is_growing || (parts.len() >= MIN_PARTS && rows().max().unwrap_or(0) * MIN_GROWTH <= rows().sum())
    };
    let latest = (0..small.len()).map(|first| &small[first..]).find(|parts| is_worth_it(parts)).unwrap_or_default();
    let counts = (0..=latest.len().min(MAX_PARTS)).rev();
    counts.map(|count| &latest[..count]).find(|parts| fits(*parts, 1, target_bytes)).unwrap_or_default()
}

/// Whether so many `times` these segments would make one.
fn fits<'a>(parts: impl IntoIterator<Item = &'a Segment> + Copy, times: u64, target_bytes: u64) -> bool {
    let sum = |of: fn(&Segment) -> u64| times * parts.into_iter().map(of).sum::<u64>();
    sum(|it| it.file.bytes) <= target_bytes
        && sum(|it| it.rows) <= MAX_ROWS
        && sum(|it| it.plain_bytes) <= MAX_PLAIN_BYTES
}

#[cfg(test)]
mod tests {
    use matchspool_model::segments::SegmentFile;

    use super::*;

    fn of_rows(rows: u64) -> Segment {
        Segment { rows, file: SegmentFile { bytes: rows, ..SegmentFile::default() }, ..Segment::default() }
    }

    #[test]
    fn a_trickle_leaves_few_files_and_is_seldom_written_again() {
        let (mut small, mut written, mut most_files) = (Vec::new(), 0, 0);
        for _ in 0..10_000 {
            small.push(of_rows(1));
            most_files = most_files.max(small.len());
            let parts = choose(&small, true, u64::MAX);
            let (count, rows) = (parts.len(), parts.iter().map(|part| part.rows).sum());
            if count > 1 {
                small.splice(small.len() - count.., [of_rows(rows)]);
                written += rows;
            }
        }
        assert!(most_files <= 24 && written <= 7 * 10_000, "{most_files} files, and {written} rows written again");
    }

    #[test]
    fn a_period_that_is_over_is_merged_up_to_the_target() {
        let small = [90, 1, 1, 20].map(of_rows);
        assert_eq!((choose(&small, true, 100).len(), choose(&small, false, 100).len()), (0, 3));
    }
}
