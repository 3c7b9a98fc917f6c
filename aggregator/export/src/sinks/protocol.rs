//! What differs from one kind of sink to the next.

use matchspool_proto::Backoff;
use serde::Serialize;

use super::outgoing::Outgoing;
use crate::{
    judgement::{Judgement, Route},
    pause::USUAL_BACKOFF,
    transport::{Request, Response},
};

/// The route of a protocol that sends everything to one place.
pub(super) const ONLY_ROUTE: Route = "";

/// Encodes items and judges answers. A protocol keeps no item, and knows nothing of retries.
pub(super) trait Protocol: Send {
    fn capacity(&self) -> Capacity {
        Capacity { items: 1, bytes: 1 << 20, linger_ms: 0 }
    }

    fn backoff(&self) -> Backoff {
        USUAL_BACKOFF
    }

    /// The item's part of a request's body. Only items with the same route share a request.
    fn encode(&self, item: Outgoing<'_>) -> (Route, Vec<u8>);

    /// One attempt at delivering `parcels`, of which there is at least one.
    fn request(&self, route: Route, parcels: &[Parcel], now_ms: i64) -> Request;

    /// What the `response` to a request on `route` means.
    fn judge(&mut self, route: Route, response: &Response, now_ms: i64) -> Judgement;
}

/// How items are gathered into requests.
pub(super) struct Capacity {
    /// The most items in one request.
    pub(super) items: usize,
    /// The most bytes in one request. An item that is larger goes alone.
    pub(super) bytes: usize,
    /// How long items gather once the outbox has been emptied.
    pub(super) linger_ms: i64,
}

/// An encoded item.
pub(super) struct Parcel {
    /// The item's id in the API.
    pub(super) key: String,
    pub(super) idempotency_key: String,
    pub(super) encoded: Vec<u8>,
    pub(super) place: Place,
}

/// Where in a lane of the outbox an item is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub(super) row_number: u64,
    /// The item's index among those of its row.
    pub(super) index: usize,
}

impl Parcel {
    /// The part of the idempotency key that all revisions of an item share.
    pub(super) fn identity(&self) -> &str {
        self.idempotency_key.rsplit_once('_').map_or("", |(identity, _)| identity)
    }
}

/// The encoded items, one after another with `separator` between them.
pub(super) fn join(parcels: &[Parcel], separator: &[u8]) -> Vec<u8> {
    parcels.iter().map(|parcel| &parcel.encoded[..]).collect::<Vec<_>>().join(separator)
}

/// `value` as compact JSON.
pub(super) fn json_bytes(value: &impl Serialize) -> Vec<u8> {
    // Only a map whose keys are not texts fails to serialize, and no document has one.
    serde_json::to_vec(value).unwrap_or_default()
}
