//! Making one new segment of some old ones, less the players who have been erased.

use std::collections::BTreeMap;

use matchspool_model::{
    Erasure,
    segments::{Replace, Segment, SegmentKind, SegmentStep},
};
use matchspool_segments::{Files, Texts};
use matchspool_state::{Erasures, State};
use matchspool_tables::{
    Encoded,
    events::{Eraser, layout::Layout},
    records,
};

use crate::{
    Result,
    workshop::{open_checked, put},
};

/// Writes the segment that is to take the place of `old`, which are of one project, kind and event name, and in order.
/// Returns the step that puts it there.
pub(crate) fn rewrite(
    state: &State,
    files: &Files,
    old: Vec<Segment>,
    cluster_folder: Option<&str>,
) -> Result<Option<SegmentStep>> {
    let Some(last) = old.last() else { return Ok(None) };
    let (erasures, so_far) = state.store().read(|txn| Ok((Erasures::pending(txn)?, Erasures::so_far(txn)?)))?;
    let opened = files.for_each(&old, |segment| open_checked(state, files, &segment.file))?;

    let mut erased_batches = BTreeMap::new();
    let Encoded { mut segment, content } = if last.kind() == SegmentKind::Events {
        let reaching = |segment: &Segment| erasures.reaching(&last.project, segment.erasures_before);
        let ids = |segment| reaching(segment).map(|erasure| erasure.player_id.clone());
        let mut erasers: Vec<Eraser> = old.iter().map(|segment| Eraser::new(ids(segment))).collect();

        let (mut layout, mut readers) = (Layout::default(), Vec::new());
        for (file, eraser) in opened.iter().zip(&mut erasers) {
            layout.include(&*file.schema(Texts::Dictionaries)?);
            readers.push(file.read_all(0, Texts::Dictionaries, &|_| true)?.map(|batch| eraser.apply(batch?)));
        }
        let encoded = layout.encode(&last.event_name, readers.into_iter().flatten())?;
        for (segment, eraser) in old.iter().zip(&erasers) {
            for Erasure { number, player_id, .. } in reaching(segment) {
                *erased_batches.entry(*number).or_default() += eraser.batches_of(player_id);
            }
        }
        encoded
    } else {
        let mut all = Vec::new();
        for (segment, file) in old.iter().zip(&opened) {
            records::decode(segment, file)?.try_for_each(|some| some.map(|some| all.extend(some)))?;
        }
        records::encode(last.kind(), all)?
    };

    erased_batches.retain(|_, batches| *batches > 0);
    (segment.project, segment.number, segment.partition) = (last.project.clone(), last.number, last.partition);
    segment.set_builds(&old.iter().flat_map(|segment| segment.builds.clone()).collect());
    segment.stored_ms = old.iter().map(|segment| segment.stored_ms).max().unwrap_or(0);
    segment.erasures_before = segment.erasures_before.max(so_far);
    let new = Some(put(files, Encoded { segment, content }, cluster_folder)?);
    Ok(Some(SegmentStep::Replace(Box::new(Replace { old, new, erased_batches, rollups: Vec::new() }))))
}
