//! Files that travel inside a store.
//!
//! A backup is one file, and a copy from another replica is one stream of rows. Both carry the segments' files as rows.
//! Such a file is read from there until a job has moved it to where this aggregator keeps its files.

use bytes::Bytes;
use matchspool_model::segments::SegmentFile;
use matchspool_queue::{Change, Key, KeyRange, ROW_BYTES, Read, Result, WriteTxn};

use crate::context::continue_if;

/// By the file's path and the number of the piece.
pub(crate) const PIECES: &str = "carried_segments";

/// All of a carried file, or what damage has left of it.
pub fn content(txn: &impl Read, file: &SegmentFile) -> Result<Bytes> {
    let mut content = Vec::new();
    txn.scan(PIECES, &KeyRange::under(&Key::of(&file.path)), &mut |_, piece| {
        content.extend_from_slice(piece);
        continue_if(true)
    })?;
    Ok(content.into())
}

pub(super) fn rows(file: &SegmentFile, content: &[u8]) -> impl Iterator<Item = Change> {
    let pieces = content.chunks(ROW_BYTES).zip(0..);
    pieces.map(|(piece, number)| Change::put(PIECES, &Key::of(&file.path).number(number), piece))
}

pub(super) fn remove(txn: &WriteTxn<'_>, file: &SegmentFile) -> Result<()> {
    txn.remove_range(PIECES, &KeyRange::under(&Key::of(&file.path)))
}
