//! The summary of one attempt, level or round.

use std::collections::BTreeMap;

use matchspool_proto::v1;
use prost::Message;
use serde::Serialize;
use utoipa::ToSchema;

use super::{common::Header, frames::FrameStats};
use crate::{
    Origin,
    values::{Figure, Scalar, Time, unless_empty},
};

/// The latest summary of a run.
#[derive(Clone, PartialEq, Message, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    #[prost(message, required, tag = "1")]
    #[serde(flatten)]
    pub header: Header,
    #[prost(string, tag = "2")]
    pub run_id: String,
    #[prost(string, optional, tag = "3")]
    #[schema(required)]
    pub player_id: Option<String>,
    /// Whether the run has ended.
    #[prost(bool, tag = "4")]
    #[serde(rename = "final")]
    pub is_final: bool,
    #[prost(message, required, tag = "5")]
    pub start_time: Time,
    #[prost(message, optional, tag = "6")]
    #[schema(required)]
    pub end_time: Option<Time>,
    #[prost(double, tag = "7")]
    pub duration_seconds: f64,
    #[prost(btree_map = "string, message", tag = "8")]
    pub config: BTreeMap<String, Scalar>,
    #[prost(btree_map = "string, message", tag = "9")]
    pub stats: BTreeMap<String, Scalar>,
    #[prost(string, optional, tag = "10")]
    #[schema(required)]
    pub outcome: Option<String>,
    #[prost(string, optional, tag = "11")]
    #[schema(required)]
    pub cause_of_death: Option<String>,
    #[prost(message, optional, tag = "12")]
    #[schema(required)]
    pub frame_time: Option<FrameStats>,
    #[prost(message, optional, tag = "13")]
    #[schema(required)]
    pub fps: Option<FpsRange>,
    #[prost(message, repeated, tag = "14")]
    pub fps_histogram: Vec<FpsBucket>,
    /// By group, key and name, such as weapons, railgun and hits.
    #[prost(btree_map = "string, message", tag = "15")]
    pub rollups: BTreeMap<String, RollupGroup>,
}

#[derive(Clone, Copy, PartialEq, Message, Serialize, ToSchema)]
pub struct FpsRange {
    #[prost(double, tag = "1")]
    pub min: f64,
    #[prost(double, tag = "2")]
    pub mean: f64,
    #[prost(double, tag = "3")]
    pub max: f64,
}

/// The frames from this rate up to that of the next bucket.
#[derive(Clone, Copy, PartialEq, Message, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FpsBucket {
    #[prost(message, required, tag = "1")]
    pub min_fps: Figure,
    #[prost(uint64, tag = "2")]
    pub frames: u64,
}

/// The roll-ups of one group, by key.
#[derive(Clone, PartialEq, Message, Serialize, ToSchema)]
pub struct RollupGroup {
    #[prost(btree_map = "string, message", tag = "1")]
    #[serde(flatten)]
    pub by_key: BTreeMap<String, Rollup>,
}

/// The totals of one key, by name.
#[derive(Clone, PartialEq, Message, Serialize, ToSchema)]
pub struct Rollup {
    #[prost(btree_map = "string, message", tag = "1")]
    #[serde(flatten)]
    pub totals: BTreeMap<String, Figure>,
}

impl Run {
    pub fn new(origin: &Origin, id: String, record: v1::RunSummary) -> Self {
        let mut rollups: BTreeMap<String, RollupGroup> = BTreeMap::new();
        for rollup in record.rollups {
            let totals = rollup.values.into_iter().map(|(name, total)| (name, total.into())).collect();
            rollups.entry(rollup.group).or_default().by_key.insert(rollup.key, Rollup { totals });
        }
        let frames = record.frame_time.filter(|frames| frames.count() > 0);
        let fps = frames.as_ref().map(|frames| FpsRange {
            min: 1.0 / frames.max_seconds,
            mean: frames.count() as f64 / frames.sum_seconds,
            max: 1.0 / frames.min_seconds,
        });
        let buckets = record.fps_buckets.iter();
        let (start_us, until_us) = (origin.unix_us(record.start_time_us), origin.unix_us(record.time_us));
        Self {
            header: Header::new(origin, id, start_us),
            run_id: record.run_id,
            player_id: unless_empty(record.player_id),
            is_final: record.is_final,
            start_time: Time::from_us(start_us),
            end_time: record.is_final.then_some(Time::from_us(until_us)),
            duration_seconds: (until_us - start_us) as f64 / 1e6,
            config: Scalar::all_of(record.config),
            stats: Scalar::all_of(record.stats),
            outcome: unless_empty(record.outcome),
            cause_of_death: unless_empty(record.cause_of_death),
            frame_time: frames.as_ref().and_then(FrameStats::of),
            fps,
            fps_histogram: buckets.map(|it| FpsBucket { min_fps: it.min_fps.into(), frames: it.frames }).collect(),
            rollups,
        }
    }
}
