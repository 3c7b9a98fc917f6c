//! A heartbeat as it is shown. The store keeps the record itself, whose histograms can still be merged.

use std::collections::BTreeMap;

use matchspool_proto::v1;
use prost::{Enumeration, Message};
use serde::{Serialize, Serializer};
use utoipa::ToSchema;

use super::{common::Header, frames::FrameStats};
use crate::values::{milliseconds, unless_empty};

/// How one game loop ran for a few seconds.
#[derive(Clone, PartialEq, Message, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Heartbeat {
    #[prost(message, required, tag = "1")]
    #[serde(flatten)]
    pub header: Header,
    #[prost(double, tag = "2")]
    pub interval_seconds: f64,
    #[prost(uint32, tag = "3")]
    pub recorder: u32,
    #[prost(string, optional, tag = "4")]
    #[schema(required)]
    pub run_id: Option<String>,
    /// Null without frames.
    #[prost(message, optional, tag = "5")]
    #[schema(required)]
    pub frame_time: Option<FrameStats>,
    #[prost(message, optional, tag = "6")]
    #[schema(required)]
    pub busy_time: Option<FrameStats>,
    #[prost(double, tag = "7")]
    pub fps: f64,
    #[prost(double, tag = "8")]
    pub tick_rate_hz: f64,
    #[prost(uint64, tag = "9")]
    pub frames_over_budget: u64,
    #[prost(uint64, tag = "10")]
    pub invalid_frames: u64,
    #[prost(btree_map = "string, message", tag = "11")]
    pub passes: BTreeMap<String, Pass>,
    #[prost(uint64, tag = "12")]
    pub memory_bytes: u64,
    #[prost(double, tag = "13")]
    pub cpu_cores: f64,
    #[prost(uint32, optional, tag = "14")]
    #[schema(required)]
    pub player_count: Option<u32>,
    #[prost(btree_map = "string, double", tag = "15")]
    pub gauges: BTreeMap<String, f64>,
    #[prost(btree_map = "string, uint64", tag = "16")]
    pub counters: BTreeMap<String, u64>,
    #[prost(uint64, tag = "17")]
    pub dropped_records: u64,
    /// Another loop of the process is its main one, and that alone speaks for the server and the build.
    #[prost(bool, tag = "18")]
    pub secondary: bool,
    #[prost(enumeration = "Activity", tag = "19")]
    #[serde(serialize_with = "activity_by_name")]
    #[schema(value_type = Activity)]
    pub activity: i32,
    /// What was played for most of its frames.
    #[prost(string, optional, tag = "20")]
    #[schema(required)]
    pub map: Option<String>,
    #[prost(string, optional, tag = "21")]
    #[schema(required)]
    pub mode: Option<String>,
}

/// What a game loop was doing. The main loop counts as hung while any loop is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Enumeration, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Running = 0,
    Loading = 1,
    Idle = 2,
    Hung = 3,
}

/// The time that a named part of the frame took.
#[derive(Clone, Copy, PartialEq, Message, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pass {
    #[prost(uint64, tag = "1")]
    pub count: u64,
    #[prost(double, tag = "2")]
    pub mean_ms: f64,
    #[prost(double, tag = "3")]
    pub max_ms: f64,
}

impl Heartbeat {
    pub fn new(header: Header, record: v1::Heartbeat) -> Self {
        let activity = match record.activity() {
            v1::Activity::Unspecified | v1::Activity::Running => Activity::Running,
            v1::Activity::Loading => Activity::Loading,
            v1::Activity::Idle => Activity::Idle,
            v1::Activity::Hung => Activity::Hung,
        };
        let passes = record.passes.into_iter().map(|pass| {
            let mean_ms = milliseconds(pass.total_seconds / pass.count.max(1) as f64);
            (pass.name, Pass { count: pass.count, mean_ms, max_ms: milliseconds(pass.max_seconds) })
        });
        Self {
            header,
            interval_seconds: record.interval_us as f64 / 1e6,
            recorder: record.recorder,
            run_id: unless_empty(record.run_id),
            frame_time: record.frame_time.as_ref().and_then(FrameStats::of),
            busy_time: record.busy_time.as_ref().and_then(FrameStats::of),
            fps: record.fps,
            tick_rate_hz: record.tick_rate_hz,
            frames_over_budget: record.frames_over_budget,
            invalid_frames: record.invalid_frames,
            passes: passes.collect(),
            memory_bytes: record.memory_bytes,
            cpu_cores: record.cpu_cores,
            player_count: record.player_count,
            gauges: record.gauges,
            counters: record.counters,
            dropped_records: record.dropped_records,
            secondary: record.secondary,
            activity: activity.into(),
            map: unless_empty(record.map),
            mode: unless_empty(record.mode),
        }
    }
}

fn activity_by_name<S: Serializer>(number: &i32, serializer: S) -> Result<S::Ok, S::Error> {
    Activity::try_from(*number).unwrap_or_default().serialize(serializer)
}
