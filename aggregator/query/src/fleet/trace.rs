//! A server's heartbeats, thinned out for a chart.

use std::{collections::BTreeMap, ops::Range};

use matchspool_model::add_to;
use matchspool_proto::v1::FrameHistogram;
use matchspool_queue::{KeyRange, Read};
use matchspool_state::{
    continue_if,
    views::heartbeats::{RECENT, ROLLED_UP},
};
use prost::Message;

use crate::{error::Result, project::ProjectSnapshot};

/// For each heartbeat that a trace may read, it may read this many bytes. A usual heartbeat has far fewer.
const BYTES_PER_HEARTBEAT: usize = 4 << 10;

/// How a server ran over some time.
#[derive(Debug)]
pub struct Trace {
    /// Oldest first.
    pub points: Vec<TracePoint>,
    /// Whether there were too many heartbeats to go back as far as was asked.
    pub is_cut_short: bool,
    step_us: i64,
}

/// The fields of a heartbeat that are charted, under the same tags. Its maps are most of the cost of decoding one.
#[derive(Clone, PartialEq, Message)]
#[allow(missing_docs, reason = "the fields are those of the record")]
pub struct TracePoint {
    #[prost(int64, tag = "1")]
    pub time_unix_us: i64,
    #[prost(uint64, tag = "2")]
    interval_us: u64,
    #[prost(message, required, tag = "5")]
    pub frame_time: FrameHistogram,
    #[prost(message, required, tag = "6")]
    pub busy_time: FrameHistogram,
    #[prost(double, tag = "8")]
    pub tick_rate_hz: f64,
    #[prost(uint64, tag = "9")]
    pub frames_over_budget: u64,
    #[prost(uint64, tag = "12")]
    pub memory_bytes: u64,
    #[prost(double, tag = "13")]
    pub cpu_cores: f64,
    #[prost(uint32, optional, tag = "14")]
    pub player_count: Option<u32>,
    #[prost(bool, tag = "18")]
    secondary: bool,
}

/// A stored heartbeat, of which only those fields are decoded.
#[derive(Clone, PartialEq, Message)]
struct StoredPoint {
    #[prost(message, required, tag = "1")]
    point: TracePoint,
}

impl ProjectSnapshot<'_> {
    /// A server's heartbeats within `unix_us`, merged into about `steps` points. It reads the latest `max_heartbeats`
    /// of the recent ones, and as many roll-ups.
    pub fn trace(&self, server_id: &str, unix_us: Range<i64>, steps: i64, max_heartbeats: usize) -> Result<Trace> {
        let step_us = ((unix_us.end - unix_us.start) / steps.max(1)).max(1);
        let server = self.key().text(server_id);
        let at = |unix_us| server.clone().signed(unix_us);
        let range = KeyRange::under(&server).from(at(unix_us.start)).before(at(unix_us.end)).reversed();

        let (mut by_step, mut is_cut_short) = (BTreeMap::<i64, TracePoint>::new(), false);
        for table in [RECENT, ROLLED_UP] {
            let (mut rows, mut bytes) = (0, 0);
            self.txn.scan(table.name(), &range, &mut |_, row| {
                if let Ok(StoredPoint { point }) = StoredPoint::decode(row)
                    && !point.secondary
                {
                    let step = by_step.entry(point.time_unix_us / step_us);
                    step.and_modify(|later| later.absorb(&point)).or_insert(point);
                }
                (rows, bytes) = (rows + 1, bytes + row.len());
                let has_budget = rows < max_heartbeats && bytes / BYTES_PER_HEARTBEAT < max_heartbeats;
                is_cut_short |= !has_budget;
                continue_if(has_budget)
            })?;
        }
        Ok(Trace { points: by_step.into_values().collect(), is_cut_short, step_us })
    }
}

impl Trace {
    /// Points that are further apart than this have a silence between them.
    pub fn max_gap_us(&self) -> i64 {
        let longest_interval_us = self.points.iter().map(|point| point.interval_us).max().unwrap_or(0);
        let usual_gap_us = i64::try_from(longest_interval_us).unwrap_or(i64::MAX).max(self.step_us);
        usual_gap_us.saturating_mul(5) / 2
    }
}

impl TracePoint {
    /// Histograms and counts add up. Whatever is a state stays as it is.
    fn absorb(&mut self, earlier: &Self) {
        self.frame_time.merge(&earlier.frame_time);
        self.busy_time.merge(&earlier.busy_time);
        add_to(&mut self.frames_over_budget, earlier.frames_over_budget);
        self.interval_us = self.interval_us.max(earlier.interval_us);
    }
}
