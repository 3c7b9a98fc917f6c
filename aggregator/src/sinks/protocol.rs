//! What differs from one kind of sink to the next.

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{
    ItemKind, Origin,
    sinks::{Request, Response, pace::Backoff},
};

/// Encodes items and judges answers. It keeps no item, and knows nothing of retries.
pub(crate) trait Protocol: Send {
    fn capacity(&self) -> Capacity {
        Capacity { items: 1, bytes: 1 << 20, linger_ms: 0 }
    }

    fn backoff(&self) -> Backoff {
        Backoff::USUAL
    }

    /// The item's part of a request's body. Only items with the same route share a request.
    fn encode(&self, item: Outgoing<'_>) -> (Route, Vec<u8>);

    /// One attempt at delivering `parcels`, of which there is at least one.
    fn request(&self, route: Route, parcels: &[Parcel], now_ms: i64) -> Request;

    fn judge(&mut self, _route: Route, response: &Response, now_ms: i64) -> Judgement {
        Judgement::usual(response, now_ms)
    }
}

/// How items are gathered into requests.
pub(crate) struct Capacity {
    pub(crate) items: usize,
    /// An item that is larger goes alone.
    pub(crate) bytes: usize,
    /// How long items gather once the outbox has been emptied.
    pub(crate) linger_ms: i64,
}

/// A table or a path within a sink.
pub(crate) type Route = &'static str;

/// One item, or one event of a block, on its way out.
pub(crate) struct Outgoing<'a> {
    pub(crate) kind: ItemKind,
    /// Its id in the API.
    pub(crate) key: String,
    pub(crate) revision: u64,
    pub(crate) time_unix_us: i64,
    pub(crate) origin: &'a Origin,
    /// What the API serves for it.
    pub(crate) document: Value,
}

/// An encoded item.
pub(crate) struct Parcel {
    /// Its id in the API.
    pub(crate) key: String,
    pub(crate) idempotency_key: String,
    pub(crate) encoded: Vec<u8>,
    /// Its row in the outbox, and its place in that row.
    pub(super) place: (u64, usize),
}

/// What an answer means.
pub(crate) struct Judgement {
    pub(crate) verdict: Verdict,
    /// How long the receiver wants to be left alone.
    pub(crate) pause_ms: Option<i64>,
    /// How many items a receiver turned down while it took the request, without saying which.
    pub(crate) rejected: u64,
    /// For people. It may repeat a secret.
    pub(crate) summary: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Delivered,
    /// The same items need another request, on this route and after this long.
    Continue {
        route: Route,
        wait_ms: i64,
    },
    /// The receiver is down or busy.
    Unavailable,
    /// The receiver broke, perhaps over these very items.
    Failed,
    /// Nothing will pass until somebody fixes a key or a URL.
    Misconfigured,
    /// The receiver wants nothing more.
    Gone,
    /// Some item of the request will never be taken.
    Refused,
}

impl Outgoing<'_> {
    /// 32 hex digits that name the item, whatever its revision.
    pub(crate) fn digest(&self) -> String {
        let parts = [self.origin.project.as_str(), self.kind.name(), &self.key];
        hex::encode(&Sha256::digest(parts.join("\0"))[..16])
    }

    pub(crate) fn idempotency_key(&self) -> String {
        format!("msg_{}_r{}", self.digest(), self.revision)
    }
}

impl Parcel {
    /// The part of its idempotency key that all revisions share.
    pub(crate) fn digest(&self) -> &str {
        self.idempotency_key.rsplit_once('_').map_or("", |(digest, _)| digest)
    }
}

impl Judgement {
    pub(crate) fn new(verdict: Verdict, summary: String) -> Self {
        Self { verdict, pause_ms: None, rejected: 0, summary }
    }

    /// What a status means unless a protocol knows better.
    pub(crate) fn usual(response: &Response, now_ms: i64) -> Self {
        let verdict = match response.status {
            200..=299 => Verdict::Delivered,
            408 | 425 | 429 | 502..=504 => Verdict::Unavailable,
            300..=399 | 401..=405 | 407 | 410 | 415 => Verdict::Misconfigured,
            400..=499 => Verdict::Refused,
            _ => Verdict::Failed,
        };
        let pause_ms = response.retry_after_ms(now_ms).filter(|_| verdict != Verdict::Delivered);
        Self { pause_ms, ..Self::new(verdict, response.summary()) }
    }

    pub(crate) fn unanswered(cause: String) -> Self {
        Self::new(Verdict::Unavailable, cause)
    }

    pub(crate) fn but(self, verdict: Verdict) -> Self {
        Self { verdict, ..self }
    }
}

/// The encoded items, one after another with `separator` between them.
pub(crate) fn join(parcels: &[Parcel], separator: &[u8]) -> Vec<u8> {
    parcels.iter().map(|parcel| &parcel.encoded[..]).collect::<Vec<_>>().join(separator)
}

/// A crash's reason and message in one line.
pub(crate) fn crash_title(crash: &Value) -> String {
    Vec::from_iter([&crash["reason"], &crash["message"]].into_iter().filter_map(Value::as_str)).join(": ")
}

/// `value` as compact JSON.
pub(crate) fn json_bytes(value: &Value) -> Vec<u8> {
    // A `Value` always serializes.
    serde_json::to_vec(value).unwrap_or_default()
}
