//! Some batches of one priority class that are spooled, loaded and evicted together, as one file.

use std::collections::BTreeMap;

use bytes::Bytes;
use matchspool_proto::v1::{Batch, BatchHeader, DropReason, Priority, RecordKind, Server};

use super::format::entry_bytes;

/// Counts of records by kind and drop reason.
pub(super) type GivenUp = BTreeMap<(i32, i32), u64>;

/// What is in a number of batches.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Summary {
    pub(super) priority: Priority,
    pub(super) batches: u64,
    /// The batches that are not tombstones.
    pub(super) payloads: u64,
    pub(super) bytes: u64,
    pub(super) records: u64,
    pub(super) reports: u64,
    pub(super) oldest_unix_us: Option<i64>,
}

pub(super) struct Segment {
    /// `None` while the batches are only on disk.
    pub(super) entries: Option<Vec<Entry>>,
    /// What its file holds, acked batches included. `None` if there is no file.
    pub(super) file: Option<Summary>,
    /// The file is of no use for appending: it has payloads that were since given up, or a write has failed.
    pub(super) rewrite: bool,
    /// All that was ever added, while more may be. `None` once it is closed.
    pub(super) added: Option<Summary>,
    /// It was read back in order to be sent.
    pub(super) loaded: bool,
}

pub(super) struct Entry {
    pub(super) batch: Batch,
    pub(super) summary: Summary,
    pub(super) added_us: i64,
    pub(super) in_flight: bool,
    pub(super) saved: Saved,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Saved {
    No,
    Writing,
    Yes,
}

impl Summary {
    pub(super) fn of(batch: &Batch) -> Self {
        let header = batch.read_header().unwrap_or_default();
        let reports = header.counts.iter().find(|count| count.kind() == RecordKind::MatchReport);
        let payloads = u64::from(!header.is_tombstone());
        Self {
            priority: header.priority(),
            batches: 1,
            payloads,
            bytes: entry_bytes(batch) as u64,
            records: header.record_count() * payloads,
            reports: reports.map_or(0, |reports| reports.count * payloads),
            oldest_unix_us: Some(header.anchor_unix_us.saturating_add(header.created_us)),
        }
    }

    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            priority: self.priority.max(other.priority),
            batches: self.batches + other.batches,
            payloads: self.payloads + other.payloads,
            bytes: self.bytes + other.bytes,
            records: self.records.saturating_add(other.records),
            reports: self.reports.saturating_add(other.reports),
            oldest_unix_us: self.oldest_unix_us.into_iter().chain(other.oldest_unix_us).min(),
        }
    }
}

impl std::iter::Sum for Summary {
    fn sum<I: Iterator<Item = Self>>(summaries: I) -> Self {
        summaries.fold(Self::default(), Self::plus)
    }
}

impl Segment {
    pub(super) fn open() -> Self {
        Self { entries: Some(Vec::new()), file: None, rewrite: false, added: Some(Summary::default()), loaded: false }
    }

    pub(super) fn on_disk(file: Summary) -> Self {
        Self { entries: None, file: Some(file), rewrite: false, added: None, loaded: false }
    }

    pub(super) fn entries(&self) -> &[Entry] {
        self.entries.as_deref().unwrap_or_default()
    }

    pub(super) fn entries_mut(&mut self) -> &mut [Entry] {
        self.entries.as_deref_mut().unwrap_or_default()
    }

    pub(super) fn in_memory(&self) -> Summary {
        self.entries().iter().map(|entry| entry.summary).sum()
    }

    pub(super) fn unsent(&self) -> Summary {
        if self.entries.is_some() { self.in_memory() } else { self.file.unwrap_or_default() }
    }

    /// What it takes, or is about to take, on disk. A file takes whole blocks.
    pub(super) fn spool_bytes(&self) -> u64 {
        let file = self.file.filter(|_| !self.rewrite).unwrap_or_default();
        let unsaved = self.entries().iter().filter(|entry| self.rewrite || entry.saved != Saved::Yes);
        (file.bytes + unsaved.map(|entry| entry.summary.bytes).sum::<u64>()).next_multiple_of(4096)
    }

    pub(super) fn is_saved(&self) -> bool {
        self.entries().iter().all(|entry| entry.saved == Saved::Yes)
    }

    pub(super) fn position(&self, (source, sequence): (&Bytes, u64)) -> Option<usize> {
        self.entries().iter().position(|entry| entry.batch.sequence == sequence && entry.batch.source == source)
    }

    /// Lets go of the batches in memory if the file can stand in for them.
    pub(super) fn unload_if_idle(&mut self, connected: bool) {
        let is_needed = self.added.is_some() || self.rewrite || (self.loaded && connected);
        if !is_needed && self.is_saved() && !self.entries().iter().any(|entry| entry.in_flight) {
            (self.entries, self.loaded) = (None, false);
        }
    }

    /// Turns every batch in memory into a tombstone.
    pub(super) fn evict(&mut self, given_up: &mut GivenUp) {
        self.entries_mut().iter_mut().for_each(|entry| entry.bury(DropReason::SpoolFull, given_up));
        (self.rewrite, self.added) = (true, None);
    }
}

impl Entry {
    pub(super) fn new(batch: Batch, added_us: i64, saved: Saved) -> Self {
        Self { summary: Summary::of(&batch), batch, added_us, in_flight: false, saved }
    }

    /// Gives up the payload, and counts its records.
    pub(super) fn bury(&mut self, reason: DropReason, given_up: &mut GivenUp) {
        let Some(header) = self.batch.read_header().ok().filter(|header| !header.is_tombstone()) else { return };
        count(&header, reason, given_up);
        // A tombstone is kept small. The source's later batches say again what is left out here.
        let server = header.server.map(|server| Server { labels: BTreeMap::new(), ..server });
        self.batch = self.batch.tombstone(BatchHeader { server, drops: Vec::new(), ..header }, reason);
        (self.summary, self.saved) = (Summary::of(&self.batch), Saved::No);
    }
}

pub(super) fn count(header: &BatchHeader, reason: DropReason, given_up: &mut GivenUp) {
    for kind in &header.counts {
        let total = given_up.entry((kind.kind, reason.into())).or_default();
        *total = total.saturating_add(kind.count);
    }
}
