//! The batches without an ack: which to send, to spool, to load and to evict.
//!
//! Results are written to disk at once. Other batches are written only if their ack is slow, so a healthy server
//! leaves its disk alone. Once written and idle, a segment leaves memory until it can be sent.

use std::collections::BTreeMap;

use bytes::Bytes;
use matchspool_proto::v1::{Batch, DropReason, Limits, Priority, RecordKind};

use super::{
    DeliverySettings, DiskReply, DiskRequest,
    segment::{Entry, GivenUp, Saved, Segment, Summary, count},
};

/// Adopted segments get lower ids, and so count as older.
const FIRST_OWN_ID: u64 = 1 << 32;
const MAX_SEGMENT_BYTES: u64 = 256 << 10;
const MAX_SEGMENT_BATCHES: u64 = 256;

/// How long a batch that is no result may wait for its ack before it is spooled.
const SPOOL_AFTER_US: i64 = 1_000_000;
/// A disk that takes longer than this is no longer waited for.
const STALLED_AFTER_US: i64 = 1_000_000;
const RETRY_DISK_AFTER_US: i64 = 5_000_000;
/// How often to look for the files of other servers that share the folder and have died.
const ADOPT_EVERY_US: i64 = 60_000_000;

const BY_URGENCY: [Priority; 3] = [Priority::Results, Priority::Heartbeats, Priority::Events];

pub(super) struct Outbox {
    spool_bytes: Option<u64>,
    memory_bytes: u64,
    /// In the order of sending: by class, then oldest first.
    segments: BTreeMap<(usize, u64), Segment>,
    next_id: u64,
    next_adopted_id: u64,
    closing: bool,
    disk: Disk,
    pub(super) given_up: GivenUp,
    pub(super) unreadable_files: u64,
}

#[derive(Default)]
struct Disk {
    busy_since_us: Option<i64>,
    /// What the write under way will add to its file.
    writing: Summary,
    error: Option<String>,
    retry_us: i64,
    /// `None` until the folder has first been looked through.
    next_adoption_us: Option<i64>,
    to_remove: Vec<u64>,
    /// A segment that must be read back so that it can be evicted.
    to_evict: Option<u64>,
}

impl Outbox {
    pub(super) fn new(settings: &DeliverySettings) -> Self {
        Self {
            spool_bytes: settings.spool_bytes,
            memory_bytes: settings.memory_bytes,
            segments: BTreeMap::new(),
            next_id: FIRST_OWN_ID,
            next_adopted_id: 0,
            closing: false,
            disk: Disk::default(),
            given_up: GivenUp::new(),
            unreadable_files: 0,
        }
    }

    pub(super) fn add(&mut self, now_us: i64, batch: Batch, connected: bool) {
        let mut entry = Entry::new(batch, now_us, Saved::No);
        if entry.batch.read_header().is_ok_and(|header| entry.batch.check_size(&header).is_err()) {
            entry.bury(DropReason::TooLarge, &mut self.given_up);
        }

        let class = class_of(entry.summary.priority);
        let open =
            self.segments.range((class, 0)..=(class, u64::MAX)).next_back().filter(|(_, last)| last.added.is_some());
        let key = open.map_or((class, self.next_id), |(&key, _)| key);
        self.next_id = self.next_id.max(key.1 + 1);

        let segment_bytes = self.segment_bytes();
        let segment = self.segments.entry(key).or_insert_with(Segment::open);
        let added = segment.added.unwrap_or_default().plus(entry.summary);
        segment.added = Some(added).filter(|added| added.bytes < segment_bytes && added.batches < MAX_SEGMENT_BATCHES);
        segment.entries.get_or_insert_default().push(entry);
        self.keep_bounds(connected);
    }

    /// The most urgent batch that is not in flight, and its segment. It is then in flight.
    pub(super) fn next_to_send(&mut self, now_us: i64, limits: &Limits) -> Option<(u64, Batch)> {
        let waits_for_disk = self.disk.busy_since_us.is_none_or(|since_us| now_us - since_us < STALLED_AFTER_US);
        for (&(_, id), segment) in &mut self.segments {
            if segment.entries.is_none() && waits_for_disk {
                return None;
            }
            if let Some(entry) = segment.entries_mut().iter_mut().find(|entry| !entry.in_flight) {
                if is_over(&entry.batch, limits) {
                    entry.bury(DropReason::TooLarge, &mut self.given_up);
                }
                entry.in_flight = true;
                return Some((id, entry.batch.clone()));
            }
        }
        None
    }

