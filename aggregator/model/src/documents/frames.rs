//! Single frames, and the figures of many.

use std::collections::BTreeMap;

use matchspool_proto::v1::{self, FrameHistogram, frame_detail};
use prost::{Message, Oneof};
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    common::Header,
    stack::{StackFrame, StackSample},
};
use crate::{
    Origin,
    values::{milliseconds, unless_empty},
};

/// A spike, a hang, a long task, a snapshot or a burst. Which fields it has depends on its kind.
#[derive(Clone, PartialEq, Message, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FrameDetail {
    #[prost(message, required, tag = "1")]
    #[serde(flatten)]
    pub header: Header,
    #[prost(string, optional, tag = "2")]
    #[schema(required)]
    pub run_id: Option<String>,
    #[prost(uint32, tag = "3")]
    pub recorder: u32,
    #[prost(oneof = "Detail", tags = "4, 5, 6, 7, 8, 9")]
    #[serde(flatten)]
    #[schema(value_type = Detail)]
    pub detail: Option<Detail>,
    /// Where a hung loop was stuck, or where a spike spent most of its time. Innermost first.
    #[prost(message, repeated, tag = "10")]
    pub stack: Vec<StackFrame>,
    /// All the places at which a spike was found, if there were several.
    #[prost(message, repeated, tag = "11")]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub samples: Vec<StackSample>,
}

#[derive(Clone, PartialEq, Oneof, Serialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Detail {
    #[prost(message, tag = "4")]
    Spike(Frame),
    #[prost(message, tag = "5")]
    Snapshot(Snapshot),
    #[prost(message, tag = "6")]
    Burst(Burst),
    #[prost(message, tag = "7")]
    Hang(Hang),
    #[prost(message, tag = "8")]
    LongTask(LongTask),
    #[prost(message, tag = "9")]
    Unknown(Unknown),
}

#[derive(Clone, PartialEq, Message, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Frame {
    /// The frame's number.
    #[prost(uint64, tag = "1")]
    pub frame: u64,
    #[prost(double, tag = "2")]
    pub frame_time_ms: f64,
    #[prost(double, optional, tag = "3")]
    #[schema(required)]
    pub busy_ms: Option<f64>,
    #[prost(btree_map = "string, double", tag = "4")]
    pub passes_ms: BTreeMap<String, f64>,
}

/// The state of a game loop at one moment.
#[derive(Clone, PartialEq, Message, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    #[prost(double, tag = "1")]
    pub fps: f64,
    #[prost(btree_map = "string, double", tag = "2")]
    pub gauges: BTreeMap<String, f64>,
    #[prost(btree_map = "string, double", tag = "3")]
    pub passes_ms: BTreeMap<String, f64>,
}

#[derive(Clone, PartialEq, Message, Serialize, ToSchema)]
pub struct Burst {
    #[prost(message, repeated, tag = "1")]
    pub frames: Vec<Frame>,
}

#[derive(Clone, PartialEq, Message, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hang {
    #[prost(double, tag = "1")]
    pub duration_ms: f64,
    /// How often this hang has been reported before.
    #[prost(uint32, tag = "2")]
    pub report: u32,
}

#[derive(Clone, PartialEq, Message, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct LongTask {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(double, tag = "2")]
    pub duration_ms: f64,
    /// How far into its run it happened.
    #[prost(double, tag = "3")]
    pub run_seconds: f64,
}

/// Something of a kind that only a later release knows.
#[derive(Clone, PartialEq, Message, Serialize, ToSchema)]
pub struct Unknown {}

/// The count, mean, extremes and percentiles of some frames.
#[derive(Clone, Copy, PartialEq, Message, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FrameStats {
    #[prost(uint64, tag = "1")]
    pub frames: u64,
    #[prost(double, tag = "2")]
    pub mean_ms: f64,
    #[prost(double, tag = "3")]
    pub min_ms: f64,
    #[prost(double, tag = "4")]
    pub max_ms: f64,
    #[prost(double, tag = "5")]
    pub p50_ms: f64,
    #[prost(double, tag = "6")]
    pub p90_ms: f64,
    #[prost(double, tag = "7")]
    pub p99_ms: f64,
    #[prost(double, tag = "8")]
    pub p999_ms: f64,
}

