//! Sending snapshots of the metrics.

use std::time::Duration;

use axum::http::{HeaderMap, Uri};
use matchspool_proto::HISTOGRAM_SCALE;
use prost::Message;
use serde_json::json;
use tokio::time::{Instant, sleep, sleep_until, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::{
    Aggregator, TaskDied,
    metrics::{Family, Kind, SCORE_BOUNDS, Series, Value},
    now_ms,
    otlp::{
        Encoding,
        endpoint::MAX_REQUEST_BYTES,
        messages::{Buckets, Data, ExponentialPoint, HistogramPoint, KeyValue, Metric, NumberPoint, nanos},
    },
    sinks::{
        Request, Transport,
        delivery::{DRAIN_TIME, LastAnswer, send},
        http,
        pace::{Backoff, Pause},
        protocol::{Judgement, Verdict},
    },
};

/// Where and how often metrics are sent.
#[derive(Clone)]
pub struct MetricExport {
    /// With the path of the route or the gRPC method.
    pub url: Uri,
    /// Sent with every request, and treated as secrets.
    pub headers: HeaderMap,
    /// How requests are written.
    pub encoding: Encoding,
    /// How long one request may take.
    pub timeout: Duration,
    /// The time between snapshots.
    pub interval: Duration,
    /// How long one snapshot is tried for.
    pub patience: Duration,
}

/// How the exports have gone.
#[derive(Debug, Default)]
pub(crate) struct Exports {
    pub(crate) failed: u64,
    pub(crate) rejected: u64,
    endpoint: String,
    grpc: bool,
    succeeded: u64,
    last: Option<LastAnswer>,
}

struct Exporter<T> {
    aggregator: Aggregator,
    settings: MetricExport,
    transport: T,
    /// The time of the last snapshot. A backend refuses one that is not later, even after the clock was set back.
    stamped_ms: i64,
    pause: Pause,
}

impl Aggregator {
    /// Sends a snapshot of the metrics at each interval, and a last one at `shutdown`.
    pub async fn export_metrics(
        self,
        settings: MetricExport,
        transport: impl Transport,
        shutdown: CancellationToken,
    ) -> Result<(), TaskDied> {
        let (endpoint, grpc) = (http::public_part(&settings.url), settings.encoding.grpc);
        *self.0.metric_exports.lock() = Some(Exports { endpoint, grpc, ..Exports::default() });
        let MetricExport { interval, patience, .. } = settings;
        let mut exporter = Exporter { aggregator: self, settings, transport, stamped_ms: 0, pause: Pause::default() };

        let mut due = Instant::now() + interval;
        while let Some(outcome) = shutdown
            .run_until_cancelled(async {
                sleep_until(due).await;
                due = Instant::now() + interval;
                exporter.export(patience, due).await
            })
            .await
        {
            outcome?;
        }
        exporter.export(DRAIN_TIME, Instant::now()).await
    }
}

impl<T: Transport> Exporter<T> {
    /// Takes a snapshot and sends it, within `patience`. No retry starts after `superseded`.
    async fn export(&mut self, patience: Duration, superseded: Instant) -> Result<(), TaskDied> {
        self.stamped_ms = now_ms().max(self.stamped_ms + 1);
        let (aggregator, settings, stamp_ms) = (self.aggregator.clone(), self.settings.clone(), self.stamped_ms);
        let encoding = tokio::task::spawn_blocking(move || requests(&settings, aggregator.metrics(now_ms()), stamp_ms));
        let requests = encoding.await.map_err(|_| TaskDied("exporter of metrics"))?;

        let deadline = Instant::now() + patience;
        let mut complete = true;
        for request in requests {
            complete &= timeout_at(deadline, self.deliver(request, superseded)).await.unwrap_or(false);
        }
        if let Some(exports) = &mut *self.aggregator.0.metric_exports.lock() {
            *if complete { &mut exports.succeeded } else { &mut exports.failed } += 1;
        }
        Ok(())
    }

    async fn deliver(&mut self, request: Request, superseded: Instant) -> bool {
        for failures in 1.. {
            if let Some(end_ms) = self.pause.end(now_ms()) {
                let wait = Duration::from_millis(end_ms.saturating_sub(now_ms()).max(0).cast_unsigned());
                if Instant::now() + wait > superseded {
                    break;
                }
                sleep(wait).await;
            }
            let answer = send(&self.transport, request.clone(), self.settings.timeout).await;
            let judgement = answer.map_or_else(Judgement::unanswered, |it| self.settings.encoding.judge(&it, now_ms()));
            self.note(&judgement);
            if judgement.verdict != Verdict::Unavailable {
                return judgement.verdict == Verdict::Delivered;
            }
            let backoff_ms = Backoff::USUAL.wait_ms(failures, now_ms());
            self.pause = Pause::new(now_ms(), judgement.pause_ms.unwrap_or(0).max(backoff_ms));
        }
        false
    }

    fn note(&self, judgement: &Judgement) {
        let summary = http::quote(&judgement.summary, &http::secrets(&self.settings.url, &self.settings.headers));
        let mut exports = self.aggregator.0.metric_exports.lock();
        let exports = exports.get_or_insert_default();
        match (exports.last.as_ref().map_or(Verdict::Delivered, |last| last.verdict), judgement.verdict) {
            (before, now) if before == now => {}
            (_, Verdict::Delivered) => tracing::info!("exporting metrics again"),
            _ => tracing::warn!(endpoint = exports.endpoint, cause = summary, "cannot export metrics"),
        }
        exports.rejected = exports.rejected.saturating_add(judgement.rejected);
        exports.last = Some(LastAnswer { time_ms: now_ms(), verdict: judgement.verdict, summary });
    }
}

/// The `otlp` of `/api/v1/status`. Logs are among the sinks.
pub(crate) fn status(aggregator: &Aggregator) -> serde_json::Value {
    let exports = aggregator.0.metric_exports.lock();
    let Some(exports) = &*exports else { return serde_json::Value::Null };
    json!({
        "endpoint": exports.endpoint,
        "protocol": if exports.grpc { "grpc" } else { "http/protobuf" },
        "state": exports.last.as_ref().map_or("ok", |last| if last.verdict == Verdict::Refused { "retrying" } else { last.state() }),
        "exported": exports.succeeded,
        "failed": exports.failed,
        "rejectedPoints": exports.rejected,
        "lastResponse": exports.last.as_ref().map(LastAnswer::document),
    })
}

/// A snapshot as requests that each stay within the size limit.
fn requests(settings: &MetricExport, families: Vec<Family>, stamp_ms: i64) -> Vec<Request> {
    let (mut all, mut metrics, mut bytes) = (Vec::new(), Vec::new(), 0);
    for Family { instrument, series } in families {
        let mut points = series.into_iter().map(|series| point(instrument.kind, series, stamp_ms)).peekable();
        while points.peek().is_some() {
            let mut fitting = Vec::new();
            while let Some(point) = points.next_if(|_| bytes < MAX_REQUEST_BYTES) {
                bytes += point.len();
                fitting.push(point);
            }
            let (name, unit, description) =
                (instrument.name.into(), instrument.unit.into(), instrument.description.into());
            metrics.push(
                Metric { name, description, unit, data: Some(Data::new(instrument.kind, fitting)) }.encode_to_vec(),
            );
            if bytes >= MAX_REQUEST_BYTES {
                all.push(std::mem::take(&mut metrics));
                bytes = 0;
            }
        }
    }
    all.extend((!metrics.is_empty()).then_some(metrics));
    let request = |metrics| {
        let mut request = settings.encoding.request(&settings.url, metrics);
        request.headers.extend(settings.headers.clone());
        request
    };
    all.into_iter().map(request).collect()
}

fn point(kind: Kind, series: Series, stamp_ms: i64) -> Vec<u8> {
    let attributes = series.attributes.into_iter().map(|(key, value)| KeyValue::new(key, value)).collect();
    let start_time_unix_nano = if kind == Kind::Gauge { 0 } else { nanos(series.start_ms.min(stamp_ms) * 1000) };
    let time_unix_nano = nanos(stamp_ms * 1000);
    match series.value {
        Value::Number(number) => {
            NumberPoint { attributes, start_time_unix_nano, time_unix_nano, as_double: Some(number) }.encode_to_vec()
        }
        Value::Scores { counts, sum } => HistogramPoint {
            attributes,
            start_time_unix_nano,
            time_unix_nano,
            count: counts.iter().sum(),
            sum: Some(sum),
            bucket_counts: counts.into(),
            explicit_bounds: SCORE_BOUNDS.into(),
        }
        .encode_to_vec(),
        Value::Frames(frames) => ExponentialPoint {
            attributes,
            start_time_unix_nano,
            time_unix_nano,
            count: frames.count(),
            sum: Some(frames.sum_seconds),
            scale: HISTOGRAM_SCALE,
            zero_count: frames.zero_count,
            // A sender that leaves out the extremes has both at 0.
            min: (frames.max_seconds > 0.0).then_some(frames.min_seconds),
            max: (frames.max_seconds > 0.0).then_some(frames.max_seconds),
            positive: Buckets { offset: frames.offset, bucket_counts: frames.counts },
        }
        .encode_to_vec(),
    }
}
