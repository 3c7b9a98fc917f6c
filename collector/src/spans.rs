//! Every span of the collector. Each covers many records, and none holds a key, an address or a player's data.
//!
//! Counts are recorded as `i64`, because the OpenTelemetry layer would export any unsigned number as text.

use axum::{
    extract::{MatchedPath, Request},
    http::Method,
    middleware::Next,
    response::Response,
};
use bytes::Bytes;
use tracing::{Instrument, Span, debug_span, field::Empty};

use crate::Admitted;

/// Middleware that gives a request its span. It names the route and not the path, which can hold a match's id.
pub(crate) async fn http_request(route: MatchedPath, request: Request, next: Next) -> Response {
    let method = match *request.method() {
        Method::GET => "GET",
        Method::POST => "POST",
        // A client can make up any method, and a backend expects few different names.
        _ => "_OTHER",
    };
    let span = debug_span!(
        "http_request",
        otel.name = format_args!("{method} {}", route.as_str()),
        otel.kind = "server",
        otel.status_code = Empty,
        http.request.method = method,
        http.route = route.as_str(),
        http.response.status_code = Empty,
    );

    let response = next.run(request).instrument(span.clone()).await;
    span.record("http.response.status_code", i64::from(response.status().as_u16()));
    if response.status().is_server_error() {
        mark_failed(&span);
    }
    response
}

/// The span of one transaction that stores `batches`. The writer's idle turns have none.
pub(crate) fn commit(batches: &[Admitted]) -> Span {
    if batches.is_empty() {
        return Span::none();
    }
    debug_span!(
        "collector.commit",
        otel.status_code = Empty,
        batches = batches.len() as i64,
        records = batches.iter().map(|batch| batch.records).sum::<u64>() as i64,
        bytes = batches.iter().map(|batch| batch.entry.len()).sum::<usize>() as i64,
    )
}

/// The span of one attempt to forward `batches`. A request that only reports the collector's status has none.
pub(crate) fn forward(batches: &[Bytes]) -> Span {
    if batches.is_empty() {
        return Span::none();
    }
    debug_span!(
        "collector.forward",
        otel.kind = "client",
        otel.status_code = Empty,
        batches = batches.len() as i64,
        bytes = batches.iter().map(Bytes::len).sum::<usize>() as i64,
    )
}

/// Says that the work of `span` failed. The cause is left to the log, since it can quote another server.
pub(crate) fn mark_failed(span: &Span) {
    span.record("otel.status_code", "error");
}
