//! The bodies of responses.

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use jiff::Timestamp;
use matchspool_scoring::{FieldError, Warning};
use serde::Serialize;
use utoipa::ToSchema;

use super::openapi::bodies;
use crate::{Retry, now_ms};

/// When the sender of a queued report may ask about it again.
const POLL_AFTER_SECONDS: u32 = 5;

/// The answer to a request whose data is on disk.
pub(super) struct Answer {
    pub(super) match_id: Option<String>,
    /// The aggregator is unreachable or behind.
    pub(super) queued: bool,
    pub(super) ingested_unix_ms: i64,
    pub(super) warnings: Vec<Warning>,
}

/// The answer to a request of which nothing was stored.
#[derive(Debug)]
pub(super) struct Rejection {
    pub(super) status: StatusCode,
    pub(super) message: String,
    errors: Vec<FieldError>,
    pub(super) retry_after_seconds: Option<u32>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Answer)]
pub(super) struct AnswerBody {
    #[schema(required)]
    match_id: Option<String>,
    #[schema(inline)]
    status: AnswerStatus,
    #[schema(format = DateTime)]
    ingested_at: String,
    /// Seconds, when queued.
    #[schema(required)]
    next_poll_after: Option<u32>,
    #[schema(value_type = Vec<bodies::Warning>, inline)]
    warnings: Vec<Warning>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum AnswerStatus {
    Accepted,
    Queued,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Rejection)]
pub(super) struct RejectionBody {
    #[schema(inline)]
    status: RejectionStatus,
    message: String,
    #[schema(value_type = Vec<bodies::FieldError>, inline)]
    errors: Vec<FieldError>,
    #[schema(format = DateTime)]
    server_time: String,
    server_unix_ms: i64,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum RejectionStatus {
    Rejected,
}

impl IntoResponse for Answer {
    fn into_response(self) -> Response {
        let (code, status) = match self.queued {
            true => (StatusCode::ACCEPTED, AnswerStatus::Queued),
            false => (StatusCode::OK, AnswerStatus::Accepted),
        };
        let body = AnswerBody {
            match_id: self.match_id,
            status,
            ingested_at: rfc3339(self.ingested_unix_ms),
            next_poll_after: self.queued.then_some(POLL_AFTER_SECONDS),
            warnings: self.warnings,
        };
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

    /// For a body that is wrong as a whole, so that no field can be named.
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

    /// The `reason` label under which this is counted, if it is a refusal that no retry can cure.
    pub(super) fn metric_label(&self) -> Option<&'static str> {
        match self.status {
            StatusCode::BAD_REQUEST | StatusCode::UNSUPPORTED_MEDIA_TYPE => Some("http_invalid"),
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
        let body = RejectionBody {
            status: RejectionStatus::Rejected,
            message: self.message,
            errors: self.errors,
            server_time: rfc3339(now_ms),
            server_unix_ms: now_ms,
        };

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
