//! The results stream as a log of entries of any size.
//!
//! An entry that is too large for one message goes first as parts. The message that then lists them is the entry, so an
//! author that dies half-way leaves nothing that counts.
//!
//! NATS takes a message by its subject, so one from an author that has not yet noticed that the stream was replaced
//! lands in the new stream. Each entry therefore names its log, and such a *stray* counts for nothing.

use std::{collections::BTreeMap, time::Duration};

use bytes::Bytes;
use futures_util::future::try_join_all;
use prost::Message;
use tokio::time::Instant;

use crate::{
    error::{Error, Result},
    feed::{Delivered, Feed, wait_for_any},
    session::{MESSAGE_BYTES, RESULTS, Session, Stream},
};

/// What one read aims at.
const READ_BYTES: usize = 4 << 20;

/// How often the stream's leader is asked where the stream ends. Only that tells a quiet log from a consumer that is cut off.
const CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// A consumer is given up if it stays silent for so long about a message that the leader has.
const STALL_TIME: Duration = Duration::from_secs(2);

/// The most requests under way at once.
const IN_FLIGHT: usize = 8;

/// The most parts that are kept for their entry. Any other is fetched again.
const KEPT_PARTS: usize = 64;

#[derive(Clone, PartialEq, Message)]
struct Ending {
    /// The sequence numbers of the messages whose bytes come first.
    #[prost(uint64, repeated, tag = "1")]
    parts: Vec<u64>,
    #[prost(bytes = "bytes", tag = "2")]
    rest: Bytes,
    /// The id of the stream that its author meant it for. Entries of version 1 have none.
    #[prost(uint64, optional, tag = "3")]
    log: Option<u64>,
}

/// Reads the entries in order.
pub(crate) struct Reader {
    feed: Feed,
    /// Where the stream ended at the latest check, and when that was made.
    end: Option<(u64, Instant)>,
    parts: BTreeMap<u64, Bytes>,
}

/// Succeeds, with the entry's sequence number, once it is stored.
pub(crate) async fn append(session: &Session, mut entry: Bytes) -> Result<u64> {
    let mut parts = Vec::new();
    while entry.len() > MESSAGE_BYTES {
        let round = std::iter::from_fn(|| (entry.len() > MESSAGE_BYTES).then(|| entry.split_to(MESSAGE_BYTES)));
        let publishing: Vec<_> =
            round.take(IN_FLIGHT).map(|part| session.publish(format!("{RESULTS}.part"), part)).collect();
        parts.extend(try_join_all(publishing).await?);
    }
    let ending = Ending { parts, rest: entry, log: Some(session.results.id) };
    session.publish(format!("{RESULTS}.entry"), ending.encode_to_vec().into()).await
}

/// The first entry that is no stray, if there is one yet and the stream still has its start. It is small.
pub(crate) async fn first(stream: &Stream) -> Result<Option<Bytes>> {
    let mut sequence = 1;
    while let Some(message) = stream.get(sequence).await? {
        if let Some(ending) = Ending::of(&message.subject, &message.payload).filter(|ending| ending.is_for(stream)) {
            return Ok(Some(ending.rest));
        }
        sequence += 1;
    }
    Ok(None)
}

impl Ending {
    /// There is none if the message is a part.
    fn of(subject: &str, payload: &Bytes) -> Option<Self> {
        // Whatever else someone has published here, every replica makes the same of it.
        (!subject.ends_with(".part")).then(|| Self::decode(payload.clone()).unwrap_or_default())
    }

    fn is_for(&self, stream: &Stream) -> bool {
        self.log.is_none_or(|log| log == stream.id)
    }
}

impl Reader {
    pub(crate) fn after(sequence: u64, session: &Session) -> Self {
        Self { feed: Feed::after(sequence, &session.results, String::new()), end: None, parts: BTreeMap::new() }
    }

    /// That of the last message read.
    pub(crate) fn sequence(&self) -> u64 {
        self.feed.sequence
    }

    /// Where the stream is known to reach.
    pub(crate) fn end(&self) -> u64 {
        self.end.map_or(0, |(end, _)| end)
    }

    /// Set if it has read all that the stream held at this time.
    pub(crate) fn caught_up_at(&self) -> Option<Instant> {
        self.end.filter(|(end, _)| self.sequence() >= *end).map(|(_, checked)| checked)
    }

    /// The next entries, each with its sequence number, or none if none comes for a moment. It never passes over a message.
    pub(crate) async fn read(&mut self) -> Result<Vec<(u64, Bytes)>> {
        if self.end.is_none() || self.caught_up_at().is_some_and(|checked| checked.elapsed() >= CHECK_INTERVAL) {
            self.check().await?;
        }
        let patience =
            self.caught_up_at().map_or(STALL_TIME, |checked| CHECK_INTERVAL.saturating_sub(checked.elapsed()));
        let before = self.sequence();
        wait_for_any(std::slice::from_mut(&mut self.feed), patience).await?;
        let messages = self.feed.take(READ_BYTES).await;
        if messages.is_empty() && self.caught_up_at().is_none() {
            self.feed.start_over();
            self.end = None;
        }

        let mut entries = Vec::new();
        for (expected, message) in (before + 1..).zip(messages) {
            if message.sequence != expected {
                return Err(Error::AgedOut(expected));
            }
            entries.extend(self.take(message).await?.map(|entry| (expected, entry)));
        }
        Ok(entries)
    }

    async fn check(&mut self) -> Result<()> {
        let (checked, read) = (Instant::now(), self.sequence());
        let (first, end) = self.feed.stream.bounds_after(read).await?;
        if end < read {
            return Err(Error::Mismatch(format!(
                "NATS has lost results: it ends at {end}, and this aggregator has applied {read}; \
                 if that lasts, delete the stream MATCHSPOOL_RESULTS"
            )));
        }
        // While there is a consumer, what has aged out may yet be on its way.
        if self.end.is_none() && first > read + 1 {
            return Err(Error::AgedOut(read + 1));
        }
        self.end = Some((end, checked));
        Ok(())
    }

    async fn take(&mut self, Delivered { sequence, subject, payload }: Delivered) -> Result<Option<Bytes>> {
        let Some(ending) = Ending::of(&subject, &payload) else {
            self.parts.insert(sequence, payload);
            if self.parts.len() > KEPT_PARTS {
                self.parts.pop_first();
            }
            return Ok(None);
        };
        let stream = &self.feed.stream;
        if !ending.is_for(stream) {
            // It may be this reader that has not noticed a new stream. Asking for the bounds fails if so.
            stream.bounds().await?;
            return Ok(Some(Bytes::new()));
        }
        let Ending { parts, rest, .. } = ending;
        if parts.is_empty() || parts.iter().any(|part| *part >= sequence) {
            return Ok(Some(rest));
        }
        let mut whole = Vec::new();
        for part in parts {
            whole.push(match self.parts.remove(&part) {
                Some(kept) => kept,
                None => stream.get(part).await?.ok_or(Error::AgedOut(part))?.payload,
            });
        }
        whole.push(rest);
        Ok(Some(whole.concat().into()))
    }
}