impl FrameDetail {
    pub fn new(origin: &Origin, id: String, record: v1::FrameDetail) -> Self {
        let detail = match record.detail {
            Some(frame_detail::Detail::Spike(frame)) => Detail::Spike(frame.into()),
            Some(frame_detail::Detail::Snapshot(snapshot)) => Detail::Snapshot(snapshot.into()),
            Some(frame_detail::Detail::Burst(burst)) => {
                Detail::Burst(Burst { frames: burst.frames.into_iter().map(Frame::from).collect() })
            }
            Some(frame_detail::Detail::Hang(hang)) => {
                Detail::Hang(Hang { duration_ms: milliseconds(hang.seconds), report: hang.report })
            }
            Some(frame_detail::Detail::LongTask(task)) => Detail::LongTask(LongTask {
                name: task.name,
                duration_ms: milliseconds(task.seconds),
                run_seconds: task.run_seconds,
            }),
            None => Detail::Unknown(Unknown {}),
        };
        Self {
            header: Header::new(origin, id, origin.unix_us(record.time_us)),
            run_id: unless_empty(record.run_id),
            recorder: record.recorder,
            detail: Some(detail),
            stack: StackFrame::all_of(record.stack),
            samples: record.samples.into_iter().map(StackSample::from).collect(),
        }
    }

    /// Its own stack, and those of its samples.
    pub fn stacks_mut(&mut self) -> impl Iterator<Item = &mut Vec<StackFrame>> {
        [&mut self.stack].into_iter().chain(self.samples.iter_mut().map(|sample| &mut sample.stack))
    }

    /// Its `kind` in the API.
    pub fn kind_name(&self) -> &'static str {
        match self.detail {
            Some(Detail::Spike(_)) => "spike",
            Some(Detail::Snapshot(_)) => "snapshot",
            Some(Detail::Burst(_)) => "burst",
            Some(Detail::Hang(_)) => "hang",
            Some(Detail::LongTask(_)) => "long_task",
            Some(Detail::Unknown(_)) | None => "unknown",
        }
    }
}

impl FrameStats {
    /// `None` if the histogram has no frames.
    pub fn of(histogram: &FrameHistogram) -> Option<Self> {
        let quantile_ms = |quantile| histogram.quantile(quantile).map(milliseconds);
        let frames = Some(histogram.count()).filter(|frames| *frames > 0)?;
        Some(Self {
            frames,
            mean_ms: milliseconds(histogram.sum_seconds / frames as f64),
            min_ms: milliseconds(histogram.min_seconds),
            max_ms: milliseconds(histogram.max_seconds),
            p50_ms: quantile_ms(0.5)?,
            p90_ms: quantile_ms(0.9)?,
            p99_ms: quantile_ms(0.99)?,
            p999_ms: quantile_ms(0.999)?,
        })
    }
}

impl From<v1::Frame> for Frame {
    fn from(frame: v1::Frame) -> Self {
        Self {
            frame: frame.number,
            frame_time_ms: milliseconds(frame.interval_seconds),
            busy_ms: frame.busy_seconds.map(milliseconds),
            passes_ms: in_milliseconds(frame.pass_seconds),
        }
    }
}

impl From<v1::Snapshot> for Snapshot {
    fn from(snapshot: v1::Snapshot) -> Self {
        Self { fps: snapshot.fps, gauges: snapshot.gauges, passes_ms: in_milliseconds(snapshot.pass_seconds) }
    }
}

fn in_milliseconds(mut passes: BTreeMap<String, f64>) -> BTreeMap<String, f64> {
    passes.values_mut().for_each(|time| *time = milliseconds(*time));
    passes
}
