//! The results stream as a log of entries of any size.
//!
//! An entry that is too large for one message goes first as parts. The message that then lists them is the entry, so an
//! author that dies half-way leaves nothing that counts.
//!
//! NATS takes a message by its subject, so one from an author that has not yet noticed that the stream was replaced
//! lands in the new stream. Each entry therefore names its log, and such a *stray* counts for nothing.

use std::collections::BTreeMap;

use async_nats::jetstream::message::StreamMessage;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, future::try_join_all, stream};
use prost::Message;

use crate::{
    error::{Error, Result},
    session::{MESSAGE_BYTES, RESULTS, Session, Stream},
};

/// What one read aims at.
const READ_BYTES: usize = 4 << 20;
const READ_MESSAGES: u64 = 256;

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
    stream: Stream,
    /// The last message read.
    pub(crate) sequence: u64,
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
        if let Some(ending) = Ending::of(&message).filter(|ending| ending.is_for(stream)) {
            return Ok(Some(ending.rest));
        }
        sequence += 1;
    }
    Ok(None)
}

impl Ending {
    /// There is none if `message` is a part.
    fn of(message: &StreamMessage) -> Option<Self> {
        // Whatever else someone has published here, every replica makes the same of it.
        (!message.subject.ends_with(".part")).then(|| Self::decode(message.payload.clone()).unwrap_or_default())
    }

    fn is_for(&self, stream: &Stream) -> bool {
        self.log.is_none_or(|log| log == stream.id)
    }
}

impl Reader {
    pub(crate) fn after(sequence: u64, stream: Stream) -> Self {
        Self { stream, sequence, parts: BTreeMap::new() }
    }

    /// Some of the next entries, each with its sequence number. The stream is known to reach `known_end`, so it asks for
    /// several messages at once up to there. It never passes over a message.
    pub(crate) async fn read(&mut self, known_end: u64) -> Result<Vec<(u64, Bytes)>> {
        let (mut entries, mut bytes) = (Vec::new(), 0);
        let limit = self.sequence + READ_MESSAGES;
        while bytes < READ_BYTES && self.sequence < limit {
            let end = known_end.clamp(self.sequence + 1, self.sequence + IN_FLIGHT as u64);
            for message in try_join_all((self.sequence + 1..=end).map(|sequence| self.stream.get(sequence))).await? {
                let Some(message) = message else { return Ok(entries) };
                bytes += message.payload.len();
                self.sequence += 1;
                entries.extend(self.take(message).await?.map(|entry| (self.sequence, entry)));
            }
        }
        Ok(entries)
    }

    async fn take(&mut self, message: StreamMessage) -> Result<Option<Bytes>> {
        let Some(ending) = Ending::of(&message) else {
            self.parts.insert(self.sequence, message.payload);
            if self.parts.len() > KEPT_PARTS {
                self.parts.pop_first();
            }
            return Ok(None);
        };
        if !ending.is_for(&self.stream) {
            // It may be this reader that has not noticed a new stream. Asking for the bounds fails if so.
            self.stream.bounds().await?;
            return Ok(Some(Bytes::new()));
        }
        let Ending { parts, rest, .. } = ending;
        if parts.is_empty() || parts.iter().any(|part| *part >= self.sequence) {
            return Ok(Some(rest));
        }
        let kept: Vec<_> = parts.into_iter().map(|part| (part, self.parts.remove(&part))).collect();
        let mut whole: Vec<Bytes> = stream::iter(kept).then(|(part, kept)| self.part(part, kept)).try_collect().await?;
        whole.push(rest);
        Ok(Some(whole.concat().into()))
    }

    async fn part(&self, sequence: u64, kept: Option<Bytes>) -> Result<Bytes> {
        match kept {
            Some(part) => Ok(part),
            None => self.stream.get(sequence).await?.map(|message| message.payload).ok_or(Error::AgedOut(sequence)),
        }
    }
}
