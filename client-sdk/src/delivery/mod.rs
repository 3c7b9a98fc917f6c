//! From records to acks: sealing, spooling, sending, retrying and evicting.
//!
//! [`Delivery`] does no I/O and reads no clock. Its owner passes the time, in microseconds since the anchor, asks
//! what to do next on the network and on disk, and reports what came of it. It has one connection and one disk
//! request at a time, so a stalled disk or collector piles up nothing but batches, and those are bounded.
#![cfg_attr(not(feature = "simulation"), allow(unreachable_pub))]

mod folder;
mod format;
mod link;
mod outbox;
mod segment;
mod spool;

use std::{collections::BTreeMap, time::Duration};

use bytes::Bytes;
pub(crate) use folder::Folder;
#[cfg(feature = "simulation")]
pub use format::{SpoolFile, encode_spool_file, parse_spool_file};
pub use link::Failure;
use link::{Link, LinkAction};
use matchspool_proto::{
    Key, SOURCE_BYTES,
    v1::{
        Ack, Batch, BatchHeader, Compression, DropCount, DropReason, KindCount, Records, Server, StreamRequest,
        StreamResponse, Verdict,
    },
};
use outbox::Outbox;
#[cfg(feature = "simulation")]
pub use spool::Storage;
pub use spool::{DiskReply, DiskRequest, Spool};

use crate::{Dropped, Status, config::Tuning, value::duration};

/// The sender's state for one source.
pub struct Delivery {
    origin: Origin,
    key: Key,
    sequence: u64,
    totals: BTreeMap<i32, u64>,
    outbox: Outbox,
    link: Link,
    stored_batches: u64,
}

/// Whose batches these are.
#[derive(Debug, Clone)]
pub struct Origin {
    /// Random, and new at every start.
    pub source: [u8; SOURCE_BYTES],
    /// The wall-clock time at which the monotonic clock read zero.
    pub anchor_unix_us: i64,
    /// The game server.
    pub server: Server,
    /// Of the namespace in which player ids are hashed.
    pub namespace_fingerprint: u64,
}

/// The settings that delivery depends on.
#[derive(Debug, Clone)]
pub struct DeliverySettings {
    /// The collectors' names, for messages.
    pub endpoints: Vec<String>,
    /// How long a collector may take to connect or to answer.
    pub timeout: Duration,
    /// The longest pause between attempts.
    pub max_backoff: Duration,
    /// The bound on all unsent batches, or `None` if there is no spool.
    pub spool_bytes: Option<u64>,
    /// The bound on those in memory.
    pub memory_bytes: u64,
}

/// What to do on the network.
#[derive(Debug)]
pub enum NetworkAction {
    /// Open a stream to the endpoint with this index.
    Connect(usize),
    /// Send this on the stream.
    Send(StreamRequest),
    /// Drop the stream, and report nothing more about it.
    Disconnect,
}

impl Delivery {
    /// The jitter of its backoff follows from the source, so a simulation can replay it.
    pub fn new(origin: Origin, key: Key, settings: DeliverySettings) -> Self {
        let seed = origin.source.iter().fold(0u64, |seed, &byte| seed.rotate_left(8) ^ u64::from(byte));
        let (outbox, link) = (Outbox::new(&settings), Link::new(settings, seed));
        Self { origin, key, sequence: 0, totals: BTreeMap::new(), outbox, link, stored_batches: 0 }
    }

    /// Makes a batch of `records`, which are of one priority class. `drops` are all of the source's so far.
    pub fn add(&mut self, now_us: i64, records: &Records, drops: Vec<DropCount>) {
        let counts = records.counts();
        let Some(priority) = counts.iter().map(|count| count.kind().priority()).max() else { return };
        counts.iter().for_each(|count| *self.totals.entry(count.kind).or_default() += count.count);
        self.sequence += 1;

        let header = BatchHeader {
            priority: priority.into(),
            anchor_unix_us: self.origin.anchor_unix_us,
            created_us: now_us,
            server: Some(self.origin.server.clone()),
            compression: Compression::Lz4.into(),
            totals: self.totals.iter().map(|(&kind, &count)| KindCount { kind, count }).collect(),
            drops,
            namespace_fingerprint: self.origin.namespace_fingerprint,
            ..BatchHeader::default()
        };
        let mut batch = Batch::seal(Bytes::copy_from_slice(&self.origin.source), self.sequence, header, records);
        // The compressor's buffer is sized for the worst case, and the outbox accounts for lengths.
        batch.payload = Bytes::copy_from_slice(&batch.payload);
        self.outbox.add(now_us, batch, self.link.is_open());
    }

    /// The next thing to do on the network. Call it until it has none.
    pub fn next_network_action(&mut self, now_us: i64) -> Option<NetworkAction> {
        match self.link.next_action(now_us)? {
            LinkAction::Connect(endpoint) => Some(NetworkAction::Connect(endpoint)),
            LinkAction::Disconnect => {
                self.outbox.recall();
                Some(NetworkAction::Disconnect)
            }
            LinkAction::MaySend(limits) => {
                let (segment, batch) = self.outbox.next_to_send(now_us, &limits)?;
                if !self.link.take(now_us, segment, &batch) {
                    self.outbox.requeue(segment, (&batch.source, batch.sequence));
                    return self.next_network_action(now_us);
                }
                let offset_ms = self.link.clock_offset_ms();
                Some(NetworkAction::Send(self.key.sign(
                    batch,
                    self.unix_ms(now_us).saturating_add(offset_ms),
                    offset_ms,
                )))
            }
        }
    }

