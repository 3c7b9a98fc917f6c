//! Holding a cluster's files against its manifest.

use std::collections::{BTreeMap, BTreeSet};

use matchspool_model::{
    Partitions,
    segments::{Home, SegmentFile, SegmentStep, Sweep},
};
use matchspool_state::{
    Erasures,
    segments::{manifest, shared::Retired},
};

use super::{Footing, snapshots};
use crate::{Result, checking, sealer::AUDIT_INTERVAL_MS, workshop::Workshop};

/// Each erasure waits for an audit, and many that come at once share one.
const MIN_INTERVAL_MS: u64 = 3_000;

/// When the files were audited, and by the owner of what. Partitions change hands when an aggregator has died, and that may have
/// left files behind.
#[derive(Debug)]
pub(super) struct Audit {
    time_ms: i64,
    partitions: Partitions,
}

/// Makes an audit if one is due, and says whether it was.
pub(super) fn step(
    workshop: Workshop<'_>,
    footing: &Footing,
    partitions: Partitions,
    last: &mut Option<Audit>,
) -> Result<bool> {
    let erasures = workshop.state.store().read(|txn| Erasures::so_far(txn))?;
    let interval_ms = if footing.sharing.has_swept_for(erasures) { AUDIT_INTERVAL_MS } else { MIN_INTERVAL_MS };
    if last.as_ref().is_some_and(|it| it.partitions == partitions && workshop.now_ms.abs_diff(it.time_ms) < interval_ms)
    {
        return Ok(false);
    }

    // The entries are read first. Read after the list, they could name a file that had not been written yet.
    let (segments, storage) = (workshop.manifest()?, workshop.files.storage(Home::Cluster)?);
    let mut folders = BTreeSet::from_iter(segments.iter().filter_map(|it| Some(it.file.path.split_once('/')?.0)));
    folders.insert(&footing.folder);
    let mut sizes = BTreeMap::new();
    for folder in folders {
        sizes
            .extend(checking::sizes_in(&**storage, folder)?.into_iter().filter(|(path, _)| checking::is_segment(path)));
        // Nobody can start from the snapshot of an earlier log, and nothing would take an erased player out of it.
        if folder != footing.folder {
            sizes.append(&mut checking::sizes_in(&**storage, &snapshots::folder_beside(folder))?);
        }
    }
    let mut steps = Vec::new();
    for segment in segments {
        let size = sizes.remove(&segment.file.path);
        steps.extend(checking::mark_by_size(workshop, segment, size)?);
    }

    let (segments, retired) = workshop.state.store().read(|txn| Ok((manifest::shared(txn)?, Retired::all(txn)?)))?;
    for file in segments.iter().map(|it| &it.file).chain(retired.iter().map(|it| &it.file)) {
        sizes.remove(&file.path);
    }
    let files =
        sizes.into_iter().map(|(path, bytes)| SegmentFile { home: Home::Cluster.into(), path, bytes, checksum: 0 });
    steps.push(SegmentStep::Sweep(Sweep { files: files.collect(), erasures }));
    workshop.commit(steps)?;
    *last = Some(Audit { time_ms: workshop.now_ms, partitions });
    Ok(true)
}
