//! OTLP, over HTTP and gRPC.
//!
//! Logs are items, and go through a sink's outbox like any other. Metrics are cumulative snapshots: one that does not
//! get through is dropped, since the next holds all that it counted.

mod endpoint;
mod logs;
mod messages;
mod metrics;

pub use endpoint::Encoding;
pub(crate) use logs::Logs;
pub use metrics::MetricExport;
pub(crate) use metrics::{Exports, status};
