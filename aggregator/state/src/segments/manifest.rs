//! The manifest: the one list of the segments that count.

use matchspool_model::segments::{Home, Segment, SegmentKind};
use matchspool_queue::{Change, Key, KeyRange, Read, Result, Table, WriteTxn};
use prost::Message;

use super::{carried, retired, totals};
use crate::context::continue_if;

/// By project, kind and number.
pub(crate) const MANIFEST: Table<Segment> = Table::new("segments");

/// Every entry, those of lost files too.
pub fn all(txn: &impl Read) -> Result<Vec<Segment>> {
    Ok(MANIFEST.list(txn, &KeyRange::all(), usize::MAX)?.into_iter().map(|(_, segment)| segment).collect())
}

/// The entry that a row of `table` is, if it is one. It is for a store that is not open.
pub fn entry_in(table: &str, value: &[u8]) -> Option<Segment> {
    (table == MANIFEST.name()).then(|| Segment::decode(value).ok())?
}

/// A project's segments of one kind that can be read, oldest first.
pub fn readable(txn: &impl Read, project: &str, kind: SegmentKind) -> Result<Vec<Segment>> {
    let entries = MANIFEST.list(txn, &KeyRange::under(&prefix(project, kind)), usize::MAX)?;
    Ok(entries.into_iter().map(|(_, segment)| segment).filter(|segment| !segment.is_lost).collect())
}

/// The first of a project's segments of one kind that still counts against a limit. With `only_local`, it must also take
/// room on this aggregator's disk.
pub(crate) fn oldest(txn: &impl Read, project: &str, kind: SegmentKind, only_local: bool) -> Result<Option<Segment>> {
    let mut oldest = None;
    MANIFEST.scan(txn, &KeyRange::under(&prefix(project, kind)), |_, segment| {
        let is_passed_over = segment.is_expired || (only_local && segment.file.home() == Home::Bucket);
        oldest = (!is_passed_over).then_some(segment);
        continue_if(oldest.is_none())
    })?;
    Ok(oldest)
}

/// Whether the manifest has just this entry.
pub(crate) fn has(txn: &impl Read, segment: &Segment) -> Result<bool> {
    Ok(MANIFEST.get(txn, &key(segment))?.is_some_and(|entry| entry == *segment))
}

pub(crate) fn add(txn: &WriteTxn<'_>, segment: &Segment) -> Result<()> {
    totals::add(txn, segment)?;
    MANIFEST.put(txn, &key(segment), segment)
}

/// Puts `new` in the place of `old`. A file that is then no longer named goes.
pub(crate) fn replace(txn: &WriteTxn<'_>, old: &[Segment], new: Option<&Segment>) -> Result<()> {
    for segment in old {
        totals::remove(txn, segment)?;
        MANIFEST.remove(txn, &key(segment))?;
        match segment.file.home() {
            _ if new.is_some_and(|new| new.file == segment.file) => {}
            Home::Carried => carried::remove(txn, &segment.file)?,
            Home::Folder | Home::Bucket => retired::add(txn, &segment.file, segment.erasures_before)?,
        }
    }
    new.map_or(Ok(()), |new| add(txn, new))
}

/// Gives a segment up to retention. Heartbeats stay until they have been rolled up.
pub(crate) fn expire(txn: &WriteTxn<'_>, segment: Segment) -> Result<()> {
    let stays = segment.kind() == SegmentKind::Heartbeats && !segment.is_lost;
    let expired = stays.then(|| Segment { is_expired: true, ..segment.clone() });
    replace(txn, &[segment], expired.as_ref())
}

/// The rows with which a store carries `segment`, whose file has this `content`.
pub(crate) fn rows_to_carry(segment: &Segment, content: &[u8]) -> impl Iterator<Item = Change> {
    let mut entry = segment.clone();
    entry.file.set_home(Home::Carried);
    let entry = Change::put(MANIFEST.name(), &key(&entry), &entry.encode_to_vec());
    carried::rows(&segment.file, content).chain([entry])
}

/// The segments whose files a backup or a copy must fetch.
pub(crate) fn to_carry(txn: &impl Read) -> Result<Vec<Segment>> {
    let mut segments = all(txn)?;
    segments.retain(|segment| !segment.is_lost && segment.file.home() != Home::Carried);
    Ok(segments)
}

/// Adds up the entries anew. The totals are an aggregator's own, so a backup or a copy does not bring the right ones.
pub(crate) fn recount(txn: &WriteTxn<'_>) -> Result<()> {
    totals::clear(txn)?;
    all(txn)?.iter().try_for_each(|segment| totals::add(txn, segment))
}

fn key(segment: &Segment) -> Key {
    prefix(&segment.project, segment.kind()).number(segment.number)
}

fn prefix(project: &str, kind: SegmentKind) -> Key {
    Key::of(project).text(kind.data().table())
}
