//! Reading a stream's messages within a budget of memory.
//!
//! A message is read only once there is room for it, and nothing of it is kept afterwards.

use std::time::Duration;

use axum::body::{Body, BodyDataStream};
use bytes::{Buf, Bytes};
use matchspool_proto::v1::StreamRequest;
use prost::Message;
use tokio::time::{Instant, timeout_at};
use tokio_stream::StreamExt;
use tonic::Status;

use crate::memory::{Budget, FREE_BYTES, Share};

/// A batch between its own limit and this one is refused alone. Past this, the stream ends.
const MAX_MESSAGE_BYTES: usize = 4 << 20;

/// A message follows a flag for compression and its length.
pub(super) const PREFIX_BYTES: usize = 5;

/// How long a message may take to arrive while it holds a share of the budget.
const ARRIVAL_TIME: Duration = Duration::from_secs(60);

pub(super) struct Messages {
    chunks: BodyDataStream,
    /// What has come and is not yet in `partial`.
    unread: Bytes,
    budget: Budget,
    /// As much as has come of the next prefix or, once that is known, of its message.
    partial: Vec<u8>,
    length: Option<usize>,
    /// The room for that message, and when it must have come.
    room: Option<(Share, Instant)>,
}

impl Messages {
    pub(super) fn new(body: Body, budget: Budget) -> Self {
        let chunks = body.into_data_stream();
        Self { chunks, unread: Bytes::new(), budget, partial: Vec::new(), length: None, room: None }
    }

    /// The next message with its share of the budget, or `None` at the stream's end. Cancelling it loses nothing.
    pub(super) async fn next(&mut self) -> Result<Option<(StreamRequest, Share)>, Status> {
        let length = match self.length {
            Some(length) => length,
            None => {
                let Some(prefix) = self.read(PREFIX_BYTES).await? else { return Ok(None) };
                *self.length.insert(length_in(prefix)?)
            }
        };
        if length > FREE_BYTES && self.room.is_none() {
            self.room = Some((Box::pin(self.budget.take(length)).await, Instant::now() + ARRIVAL_TIME));
        }
        let message = match self.room.as_ref().map(|(_, deadline)| *deadline) {
            Some(deadline) => {
                Box::pin(timeout_at(deadline, self.read(length))).await.unwrap_or_else(|_| Err(too_slow()))
            }
            None => self.read(length).await,
        };
        let request = StreamRequest::decode(message?.ok_or_else(broken_off)?);
        self.length = None;
        let share = self.room.take().map(|(share, _)| share).unwrap_or_default();
        Ok(Some((request.map_err(|error| Status::internal(error.to_string()))?, share)))
    }

    /// The next `length` bytes, or `None` if the stream ends before the first of them.
    async fn read(&mut self, length: usize) -> Result<Option<Bytes>, Status> {
        loop {
            if self.partial.is_empty() && self.unread.len() >= length {
                return Ok(Some(self.unread.split_to(length)));
            }
            if !self.unread.is_empty() {
                let taken = self.unread.split_to(self.unread.len().min(length - self.partial.len()));
                self.partial.reserve_exact(length - self.partial.len());
                self.partial.extend_from_slice(&taken);
            }
            if self.partial.len() == length {
                return Ok(Some(std::mem::take(&mut self.partial).into()));
            }
            match self.chunks.next().await {
                Some(chunk) => self.unread = chunk.map_err(|error| Status::from_error(error.into_inner()))?,
                None if self.partial.is_empty() => return Ok(None),
                None => return Err(broken_off()),
            }
        }
    }
}

fn length_in(mut prefix: Bytes) -> Result<usize, Status> {
    match (prefix.get_u8(), prefix.get_u32() as usize) {
        (0, length @ ..=MAX_MESSAGE_BYTES) => Ok(length),
        (0, length) => {
            let cause =
                format!("message length too large: found {length} bytes, the limit is {MAX_MESSAGE_BYTES} bytes");
            Err(Status::out_of_range(cause))
        }
        _ => Err(Status::internal("a message is compressed, which this service does not take")),
    }
}

fn broken_off() -> Status {
    Status::internal("the stream ended within a message")
}

fn too_slow() -> Status {
    Status::deadline_exceeded(format!("a message did not arrive within {} s", ARRIVAL_TIME.as_secs()))
}
