//! What a receiver's answer means.

use matchspool_model::values::Time;

use crate::{
    status::{DeliveryState, LastResponse},
    transport::Response,
};

/// A table or a path within a sink.
pub(crate) type Route = &'static str;

/// The meaning of one answer.
pub(crate) struct Judgement {
    pub(crate) verdict: Verdict,
    /// How long the receiver wants to be left alone.
    pub(crate) pause_ms: Option<i64>,
    /// How many items the receiver turned down while it took the request, without saying which.
    pub(crate) rejected: u64,
    /// Whether a refusal is more likely the receiver's fault or the key's than an item's.
    pub(crate) is_doubtful: bool,
    /// The answer in words, for people. It may repeat a secret.
    pub(crate) summary: String,
}

/// What became of a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// The receiver has taken it.
    Delivered,
    /// The same items need another request, on this route and after this long.
    Continue { route: Route, wait_ms: i64 },
    /// The receiver is down or busy.
    Unavailable,
    /// The receiver broke, perhaps over these very items.
    Failed,
    /// Nothing will pass until somebody fixes a key or a URL.
    Misconfigured,
    /// The receiver wants nothing more.
    Gone,
    /// Some item of the request will never be taken, unless the receiver is refusing everything.
    Refused,
}

/// The latest that a receiver has said.
#[derive(Debug, Clone)]
pub(crate) struct LastAnswer {
    pub(crate) time_ms: i64,
    pub(crate) verdict: Verdict,
    /// The answer in words, with its secrets hidden.
    pub(crate) summary: String,
}

impl Judgement {
    pub(crate) fn new(verdict: Verdict, summary: String) -> Self {
        Self { verdict, pause_ms: None, rejected: 0, is_doubtful: false, summary }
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

    /// What it means that no response came.
    pub(crate) fn unanswered(cause: String) -> Self {
        Self::new(Verdict::Unavailable, cause)
    }

    pub(crate) fn with_verdict(self, verdict: Verdict) -> Self {
        Self { verdict, ..self }
    }
}

impl Verdict {
    /// The state of a receiver whose latest answer this is.
    pub(crate) fn state(self) -> DeliveryState {
        match self {
            Self::Misconfigured | Self::Gone => DeliveryState::Paused,
            Self::Unavailable | Self::Failed => DeliveryState::Retrying,
            Self::Delivered | Self::Continue { .. } | Self::Refused => DeliveryState::Ok,
        }
    }
}

impl From<LastAnswer> for LastResponse {
    fn from(last: LastAnswer) -> Self {
        let ok = matches!(last.verdict, Verdict::Delivered | Verdict::Continue { .. });
        Self { time: Time::from_ms(last.time_ms), ok, summary: last.summary }
    }
}
