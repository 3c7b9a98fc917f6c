//! OTLP/HTTP. An answer has the encoding of its request.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use prost::Message;
use serde_json::json;

use super::{Failure, export::Encoding, messages};
use crate::http::{
    Ingest,
    answer::Rejection,
    auth, body,
    openapi::{headers, otlp},
};

const PROTOBUF: &str = "application/x-protobuf";

/// Take OpenTelemetry logs.
#[utoipa::path(
    post,
    path = "/v1/logs",
    operation_id = "postLogs",
    params(headers::Idempotent),
    request_body(
        description = "An `ExportLogsServiceRequest`, as OTLP/HTTP has it. It may be gzipped.",
        content(
            (otlp::LogsRequest = "application/json", example = json!({"resourceLogs": [{
                "resource": {"attributes": [{"key": "service.instance.id", "value": {"stringValue": "eu1"}}]},
                "scopeLogs": [{"logRecords": [{"eventName": "door_opened"}]}],
            }]})),
            ("application/x-protobuf"),
        ),
    ),
    responses(otlp::OfLogsPost),
)]
pub(in crate::http) async fn post(State(ingest): State<Arc<Ingest>>, request: Request) -> Response {
    let encoding = encoding(request.headers());
    let taken = async {
        let received = ingest.read(request, auth::verify_exporter).await?;
        let encoding = encoding.ok_or_else(|| {
            let message = format!("the Content-Type must be {PROTOBUF} or application/json");
            Rejection::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, message)
        })?;
        let is_gzip = body::is_gzip(&received.headers, &received.body)?;
        ingest.take_logs(ingest.decompress(received, is_gzip).await?, encoding).await
    };
    match taken.await {
        Ok(response) => success(&response, encoding),
        Err(rejection) => failure(&Failure::of(&ingest, rejection), encoding),
    }
}

/// An SDK that is given one endpoint sends its traces and metrics there too, and should be told why those fail.
pub(in crate::http) async fn refuse_other_signal(State(ingest): State<Arc<Ingest>>, request: Request) -> Response {
    let encoding = encoding(request.headers());
    body::discard(request.into_body()).await;
    let rejection = Rejection::new(StatusCode::NOT_FOUND, "of OTLP, matchspool takes only logs, at /v1/logs");
    failure(&Failure::of(&ingest, rejection), encoding)
}

fn encoding(headers: &HeaderMap) -> Option<Encoding> {
    let media_type = headers.get(header::CONTENT_TYPE)?.to_str().ok()?.split(';').next()?;
    match media_type.trim().to_ascii_lowercase().as_str() {
        PROTOBUF | "application/protobuf" => Some(Encoding::Protobuf),
        "application/json" => Some(Encoding::Json),
        _ => None,
    }
}

fn success(response: &messages::Response, encoding: Option<Encoding>) -> Response {
    match (encoding, &response.partial_success) {
        (Some(Encoding::Protobuf), _) => protobuf(response.encode_to_vec()),
        (_, None) => Json(json!({})).into_response(),
        (_, Some(partial)) => {
            let (rejected, message) = (partial.rejected_log_records.to_string(), &partial.error_message);
            Json(json!({"partialSuccess": {"rejectedLogRecords": rejected, "errorMessage": message}})).into_response()
        }
    }
}

fn failure(failure: &Failure, encoding: Option<Encoding>) -> Response {
    let mut response = match encoding {
        Some(Encoding::Protobuf) => protobuf(failure.to_status()),
        _ => Json(json!({"code": i32::from(failure.code), "message": failure.message})).into_response(),
    };
    *response.status_mut() = failure.http_status;
    if let Some(wait) = failure.retry_after {
        response.headers_mut().insert(header::RETRY_AFTER, wait.as_secs().into());
    }
    if failure.http_status == StatusCode::UNAUTHORIZED {
        response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response
}

fn protobuf(encoded: Vec<u8>) -> Response {
    ([(header::CONTENT_TYPE, PROTOBUF)], encoded).into_response()
}
