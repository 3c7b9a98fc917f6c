//! opentelemetry_sdk at its default settings, with exporters that only count.

use std::{
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use opentelemetry::{
    KeyValue,
    logs::{LogRecord, Logger, LoggerProvider},
    metrics::{Histogram, MeterProvider},
};
use opentelemetry_sdk::{
    error::OTelSdkResult,
    logs::{LogBatch, LogExporter, SdkLogger, SdkLoggerProvider},
    metrics::{SdkMeterProvider, Temporality, data::ResourceMetrics, exporter::PushMetricExporter},
};

use crate::shot::Shot;

static EXPORTED_LOGS: AtomicUsize = AtomicUsize::new(0);

pub struct Peer {
    histogram: Histogram<f64>,
    attributes: [KeyValue; 3],
    logger: SdkLogger,
    logs: SdkLoggerProvider,
    _meters: SdkMeterProvider,
}

impl Peer {
    pub fn start() -> Self {
        let meters = SdkMeterProvider::builder().with_periodic_exporter(Counting).build();
        let logs = SdkLoggerProvider::builder().with_batch_exporter(Counting).build();
        Self {
            histogram: meters.meter("game").f64_histogram("frame_time").build(),
            attributes: [("server", "eu-1"), ("build", "1.4.0"), ("map", "foundry")].map(|(k, v)| KeyValue::new(k, v)),
            logger: logs.logger("game"),
            logs,
            _meters: meters,
        }
    }

    #[inline]
    pub fn tick(&self, seconds: f64) {
        self.histogram.record(seconds * 1e3, &self.attributes);
    }

    #[inline]
    pub fn event(&self, shot: &Shot) {
        let mut record = self.logger.create_log_record();
        record.set_event_name("shot");
        record.add_attribute("shooter", shot.shooter);
        record.add_attribute("damage", shot.damage);
        record.add_attribute("weapon", shot.weapon);
        record.add_attribute("x", shot.x);
        record.add_attribute("y", shot.y);
        self.logger.emit(record);
    }

    /// Empties the queue, and returns how many log records have been exported in all.
    pub fn flush(&self) -> anyhow::Result<usize> {
        self.logs.force_flush()?;
        Ok(EXPORTED_LOGS.load(Relaxed))
    }
}

#[derive(Debug)]
struct Counting;

impl LogExporter for Counting {
    async fn export(&self, batch: LogBatch<'_>) -> OTelSdkResult {
        EXPORTED_LOGS.fetch_add(batch.iter().count(), Relaxed);
        Ok(())
    }
}

impl PushMetricExporter for Counting {
    async fn export(&self, _: &ResourceMetrics) -> OTelSdkResult {
        Ok(())
    }

    fn force_flush(&self) -> OTelSdkResult {
        Ok(())
    }

    fn shutdown_with_timeout(&self, _: Duration) -> OTelSdkResult {
        Ok(())
    }

    fn temporality(&self) -> Temporality {
        Temporality::Cumulative
    }
}
