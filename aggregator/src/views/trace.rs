//! A server's heartbeats, thinned out for a chart.

use std::{
    collections::BTreeMap,
    ops::{ControlFlow, Range},
};

use matchspool_proto::v1::FrameHistogram;
use matchspool_queue::{Key, KeyRange, Read, Result, Table};

use crate::{
    ledger::raise,
    views::heartbeats::{RECENT, ROLLED_UP, SCAN_BUDGET},
};

pub(crate) struct Trace {
    /// Oldest first.
    pub(crate) pulses: Vec<Pulse>,
    /// There were too many heartbeats to go back as far as was asked.
    pub(crate) is_cut_short: bool,
    step_us: i64,
}

/// The fields of a `Heartbeat` that are charted, under the same tags. Its maps are most of the cost of decoding one.
#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct Pulse {
    #[prost(int64, tag = "1")]
    pub(crate) time_us: i64,
    #[prost(uint64, tag = "2")]
    interval_us: u64,
    #[prost(message, optional, tag = "5")]
    pub(crate) frame_time: Option<FrameHistogram>,
    #[prost(message, optional, tag = "6")]
    pub(crate) busy_time: Option<FrameHistogram>,
    #[prost(double, tag = "8")]
    pub(crate) tick_rate_hz: f64,
    #[prost(uint64, tag = "9")]
    pub(crate) frames_over_budget: u64,
    #[prost(uint64, tag = "12")]
    pub(crate) memory_bytes: u64,
    #[prost(double, tag = "13")]
    pub(crate) cpu_cores: f64,
    #[prost(uint32, optional, tag = "14")]
    pub(crate) player_count: Option<u32>,
}

/// Likewise of a stored heartbeat.
#[derive(Clone, PartialEq, prost::Message)]
struct Row {
    #[prost(message, required, tag = "1")]
    pulse: Pulse,
}

impl Trace {
    /// The heartbeats within `unix_us`, with those of each `step_us` merged into one.
    pub(crate) fn read(
        txn: &impl Read,
        project: &str,
        server_id: &str,
        unix_us: Range<i64>,
        step_us: i64,
    ) -> Result<Self> {
        let prefix = Key::of(project).text(server_id);
        let at = |unix_us| prefix.clone().signed(unix_us);
        let range = KeyRange::under(&prefix).from(at(unix_us.start)).before(at(unix_us.end)).reversed();

        let (mut steps, mut is_cut_short) = (BTreeMap::<i64, Pulse>::new(), false);
        for table in [RECENT, ROLLED_UP] {
            let mut left = SCAN_BUDGET;
            Table::new(table.name()).scan(txn, &range, |_, Row { pulse }| {
                let merged = steps.entry(pulse.time_us / step_us).and_modify(|later| later.absorb(&pulse));
                merged.or_insert(pulse);
                left -= 1;
                if left > 0 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })?;
            is_cut_short |= left == 0;
        }
        Ok(Self { pulses: steps.into_values().collect(), is_cut_short, step_us })
    }

    /// Pulses that are further apart than this have a silence between them.
    pub(crate) fn max_gap_us(&self) -> i64 {
        let longest = self.pulses.iter().map(|pulse| pulse.interval_us).max().unwrap_or(0);
        i64::try_from(longest).unwrap_or(i64::MAX).max(self.step_us).saturating_mul(5) / 2
    }
}

impl Pulse {
    /// Histograms and counts add up. States stay as they are.
    fn absorb(&mut self, earlier: &Self) {
        for (sum, part) in [(&mut self.frame_time, &earlier.frame_time), (&mut self.busy_time, &earlier.busy_time)] {
            part.iter().for_each(|part| sum.get_or_insert_default().merge(part));
        }
        raise(&mut self.frames_over_budget, earlier.frames_over_budget);
        self.interval_us = self.interval_us.max(earlier.interval_us);
    }
}
