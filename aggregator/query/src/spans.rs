//! The span of a read. It holds nothing of what was asked for, which can be a player's id.

use tracing::{Span, debug_span, field::Empty};

/// The span of one read, from when it begins to wait for its turn.
pub(crate) fn query() -> Span {
    debug_span!("query", otel.status_code = Empty)
}

/// Says that the work of `span` failed. The cause is left to the log.
pub(crate) fn mark_failed(span: &Span) {
    span.record("otel.status_code", "error");
}
