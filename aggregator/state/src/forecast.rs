//! Telling beforehand which batches a commit will find new.
//!
//! The owner of a partition seals bulk records before its entry goes through the log, so it must know by then which of them
//! count. What it has found out about a source holds for as long as no other entry takes from the partition. Item keys and event
//! keys are shared by all partitions, so every replica checks those again, and passes over the whole entry if one has been taken.

use std::collections::VecDeque;

use matchspool_model::{
    command::{Command, Ingest},
    segments::{SegmentChange, SegmentFile, SegmentStep, Share},
};
use matchspool_queue::{Read, Result};

use crate::{
    cached::Cached,
    intake::sources::{self, SOURCES, Source},
    purges::Purges,
    results::keys::Claims,
    segments::shared::Sharing,
};

/// Judges the batches of one entry, against one snapshot.
pub struct Forecast<'a, R> {
    txn: &'a R,
    now_ms: i64,
    purges: Purges,
    sources: Cached<Source>,
    claims: Claims,
}

impl<'a, R: Read> Forecast<'a, R> {
    /// For an entry that will have the time `now_ms`.
    pub fn new(txn: &'a R, now_ms: i64) -> Result<Self> {
        Ok(Self { txn, now_ms, purges: Purges::load(txn)?, sources: Cached::new(SOURCES), claims: Claims::new() })
    }

    /// Whether all records of the batch will be applied, if it comes after only those that this has been true of.
    pub fn is_new(&mut self, Ingest { batch, .. }: &Ingest) -> Result<bool> {
        let (origin, Some(records)) = (&batch.origin, &batch.records) else { return Ok(false) };
        let source = self.sources.change(self.txn, sources::key(&origin.project, &origin.session_id))?;
        Ok(!self.purges.covers(origin, self.now_ms)
            && source.claim(origin.sequence)
            && self.claims.claim(self.txn, &origin.project, records)?)
    }
}

/// Whether what the author of an entry with these `commands` has sealed may be added. Any other entry holds.
pub(crate) fn still_holds(txn: &impl Read, commands: &VecDeque<Command>) -> Result<bool> {
    let Some((generation, share)) = share_of(commands) else { return Ok(true) };
    let sharing = Sharing::load(txn)?;
    if generation != sharing.generation || sharing.other_store(txn, &share.url)?.is_some() {
        return Ok(false);
    }
    let mut claims = Claims::new();
    for command in commands {
        if let Command::Ingest(ingest) = command
            && let Some(records) = ingest.batch.records.as_ref().filter(|_| ingest.sealed.is_some())
            && !claims.claim(txn, &ingest.batch.origin.project, records)?
        {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The files that the author of an entry with these `commands` has written for it.
pub(crate) fn sealed_files(commands: &VecDeque<Command>) -> Vec<SegmentFile> {
    share_of(commands).iter().flat_map(|(_, share)| &share.segments).map(|segment| segment.file.clone()).collect()
}

/// It comes first, so that records can be read from when the ledger has them.
fn share_of(commands: &VecDeque<Command>) -> Option<(u64, &Share)> {
    let Command::SharedSegments(change) = commands.front()? else { return None };
    let SegmentChange { generation, step: Some(SegmentStep::Share(share)) } = &**change else { return None };
    Some((*generation, share))
}