    /// The collector has answered.
    pub fn on_response(&mut self, now_us: i64, response: &StreamResponse) {
        self.link.on_response(now_us, self.unix_ms(now_us), response);
        response.acks.iter().for_each(|ack| self.on_ack(now_us, ack));
    }

    /// The stream could not be opened, or has ended.
    pub fn on_failure(&mut self, now_us: i64, failure: Failure) {
        self.link.on_failure(now_us, failure);
        self.outbox.recall();
    }

    /// The next thing to do on disk, for [`Spool::serve`]. There is no other until its reply is passed on.
    pub fn next_disk_request(&mut self, now_us: i64) -> Option<DiskRequest> {
        self.outbox.next_disk_request(now_us, self.link.is_open())
    }

    /// The disk has answered.
    pub fn on_disk_reply(&mut self, now_us: i64, reply: DiskReply) {
        self.outbox.on_disk_reply(now_us, reply, self.link.is_open());
    }

    /// Stands for all batches so far, those that earlier processes left included.
    pub fn mark(&mut self) -> u64 {
        self.outbox.mark()
    }

    /// Whether every batch up to `mark` is acked or given up.
    pub fn is_settled(&self, mark: u64) -> bool {
        self.outbox.is_settled(mark)
    }

    /// Whether every result up to `mark` would now survive the death of the process.
    pub fn results_are_safe(&self, mark: u64) -> bool {
        self.outbox.results_are_safe(mark)
    }

    /// Cuts the current pause between attempts short.
    pub fn retry_now(&mut self) {
        self.link.retry_now();
    }

    /// Begins to shut down: everything is spooled without delay, and sending goes on.
    pub fn close(&mut self) {
        self.outbox.close();
    }

    /// After [`Self::close`], whether there is nothing left that is worth waiting for.
    pub fn is_finished(&self) -> bool {
        self.outbox.disk_is_done() && (self.outbox.is_settled(u64::MAX) || self.link.is_down())
    }

    /// How delivery is going. Its drops are those of whole batches.
    pub fn status(&self, now_us: i64) -> Status {
        let unsent = self.outbox.unsent();
        let now_unix_us = self.origin.anchor_unix_us.saturating_add(now_us);
        Status {
            queued_batches: unsent.batches,
            queued_bytes: unsent.bytes,
            oldest_unsent: unsent.oldest_unix_us.map(|oldest| duration(now_unix_us.saturating_sub(oldest))),
            stored_batches: self.stored_batches,
            dropped: self.given_up().iter().map(Dropped::from_wire).collect(),
            memory_only: self.outbox.disk_problem(now_us),
            unreadable_files: self.outbox.unreadable_files,
            ..self.link.status()
        }
    }

    /// The records that were in batches and have been given up.
    pub(crate) fn given_up(&self) -> Vec<DropCount> {
        self.outbox.given_up.iter().map(|(&(kind, reason), &count)| DropCount { kind, reason, count }).collect()
    }

    /// Whether the events, and whether the results, fill half of their room.
    pub(crate) fn backlog(&self) -> (bool, bool) {
        self.outbox.backlog()
    }

    /// Puts the batches that follow under another server's name.
    pub(crate) fn speak_for(&mut self, server: Server) {
        self.origin.server = server;
    }

    pub(crate) fn unsent_reports(&self) -> u64 {
        self.outbox.unsent().reports
    }

    /// Why the key was refused, if every endpoint has been tried and that was the latest failure.
    pub(crate) fn key_refusal(&self) -> Option<&str> {
        self.link.key_refusal()
    }

    fn on_ack(&mut self, now_us: i64, ack: &Ack) {
        let Some(segment) = self.link.on_ack(now_us, ack) else { return };
        let name = (&ack.source, ack.sequence);
        match ack.verdict() {
            Verdict::Stored => {
                self.stored_batches += 1;
                self.outbox.settle(segment, name, None);
            }
            Verdict::Refused => {
                let reason = Some(ack.reason()).filter(|&reason| reason != DropReason::Unspecified);
                self.outbox.settle(segment, name, Some(reason.unwrap_or(DropReason::Refused)));
            }
            Verdict::Retry | Verdict::Unspecified => self.outbox.requeue(segment, name),
        }
    }

    /// The wall clock as it was at the start, run on by the monotonic one, so that its jumps change nothing.
    fn unix_ms(&self, now_us: i64) -> i64 {
        self.origin.anchor_unix_us.saturating_add(now_us) / 1000
    }
}

impl DeliverySettings {
    pub(crate) fn new(endpoints: Vec<String>, tuning: &Tuning, has_spool: bool) -> Self {
        let Tuning { timeout, max_backoff, memory_bytes, spool_bytes, .. } = *tuning;
        Self { endpoints, timeout, max_backoff, spool_bytes: has_spool.then_some(spool_bytes), memory_bytes }
    }
}