    /// Forgets a batch that was stored, or refused for a reason.
    pub(super) fn settle(&mut self, id: u64, name: (&Bytes, u64), refused: Option<DropReason>) {
        let Some(segment) = find(&mut self.segments, id) else { return };
        let (Some(position), Some(entries)) = (segment.position(name), &mut segment.entries) else { return };
        let mut entry = entries.remove(position);
        if let Some(reason) = refused {
            entry.bury(reason, &mut self.given_up);
        }
        if entries.is_empty() {
            self.discard(id);
        }
    }

    pub(super) fn requeue(&mut self, id: u64, name: (&Bytes, u64)) {
        let Some(segment) = find(&mut self.segments, id) else { return };
        if let Some(entry) = segment.position(name).and_then(|position| segment.entries_mut().get_mut(position)) {
            entry.in_flight = false;
        }
    }

    /// The stream is gone, so nothing is in flight.
    pub(super) fn recall(&mut self) {
        self.segments.values_mut().flat_map(Segment::entries_mut).for_each(|entry| entry.in_flight = false);
    }

    pub(super) fn next_disk_request(&mut self, now_us: i64, connected: bool) -> Option<DiskRequest> {
        if self.spool_bytes.is_none() || self.disk.busy_since_us.is_some() {
            return None;
        }
        let adoption_is_due = self.disk.next_adoption_us.is_none_or(|due_us| now_us >= due_us && !self.closing);
        let request = if adoption_is_due {
            DiskRequest::Adopt { first_id: self.next_adopted_id }
        } else if let Some(id) = self.disk.to_remove.pop() {
            DiskRequest::Remove { id }
        } else if let Some(id) = self.disk.to_evict.take() {
            DiskRequest::Load { id }
        } else if let Some(write) = self.next_write(now_us, connected) {
            write
        } else {
            DiskRequest::Load { id: self.next_to_load().filter(|_| connected)? }
        };
        self.disk.busy_since_us = Some(now_us);
        Some(request)
    }

    pub(super) fn on_disk_reply(&mut self, now_us: i64, reply: DiskReply, connected: bool) {
        self.disk.busy_since_us = None;
        match reply {
            DiskReply::Adopted { segments, next_id, unreadable_files, error } => {
                (self.next_adopted_id, self.disk.next_adoption_us) = (next_id, Some(now_us + ADOPT_EVERY_US));
                self.unreadable_files += unreadable_files;
                let adopted =
                    segments.into_iter().map(|(id, file)| ((class_of(file.priority), id), Segment::on_disk(file)));
                self.segments.extend(adopted);
                error.into_iter().for_each(|error| self.on_disk_error(now_us, error));
            }
            DiskReply::Written { id, whole, outcome } => self.on_written(now_us, id, whole, outcome),
            DiskReply::Loaded { id, batches } => self.on_loaded(now_us, id, batches),
            DiskReply::Removed => return,
        }
        self.keep_bounds(connected);
    }

    pub(super) fn mark(&mut self) -> u64 {
        self.segments.values_mut().for_each(|segment| segment.added = None);
        self.next_id
    }

    pub(super) fn is_settled(&self, mark: u64) -> bool {
        self.has_adopted() && self.segments.keys().all(|&(_, id)| id >= mark)
    }

    pub(super) fn results_are_safe(&self, mark: u64) -> bool {
        self.segments.range((0, 0)..(0, mark)).all(|(_, segment)| segment.is_saved())
    }

    pub(super) fn close(&mut self) {
        (self.closing, self.disk.retry_us) = (true, i64::MIN);
    }

    /// Whether the disk has all that it can be given.
    pub(super) fn disk_is_done(&self) -> bool {
        let has_failed = self.disk.error.is_some() && self.disk.retry_us != i64::MIN;
        let is_idle = self.has_adopted() && self.disk.busy_since_us.is_none() && self.disk.to_remove.is_empty();
        self.spool_bytes.is_none() || (is_idle && (has_failed || self.segments.values().all(Segment::is_saved)))
    }

