//! The segments that a cluster shares, and its snapshots.
//!
//! The owner of a partition seals its bulk records straight from their batches, and looks after the segments that are marked with
//! its partitions. Nothing here commits: it returns commands for the log.

mod auditing;
mod bulk;
mod expiring;
mod folding;
mod jobs;
mod snapshots;

use std::sync::Arc;

use matchspool_model::segments::cluster_folder;
use matchspool_queue::{Losses, Result};
use matchspool_segments::Epoch;
use matchspool_state::{membership, recovery, segments::shared::Sharing};
use parking_lot::Mutex;

pub use self::{
    jobs::Duty,
    snapshots::{Snapshot, Snapshots},
};
use crate::Sealer;

/// One aggregator's part in its cluster's segments.
#[derive(Debug)]
pub struct SharedSealer {
    sealer: Arc<Sealer>,
    last_audit: Mutex<Option<auditing::Audit>>,
    reads: Mutex<Reads>,
}

/// How old a manifest this aggregator's reads can be using.
#[derive(Debug, Default)]
struct Reads {
    log: u64,
    from_sequence: u64,
    /// Once this epoch is over, they are from this entry or a later one.
    next: Option<(Epoch, u64)>,
}

/// What a piece of work on shared segments starts from. It is read before any file is written.
struct Footing {
    url: String,
    log: u64,
    folder: String,
    sharing: Sharing,
    has_loss: bool,
}

impl SharedSealer {
    /// One that works with the store and the files of `sealer`.
    pub fn new(sealer: Arc<Sealer>) -> Self {
        Self { sealer, last_audit: Mutex::default(), reads: Mutex::default() }
    }

    /// Whether it has an object store.
    pub fn can_share(&self) -> bool {
        self.url().is_some()
    }

    /// Why it cannot reach its cluster's segments, if it has been given another object store or none.
    pub fn mismatch(&self) -> Result<Option<String>> {
        self.sealer.state.store().read(|txn| {
            let sharing = Sharing::load(txn)?;
            let url = sharing.other_store(txn, self.url().unwrap_or_default())?;
            Ok(url
                .map(|url| format!("the cluster's segments are in {url}: give this aggregator that as --object-store")))
        })
    }

    /// No read that is under way here sees the manifest as it was before this entry of the log. Each call moves it on.
    pub fn reads_from(&self) -> Result<u64> {
        let (position, mut reads) = (membership::position(&self.sealer.state)?, self.reads.lock());
        if reads.log != position.log || reads.from_sequence > position.sequence {
            *reads = Reads { log: position.log, ..Reads::default() };
        }
        reads.next.get_or_insert_with(|| (self.sealer.files().end_epoch(), position.sequence));
        if let Some((_, sequence)) = reads.next.take_if(|(epoch, _)| epoch.is_over()) {
            reads.from_sequence = sequence;
        }
        Ok(reads.from_sequence)
    }

    fn url(&self) -> Option<&str> {
        self.sealer.files().location().object_store()
    }

    /// There is none if it has the wrong object store, or if what its own store says cannot be trusted.
    fn footing(&self) -> Result<Option<Footing>> {
        let (Some(url), log) = (self.url(), membership::position(&self.sealer.state)?.log) else { return Ok(None) };
        self.sealer.state.store().read(|txn| {
            let (sharing, has_loss) = (Sharing::load(txn)?, Losses::load(txn)?.unacknowledged.is_some());
            let is_fit = log != 0 && !recovery::needs_copy(txn)? && sharing.other_store(txn, url)?.is_none();
            Ok(is_fit.then(|| Footing { url: url.into(), log, folder: cluster_folder(log), sharing, has_loss }))
        })
    }

    /// A failure of the files is the sealer's trouble, and leaves nothing done.
    fn unless_files_fail<T>(&self, outcome: crate::Result<T>, now_ms: i64) -> Result<Option<T>> {
        match outcome {
            Ok(value) => return Ok(Some(value)),
            Err(crate::Error::Store(error)) => return Err(error),
            Err(crate::Error::Files(error)) => match error.suspect_path() {
                Some(path) => self.sealer.suspect(path),
                None => self.sealer.note_failure(&error, now_ms),
            },
        }
        // It may have left a file behind.
        *self.last_audit.lock() = None;
        Ok(None)
    }
}
