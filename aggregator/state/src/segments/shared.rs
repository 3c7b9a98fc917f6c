//! The segments that all aggregators of a cluster share, and the files that have left their manifest.
//!
//! All of this is the same on every replica. A file is written before the entry that names it is appended, so there is always a
//! moment in which it looks abandoned. A sweep therefore begins a new generation, and so voids every entry that is still on its way.

use std::collections::BTreeSet;

use matchspool_model::segments::{Home, Segment, SegmentFile, Share, Sweep, cluster_folder};
use matchspool_queue::{Key, KeyRange, Read, Result, Table, WriteTxn};
use prost::Message;

use super::{carried, manifest};
use crate::{PendingErasure, context::Context};

/// It has at most one row.
const SHARING: Table<Sharing> = Table::new("sharing");

/// By path.
const RETIRED: Table<Retired> = Table::new("retired_shared_segments");

/// The counter that numbers shared segments.
const COUNTER: &str = "shared_segments";

/// A file from an earlier log is kept for so long, unless an erasure waits for it. An aggregator that had got further in that log may yet come back, and an
/// operator would then start the cluster from that one.
const EARLIER_LOG_GRACE_MS: i64 = 24 * 60 * 60 * 1000;

/// How a cluster's sharing stands.
#[derive(Clone, PartialEq, Message)]
pub struct Sharing {
    /// See [`SegmentChange::generation`](matchspool_model::segments::SegmentChange::generation).
    #[prost(uint64, tag = "1")]
    pub generation: u64,
    /// The object store that the latest segments went to.
    #[prost(string, tag = "2")]
    url: String,
    /// How many erasures there had been before the last sweep. It is `None` unless the cluster has an object store.
    #[prost(uint64, optional, tag = "3")]
    swept_erasures: Option<u64>,
}

/// A shared file that is to be deleted.
#[derive(Clone, PartialEq, Message)]
pub struct Retired {
    /// The file.
    #[prost(message, required, tag = "1")]
    pub file: SegmentFile,
    /// An erasure with a higher number is not over while the file is there.
    #[prost(uint64, tag = "2")]
    pub erasures_before: u64,
    /// The entry of the log that retired it. An aggregator that reads from before that may be using it.
    #[prost(uint64, tag = "3")]
    log_sequence: u64,
    /// Set if it is from an earlier log.
    #[prost(int64, optional, tag = "4")]
    kept_until_ms: Option<i64>,
    /// The log that `log_sequence` counts in.
    #[prost(fixed64, tag = "5")]
    log: u64,
}

impl Sharing {
    /// That of this snapshot.
    pub fn load(txn: &impl Read) -> Result<Self> {
        Ok(SHARING.get(txn, &Key::default())?.unwrap_or_default())
    }

    /// Whether no abandoned file can have the player of the erasure with this `number`.
    pub fn has_swept_for(&self, number: u64) -> bool {
        self.swept_erasures.is_none_or(|swept| swept >= number)
    }

    /// The object store that has the shared segments, if that is not the one at `url`.
    pub fn other_store(&self, txn: &impl Read, url: &str) -> Result<Option<&str>> {
        let has_any = || manifest::SHARED.first(txn, &KeyRange::all()).map(|first| first.is_some());
        Ok((self.url != url && has_any()?).then_some(&self.url))
    }
}

impl Retired {
    /// All of them.
    pub fn all(txn: &impl Read) -> Result<Vec<Self>> {
        Ok(RETIRED.list(txn, &KeyRange::all(), usize::MAX)?.into_iter().map(|(_, retired)| retired).collect())
    }

    /// Whether it can be deleted, given that no aggregator reads from before the entry `reads_from` of `log`. `erasures` are the
    /// pending ones.
    pub fn is_free(&self, log: u64, reads_from: u64, erasures: &[PendingErasure], now_ms: i64) -> bool {
        let is_awaited = erasures.iter().any(|pending| pending.erasure.number > self.erasures_before);
        let is_kept = !is_awaited && self.kept_until_ms.is_some_and(|until| until > now_ms);
        (self.log != log || self.log_sequence <= reads_from) && !is_kept
    }
}

/// Enters new segments in the manifest.
pub(crate) fn add(context: Context<'_>, Share { url, segments }: Share) -> Result<()> {
    let txn = context.txn;
    SHARING.update(txn, &Key::default(), |sharing| {
        sharing.url = url;
        sharing.swept_erasures.get_or_insert(0);
    })?;
    for segment in segments {
        // Their batches are applied now, so the erasures until now do not reach them.
        let erasures_before = segment.erasures_before.max(context.erasures_before);
        manifest::add(txn, &Segment { number: txn.next_number(COUNTER)?, erasures_before, ..segment })?;
    }
    Ok(())
}

