//! What every job is handed for one step.

use std::sync::Arc;

use bytes::Bytes;
use matchspool_model::{
    Partitions,
    command::Command,
    segments::{Home, Replace, Segment, SegmentChange, SegmentFile, SegmentKind, SegmentStep},
};
use matchspool_queue::{Read, Timeline};
use matchspool_segments::{Files, OpenFile};
use matchspool_state::{
    State,
    segments::{carried, manifest},
};
use matchspool_tables::Encoded;

use crate::Result;

/// Commits some commands, in order. There may be none.
pub type Commit<'a> = &'a dyn Fn(Vec<Command>) -> matchspool_queue::Result<()>;

/// Retention takes a segment whole, so one has at most this share of what its kind may keep, in size and in time.
const SHARE_OF_LIMIT: u64 = 16;

/// A segment aims at a size within these. A whole one is in memory when it is written or rewritten.
const MIN_TARGET_BYTES: u64 = 32 << 10;
pub(crate) const MAX_TARGET_BYTES: u64 = 16 << 20;

/// No file is added to a disk that has less than this left, since the store needs that room more.
const MIN_FREE_BYTES: u64 = 96 << 20;

/// Whose segments the jobs work on.
#[derive(Clone, Copy)]
pub(crate) enum Scope<'a> {
    Own,
    /// The shared segments of these partitions. New files go to the cluster's folder.
    Shared {
        partitions: Partitions,
        folder: &'a str,
    },
}

#[derive(Clone, Copy)]
pub(crate) struct Workshop<'a> {
    pub(crate) state: &'a State,
    pub(crate) files: &'a Files,
    pub(crate) now_ms: i64,
    pub(crate) scope: Scope<'a>,
    /// See [`SegmentChange::generation`].
    pub(crate) generation: u64,
    /// Whether the store has a loss that no operator has acknowledged. Until then, what is lost may yet be put back.
    pub(crate) has_loss: bool,
    pub(crate) commit: Commit<'a>,
}

impl<'a> Workshop<'a> {
    pub(crate) fn commit(&self, steps: impl IntoIterator<Item = SegmentStep>) -> Result<()> {
        let command = if self.cluster_folder().is_some() { Command::SharedSegments } else { Command::Segments };
        let changes = steps.into_iter().map(|step| SegmentChange { generation: self.generation, step: Some(step) });
        Ok((self.commit)(changes.map(|change| command(Box::new(change))).collect())?)
    }

    /// The entries that are within its scope.
    pub(crate) fn manifest(&self) -> Result<Vec<Segment>> {
        let Scope::Shared { partitions, .. } = self.scope else {
            return Ok(self.state.store().read(|txn| manifest::own(txn))?);
        };
        let mut segments = self.state.store().read(|txn| manifest::shared(txn))?;
        segments.retain(|segment| segment.partition.is_some_and(|partition| partitions.contains(partition)));
        Ok(segments)
    }

    /// For judging the entries' ages. The timeline is taken second, so that it knows every clock that has stamped one of them.
    pub(crate) fn manifest_and_timeline(&self) -> Result<(Vec<Segment>, Timeline)> {
        let segments = self.manifest()?;
        Ok((segments, self.state.timeline()))
    }

    pub(crate) fn cluster_folder(&self) -> Option<&'a str> {
        match self.scope {
            Scope::Own => None,
            Scope::Shared { folder, .. } => Some(folder),
        }
    }

    /// What its segments may take in all. No aggregator's quota bounds the shared ones.
    pub(crate) fn room_bytes(&self) -> u64 {
        if self.cluster_folder().is_some() { u64::MAX } else { self.state.space().room_bytes() }
    }

    /// Whether there is anywhere to put a file that is not needed.
    pub(crate) fn has_room(&self) -> bool {
        let has_disk = || self.state.store().disk_space().is_none_or(|disk| disk.free_bytes >= MIN_FREE_BYTES);
        self.files.homes().next().is_some_and(|home| home == Home::Bucket || has_disk())
    }

    /// The size that a project's segment of this kind should grow to, in a store with this much room.
    pub(crate) fn target_bytes(&self, project: &str, kind: SegmentKind, room_bytes: u64) -> u64 {
        let retention = &self.state.settings().retention;
        let own_bytes = retention.project_max_bytes(project, kind.data()).unwrap_or(u64::MAX);
        let max_bytes = retention.limit(kind.data()).max_bytes.min(own_bytes);
        (max_bytes.min(room_bytes) / SHARE_OF_LIMIT).clamp(MIN_TARGET_BYTES, MAX_TARGET_BYTES)
    }

    /// Time is cut into periods of this length, and a segment has only what was stored in one.
    pub(crate) fn period_ms(&self, project: &str, kind: SegmentKind) -> i64 {
        (self.state.settings().retention.max_age_ms(project, kind.data()) / SHARE_OF_LIMIT.cast_signed()).max(1)
    }
}

/// Stores a new segment's file, and returns its entry.
pub(crate) fn put(
    files: &Files,
    Encoded { segment, content }: Encoded,
    cluster_folder: Option<&str>,
) -> Result<Segment> {
    Ok(Segment { file: files.put(&segment, content, cluster_folder)?, ..segment })
}

/// The step that changes one entry, or without a `new` one removes it.
pub(crate) fn change_of_entry(old: Segment, new: Option<Segment>) -> SegmentStep {
    SegmentStep::Replace(Box::new(Replace { old: vec![old], new, ..Replace::default() }))
}

/// All of a file that the store carries, once it has been checked.
pub fn carried_content(txn: &impl Read, file: &SegmentFile) -> Result<Bytes> {
    Ok(matchspool_segments::check(file, carried::content(txn, file)?)?)
}

/// All of a file, once it has been checked.
pub(crate) fn content(state: &State, files: &Files, file: &SegmentFile) -> Result<Bytes> {
    Ok(match file.home() {
        Home::Carried => matchspool_segments::check(file, state.store().read(|txn| carried::content(txn, file))?)?,
        Home::Folder | Home::Bucket | Home::Cluster => files.content(file)?,
    })
}

/// Opens a file in order to read parts of it.
pub(crate) fn open(state: &State, files: &Files, file: &SegmentFile) -> Result<Arc<OpenFile>> {
    if file.home() == Home::Carried { open_checked(state, files, file) } else { Ok(files.open(file)?) }
}

/// Opens a file whose rows are to be stored again. Damage must not get a new checksum that way.
pub(crate) fn open_checked(state: &State, files: &Files, file: &SegmentFile) -> Result<Arc<OpenFile>> {
    Ok(Arc::new(OpenFile::in_memory(&file.path, content(state, files, file)?)?))
}
