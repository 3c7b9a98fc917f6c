//! The room that HTTP requests take: a place among those under way, bytes for their bodies, and bytes to parse them in.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::answer::Rejection;
use crate::memory::{Budget, FREE_BYTES, Share};

const MAX_REQUESTS: usize = 256;
const BODY_BYTES: u32 = 64 << 20;
const PARSING_BYTES: u32 = 128 << 20;

/// What a parsed object takes with its first few fields, and what any other value takes.
const BYTES_PER_OBJECT: usize = 700;
const BYTES_PER_VALUE: usize = 100;

/// An empty attribute has two bytes on the wire, and takes some sixty once it is decoded.
const BYTES_PER_PROTOBUF_BYTE: usize = 32;

/// What all requests share, or what those of one project may have of that.
#[derive(Debug, Clone)]
pub(crate) struct Room {
    requests: Arc<Semaphore>,
    bodies: Budget,
}

/// What one request holds of its project's room and of the whole.
pub(super) struct Slot {
    parts: Vec<(Room, OwnedSemaphorePermit, Share)>,
    parsing: Share,
}

impl Room {
    pub(super) fn of_collector() -> Self {
        Self { requests: Arc::new(Semaphore::new(MAX_REQUESTS)), bodies: Budget::new(BODY_BYTES) }
    }

    /// It is half of the whole, so that a noisy project shuts out no other.
    pub(crate) fn of_project() -> Self {
        Self { requests: Arc::new(Semaphore::new(MAX_REQUESTS / 2)), bodies: Budget::new(BODY_BYTES / 2) }
    }
}

pub(super) fn parsing_budget() -> Budget {
    Budget::new(PARSING_BYTES)
}

impl Slot {
    pub(super) fn take(rooms: [&Room; 2]) -> Result<Self, Rejection> {
        let enter =
            |room: &Room| Some((room.clone(), room.requests.clone().try_acquire_owned().ok()?, Share::default()));
        let parts = rooms.into_iter().map(enter).collect::<Option<_>>();
        let parts = parts.ok_or_else(|| Rejection::unavailable("too many requests are in progress"))?;
        Ok(Self { parts, parsing: Share::default() })
    }

    /// Makes room for a body of so many `bytes`.
    pub(super) fn hold_body(&mut self, bytes: usize) -> Result<(), Rejection> {
        let fits =
            bytes <= FREE_BYTES || self.parts.iter_mut().all(|(room, _, share)| room.bodies.try_grow(share, bytes));
        if fits { Ok(()) } else { Err(Rejection::unavailable("too many large requests are in progress")) }
    }

    /// Waits for the room to parse `body` in, unless it is small. The slot keeps that, since what is made of a body can be
    /// larger than it too.
    pub(super) async fn hold_parsed(&mut self, body: &[u8], parsed_bytes: fn(&[u8]) -> usize, budget: &Budget) {
        if body.len() > FREE_BYTES {
            self.parsing = budget.take(parsed_bytes(body)).await;
        }
    }
}

/// What parsing `json` takes, which can be a hundred times its size.
pub(super) fn parsed_json_bytes(json: &[u8]) -> usize {
    let weight = |byte: &u8| match byte {
        b'{' => BYTES_PER_OBJECT,
        b',' | b'[' => BYTES_PER_VALUE,
        _ => 4,
    };
    json.iter().map(weight).sum()
}

/// The same for OTLP's protobuf.
pub(super) fn parsed_protobuf_bytes(message: &[u8]) -> usize {
    message.len() * BYTES_PER_PROTOBUF_BYTE
}
