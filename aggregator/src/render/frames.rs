//! Heartbeats, histograms and single frames.

use std::collections::BTreeMap;

use matchspool_proto::v1::{Frame, FrameDetail, FrameHistogram, Heartbeat, Snapshot, frame_detail::Detail};
use serde_json::{Value, json};

use crate::{
    Origin,
    render::{envelope, milliseconds, optional},
};

/// The count, mean, extremes and percentiles of a histogram; `null` without frames.
pub(crate) fn frame_stats(histogram: Option<&FrameHistogram>) -> Value {
    let Some(histogram) = histogram.filter(|histogram| histogram.count() > 0) else { return Value::Null };
    let quantile = |q| histogram.quantile(q).map(milliseconds);
    json!({
        "frames": histogram.count(),
        "meanMs": milliseconds(histogram.sum_seconds / histogram.count() as f64),
        "minMs": milliseconds(histogram.min_seconds),
        "maxMs": milliseconds(histogram.max_seconds),
        "p50Ms": quantile(0.5),
        "p90Ms": quantile(0.9),
        "p99Ms": quantile(0.99),
        "p999Ms": quantile(0.999),
    })
}

pub(crate) fn heartbeat(origin: &Origin, id: &str, heartbeat: &Heartbeat) -> Value {
    let passes = heartbeat.passes.iter().map(|pass| {
        let mean = milliseconds(pass.total_seconds / pass.count.max(1) as f64);
        (pass.name.clone(), json!({"count": pass.count, "meanMs": mean, "maxMs": milliseconds(pass.max_seconds)}))
    });
    let fields = json!({
        "intervalSeconds": heartbeat.interval_us as f64 / 1e6,
        "recorder": heartbeat.recorder,
        "runId": optional(&heartbeat.run_id),
        "frameTime": frame_stats(heartbeat.frame_time.as_ref()),
        "busyTime": frame_stats(heartbeat.busy_time.as_ref()),
        "fps": heartbeat.fps,
        "tickRateHz": heartbeat.tick_rate_hz,
        "framesOverBudget": heartbeat.frames_over_budget,
        "invalidFrames": heartbeat.invalid_frames,
        "passes": Value::Object(passes.collect()),
        "memoryBytes": heartbeat.memory_bytes,
        "cpuCores": heartbeat.cpu_cores,
        "playerCount": heartbeat.player_count,
        "gauges": heartbeat.gauges,
        "counters": heartbeat.counters,
        "droppedRecords": heartbeat.dropped_records,
    });
    envelope(origin, id, origin.unix_us(heartbeat.time_us), fields)
}

pub(crate) fn frame_detail(origin: &Origin, id: &str, detail: &FrameDetail) -> Value {
    let (kind, mut fields) = match &detail.detail {
        Some(Detail::Spike(spike)) => ("spike", frame(spike)),
        Some(Detail::Snapshot(state)) => ("snapshot", snapshot(state)),
        Some(Detail::Burst(burst)) => ("burst", json!({"frames": burst.frames.iter().map(frame).collect::<Value>()})),
        Some(Detail::Hang(hang)) => ("hang", json!({"durationMs": milliseconds(hang.seconds), "report": hang.report})),
        Some(Detail::LongTask(task)) => (
            "long_task",
            json!({"name": task.name, "durationMs": milliseconds(task.seconds), "runSeconds": task.run_seconds}),
        ),
        None => ("unknown", json!({})),
    };
    fields["kind"] = kind.into();
    fields["runId"] = optional(&detail.run_id);
    fields["recorder"] = detail.recorder.into();
    envelope(origin, id, origin.unix_us(detail.time_us), fields)
}

pub(super) fn frame(frame: &Frame) -> Value {
    json!({
        "frame": frame.number,
        "frameTimeMs": milliseconds(frame.interval_seconds),
        "busyMs": frame.busy_seconds.map(milliseconds),
        "passesMs": passes(&frame.pass_seconds),
    })
}

pub(super) fn snapshot(snapshot: &Snapshot) -> Value {
    json!({"fps": snapshot.fps, "gauges": snapshot.gauges, "passesMs": passes(&snapshot.pass_seconds)})
}

fn passes(seconds: &BTreeMap<String, f64>) -> Value {
    Value::Object(seconds.iter().map(|(name, seconds)| (name.clone(), milliseconds(*seconds))).collect())
}
