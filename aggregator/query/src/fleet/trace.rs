//! Servers' heartbeats, thinned out for a chart.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, btree_map::Entry},
    ops::Range,
};

use matchspool_model::{
    add_to,
    segments::{Segment, SegmentKind},
};
use matchspool_proto::v1::FrameHistogram;
use matchspool_queue::{KeyRange, Read};
use matchspool_segments::{Rows, Texts};
use matchspool_state::{
    continue_if,
    views::heartbeats::{RECENT, ROLLED_UP},
};
use matchspool_tables::records::{Record, columns, records_in};
use prost::Message;

use crate::{error::Result, project::ProjectSnapshot, sealed::matching_rows};

/// For each heartbeat that a trace may read, it may read this many bytes. A usual heartbeat has far fewer.
const BYTES_PER_HEARTBEAT: usize = 4 << 10;

/// How a server ran over some time.
#[derive(Debug, Default)]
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

/// One server's trace, while heartbeats are added to it.
struct Tracing {
    unix_us: Range<i64>,
    step_us: i64,
    by_step: BTreeMap<i64, TracePoint>,
    /// How many more heartbeats it takes, and how many bytes of them.
    rows_left: usize,
    bytes_left: usize,
    is_cut_short: bool,
}

impl ProjectSnapshot<'_> {
    /// The heartbeats of each server within its time, merged into about `steps` points. It reads a server's latest
    /// `max_heartbeats`, and as many roll-ups. A segment has all servers, so asking for many at once costs little more.
    pub fn traces<'a>(
        &self,
        windows: impl IntoIterator<Item = (&'a str, Range<i64>)>,
        steps: i64,
        max_heartbeats: usize,
    ) -> Result<BTreeMap<&'a str, Trace>> {
        let mut all: BTreeMap<&str, Tracing> =
            windows.into_iter().map(|(server_id, unix_us)| (server_id, Tracing::new(unix_us, steps))).collect();
        for table in [ROLLED_UP, RECENT] {
            for (server_id, tracing) in &mut all {
                (tracing.rows_left, tracing.bytes_left) = (max_heartbeats, max_heartbeats * BYTES_PER_HEARTBEAT);
                let server = self.key().text(server_id);
                let at = |unix_us| server.clone().signed(unix_us);
                let range = KeyRange::under(&server).from(at(tracing.unix_us.start)).before(at(tracing.unix_us.end));
                self.txn.scan(table.name(), &range.reversed(), &mut |_, row| continue_if(tracing.add(row)))?;
            }
        }
        let mut segments = self.segments(SegmentKind::Heartbeats)?;
        segments.sort_by_key(|segment| Reverse(segment.last_unix_us));
        for segment in &segments {
            self.trace_segment(segment, &mut all)?;
        }
        Ok(all.into_iter().map(|(server_id, tracing)| (server_id, tracing.finish())).collect())
    }

    fn trace_segment(&self, segment: &Segment, all: &mut BTreeMap<&str, Tracing>) -> Result<()> {
        if !all.values().any(|tracing| tracing.wants(segment)) {
            return Ok(());
        }
        let file = self.open_segment(segment)?;
        for group in (0..file.group_sizes().count()).rev() {
            let is_wanted = |server_id: &str| all.get(server_id).is_some_and(|tracing| tracing.wants(segment));
            let rows = matching_rows(segment, &file, group, None, columns::SERVER, &is_wanted)?;
            let read = |rows: &[usize], own: &str| -> Result<Vec<Record>> {
                let mut records = Vec::new();
                let is_read = |name: &str| [columns::SERVER, own].contains(&name);
                for batch in file.read(group, Rows::Only(rows), Texts::Views, &|field| is_read(field.name()))? {
                    records.extend(records_in(&batch?)?);
                }
                Ok(records)
            };
            if rows.is_empty() {
                continue;
            }

            let is_in_time =
                |it: &Record| all.get(&*it.server_id).is_some_and(|own| own.unix_us.contains(&it.time_unix_us));
            let timed = read(&rows, columns::TIME)?.into_iter().zip(rows);
            let rows: Vec<usize> = timed.filter(|(record, _)| is_in_time(record)).map(|(_, row)| row).collect();
            for record in read(&rows, columns::RECORD)?.iter().rev() {
                all.get_mut(&*record.server_id).map(|tracing| tracing.add(&record.encoded));
            }
        }
        Ok(())
    }
}

impl Tracing {
    fn new(unix_us: Range<i64>, steps: i64) -> Self {
        let step_us = ((unix_us.end - unix_us.start) / steps.max(1)).max(1);
        Self { unix_us, step_us, by_step: BTreeMap::new(), rows_left: 0, bytes_left: 0, is_cut_short: false }
    }

    fn has_budget(&self) -> bool {
        self.rows_left > 0 && self.bytes_left > 0
    }

    fn wants(&self, segment: &Segment) -> bool {
        self.has_budget() && segment.first_unix_us < self.unix_us.end && segment.last_unix_us >= self.unix_us.start
    }

    /// Takes a stored heartbeat if it can, and says whether it can take another.
    fn add(&mut self, encoded: &[u8]) -> bool {
        if self.has_budget()
            && let Ok(StoredPoint { point }) = StoredPoint::decode(encoded)
            && !point.secondary
        {
            match self.by_step.entry(point.time_unix_us / self.step_us) {
                Entry::Occupied(mut step) => step.get_mut().absorb(point),
                Entry::Vacant(step) => _ = step.insert(point),
            }
        }
        (self.rows_left, self.bytes_left) =
            (self.rows_left.saturating_sub(1), self.bytes_left.saturating_sub(encoded.len()));
        self.is_cut_short |= !self.has_budget();
        self.has_budget()
    }

    fn finish(self) -> Trace {
        Trace { points: self.by_step.into_values().collect(), is_cut_short: self.is_cut_short, step_us: self.step_us }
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
    /// Histograms and counts add up. Whatever is a state is the later point's.
    fn absorb(&mut self, mut earlier: Self) {
        if earlier.time_unix_us > self.time_unix_us {
            std::mem::swap(self, &mut earlier);
        }
        self.frame_time.merge(&earlier.frame_time);
        self.busy_time.merge(&earlier.busy_time);
        add_to(&mut self.frames_over_budget, earlier.frames_over_budget);
        self.interval_us = self.interval_us.max(earlier.interval_us);
    }
}
