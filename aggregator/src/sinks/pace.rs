//! When to try again.

/// The longest that a receiver can ask to be left alone.
const MAX_PAUSE_MS: i64 = 60 * 60 * 1000;

/// Waits that double from one failure to the next.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Backoff {
    pub(crate) first_ms: i64,
    pub(crate) longest_ms: i64,
}

/// A stretch of time in which nothing is sent. A clock that jumps back ends it, and so cannot stretch it.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Pause {
    from_ms: i64,
    until_ms: i64,
}

impl Backoff {
    pub(crate) const USUAL: Self = Self { first_ms: 500, longest_ms: 30_000 };

    /// The wait after `failures` in a row, less up to a quarter, so that many senders do not come back as one.
    pub(crate) fn wait_ms(self, failures: u32, now_ms: i64) -> i64 {
        let full = self.first_ms.saturating_mul(1 << failures.saturating_sub(1).min(30)).min(self.longest_ms);
        full - i64::from(crc32fast::hash(&now_ms.to_le_bytes())) % (full / 4 + 1)
    }
}

impl Pause {
    pub(crate) fn new(now_ms: i64, length_ms: i64) -> Self {
        Self { from_ms: now_ms, until_ms: now_ms.saturating_add(length_ms.min(MAX_PAUSE_MS)) }
    }

    /// When it ends, if it is not over.
    pub(crate) fn end(self, now_ms: i64) -> Option<i64> {
        (self.from_ms..self.until_ms).contains(&now_ms).then_some(self.until_ms)
    }

    /// Makes it last at least `length_ms` from now.
    pub(super) fn extend(&mut self, now_ms: i64, length_ms: i64) {
        *self = Self::new(now_ms, length_ms.max(self.end(now_ms).map_or(0, |end| end - now_ms)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_up_to_the_longest() {
        for (failures, full) in [(1, 500), (2, 1000), (6, 16_000), (7, 30_000), (u32::MAX, 30_000)] {
            assert!((0..100).all(|now_ms| (full * 3 / 4..=full).contains(&Backoff::USUAL.wait_ms(failures, now_ms))));
        }
    }

    #[test]
    fn no_receiver_and_no_clock_makes_a_pause_endless() {
        let pause = Pause::new(1000, i64::MAX);
        assert_eq!([999, 1000, 1000 + MAX_PAUSE_MS].map(|now| pause.end(now)), [None, Some(1000 + MAX_PAUSE_MS), None]);
    }
}
