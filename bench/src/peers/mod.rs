//! The collectors that ours is measured beside. Each forwards the benchmark's events.

pub mod otel_arrow;
pub mod otlp;
pub mod rotel;

pub struct Run {
    pub events_per_second: f64,
    pub nanoseconds_per_event: f64,
    pub peak_mebibytes: f64,
}
