//! Finding the rate that a game loop aims at, and so its budget.
//!
//! The rate begins as the median of the first frames. A server that starts slowly shows its real rate only later, so the
//! rate rises whenever the loop keeps up a higher one. It does not follow a server that has become slow, which would then
//! look well. But a fast-forward ends, so for a while after a rise it can go back to a rate that the loop had before.

/// A frame counts as faster if it takes less than this share of the budget.
const FASTER_SHARE: f64 = 0.9;

/// The rate rises if faster frames take this share of a stretch that lasts at least so long. Going by time, a burst of
/// frames that catch up after a stall counts for little.
const KEPT_UP_SHARE: f64 = 0.75;
const MIN_STRETCH_SECONDS: f64 = 2.0;

/// A rise can be taken back for this long, by a stretch whose rate is so near to one of so many earlier ones.
const TRIAL_SECONDS: f64 = 60.0;
const NEAR_SHARE: f64 = 0.05;
const MAX_EARLIER_RATES: usize = 8;

pub(super) struct TickRate {
    /// 0 until it is known.
    hertz: f64,
    frames_to_tell: usize,
    first_intervals: Vec<f64>,
    stretch: Frames,
    faster: Frames,
    /// Those that it can still go back to, and the time since it last rose.
    earlier_rates: Vec<f64>,
    seconds_since_rise: f64,
}

#[derive(Default)]
struct Frames {
    count: usize,
    seconds: f64,
}

impl TickRate {
    pub(super) fn new(frames_to_tell: usize) -> Self {
        Self {
            hertz: 0.0,
            frames_to_tell,
            first_intervals: Vec::new(),
            stretch: Frames::default(),
            faster: Frames::default(),
            earlier_rates: Vec::new(),
            seconds_since_rise: 0.0,
        }
    }

    pub(super) fn hertz(&self) -> f64 {
        self.hertz
    }

    pub(super) fn add(&mut self, interval: f64) {
        match interval {
            ..1e-9 => {}
            _ if self.hertz == 0.0 => self.add_first(interval),
            _ => self.add_later(interval),
        }
    }

    fn add_first(&mut self, interval: f64) {
        self.first_intervals.push(interval);
        if self.first_intervals.len() >= self.frames_to_tell {
            let mut intervals = std::mem::take(&mut self.first_intervals);
            intervals.sort_by(f64::total_cmp);
            self.hertz = intervals.get(intervals.len() / 2).map_or(0.0, |median| median.recip());
        }
    }

    fn add_later(&mut self, interval: f64) {
        self.stretch.add(interval);
        if interval * self.hertz < FASTER_SHARE {
            self.faster.add(interval);
        }
        if self.stretch.count >= self.frames_to_tell && self.stretch.seconds >= MIN_STRETCH_SECONDS {
            let (stretch, faster) = (std::mem::take(&mut self.stretch), std::mem::take(&mut self.faster));
            if faster.seconds >= stretch.seconds * KEPT_UP_SHARE {
                self.rise_to(faster.rate());
            } else {
                self.consider_going_back(&stretch);
            }
        }
    }

    fn rise_to(&mut self, hertz: f64) {
        if self.earlier_rates.len() < MAX_EARLIER_RATES {
            self.earlier_rates.push(self.hertz);
        }
        (self.hertz, self.seconds_since_rise) = (hertz, 0.0);
    }

    fn consider_going_back(&mut self, stretch: &Frames) {
        let is_near = |hertz: &f64| (stretch.rate() / hertz - 1.0).abs() <= NEAR_SHARE;
        if let Some(index) = self.earlier_rates.iter().position(is_near) {
            self.hertz = self.earlier_rates.drain(index..).next().unwrap_or(self.hertz);
        }
        self.seconds_since_rise += stretch.seconds;
        if self.seconds_since_rise >= TRIAL_SECONDS {
            self.earlier_rates.clear();
        }
    }
}

impl Frames {
    fn rate(&self) -> f64 {
        self.count as f64 / self.seconds
    }

    fn add(&mut self, interval: f64) {
        self.count += 1;
        self.seconds += interval;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rate after so many frames of each length in turn.
    fn rate_after(stretches: &[(usize, f64)]) -> f64 {
        let mut rate = TickRate::new(120);
        stretches.iter().for_each(|&(frames, interval)| (0..frames).for_each(|_| rate.add(interval)));
        rate.hertz().round()
    }

    #[test]
    fn a_slow_start_is_left_behind_and_neither_a_slow_spell_nor_a_burst_moves_the_rate() {
        let frame = 1.0 / 60.0;
        assert_eq!(rate_after(&[(119, frame)]), 0.0);
        assert_eq!(rate_after(&[(200, 0.1), (300, frame)]), 60.0);
        assert_eq!(rate_after(&[(200, frame), (5000, 0.1)]), 60.0);
        assert_eq!(rate_after(&[(200, frame), (1, 5.0), (300, 0.001), (300, frame)]), 60.0);
    }

    #[test]
    fn a_fast_forward_is_taken_back_and_a_slow_start_is_not() {
        let frame = 1.0 / 60.0;
        assert_eq!(rate_after(&[(200, frame), (1000, frame / 4.0)]), 240.0);
        assert_eq!(rate_after(&[(200, frame), (1000, frame / 4.0), (300, frame)]), 60.0);
        assert_eq!(rate_after(&[(200, 0.1), (5000, frame), (5000, 0.1)]), 60.0);
    }
}
