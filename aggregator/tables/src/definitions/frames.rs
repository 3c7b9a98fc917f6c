//! The tables of how game loops ran.

use std::collections::BTreeMap;

use matchspool_model::{
    documents::{Detail, Frame, FrameDetail},
    heartbeats::Point,
    values::milliseconds,
};
use matchspool_proto::v1::{Activity, FrameHistogram, Heartbeat};

use super::common::{entries, integer, with_header};
use crate::column::{
    Cells::{Flag, Float, FloatsByName, Histogram, Integer, Text, Time},
    Column,
};

const ABOUT_LOOP: &str = "Tells apart the loops of a process that has several.";

/// One heartbeat.
#[allow(missing_docs, reason = "the names say all")]
pub struct HeartbeatRow {
    pub id: String,
    pub server_id: String,
    pub point: Point,
}

/// The columns of `heartbeats`.
pub fn heartbeats() -> Vec<Column<HeartbeatRow>> {
    let about_passes = "The time that each pass took in all.";
    vec![
        Column::new("time", "The end of its interval.", Time(|it| Some(it.record().time_us))),
        Column::new("id", "", Text(|it| Some(&it.id))),
        Column::new("server", "", Text(|it| Some(&it.server_id))),
        Column::new("build", "", Text(|it| Some(&it.point.build))),
        Column::new("session", "", Text(|it| Some(&it.point.session_id))),
        Column::new("match_id", "The match or run.", Text(|it| Some(&it.record().run_id))),
        Column::new("map", "", Text(|it| Some(&it.record().map))),
        Column::new("mode", "", Text(|it| Some(&it.record().mode))),
        Column::new("recorder", ABOUT_LOOP, Integer(|it| integer(it.record().recorder))),
        Column::new("secondary", "Whether another loop is the main one.", Flag(|it| Some(it.record().secondary))),
        Column::new("activity", "`running`, `loading`, `idle` or `hung`.", Text(|it| Some(activity(it.record())))),
        Column::new("interval_seconds", "", Float(|it| Some(it.record().interval_us as f64 / 1e6))),
        Column::new("player_count", "", Integer(|it| integer(it.record().player_count?))),
        Column::new("frame_time", "The gaps between frames, for `percentile_ms`.", Histogram(HeartbeatRow::frames)),
        Column::new("busy_time", "The part of each spent working.", Histogram(|it| it.record().busy_time.as_ref())),
        Column::new("frames", "", Integer(|it| integer(it.frames().map_or(0, FrameHistogram::count)))),
        Column::new("frames_over_budget", "", Integer(|it| integer(it.record().frames_over_budget))),
        Column::new("mean_ms", "Its mean frame time.", Float(|it| it.frames().map(mean_ms))),
        Column::new("max_ms", "Its longest.", Float(|it| Some(milliseconds(it.frames()?.max_seconds)))),
        Column::new("fps", "", Float(|it| Some(it.record().fps))),
        Column::new("tick_rate_hz", "The rate that it aims at.", Float(|it| Some(it.record().tick_rate_hz))),
        Column::new("memory_bytes", "", Integer(|it| integer(it.record().memory_bytes))),
        Column::new("cpu_cores", "", Float(|it| Some(it.record().cpu_cores))),
        Column::new("passes_ms", about_passes, FloatsByName(|it| pass_totals(it.record()))),
        Column::new("gauges", "", FloatsByName(|it| entries(&it.record().gauges))),
        Column::new("counters", "How much each rose.", FloatsByName(|it| counters(it.record()))),
    ]
}

/// The columns of all frame details, which `spikes`, `hangs` and `long_tasks` each have some of.
pub fn frame_details() -> Vec<Column<FrameDetail>> {
    let about_report = "A hang is reported again and again while it lasts. This counts its reports from 0.";
    let own: Vec<Column<FrameDetail>> = vec![
        Column::new("match_id", "The match or run.", Text(|it| it.run_id.as_deref())),
        Column::new("recorder", ABOUT_LOOP, Integer(|it| integer(it.recorder))),
        Column::new("kind", "", Text(|it| Some(it.kind_name()))),
        Column::new("duration_ms", "", Float(duration_ms)),
        Column::new("frame", "The frame's number.", Integer(|it| integer(spike(it)?.frame))),
        Column::new("busy_ms", "The part spent working.", Float(|it| spike(it)?.busy_ms)),
        Column::new("passes_ms", "", FloatsByName(|it| spike(it).map(|it| entries(&it.passes_ms)).unwrap_or_default())),
        Column::new(
            "report",
            about_report,
            Integer(|it| if let Some(Detail::Hang(hang)) = &it.detail { integer(hang.report) } else { None }),
        ),
        Column::new(
            "name",
            "",
            Text(|it| if let Some(Detail::LongTask(task)) = &it.detail { Some(&task.name) } else { None }),
        ),
    ];
    with_header("", own)
}

impl HeartbeatRow {
    fn record(&self) -> &Heartbeat {
        &self.point.heartbeat
    }

    fn frames(&self) -> Option<&FrameHistogram> {
        self.record().frame_time.as_ref().filter(|frames| frames.count() > 0)
    }
}

fn activity(heartbeat: &Heartbeat) -> &'static str {
    match heartbeat.activity() {
        Activity::Unspecified | Activity::Running => "running",
        Activity::Loading => "loading",
        Activity::Idle => "idle",
        Activity::Hung => "hung",
    }
}

fn mean_ms(frames: &FrameHistogram) -> f64 {
    milliseconds(frames.sum_seconds / frames.count() as f64)
}

fn pass_totals(heartbeat: &Heartbeat) -> Vec<(String, f64)> {
    let mut totals: BTreeMap<String, f64> = BTreeMap::new();
    for pass in &heartbeat.passes {
        *totals.entry(pass.name.clone()).or_default() += milliseconds(pass.total_seconds);
    }
    totals.into_iter().collect()
}

fn counters(heartbeat: &Heartbeat) -> Vec<(String, f64)> {
    heartbeat.counters.iter().map(|(name, rise)| (name.clone(), *rise as f64)).collect()
}

fn spike(detail: &FrameDetail) -> Option<&Frame> {
    if let Some(Detail::Spike(frame)) = &detail.detail { Some(frame) } else { None }
}

fn duration_ms(detail: &FrameDetail) -> Option<f64> {
    match detail.detail.as_ref()? {
        Detail::Spike(frame) => Some(frame.frame_time_ms),
        Detail::Hang(hang) => Some(hang.duration_ms),
        Detail::LongTask(task) => Some(task.duration_ms),
        Detail::Snapshot(_) | Detail::Burst(_) | Detail::Unknown(_) => None,
    }
}
