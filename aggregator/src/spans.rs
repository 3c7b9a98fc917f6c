//! The shell's spans. Each covers many records, and none holds a key or a player's data.
//!
//! Counts are recorded as `i64`, because the OpenTelemetry layer would export any unsigned number as text.

use tracing::{Span, debug_span, field::Empty};

pub(crate) fn prepare(batches: usize) -> Span {
    debug_span!("aggregator.prepare", batches = batches as i64)
}

pub(crate) fn close(matches: usize) -> Span {
    debug_span!("aggregator.close", matches = matches as i64)
}

/// The span of one transaction.
pub(crate) fn commit() -> Span {
    debug_span!("aggregator.commit", otel.status_code = Empty, items = Empty)
}

/// Records how many `items` a commit made, or that it failed. The cause is left to the log.
pub(crate) fn end_commit(span: &Span, items: Option<usize>) {
    match items {
        Some(items) => span.record("items", items as i64),
        None => span.record("otel.status_code", "error"),
    };
}
