//! The bodies of responses.

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use jiff::Timestamp;
use matchspool_scoring::{FieldError, Warning};
use serde_json::json;

use crate::{Retry, now_ms};

/// When a sender of a queued report may look again, in seconds.
const POLL_AFTER: u32 = 5;

/// The request is on disk.
pub(super) struct Answer {
    pub(super) match_id: Option<String>,
    /// The aggregator is unreachable or behind.
    pub(super) queued: bool,
    pub(super) ingested_unix_ms: i64,
    pub(super) warnings: Vec<Warning>,
}

/// Nothing was stored.
#[derive(Debug)]
pub(super) struct Rejection {
    pub(super) status: StatusCode,
    pub(super) message: String,
    errors: Vec<FieldError>,
    retry_after_seconds: Option<u32>,
}

impl IntoResponse for Answer {
    fn into_response(self) -> Response {
        let (code, status) = if self.queued { (StatusCode::ACCEPTED, "queued") } else { (StatusCode::OK, "accepted") };
        let body = json!({
            "matchId": self.match_id,
            "status": status,
            "ingestedAt": rfc3339(self.ingested_unix_ms),
            "nextPollAfter": self.queued.then_some(POLL_AFTER),
            "warnings": self.warnings,
        });
        (code, Json(body)).into_response()
    }
}

impl Rejection {
    pub(super) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), errors: Vec::new(), retry_after_seconds: None }
    }

    pub(super) fn invalid(errors: Vec<FieldError>) -> Self {
        let message = match errors.as_slice() {
            [only] => only.to_string(),
            all => format!("the body has {} errors", all.len()),
        };
        Self { errors, ..Self::new(StatusCode::BAD_REQUEST, message) }
    }

    /// The body as a whole is wrong.
    pub(super) fn unreadable(detail: impl Into<String>) -> Self {
        Self::invalid(vec![FieldError::new("$", detail)])
    }

    pub(super) fn unavailable(message: impl Into<String>) -> Self {
        Retry::Unavailable(message.into()).into()
    }

    /// Q3Rally deletes a match on any 4xx, so whatever a retry can cure must be a 503.
    pub(super) fn for_q3rally(mut self) -> Self {
        if [StatusCode::TOO_MANY_REQUESTS, StatusCode::REQUEST_TIMEOUT].contains(&self.status) {
            self.status = StatusCode::SERVICE_UNAVAILABLE;
            self.retry_after_seconds.get_or_insert(1);
        }
        self
    }

    /// The reason under which a refusal for good is counted.
    pub(super) fn metric_label(&self) -> Option<&'static str> {
        match self.status {
            StatusCode::BAD_REQUEST => Some("http_invalid"),
            StatusCode::UNAUTHORIZED => Some("http_unauthorized"),
            StatusCode::FORBIDDEN => Some("http_forbidden"),
            StatusCode::PAYLOAD_TOO_LARGE => Some("http_too_large"),
            _ => None,
        }
    }
}

impl From<Retry> for Rejection {
    fn from(retry: Retry) -> Self {
        let status = match retry {
            Retry::OverRate { .. } => StatusCode::TOO_MANY_REQUESTS,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self {
            retry_after_seconds: Some(retry.wait_ms().div_ceil(1000).max(1)),
            ..Self::new(status, retry.to_string())
        }
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        let now_ms = now_ms();
        let body = json!({
            "status": "rejected",
            "message": self.message,
            "errors": self.errors,
            "serverTime": rfc3339(now_ms),
            "serverUnixMs": now_ms,
        });

        let mut response = (self.status, Json(body)).into_response();
        if let Some(seconds) = self.retry_after_seconds {
            response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
        }
        if self.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

pub(super) fn rfc3339(unix_ms: i64) -> String {
    format!("{:.3}", Timestamp::from_millisecond(unix_ms).unwrap_or_default())
}