    pub(super) fn disk_problem(&self, now_us: i64) -> Option<String> {
        match (self.spool_bytes, self.disk.busy_since_us) {
            (None, _) => Some("no spool folder is set".to_owned()),
            (_, Some(since_us)) if now_us - since_us >= STALLED_AFTER_US => Some("the disk is stalled".to_owned()),
            _ => self.disk.error.clone(),
        }
    }

    pub(super) fn unsent(&self) -> Summary {
        self.segments.values().map(Segment::unsent).sum()
    }

    pub(super) fn backlog(&self) -> (bool, bool) {
        let is_half_full = |last_class: usize| {
            let segments = || self.segments.range(..=(last_class, u64::MAX)).map(|(_, segment)| segment);
            segments().map(|segment| segment.in_memory().bytes).sum::<u64>() > self.memory_bytes / 2
                || self.spool_bytes.is_some_and(|limit| segments().map(Segment::spool_bytes).sum::<u64>() > limit / 2)
        };
        (is_half_full(usize::MAX), is_half_full(0))
    }

    fn has_adopted(&self) -> bool {
        self.spool_bytes.is_none() || self.disk.next_adoption_us.is_some()
    }

    fn segment_bytes(&self) -> u64 {
        (self.memory_bytes.min(self.spool_bytes.unwrap_or(u64::MAX)) / 16).min(MAX_SEGMENT_BYTES)
    }

    fn next_write(&mut self, now_us: i64, connected: bool) -> Option<DiskRequest> {
        let is_due = |class: usize, entry: &Entry| {
            let cannot_wait = class == 0 || self.closing || !connected || now_us - entry.added_us >= SPOOL_AFTER_US;
            entry.saved == Saved::No && cannot_wait
        };
        let mut segments = self.segments.iter_mut().filter(|_| now_us >= self.disk.retry_us);
        let (&(class, id), segment) = segments
            .find(|((class, _), segment)| segment.rewrite || segment.entries().iter().any(|e| is_due(*class, e)))?;

        let whole = std::mem::take(&mut segment.rewrite) || segment.file.is_none();
        // From here on there may be a file, which has to be removed with the segment.
        segment.file = Some(segment.file.filter(|_| !whole).unwrap_or_default());
        let mut batches = Vec::new();
        self.disk.writing = Summary::default();
        for entry in segment.entries_mut().iter_mut().filter(|entry| whole || entry.saved == Saved::No) {
            entry.saved = Saved::Writing;
            batches.push(entry.batch.clone());
            self.disk.writing = self.disk.writing.plus(entry.summary);
        }
        Some(DiskRequest::Write { id, batches, whole, sync: class == 0 })
    }

    fn on_written(&mut self, now_us: i64, id: u64, whole: bool, outcome: Result<(), String>) {
        if let Some(segment) = find(&mut self.segments, id) {
            let written = segment.entries_mut().iter_mut().filter(|entry| entry.saved == Saved::Writing);
            written.for_each(|entry| entry.saved = if outcome.is_ok() { Saved::Yes } else { Saved::No });
            segment.file = Some(segment.file.filter(|_| !whole).unwrap_or_default().plus(self.disk.writing));
            segment.rewrite |= outcome.is_err();
        }
        match outcome {
            Ok(()) => self.disk.error = None,
            Err(error) => self.on_disk_error(now_us, error),
        }
    }

    fn on_disk_error(&mut self, now_us: i64, error: String) {
        if self.disk.error.is_none() {
            tracing::warn!(error, "cannot write the spool, so unsent telemetry is only in memory");
        }
        (self.disk.error, self.disk.retry_us) = (Some(error), now_us + RETRY_DISK_AFTER_US);
    }

    /// The next segment on disk in the order of sending, unless enough before it is ready to go.
    fn next_to_load(&self) -> Option<u64> {
        let mut ready_bytes = 0;
        for (&(_, id), segment) in &self.segments {
            if segment.entries.is_none() {
                return (ready_bytes <= self.segment_bytes()).then_some(id);
            }
            let queued = segment.entries().iter().filter(|entry| !entry.in_flight);
            ready_bytes += queued.map(|entry| entry.summary.bytes).sum::<u64>();
        }
        None
    }

