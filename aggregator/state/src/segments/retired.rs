//! The files that have left the manifest and have yet to be deleted.

use matchspool_model::segments::{Home, SegmentFile};
use matchspool_queue::{Key, KeyRange, Read, Result, Table, WriteTxn};
use prost::Message;

/// By home and path.
pub(crate) const RETIRED: Table<Retired> = Table::new("local/retired_segments");

/// A file that is to be deleted.
#[derive(Clone, PartialEq, Message)]
pub struct Retired {
    /// The file.
    #[prost(message, required, tag = "1")]
    pub file: SegmentFile,
    /// An erasure with a higher number is not over while the file is there.
    #[prost(uint64, tag = "2")]
    pub erasures_before: u64,
}

/// All of them.
pub fn all(txn: &impl Read) -> Result<Vec<Retired>> {
    Ok(RETIRED.list(txn, &KeyRange::all(), usize::MAX)?.into_iter().map(|(_, retired)| retired).collect())
}

/// What those in the folder take. They are few, since deleting there never has to wait long.
pub(super) fn folder_bytes(txn: &impl Read) -> Result<u64> {
    let in_folder = RETIRED.list(txn, &KeyRange::under(&prefix(Home::Folder)), usize::MAX)?;
    Ok(in_folder.iter().map(|(_, retired)| retired.file.bytes).sum())
}

pub(crate) fn add(txn: &WriteTxn<'_>, file: &SegmentFile, erasures_before: u64) -> Result<()> {
    RETIRED.put(txn, &prefix(file.home()).text(&file.path), &Retired { file: file.clone(), erasures_before })
}

pub(crate) fn remove(txn: &WriteTxn<'_>, file: &SegmentFile) -> Result<()> {
    RETIRED.remove(txn, &prefix(file.home()).text(&file.path))
}

fn prefix(home: Home) -> Key {
    Key::default().number(home as u64)
}