/// Puts `new` in the place of `old`. A file that is then no longer named goes.
pub(crate) fn replace(context: Context<'_>, old: &[Segment], new: Option<&Segment>) -> Result<()> {
    for segment in old {
        manifest::remove(context.txn, segment)?;
        if new.is_none_or(|new| new.file != segment.file) {
            retire(context, &segment.file, segment.erasures_before)?;
        }
    }
    new.map_or(Ok(()), |new| manifest::add(context.txn, new))
}

/// Has those of `files` deleted that the manifest does not name.
pub(crate) fn give_up(context: Context<'_>, files: impl IntoIterator<Item = SegmentFile>) -> Result<()> {
    let named: BTreeSet<String> = manifest::shared(context.txn)?.into_iter().map(|it| it.file.path).collect();
    for file in files.into_iter().filter(|file| !named.contains(&file.path)) {
        // Nothing is known of what such a file holds, so every erasure waits for it.
        if RETIRED.get(context.txn, &Key::of(&file.path))?.is_none() {
            retire(context, &file, 0)?;
        }
    }
    Ok(())
}

pub(crate) fn sweep(context: Context<'_>, Sweep { files, erasures }: Sweep) -> Result<()> {
    SHARING.update(context.txn, &Key::default(), |sharing| {
        sharing.generation += u64::from(!files.is_empty());
        sharing.swept_erasures = sharing.swept_erasures.max(Some(erasures));
    })?;
    give_up(context, files)
}

pub(crate) fn note_deleted(txn: &WriteTxn<'_>, file: &SegmentFile) -> Result<()> {
    RETIRED.remove(txn, &Key::of(&file.path))
}

/// What owners have worked out so far counts for nothing.
pub(crate) fn void_changes_under_way(txn: &WriteTxn<'_>) -> Result<()> {
    SHARING.update(txn, &Key::default(), |sharing| sharing.generation += 1)
}

/// Removes up to `limit` of a project's segments, and says whether none is left.
pub(crate) fn remove_project(context: Context<'_>, project: &str, limit: usize) -> Result<bool> {
    let entries = manifest::SHARED.list(context.txn, &KeyRange::under(&Key::of(project)), limit)?;
    let segments = Vec::from_iter(entries.into_iter().map(|(_, segment)| segment));
    replace(context, &segments, None).map(|()| segments.len() < limit)
}

/// The store leaves its cluster. A job then copies the files, which the cluster keeps.
pub(crate) fn take_all_as_own(txn: &WriteTxn<'_>) -> Result<()> {
    manifest::shared(txn)?.iter().try_for_each(|segment| take_as_own(txn, segment))?;
    RETIRED.remove_range(txn, &KeyRange::all())?;
    SHARING.remove(txn, &Key::default())
}

/// The segments whose files a backup has brought along.
pub(crate) fn carried(txn: &impl Read) -> Result<Vec<Segment>> {
    let mut segments = manifest::shared(txn)?;
    segments.retain(|segment| segment.file.home() == Home::Carried);
    Ok(segments)
}

pub(crate) fn take_as_own(txn: &WriteTxn<'_>, segment: &Segment) -> Result<()> {
    manifest::remove(txn, segment)?;
    manifest::add(txn, &Segment { partition: None, number: txn.next_number(manifest::COUNTER)?, ..segment.clone() })
}

/// Makes the entry of a `carried` file what it is on the other replicas.
pub(crate) fn stop_carrying(txn: &WriteTxn<'_>, mut segment: Segment) -> Result<()> {
    carried::remove(txn, &segment.file)?;
    manifest::remove(txn, &segment)?;
    segment.file.set_home(Home::Cluster);
    manifest::add(txn, &segment)
}

fn retire(context: Context<'_>, file: &SegmentFile, erasures_before: u64) -> Result<()> {
    let Context { txn, log, log_sequence, now_ms, .. } = context;
    let is_from_earlier_log = !file.path.starts_with(&cluster_folder(log));
    let kept_until_ms = is_from_earlier_log.then(|| now_ms.saturating_add(EARLIER_LOG_GRACE_MS));
    RETIRED.put(
        txn,
        &Key::of(&file.path),
        &Retired { file: file.clone(), erasures_before, log_sequence, kept_until_ms, log },
    )
}