    fn on_loaded(&mut self, now_us: i64, id: u64, batches: Option<Vec<Batch>>) {
        let Some(segment) = find(&mut self.segments, id).filter(|segment| segment.entries.is_none()) else { return };
        let mut missing = segment.unsent().records;
        for batch in batches.iter().flatten() {
            let header = batch.read_header().unwrap_or_default();
            if header.tombstone() == DropReason::Damaged {
                count(&header, DropReason::Damaged, &mut self.given_up);
            }
            if matches!(header.tombstone(), DropReason::Damaged | DropReason::Unspecified) {
                missing = missing.saturating_sub(header.record_count());
            }
        }
        if missing > 0 {
            self.unreadable_files += 1;
            *self.given_up.entry((RecordKind::Unspecified.into(), DropReason::Damaged.into())).or_default() += missing;
        }

        // A file that could not be read at all is left for the next start.
        segment.file = batches.as_ref().map(|batches| batches.iter().map(Summary::of).sum());
        let entries = batches.into_iter().flatten().map(|batch| Entry::new(batch, now_us, Saved::Yes));
        (segment.entries, segment.loaded) = (Some(entries.collect()), true);
        if segment.entries().is_empty() {
            self.discard(id);
        }
    }

    fn keep_bounds(&mut self, connected: bool) {
        self.disk.to_evict = None;
        while self
            .spool_bytes
            .is_some_and(|limit| self.segments.values().map(Segment::spool_bytes).sum::<u64>() > limit)
            && self.evict(|_| true)
        {}
        self.segments.values_mut().for_each(|segment| segment.unload_if_idle(connected));
        while self.segments.values().map(|segment| segment.in_memory().bytes).sum::<u64>() > self.memory_bytes
            && self.evict(|segment| segment.entries.is_some() && !segment.is_saved())
        {}
    }

    /// Gives up the oldest of the least valuable: events, heartbeats, tombstones, and only then results.
    /// It returns false if nothing more can be done for now.
    fn evict(&mut self, eligible: impl Fn(&Segment) -> bool) -> bool {
        let worth = |class: usize, segment: &Segment| match (segment.unsent().payloads, class) {
            (0, _) => 2,
            (_, 0) => 3,
            (_, 1) => 1,
            _ => 0,
        };
        let candidates = self.segments.iter_mut().filter(|(_, segment)| eligible(segment));
        let Some((&(_, id), segment)) = candidates.min_by_key(|((class, id), segment)| (worth(*class, segment), *id))
        else {
            return false;
        };

        if segment.unsent().payloads == 0 {
            self.discard(id);
        } else if segment.entries.is_some() {
            if !self.given_up.keys().any(|&(_, reason)| reason == DropReason::SpoolFull as i32) {
                tracing::warn!("the spool is full, so the oldest and least valuable telemetry is being dropped");
            }
            segment.evict(&mut self.given_up);
        } else {
            self.disk.to_evict = Some(id);
            return false;
        }
        true
    }

    fn discard(&mut self, id: u64) {
        let removed = (0..BY_URGENCY.len()).find_map(|class| self.segments.remove(&(class, id)));
        if removed.is_some_and(|segment| segment.file.is_some()) {
            self.disk.to_remove.push(id);
        }
    }
}

/// A class that this release does not know counts as the least urgent.
fn class_of(priority: Priority) -> usize {
    BY_URGENCY.iter().position(|&known| known == priority).unwrap_or(BY_URGENCY.len() - 1)
}

fn find(segments: &mut BTreeMap<(usize, u64), Segment>, id: u64) -> Option<&mut Segment> {
    let class = (0..BY_URGENCY.len()).find(|&class| segments.contains_key(&(class, id)))?;
    segments.get_mut(&(class, id))
}

/// A collector might end the stream over such a batch rather than refuse it, again and again.
fn is_over(batch: &Batch, limits: &Limits) -> bool {
    limits.max_batch_bytes > 0 && batch.header.len() + batch.payload.len() > limits.max_batch_bytes as usize
}
