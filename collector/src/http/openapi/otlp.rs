//! The bodies and the answers of `/v1/logs`, which are OTLP's and not those of the other routes.
#![expect(dead_code, reason = "these types only describe")]

use serde_json::{Map, Value};
use utoipa::{IntoResponses, ToSchema};

/// An `ExportLogsServiceRequest`. A record with an `eventName` is an event, and any other a diagnostic.
#[derive(ToSchema)]
#[schema(rename_all = "camelCase")]
pub(crate) struct LogsRequest {
    #[schema(required = false)]
    resource_logs: Vec<Map<String, Value>>,
}

/// An `ExportLogsServiceResponse`.
#[derive(ToSchema)]
#[schema(rename_all = "camelCase")]
pub(crate) struct LogsResponse {
    #[schema(required = false, inline)]
    partial_success: PartialSuccess,
}

#[derive(ToSchema)]
#[schema(rename_all = "camelCase")]
struct PartialSuccess {
    /// A number. It is 0 if the message is only a warning.
    rejected_log_records: String,
    error_message: String,
}

/// A `google.rpc.Status`.
#[derive(ToSchema)]
pub(crate) struct LogsFailure {
    code: i32,
    message: String,
}

/// Each has the encoding of its request.
#[derive(IntoResponses)]
pub(crate) enum OfLogsPost {
    /// Stored, apart from the records that `partialSuccess` counts.
    #[response(status = 200)]
    Stored(LogsResponse),
    /// The body cannot be decoded.
    #[response(status = 400)]
    Invalid(LogsFailure),
    /// The key is wrong, or takes only signed requests.
    #[response(status = 401)]
    Unauthorized(LogsFailure),
    /// The key may not be used from this address.
    #[response(status = 403)]
    Forbidden(LogsFailure),
    /// The body is over 4 MiB, or has over 65,536 records.
    #[response(status = 413)]
    TooLarge(LogsFailure),
    /// The `Content-Type` is neither of OTLP's.
    #[response(status = 415)]
    UnknownEncoding(LogsFailure),
    /// The key is over its rate.
    #[response(status = 429, headers(("Retry-After" = u32, description = "Seconds to wait.")))]
    OverRate(LogsFailure),
    /// The collector is out of room, busy or stopping, or the body broke off.
    #[response(status = 503, headers(("Retry-After" = u32, description = "Seconds to wait.")))]
    Unavailable(LogsFailure),
}
