//! The snapshots that a cluster keeps in its object store, from which an aggregator starts when the log no longer tells all.
//!
//! A snapshot is a folder of numbered pieces, and a last file whose name says how many there are.

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use matchspool_model::segments::{Home, cluster_folder};
use matchspool_segments::{Error, Listed, Storage};
use matchspool_state::{FORMAT, recovery};

use super::SharedSealer;
use crate::{Result, Sealer};

const PIECE_BYTES: usize = 8 << 20;
const LAST_FILE_PREFIX: &str = "pieces-";

/// Those of one log.
#[derive(Debug, Clone)]
pub struct Snapshots {
    sealer: Arc<Sealer>,
    storage: Arc<dyn Storage>,
    folder: String,
}

/// One that is whole.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Snapshot {
    /// It has the log up to this entry at least.
    pub sequence: u64,
    /// When it was begun.
    pub time_ms: i64,
    /// The version of the state that it has.
    version: u32,
    /// The size of each piece.
    pieces: Vec<u64>,
}

impl SharedSealer {
    /// The snapshots of `log`. There are none without an object store.
    pub fn snapshots(&self, log: u64) -> Option<Snapshots> {
        let storage = self.sealer.files().storage(Home::Cluster).ok()?.clone();
        Some(Snapshots { sealer: self.sealer.clone(), storage, folder: folder_beside(&cluster_folder(log)) })
    }
}

impl Snapshots {
    /// The latest that this release can read.
    pub fn latest(&self) -> Result<Option<Snapshot>> {
        let whole = self.listed()?.into_iter().filter_map(|(snapshot, files)| snapshot.if_whole(&files));
        Ok(whole.filter(|snapshot| snapshot.version <= FORMAT.version).max())
    }

    /// Stores the aggregator's data, which has the log up to `sequence` at least. It stops early once `is_wanted` is false.
    pub fn write(&self, sequence: u64, time_ms: i64, is_wanted: impl Fn() -> bool) -> Result<Snapshot> {
        let mut snapshot = Snapshot { sequence, time_ms, version: FORMAT.version, pieces: Vec::new() };
        let (folder, mut outcome) = (self.folder_of(&snapshot), Ok(()));
        let is_whole = self.sealer.export(PIECE_BYTES, |piece| {
            outcome = compress(&piece).and_then(|piece| {
                let path = format!("{folder}/{}", snapshot.pieces.len());
                snapshot.pieces.push(piece.len() as u64);
                self.storage.put(&path, piece)
            });
            outcome.is_ok() && is_wanted()
        })?;
        outcome?;
        // Reading every row may have shown damage, and the snapshot then lacks the rows that were hit.
        let store = self.sealer.state.store();
        store.tend_briefly()?;
        if !is_whole || store.read(|txn| recovery::needs_copy(txn))? {
            return Err(Error::Unavailable("the snapshot was broken off".into()).into());
        }
        self.storage.put(&format!("{folder}/{LAST_FILE_PREFIX}{}", snapshot.pieces.len()), Bytes::new())?;
        Ok(snapshot)
    }

    /// The piece of `snapshot` with this number, or `None` after the last.
    pub fn piece(&self, snapshot: &Snapshot, number: usize) -> Result<Option<Bytes>> {
        let Some(bytes) = snapshot.pieces.get(number) else { return Ok(None) };
        let path = format!("{}/{number}", self.folder_of(snapshot));
        let compressed = self.storage.read(&path, std::slice::from_ref(&(0..*bytes)))?.pop().unwrap_or_default();
        let piece = zstd::bulk::decompress(&compressed, PIECE_BYTES);
        Ok(Some(piece.map_err(|error| Error::Damaged { path, cause: error.to_string() })?.into()))
    }

    /// Deletes what was begun before `kept`, whole or not.
    pub fn delete_before(&self, kept: &Snapshot) -> Result<()> {
        let order = |snapshot: &Snapshot| (snapshot.sequence, snapshot.time_ms);
        let earlier = self.listed()?.into_iter().filter(|(snapshot, _)| order(snapshot) < order(kept));
        Ok(earlier.flat_map(|(_, files)| files).try_for_each(|file| self.storage.delete(&file.path))?)
    }

    /// What each folder's name says, with its files.
    fn listed(&self) -> Result<BTreeMap<Snapshot, Vec<Listed>>> {
        let mut listed = BTreeMap::<_, Vec<_>>::new();
        for file in self.storage.list(&self.folder)? {
            if let Some(snapshot) = file.path.split('/').nth(1).and_then(Snapshot::named) {
                listed.entry(snapshot).or_default().push(file);
            }
        }
        Ok(listed)
    }

    fn folder_of(&self, Snapshot { sequence, time_ms, version, .. }: &Snapshot) -> String {
        format!("{}/{sequence}_{time_ms}_{version}", self.folder)
    }
}

impl Snapshot {
    fn named(name: &str) -> Option<Self> {
        let mut parts = name.split('_');
        let (sequence, time_ms) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        Some(Self { sequence, time_ms, version: parts.next()?.parse().ok()?, pieces: Vec::new() })
    }

    fn if_whole(self, files: &[Listed]) -> Option<Self> {
        let sizes: BTreeMap<&str, u64> =
            files.iter().filter_map(|it| Some((it.path.rsplit('/').next()?, it.bytes))).collect();
        let count: usize = sizes.keys().find_map(|name| name.strip_prefix(LAST_FILE_PREFIX))?.parse().ok()?;
        let pieces = (0..count).map(|number| sizes.get(&*number.to_string()).copied()).collect::<Option<_>>()?;
        Some(Self { pieces, ..self })
    }
}

/// That of the snapshots of the log whose segments are in `cluster_folder`.
pub(super) fn folder_beside(cluster_folder: &str) -> String {
    format!("{cluster_folder}-snapshots")
}

/// The frame has a checksum, so damage to a piece is not taken for data.
fn compress(piece: &[u8]) -> matchspool_segments::Result<Bytes> {
    let compressed = zstd::bulk::Compressor::new(1).and_then(|mut compressor| {
        compressor.include_checksum(true)?;
        compressor.compress(piece)
    });
    compressed.map(Bytes::from).map_err(|error| Error::Conversion(error.to_string()))
}
