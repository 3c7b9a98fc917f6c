//! Carrying out the outbox's requests on some storage.

use std::io;

use matchspool_proto::v1::Batch;

use super::{
    format::{encode_entries, encode_spool_file, parse_spool_file},
    segment::Summary,
};

/// Numbered files that belong to one process.
pub trait Storage {
    /// Takes over the files of dead processes, oldest first, as `first_id` and up. It returns how many it took.
    fn adopt(&mut self, first_id: u64) -> io::Result<u64>;

    /// Makes or replaces a file, all at once. With `sync`, it then survives a loss of power.
    fn replace(&mut self, id: u64, bytes: &[u8], sync: bool) -> io::Result<()>;

    /// Adds to a file that exists. With `sync`, that then survives a loss of power.
    fn append(&mut self, id: u64, bytes: &[u8], sync: bool) -> io::Result<()>;

    /// Reads a whole file.
    fn read(&mut self, id: u64) -> io::Result<Vec<u8>>;

    /// Removes a file.
    fn remove(&mut self, id: u64) -> io::Result<()>;
}

/// Serves [`DiskRequest`]s from a [`Storage`].
pub struct Spool<S>(pub S);

/// What the outbox wants of the disk.
#[derive(Debug)]
#[allow(missing_docs)]
pub enum DiskRequest {
    Adopt { first_id: u64 },
    Write { id: u64, batches: Vec<Batch>, whole: bool, sync: bool },
    Load { id: u64 },
    Remove { id: u64 },
}

/// What came of a [`DiskRequest`].
#[derive(Debug)]
#[allow(missing_docs)]
pub enum DiskReply {
    Adopted { segments: Vec<(u64, Summary)>, next_id: u64, unreadable_files: u64, error: Option<String> },
    Written { id: u64, whole: bool, outcome: Result<(), String> },
    Loaded { id: u64, batches: Option<Vec<Batch>> },
    Removed,
}

impl<S: Storage> Spool<S> {
    /// Does the I/O that `request` calls for.
    pub fn serve(&mut self, request: DiskRequest) -> DiskReply {
        match request {
            DiskRequest::Adopt { first_id } => self.adopt(first_id),
            DiskRequest::Write { id, batches, whole, sync } => {
                let outcome = match whole {
                    true => self.0.replace(id, &encode_spool_file(&batches), sync),
                    false => self.0.append(id, &encode_entries(&batches), sync),
                };
                DiskReply::Written { id, whole, outcome: outcome.map_err(|error| error.to_string()) }
            }
            DiskRequest::Load { id } => DiskReply::Loaded { id, batches: self.load(id).map(|(batches, _)| batches) },
            DiskRequest::Remove { id } => {
                // A file that stays is sent again by a later start, and the aggregator knows its batches.
                let _ = self.0.remove(id);
                DiskReply::Removed
            }
        }
    }

    fn adopt(&mut self, first_id: u64) -> DiskReply {
        let (count, error) = self.0.adopt(first_id).map_or_else(|error| (0, Some(error.to_string())), |n| (n, None));
        let (mut segments, mut unreadable_files) = (Vec::new(), 0);
        for id in first_id..first_id + count {
            let loaded = self.load(id);
            unreadable_files += u64::from(loaded.as_ref().is_none_or(|&(_, damaged)| damaged));
            match loaded {
                Some((batches, _)) if batches.is_empty() => _ = self.0.remove(id),
                Some((batches, _)) => segments.push((id, batches.iter().map(Summary::of).sum())),
                None => {}
            }
        }
        DiskReply::Adopted { segments, next_id: first_id + count, unreadable_files, error }
    }

    /// The batches in a file, and whether it was damaged.
    fn load(&mut self, id: u64) -> Option<(Vec<Batch>, bool)> {
        let bytes = self.0.read(id).map_err(|error| error.to_string());
        match bytes.and_then(|bytes| parse_spool_file(&bytes).map_err(|error| error.to_string())) {
            Ok(file) => {
                if file.damaged {
                    tracing::warn!(batches = file.batches.len(), "a spool file is damaged; sending what is left of it");
                }
                Some((file.batches, file.damaged))
            }
            Err(error) => {
                tracing::warn!(error, "leaving a spool file unsent");
                None
            }
        }
    }
}
