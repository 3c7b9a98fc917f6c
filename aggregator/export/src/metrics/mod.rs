//! The aggregator's metrics.
//!
//! The `catalog` declares them. The [`Meter`] counts committed items into capped `series`, and [`PipelineMetrics`]
//! reads the pipeline's own figures when a snapshot is taken. OTLP and `/metrics` are two encodings of one snapshot.

mod catalog;
mod live_servers;
mod meter;
mod pipeline;
mod prometheus;
mod series;

pub use catalog::reference;
pub(crate) use catalog::{Instrument, Kind};
pub(crate) use meter::Meter;
pub(crate) use pipeline::{Peers, PipelineMetrics};
pub(crate) use prometheus::register;
pub(crate) use series::{Family, SCORE_BOUNDS, Series, Value};
