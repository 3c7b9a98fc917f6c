//! Holding the files against the manifest.
//!
//! A file that is missing or damaged is a loss, like a damaged row. Its entry stays, in case the wrong folder or bucket was
//! given. A file that the manifest does not name is swept up. But while a loss is unacknowledged, it may be the manifest
//! that is wrong, so such a file is only set aside under another name.

use std::collections::BTreeMap;

use matchspool_model::segments::{FileList, Home, Segment, SegmentFile, SegmentStep};
use matchspool_segments::Storage;
use matchspool_state::segments::{manifest, retired};

use crate::{
    Error, Result,
    workshop::{Workshop, change_of_entry, content},
};

const EXTENSION: &str = ".parquet";
const SET_ASIDE: &str = ".set-aside";

/// The files in the folder are read again and again, at about this rate, and no more than one a second.
const SCRUBBED_BYTES_PER_MS: u64 = 1 << 10;
const MIN_SCRUB_REST_MS: u64 = 1000;

/// How far the search for damage in the folder has got. An object store does its own.
#[derive(Debug, Default)]
pub(crate) struct Scrubber {
    last_path: String,
    last_ms: i64,
    rest_ms: u64,
}

/// Compares the list of the files in each home with the manifest, and says whether that has shown a new loss.
pub(crate) fn audit(workshop: Workshop<'_>) -> Result<bool> {
    let (has_loss, mut has_found_loss) = (workshop.has_loss, false);
    for home in workshop.files.homes() {
        let storage = workshop.files.storage(home)?;
        let mut sizes = sizes_in(&**storage, "")?;
        let (segments, retired) = workshop.state.store().read(|txn| Ok((manifest::own(txn)?, retired::all(txn)?)))?;

        let (mut steps, mut named, mut found) = (Vec::new(), 0, 0);
        for segment in segments.into_iter().filter(|segment| segment.file.home() == home) {
            let size = take_file(&**storage, &mut sizes, &segment.file.path)?;
            (named, found) = (named + 1, found + usize::from(size.is_some()));
            steps.extend(mark_by_size(workshop, segment, size)?);
        }
        retired.iter().filter(|it| it.file.home() == home).for_each(|it| _ = sizes.remove(&it.file.path));

        let mut files = Vec::new();
        for (path, bytes) in sizes.into_iter().filter(|(path, _)| is_segment(path)) {
            if has_loss && path.ends_with(EXTENSION) {
                tracing::warn!(
                    path,
                    "setting aside a segment that the manifest does not name, until the loss is acknowledged"
                );
                storage.rename(&path, &format!("{path}{SET_ASIDE}"))?;
            } else if !(has_loss && path.ends_with(SET_ASIDE)) {
                files.push(SegmentFile { home: home.into(), path, bytes, checksum: 0 });
            }
        }
        let has_new_loss = steps.iter().any(is_loss);
        steps.extend((!files.is_empty() && !has_new_loss).then_some(SegmentStep::Retire(FileList { files })));
        workshop.commit(steps)?;
        has_found_loss |= has_new_loss;

        // New files would be stranded if the place turns out to be the wrong one.
        if named > 0 && found == 0 && (has_loss || has_new_loss) {
            let cause =
                format!("none of the {named} segments is there; give the right place, or acknowledge their loss");
            return Err(matchspool_segments::Error::Unavailable(cause).into());
        }
    }
    Ok(has_found_loss)
}

/// Looks whether the file at `path` is really missing or damaged, and says whether it is.
pub(crate) fn examine(workshop: Workshop<'_>, path: &str) -> Result<bool> {
    let segment = workshop.manifest()?.into_iter().find(|segment| segment.file.path == path && !segment.is_lost);
    let Some(segment) = segment else { return Ok(false) };
    let fault = fault_of(workshop, &segment)?;
    let is_faulty = fault.is_some();
    workshop.commit(mark(segment, fault)).map(|()| is_faulty)
}

impl Scrubber {
    /// Checks the next file, if it is time for that.
    pub(crate) fn step(&mut self, workshop: Workshop<'_>) -> Result<()> {
        if workshop.now_ms.abs_diff(self.last_ms) < self.rest_ms {
            return Ok(());
        }
        let in_folder = workshop.manifest()?.into_iter().map(|it| it.file).filter(|file| file.home() == Home::Folder);
        let later = in_folder.filter(|file| file.path > self.last_path && workshop.files.storage(Home::Folder).is_ok());
        let SegmentFile { path, bytes, .. } = later.min_by(|a, b| a.path.cmp(&b.path)).unwrap_or_default();
        let rest_ms = (bytes / SCRUBBED_BYTES_PER_MS).max(MIN_SCRUB_REST_MS);
        *self = Self { last_path: path, last_ms: workshop.now_ms, rest_ms };
        examine(workshop, &self.last_path).map(drop)
    }
}

/// The size of each file under `folder`, by its path.
pub(crate) fn sizes_in(storage: &dyn Storage, folder: &str) -> Result<BTreeMap<String, u64>> {
    Ok(storage.list(folder)?.into_iter().map(|it| (it.path, it.bytes)).collect())
}

/// Like [`mark`], for a file that a list has shown with this `size`, or not at all.
pub(crate) fn mark_by_size(workshop: Workshop<'_>, segment: Segment, size: Option<u64>) -> Result<Option<SegmentStep>> {
    let is_there = size == Some(segment.file.bytes);
    let is_sound = is_there && (!segment.is_lost || fault_of(workshop, &segment)?.is_none());
    Ok(mark(segment, (!is_sound).then(|| "it is missing, or has another size".into())))
}

/// Takes the file at `path` out of `sizes`, and returns its size. One that was set aside gets its name back.
fn take_file(storage: &dyn Storage, sizes: &mut BTreeMap<String, u64>, path: &str) -> Result<Option<u64>> {
    if let Some(bytes) = sizes.remove(path) {
        return Ok(Some(bytes));
    }
    let Some((aside, bytes)) = sizes.remove_entry(&format!("{path}{SET_ASIDE}")) else { return Ok(None) };
    storage.rename(&aside, path)?;
    Ok(Some(bytes))
}

fn fault_of(workshop: Workshop<'_>, segment: &Segment) -> Result<Option<String>> {
    match content(workshop.state, workshop.files, &segment.file) {
        Err(Error::Files(error)) if error.suspect_path().is_some() => Ok(Some(error.to_string())),
        other => other.map(|_| None),
    }
}

/// The step that has the entry say whether its file has a `fault`, unless it does already.
fn mark(segment: Segment, fault: Option<String>) -> Option<SegmentStep> {
    let (path, records) = (&segment.file.path, segment.rows);
    match (&fault, segment.is_lost) {
        (Some(fault), false) => tracing::error!(path, records, fault, "a segment is lost"),
        (None, true) => tracing::info!(path, records, "a segment that was lost is back"),
        _ => return None,
    }
    let marked = Segment { is_lost: fault.is_some(), ..segment.clone() };
    Some(change_of_entry(segment, Some(marked)))
}

/// Whether it is, was or was about to be one.
pub(crate) fn is_segment(path: &str) -> bool {
    path.trim_end_matches(SET_ASIDE).trim_end_matches(".partial").ends_with(EXTENSION)
}

fn is_loss(step: &SegmentStep) -> bool {
    matches!(step, SegmentStep::Replace(replace) if replace.new.as_ref().is_some_and(|new| new.is_lost))
}
