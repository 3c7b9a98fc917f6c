//! When the sampler looks at a game loop, and when it takes a sample. It is handed the time.
//!
//! A tick reads no clock and wakes nobody, so all that is known of its time is that it came before the look that found it.
//! Counting from that look, a frame is never taken for later than it is.

pub(super) const LOOK_AT_LEAST_EVERY_US: i64 = 50_000;
const LOOK_AT_MOST_EVERY_US: i64 = 500;

/// The first samples of a frame are this far apart. Later the gap is a share of the time so far, so that a long frame
/// gets few more than a short one.
const FIRST_GAP_US: i64 = 2_000;
const GAP_SHARE: i64 = 4;

/// All loops together get one sample in so much time, and can save up so many.
const US_PER_SAMPLE: i64 = 50_000;
const MAX_SAVED: i64 = 100;

/// A frame is sampled only if there is enough for it to be seen more than once.
const SAMPLES_TO_BEGIN: i64 = 10;

/// What a look at a loop finds.
pub(super) struct Progress {
    /// The number of its last frame, and how long that was busy.
    pub(super) frame: u64,
    pub(super) busy_us: Option<i64>,
    /// `None` if it is not to be sampled.
    pub(super) budget_us: Option<i64>,
}

#[derive(Default)]
pub(super) struct Pace {
    pub(super) frame: u64,
    pub(super) next_look_us: i64,
    /// When `frame` was first seen.
    seen_us: i64,
    /// When the frame after it was last sampled.
    sampled_us: Option<i64>,
    next_sample_us: i64,
}

/// The cap on samples, which keeps a server that is always slow from being made slower.
pub(super) struct Allowance {
    /// The time up to which the allowance has been used.
    used_until_us: i64,
}

impl Pace {
    /// Returns how much time a sample would stand for, if one is to be taken now.
    pub(super) fn look(
        &mut self,
        now_us: i64,
        progress: &Progress,
        spike_factor: f64,
        allowance: &mut Allowance,
    ) -> Option<i64> {
        let has_ticked = std::mem::replace(&mut self.frame, progress.frame) != progress.frame;
        if has_ticked {
            (self.seen_us, self.sampled_us) = (now_us, None);
        }
        let Some(budget_us) = progress.budget_us else {
            self.look_again(now_us, LOOK_AT_LEAST_EVERY_US);
            return None;
        };

        let overdue_us = now_us - self.seen_us - patience_us(budget_us, progress.busy_us, spike_factor);
        if has_ticked || overdue_us < 0 {
            // Each look comes a little sooner after its tick than the last, until one is too early. That finds ticks within
            // a quarter of a budget, with little more than one look for each.
            self.look_again(
                now_us,
                if has_ticked { budget_us - budget_us / 16 } else { (budget_us / 4).min(-overdue_us) },
            );
            return None;
        }

        let is_due = now_us >= self.next_sample_us || self.sampled_us.is_none();
        if is_due && !allowance.take(now_us, if self.sampled_us.is_none() { SAMPLES_TO_BEGIN } else { 1 }) {
            self.look_again(now_us, budget_us);
            return None;
        }
        if is_due {
            self.next_sample_us = now_us + FIRST_GAP_US.max(overdue_us / GAP_SHARE);
        }
        self.look_again(now_us, (self.next_sample_us - now_us).min(budget_us));
        is_due.then(|| now_us - self.sampled_us.replace(now_us).unwrap_or(now_us - FIRST_GAP_US))
    }

    fn look_again(&mut self, now_us: i64, pause_us: i64) {
        self.next_look_us = now_us + pause_us.clamp(LOOK_AT_MOST_EVERY_US, LOOK_AT_LEAST_EVERY_US);
    }
}

/// How long after a tick the next one is overdue. A game that ticks when its work is done sleeps first, for what the last
/// frame left of its budget, so a frame that keeps to its own can end up to two budgets later.
fn patience_us(budget_us: i64, busy_us: Option<i64>, spike_factor: f64) -> i64 {
    let head_start_us = busy_us.unwrap_or(budget_us / 2).min(budget_us * 3 / 4);
    ((budget_us as f64 * spike_factor) as i64 - head_start_us).max(budget_us * 5 / 4)
}

impl Default for Allowance {
    fn default() -> Self {
        Self { used_until_us: i64::MIN }
    }
}

impl Allowance {
    /// Takes one sample, if there are at least `needed`.
    fn take(&mut self, now_us: i64, needed: i64) -> bool {
        self.used_until_us = self.used_until_us.max(now_us - MAX_SAVED * US_PER_SAMPLE);
        let has_enough = now_us - self.used_until_us >= needed * US_PER_SAMPLE;
        self.used_until_us += if has_enough { US_PER_SAMPLE } else { 0 };
        has_enough
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BUDGET_US: i64 = 16_667;

    /// Plays frames that are busy for these times and then sleep, and returns the looks and the samples in each.
    fn play(busy_times_us: &[i64]) -> (usize, Vec<usize>) {
        let mut ticks_us = Vec::new();
        busy_times_us.iter().fold(0, |began_us, &busy_us| {
            ticks_us.push(began_us + busy_us);
            began_us + busy_us.max(BUDGET_US)
        });
        let (mut pace, mut allowance, mut looks) = (Pace::default(), Allowance::default(), 0);
        let mut samples = vec![0; busy_times_us.len()];
        while let now_us = pace.next_look_us
            && let frame = ticks_us.partition_point(|&tick_us| tick_us <= now_us)
            && frame < samples.len()
        {
            let busy_us = frame.checked_sub(1).map(|last| busy_times_us[last]);
            let progress = Progress { frame: frame as u64, busy_us, budget_us: Some(BUDGET_US) };
            samples[frame] += usize::from(pace.look(now_us, &progress, 2.0, &mut allowance).is_some());
            looks += 1;
        }
        (looks, samples)
    }

    #[test]
    fn frames_within_their_budget_are_never_sampled_however_they_vary() {
        let mut random = fastrand::Rng::with_seed(1);
        let varied: Vec<_> = (0..10_000).map(|_| random.i64(0..=BUDGET_US)).collect();
        assert_eq!(play(&varied).1.iter().sum::<usize>(), 0);

        let (looks, samples) = play(&[3000; 10_000]);
        assert!(looks < 13_000 && samples.iter().sum::<usize>() == 0, "{looks}");
    }

    #[test]
    fn a_slow_frame_is_sampled_whenever_it_comes_and_a_long_one_not_much_more() {
        for position in 20..60 {
            let mut frames = vec![3000; 100];
            (frames[position], frames[90]) = (25_000, 4_000_000);
            let samples = play(&frames).1;
            assert!(samples[position] >= 2 && (20..50).contains(&samples[90]), "{position}: {samples:?}");
            assert_eq!(samples.iter().sum::<usize>(), samples[position] + samples[90]);
        }
    }

    #[test]
    fn a_server_that_is_always_slow_is_sampled_twenty_times_a_second() {
        let samples: usize = play(&[100_000; 1000]).1.iter().sum();
        assert!((1900..=2100).contains(&samples), "{samples}");
    }
}
