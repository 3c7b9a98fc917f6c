//! A backup: one file that has the store's rows and its segments' files.

use std::fs::File;

use bytes::Bytes;
use matchspool_model::segments::SegmentFile;
use matchspool_queue::{Error, Key, KeyRange, Result, Store, WriteTxn};

use crate::{
    segments::{identity::OWN_FOLDER, manifest, retired::RETIRED},
    state::State,
};

/// Writes a backup into the empty `file`. `fetch` gives a segment's file, and the caller sees to it that none is deleted
/// meanwhile. The snapshot has ended by the time that the first is fetched.
pub fn write(state: &State, file: File, fetch: impl Fn(&SegmentFile) -> Result<Bytes>) -> Result<()> {
    let mut backup = state.store().begin_backup(file)?;
    for segment in manifest::to_carry(backup.write(|txn| manifest::all(txn))?) {
        let content = fetch(&segment.file)?;
        backup.write(|txn| manifest::rows_to_carry(&segment, &content).try_for_each(|row| txn.apply(&row)))?;
    }
    backup.write(forget_folder)?;
    backup.finish()
}

/// Makes a backup of a `store` that was copied out of a data folder. `fetch` gives a file in the folder with that name.
pub fn take_in_folder(store: &Store, fetch: impl Fn(&str, &SegmentFile) -> Result<Bytes>) -> Result<()> {
    let (segments, folder) =
        store.read(|txn| Ok((manifest::to_carry(manifest::all(txn)?), OWN_FOLDER.get(txn, &Key::default())?)))?;
    if segments.iter().any(|segment| segment.file.home().is_remote()) {
        let cause =
            "this copy of a data folder is no backup: its segments are in an object store, which has moved on since";
        return Err(Error::Format(cause.into()));
    }
    for segment in segments {
        let content = fetch(folder.as_deref().unwrap_or_default(), &segment.file)?;
        store.write(|txn| manifest::rows_to_carry(&segment, &content).try_for_each(|row| txn.apply(&row)))?;
    }
    store.write(forget_folder)
}

/// The aggregator that a backup was taken from may still be using its folder.
fn forget_folder(txn: &WriteTxn<'_>) -> Result<()> {
    [RETIRED.name(), OWN_FOLDER.name()].into_iter().try_for_each(|table| txn.remove_range(table, &KeyRange::all()))
}
