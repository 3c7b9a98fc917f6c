//! Recording into, merging and reading a [`FrameHistogram`].

use crate::v1::FrameHistogram;

/// There are 2^5 buckets to each doubling, so a bucket's middle is within 1.1% of any value in it.
pub const HISTOGRAM_SCALE: i32 = 5;

/// The lowest bucket, at about a nanosecond. It also takes everything smaller.
pub const MIN_BUCKET: i32 = -30 << HISTOGRAM_SCALE;

/// The highest bucket, at a little over an hour. It also takes everything larger.
pub const MAX_BUCKET: i32 = 12 << HISTOGRAM_SCALE;

const PER_DOUBLING: f64 = (1 << HISTOGRAM_SCALE) as f64;

/// The bucket of a positive number of seconds.
pub fn bucket_index(seconds: f64) -> i32 {
    ((seconds.log2() * PER_DOUBLING).ceil() as i32).saturating_sub(1).clamp(MIN_BUCKET, MAX_BUCKET)
}

/// The largest number of seconds in a bucket.
pub fn bucket_upper_bound(index: i32) -> f64 {
    ((f64::from(index) + 1.0) / PER_DOUBLING).exp2()
}

impl FrameHistogram {
    /// The number of frames.
    pub fn count(&self) -> u64 {
        self.counts.iter().fold(self.zero_count, |sum, &count| sum.saturating_add(count))
    }

    /// Whether the buckets are in range and the figures finite. Check this on whatever was received.
    pub fn is_valid(&self) -> bool {
        let last = i64::from(self.offset) + self.counts.len() as i64 - 1;
        let figures = [self.sum_seconds, self.min_seconds, self.max_seconds];
        (self.counts.is_empty() || (self.offset >= MIN_BUCKET && last <= i64::from(MAX_BUCKET)))
            && figures.iter().all(|figure| figure.is_finite() && *figure >= 0.0)
    }

    /// Adds one frame. A negative or non-finite time is left out.
    pub fn record(&mut self, seconds: f64) {
        let mut one = Self { sum_seconds: seconds, min_seconds: seconds, max_seconds: seconds, ..Self::default() };
        if seconds > 0.0 {
            (one.offset, one.counts) = (bucket_index(seconds), vec![1]);
        } else {
            one.zero_count = 1;
        }
        self.merge(&one);
    }

    /// Adds all of `other`'s frames. Nothing happens unless both are [valid](Self::is_valid).
    pub fn merge(&mut self, other: &Self) {
        if !self.is_valid() || !other.is_valid() || other.count() == 0 {
            return;
        }
        self.min_seconds = if self.count() == 0 { other.min_seconds } else { self.min_seconds.min(other.min_seconds) };
        self.max_seconds = self.max_seconds.max(other.max_seconds);
        self.sum_seconds = (self.sum_seconds + other.sum_seconds).min(f64::MAX);
        self.zero_count = self.zero_count.saturating_add(other.zero_count);
        if other.counts.is_empty() {
            return;
        }

        if self.counts.is_empty() {
            self.offset = other.offset;
        } else if other.offset < self.offset {
            self.counts.splice(..0, std::iter::repeat_n(0, (self.offset - other.offset) as usize));
            self.offset = other.offset;
        }
        let start = (other.offset - self.offset) as usize;
        self.counts.resize(self.counts.len().max(start + other.counts.len()), 0);
        for (mine, theirs) in self.counts[start..].iter_mut().zip(&other.counts) {
            *mine = mine.saturating_add(*theirs);
        }
    }

    /// The time in seconds that the share `q` of frames stayed within, or `None` without frames.
    pub fn quantile(&self, q: f64) -> Option<f64> {
        let count = self.count();
        if count == 0 || !self.is_valid() {
            return None;
        }
        let rank = ((q * count as f64).ceil() as u64).clamp(1, count);
        let mut seen = self.zero_count;
        if seen >= rank {
            return Some(0.0);
        }
        let position = self.counts.iter().position(|&frames| {
            seen = seen.saturating_add(frames);
            seen >= rank
        })?;
        let middle = ((f64::from(self.offset) + position as f64 + 0.5) / PER_DOUBLING).exp2();
        // A sender that leaves out the extremes has both at 0.
        Some(if self.max_seconds > 0.0 { middle.max(self.min_seconds).min(self.max_seconds) } else { middle })
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    fn of(times: &[f64]) -> FrameHistogram {
        let mut histogram = FrameHistogram::default();
        times.iter().for_each(|&seconds| histogram.record(seconds));
        histogram
    }

    #[test]
    fn a_bucket_includes_its_upper_bound() {
        assert_eq!([1.0, 1.001, 0.5, 2.0].map(bucket_index), [-1, 0, -33, 31]);
        assert_eq!(bucket_upper_bound(-1), 1.0);
    }

    #[test]
    fn nonsense_is_left_out() {
        let mut histogram = of(&[f64::NAN, -1.0, f64::INFINITY, 0.0, 1e300]);
        histogram.merge(&FrameHistogram { offset: i32::MIN, counts: vec![1], ..Default::default() });
        assert_eq!((histogram.count(), histogram.offset), (2, MAX_BUCKET));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn merged_percentiles_are_within_two_percent(a in vec(1e-5..2.0, 1..100), b in vec(1e-5..2.0, 0..100)) {
            let mut merged = of(&a);
            merged.merge(&of(&b));
            let mut all = [a, b].concat();
            prop_assert_eq!(&merged.counts, &of(&all).counts);

            all.sort_by(f64::total_cmp);
            for q in [0.5, 0.9, 0.99, 1.0] {
                let exact = all[(q * all.len() as f64).ceil() as usize - 1];
                prop_assert!((merged.quantile(q).unwrap() / exact - 1.0).abs() < 0.02);
            }
        }
    }
}
