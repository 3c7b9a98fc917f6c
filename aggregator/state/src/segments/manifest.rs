//! The manifest: the one list of the segments that count.

use matchspool_model::segments::{Home, Segment, SegmentKind};
use matchspool_queue::{Change, Key, KeyRange, Read, Result, Table, WriteTxn};
use prost::Message;

use super::{carried, retired, totals};
use crate::context::continue_if;

/// By project, kind and number.
pub(crate) const OWN: Table<Segment> = Table::new("segments");
pub(crate) const SHARED: Table<Segment> = Table::new("shared_segments");

/// The counter that numbers an aggregator's own segments.
pub(crate) const COUNTER: &str = "segments";

/// Every entry, those of lost files too.
pub fn all(txn: &impl Read) -> Result<Vec<Segment>> {
    Ok([own(txn)?, shared(txn)?].into_iter().flatten().collect())
}

/// Those of [`all`] that are this aggregator's alone.
pub fn own(txn: &impl Read) -> Result<Vec<Segment>> {
    entries(txn, OWN, &KeyRange::all())
}

/// Those of [`all`] that are its cluster's.
pub fn shared(txn: &impl Read) -> Result<Vec<Segment>> {
    entries(txn, SHARED, &KeyRange::all())
}

/// The entry that a row of `table` is, if it is one. It is for a store that is not open.
pub fn entry_in(table: &str, value: &[u8]) -> Option<Segment> {
    [OWN.name(), SHARED.name()].contains(&table).then(|| Segment::decode(value).ok())?
}

/// A project's segments of one kind that can be read: its own and then the shared ones, each oldest first.
pub fn readable(txn: &impl Read, project: &str, kind: SegmentKind) -> Result<Vec<Segment>> {
    let range = KeyRange::under(&prefix(project, kind));
    let all = [entries(txn, OWN, &range)?, entries(txn, SHARED, &range)?].into_iter().flatten();
    Ok(all.filter(|segment| !segment.is_lost).collect())
}

/// The first of a project's own segments of one kind that still counts against a limit. With `only_local`, it must also take
/// room on this aggregator's disk.
pub(crate) fn oldest(txn: &impl Read, project: &str, kind: SegmentKind, only_local: bool) -> Result<Option<Segment>> {
    let mut oldest = None;
    OWN.scan(txn, &KeyRange::under(&prefix(project, kind)), |_, segment| {
        let is_passed_over = segment.is_expired || (only_local && segment.file.home().is_remote());
        oldest = (!is_passed_over).then_some(segment);
        continue_if(oldest.is_none())
    })?;
    Ok(oldest)
}

/// Whether the manifest has just this entry.
pub(crate) fn has(txn: &impl Read, segment: &Segment) -> Result<bool> {
    Ok(table(segment).get(txn, &key(segment))?.is_some_and(|entry| entry == *segment))
}

pub(crate) fn add(txn: &WriteTxn<'_>, segment: &Segment) -> Result<()> {
    totals::add(txn, segment)?;
    table(segment).put(txn, &key(segment), segment)
}

/// Removes the entry, and leaves the file to the caller.
pub(super) fn remove(txn: &WriteTxn<'_>, segment: &Segment) -> Result<()> {
    totals::remove(txn, segment)?;
    table(segment).remove(txn, &key(segment))
}

/// Puts `new` in the place of `old`, which are this aggregator's own. A file that is then no longer named goes.
pub(crate) fn replace(txn: &WriteTxn<'_>, old: &[Segment], new: Option<&Segment>) -> Result<()> {
    for segment in old {
        remove(txn, segment)?;
        match segment.file.home() {
            _ if new.is_some_and(|new| new.file == segment.file) => {}
            Home::Carried => carried::remove(txn, &segment.file)?,
            Home::Folder | Home::Bucket => retired::add(txn, &segment.file, segment.erasures_before)?,
            // The cluster that this aggregator has left may still be using it.
            Home::Cluster => {}
        }
    }
    new.map_or(Ok(()), |new| add(txn, new))
}

/// The rows with which a store carries `segment`, whose file has this `content`.
pub(crate) fn rows_to_carry(segment: &Segment, content: &[u8]) -> impl Iterator<Item = Change> {
    let mut entry = segment.clone();
    entry.file.set_home(Home::Carried);
    let entry = Change::put(table(&entry).name(), &key(&entry), &entry.encode_to_vec());
    carried::rows(&segment.file, content).chain([entry])
}

/// Those of `segments` whose files must be fetched in order to carry them.
pub(crate) fn to_carry(mut segments: Vec<Segment>) -> Vec<Segment> {
    segments.retain(|segment| !segment.is_lost && segment.file.home() != Home::Carried);
    segments
}

/// Adds up the entries anew. The totals are an aggregator's own, so a backup or a copy does not bring the right ones.
pub(crate) fn recount(txn: &WriteTxn<'_>) -> Result<()> {
    totals::clear(txn)?;
    all(txn)?.iter().try_for_each(|segment| totals::add(txn, segment))
}

fn entries(txn: &impl Read, table: Table<Segment>, range: &KeyRange) -> Result<Vec<Segment>> {
    Ok(table.list(txn, range, usize::MAX)?.into_iter().map(|(_, segment)| segment).collect())
}

fn table(segment: &Segment) -> Table<Segment> {
    if segment.is_shared() { SHARED } else { OWN }
}

fn key(segment: &Segment) -> Key {
    prefix(&segment.project, segment.kind()).number(segment.number)
}

fn prefix(project: &str, kind: SegmentKind) -> Key {
    Key::of(project).text(kind.data().table())
}
