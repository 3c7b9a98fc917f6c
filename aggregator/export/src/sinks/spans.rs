//! The span of a request to a sink. It holds neither the URL nor the body, which can have secrets and players' data.

use tracing::{Span, debug_span, field::Empty};

use super::sink::Sink;
use crate::transport::Answer;

/// The span of one attempt at a request to `sink`.
pub(super) fn request(sink: &Sink) -> Span {
    debug_span!(
        "sink.request",
        otel.kind = "client",
        otel.status_code = Empty,
        sink.name = sink.name,
        "sink.type" = sink.target.name(),
        http.response.status_code = Empty,
    )
}

/// Records how the request of `span` ended. The cause of a failure is left to the log, since it quotes the receiver.
pub(super) fn record_answer(span: &Span, answer: &Answer) {
    if let Ok(response) = answer {
        // The OpenTelemetry layer would export an unsigned number as text.
        span.record("http.response.status_code", i64::from(response.status));
    }
    if !answer.as_ref().is_ok_and(|response| (200..300).contains(&response.status)) {
        span.record("otel.status_code", "error");
    }
}
