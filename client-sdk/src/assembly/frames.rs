//! The statistics of one game loop's frames.

use std::{collections::VecDeque, mem::take, sync::atomic::Ordering::Relaxed};

use matchspool_proto::{
    bucket_index,
    v1::{FrameHistogram, Heartbeat, PassTiming, Snapshot},
};

use crate::{
    config::Tuning,
    lane::{Lane, RawFrame},
    registry::{MAX_COUNTERS, MAX_PASSES, Names},
};

/// A loop that sleeps until its next tick wakes a little late as often as early, and that is not over budget.
const BUDGET_TOLERANCE: f64 = 1.1;

/// The rolling rate is over the frames of the last second, or over this many.
const MAX_ROLLING_FRAMES: usize = 1024;

pub(super) struct FrameStats {
    /// 0 until it is locked.
    pub(super) tick_rate_hz: f64,
    first_intervals: Vec<f64>,
    frames_to_lock: usize,
    rolling: VecDeque<f64>,
    rolling_seconds: f64,
    latest_passes: Vec<(usize, f64)>,

    /// The histograms and counts since the last heartbeat.
    interval: Heartbeat,
    passes: [PassTiming; MAX_PASSES],
    counters_sent: [u64; MAX_COUNTERS],
}

impl FrameStats {
    pub(super) fn new(tuning: &Tuning) -> Self {
        Self {
            tick_rate_hz: tuning.tick_rate_hz,
            first_intervals: Vec::new(),
            frames_to_lock: tuning.tick_rate_frames,
            rolling: VecDeque::new(),
            rolling_seconds: 0.0,
            latest_passes: Vec::new(),
            interval: Heartbeat::default(),
            passes: Default::default(),
            counters_sent: [0; MAX_COUNTERS],
        }
    }

    /// How many budgets `seconds` is, or 0 while there is no budget yet.
    pub(super) fn budgets(&self, seconds: f64) -> f64 {
        seconds * self.tick_rate_hz
    }

    pub(super) fn add(&mut self, frame: &RawFrame<'_>) {
        self.add_intervals(frame.interval, 1);
        self.lock_tick_rate(frame.interval);
        if let Some(busy) = frame.busy {
            add_frames(self.interval.busy_time.get_or_insert_default(), busy, 1);
        }

        self.rolling.push_back(frame.interval);
        self.rolling_seconds += frame.interval;
        while let Some(&oldest) = self.rolling.front()
            && (self.rolling_seconds - oldest >= 1.0 || self.rolling.len() > MAX_ROLLING_FRAMES)
        {
            self.rolling_seconds -= oldest;
            self.rolling.pop_front();
        }

        self.latest_passes.clear();
        self.latest_passes.extend(frame.passes());
        for &(index, seconds) in &self.latest_passes {
            let Some(timing) = self.passes.get_mut(index) else { continue };
            timing.count += 1;
            timing.total_seconds += seconds;
            timing.max_seconds = timing.max_seconds.max(seconds);
        }
    }

    /// Adds frames of which only the interval is known.
    pub(super) fn add_intervals(&mut self, seconds: f64, count: u64) {
        add_frames(self.interval.frame_time.get_or_insert_default(), seconds, count);
        if self.budgets(seconds) > BUDGET_TOLERANCE {
            self.interval.frames_over_budget += count;
        }
    }

    pub(super) fn add_invalid(&mut self, count: u64) {
        self.interval.invalid_frames += count;
    }

    /// `idle_seconds` is the time since the last frame, so that the rate of a hung loop falls to 0.
    pub(super) fn snapshot(&self, lane: &Lane, names: &Names, idle_seconds: f64) -> Snapshot {
        let gauges =
            names.gauges.iter().zip(&lane.gauges).map(|(name, cell)| (name, f64::from_bits(cell.load(Relaxed))));
        let passes =
            self.latest_passes.iter().filter_map(|&(index, time)| Some((names.passes.get(index)?.clone(), time)));
        let fps = self.rolling.len() as f64 / self.rolling.iter().sum::<f64>();
        let is_ticking = idle_seconds < self.rolling_seconds.max(1.0) * 2.0;
        Snapshot {
            fps: if fps.is_finite() && is_ticking { fps } else { 0.0 },
            gauges: gauges.filter(|(_, value)| value.is_finite()).map(|(name, value)| (name.clone(), value)).collect(),
            pass_seconds: passes.collect(),
        }
    }

    /// What this loop's frames, gauges and counters contribute to a heartbeat. It begins the next interval.
    pub(super) fn take_heartbeat(&mut self, lane: &Lane, names: &Names, idle_seconds: f64) -> Heartbeat {
        let Snapshot { fps, gauges, .. } = self.snapshot(lane, names, idle_seconds);
        let passes = names.passes.iter().zip(take(&mut self.passes)).filter(|(_, timing)| timing.count > 0);
        let counters = names.counters.iter().zip(&lane.counters).zip(&mut self.counters_sent);
        let counters = counters.filter_map(|((name, cell), sent)| {
            let total = Some(cell.load(Relaxed)).filter(|&total| total > 0)?;
            Some((name.clone(), total.wrapping_sub(std::mem::replace(sent, total))))
        });
        Heartbeat {
            fps,
            tick_rate_hz: self.tick_rate_hz,
            passes: passes.map(|(name, timing)| PassTiming { name: name.clone(), ..timing }).collect(),
            player_count: lane.player_count.load(Relaxed).try_into().ok(),
            gauges,
            counters: counters.collect(),
            ..take(&mut self.interval)
        }
    }

    fn lock_tick_rate(&mut self, interval: f64) {
        if self.tick_rate_hz > 0.0 || interval < 1e-9 {
            return;
        }
        self.first_intervals.push(interval);
        if self.first_intervals.len() >= self.frames_to_lock {
            let mut intervals = take(&mut self.first_intervals);
            intervals.sort_by(f64::total_cmp);
            self.tick_rate_hz = intervals.get(intervals.len() / 2).map_or(0.0, |median| median.recip());
        }
    }
}

/// Adds `count` frames of one length, without allocating once the histogram has their bucket.
pub(super) fn add_frames(histogram: &mut FrameHistogram, seconds: f64, count: u64) {
    let (index, sum_seconds) = (bucket_index(seconds), seconds * count as f64);
    let position = usize::try_from(index - histogram.offset).ok().filter(|_| seconds > 0.0);
    if let Some(bucket) = position.and_then(|position| histogram.counts.get_mut(position)) {
        *bucket += count;
        histogram.sum_seconds += sum_seconds;
        histogram.min_seconds = histogram.min_seconds.min(seconds);
        histogram.max_seconds = histogram.max_seconds.max(seconds);
        return;
    }

    let (zero_count, counts) = if seconds > 0.0 { (0, vec![count]) } else { (count, Vec::new()) };
    let (min_seconds, max_seconds) = (seconds, seconds);
    histogram.merge(&FrameHistogram { offset: index, counts, zero_count, sum_seconds, min_seconds, max_seconds });
}
