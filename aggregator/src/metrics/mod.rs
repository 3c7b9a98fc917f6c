//! The aggregator's metrics.
//!
//! The `catalog` declares them. The [`Meter`] counts committed items into capped `series`, and `health` reads the
//! pipeline's own figures when a snapshot is taken. OTLP and `/metrics` are two encodings of the same snapshot.

mod catalog;
mod health;
mod meter;
mod prometheus;
mod series;

pub(crate) use catalog::Kind;
pub use catalog::reference;
pub(crate) use health::Baseline;
pub(crate) use meter::Meter;
pub(crate) use series::{Family, SCORE_BOUNDS, Series, Value};

use crate::Aggregator;

impl Aggregator {
    /// Every metric as it is now. It reads the store, and so blocks.
    pub(crate) fn metrics(&self, now_ms: i64) -> Vec<Family> {
        let mut families = self.0.meter.lock().snapshot(now_ms);
        families.extend(self.0.baseline.snapshot(self, now_ms));
        families
    }
}
