//! What tells this store's segments from those of any other.

use matchspool_queue::{Key, Read, Result, Store, Table, WriteTxn};
use prost::Message;

use crate::position::Position;

/// It has at most one row. A store sweeps only a folder of its own, so it never deletes the files of another that was
/// given the same bucket, or of one whose place it has taken.
pub(crate) const OWN_FOLDER: Table<String> = Table::new("local/segment_folder");

/// It has at most one row: how often the store's data has been replaced by another replica's, or a project purged.
const GENERATION: Table<u64> = Table::new("local/copies");

/// The name of the store's folder of segments. If it has none yet, it takes the `proposed` one.
pub fn own_folder(store: &Store, proposed: String) -> Result<String> {
    if let Some(name) = store.read(|txn| OWN_FOLDER.get(txn, &Key::default()))? {
        return Ok(name);
    }
    store.write(|txn| OWN_FOLDER.put(txn, &Key::default(), &proposed))?;
    Ok(proposed)
}

/// The name that a row of `table` gives that folder, if it is that row. It is for a store that is not open.
pub fn own_folder_in(table: &str, value: &[u8]) -> Option<String> {
    (table == OWN_FOLDER.name()).then(|| String::decode(value).ok())?
}

/// A backup has no folder, since the aggregator that it was taken from may still be using that. It gets the folder of the
/// store that it has `replaced`.
pub(crate) fn inherit_own_folder(restored: &Store, replaced: &Store) -> Result<()> {
    let name = replaced.read(|txn| OWN_FOLDER.get(txn, &Key::default()))?;
    name.map_or(Ok(()), |name| own_folder(restored, name).map(drop))
}

/// That of its own manifest: see [`SegmentChange::generation`](matchspool_model::segments::SegmentChange::generation).
pub fn generation(txn: &impl Read) -> Result<u64> {
    Ok(GENERATION.get(txn, &Key::default())?.unwrap_or(0))
}

/// Whether the store has only a part of such a copy, which is no data to work on.
pub fn is_being_copied(txn: &impl Read) -> Result<bool> {
    Ok(Position::load(txn)?.is_some_and(|position| position.is_partial))
}

/// What the jobs on segments have worked out so far counts for nothing.
pub(crate) fn void_changes_under_way(txn: &WriteTxn<'_>) -> Result<()> {
    GENERATION.update(txn, &Key::default(), |generation| *generation += 1)
}
