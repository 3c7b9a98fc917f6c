//! A backup: one file that has the store's rows and its segments' files.

use std::fs::File;

use bytes::Bytes;
use matchspool_model::segments::{Home, SegmentFile};
use matchspool_queue::{KeyRange, Result, Store};

use crate::{
    segments::{identity::BUCKET_FOLDER, manifest, retired::RETIRED},
    state::State,
};

/// Writes a backup into the empty `file`. `fetch` gives a segment's file, and the caller sees to it that none is deleted
/// meanwhile. The snapshot has ended by the time that the first is fetched.
pub fn write(state: &State, file: File, fetch: impl Fn(&SegmentFile) -> Result<Bytes>) -> Result<()> {
    let mut backup = state.store().begin_backup(file)?;
    for segment in backup.write(|txn| manifest::to_carry(txn))? {
        let content = fetch(&segment.file)?;
        backup.write(|txn| manifest::rows_to_carry(&segment, &content).try_for_each(|row| txn.apply(&row)))?;
    }
    for table in [RETIRED.name(), BUCKET_FOLDER.name()] {
        backup.write(|txn| txn.remove_range(table, &KeyRange::all()))?;
    }
    backup.finish()
}

/// Has a `store` that no aggregator runs on carry the segments that it has in a folder, as a backup does.
pub fn take_in_folder(store: &Store, fetch: impl Fn(&SegmentFile) -> Result<Bytes>) -> Result<()> {
    let segments = store.read(|txn| manifest::to_carry(txn))?;
    segments.iter().filter(|segment| segment.file.home() == Home::Folder).try_for_each(|segment| {
        let content = fetch(&segment.file)?;
        store.write(|txn| manifest::rows_to_carry(segment, &content).try_for_each(|row| txn.apply(&row)))
    })
}
