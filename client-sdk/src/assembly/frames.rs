//! The statistics of one game loop's frames.

use std::{collections::VecDeque, mem::take, sync::atomic::Ordering::Relaxed};

use matchspool_proto::{
    bucket_index,
    v1::{FrameHistogram, Heartbeat, PassTiming, Snapshot},
};

use super::tick_rate::TickRate;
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
    /// The rate from the settings, or 0 if it has to be measured.
    given_rate_hz: f64,
    measured_rate: TickRate,
    rolling: VecDeque<f64>,
    rolling_seconds: f64,
    latest_passes: Vec<(usize, f64)>,

    /// The histograms and counts since the last heartbeat.
    interval: Heartbeat,
    passes: [PassTiming; MAX_PASSES],
    counters_sent: [u64; MAX_COUNTERS],
    /// What is being played, and whatever else has had the most frames since the last heartbeat, each with its frames.
    scene: (Scene, u64),
    earlier_scene: (Scene, u64),
}

/// The map and the mode of a run. Either may be empty.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Scene {
    pub(super) map: String,
    pub(super) mode: String,
}

impl FrameStats {
    pub(super) fn new(tuning: &Tuning) -> Self {
        Self {
            given_rate_hz: 0.0,
            measured_rate: TickRate::new(tuning.tick_rate_frames),
            rolling: VecDeque::new(),
            rolling_seconds: 0.0,
            latest_passes: Vec::new(),
            interval: Heartbeat::default(),
            passes: Default::default(),
            counters_sent: [0; MAX_COUNTERS],
            scene: Default::default(),
            earlier_scene: Default::default(),
        }
    }

    /// 0 until it is known.
    pub(super) fn tick_rate_hz(&self) -> f64 {
        if self.given_rate_hz > 0.0 { self.given_rate_hz } else { self.measured_rate.hertz() }
    }

    pub(super) fn set_given_rate(&mut self, hertz: f64) {
        self.given_rate_hz = hertz;
    }

    pub(super) fn set_scene(&mut self, scene: Scene) {
        if scene != self.scene.0 && scene == self.earlier_scene.0 {
            std::mem::swap(&mut self.scene, &mut self.earlier_scene);
        }
        if scene != self.scene.0 {
            let ended = std::mem::replace(&mut self.scene, (scene, 0));
            if ended.1 > self.earlier_scene.1 {
                self.earlier_scene = ended;
            }
        }
    }

    /// How many budgets `seconds` is, or 0 while there is no budget yet.
    pub(super) fn budgets(&self, seconds: f64) -> f64 {
        seconds * self.tick_rate_hz()
    }

    pub(super) fn add(&mut self, frame: &RawFrame<'_>) {
        self.add_intervals(frame.interval, 1);
        self.measured_rate.add(frame.interval);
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
        self.scene.1 += count;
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
        let counters = counters.collect();
        let (frames, (earlier_scene, earlier_frames)) = (take(&mut self.scene.1), take(&mut self.earlier_scene));
        let Scene { map, mode } = if earlier_frames > frames { earlier_scene } else { self.scene.0.clone() };
        Heartbeat {
            fps,
            map,
            mode,
            tick_rate_hz: self.tick_rate_hz(),
            passes: passes.map(|(name, timing)| PassTiming { name: name.clone(), ..timing }).collect(),
            gauges,
            counters,
            ..take(&mut self.interval)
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
