//! Delivers items to sinks, and the aggregator's metrics to OTLP and Prometheus.

pub mod status;
