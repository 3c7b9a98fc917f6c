//! How long to wait before trying again.

use std::time::Duration;

/// Waits that double from one failure to the next, up to a limit.
///
/// It reads no clock and draws no random number, so a simulation can replay it.
///
/// ```
/// use std::time::Duration;
///
/// let backoff = matchspool_proto::Backoff::new(Duration::from_secs(1), Duration::from_secs(30));
/// let third_wait = backoff.wait(3, 12345);
/// assert!(Duration::from_secs(3) <= third_wait && third_wait <= Duration::from_secs(4));
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Backoff {
    first: Duration,
    longest: Duration,
}

impl Backoff {
    /// Waits that start at `first` and never exceed `longest`.
    pub const fn new(first: Duration, longest: Duration) -> Self {
        Self { first, longest }
    }

    /// The wait after `failures` failures in a row, where 0 counts as 1.
    ///
    /// Up to a quarter is taken off, so that senders that failed together do not come back together. `jitter`
    /// chooses how much. It may be a random number or a time, since even consecutive values give unrelated waits.
    pub fn wait(self, failures: u32, jitter: u64) -> Duration {
        let factor = 2u128.saturating_pow(failures.saturating_sub(1));
        let full_nanos = self.first.as_nanos().saturating_mul(factor).min(self.longest.as_nanos());

        // A `Duration` has under 2^94 nanoseconds, so the product fits.
        let taken_off = (full_nanos / 4 * u128::from(mix(jitter))) >> u32::BITS;
        Duration::from_nanos_u128(full_nanos - taken_off)
    }
}

/// Spreads any change of `value` over all bits of the result.
fn mix(value: u64) -> u32 {
    /// 2⁶⁴ divided by the golden ratio. Multiplying by it carries a change in the low bits into the high ones.
    const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

    let product = value.wrapping_mul(MULTIPLIER);
    let folded = product ^ (product >> u32::BITS);
    (folded.wrapping_mul(MULTIPLIER) >> u32::BITS) as u32
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    const BACKOFF: Backoff = Backoff::new(Duration::from_millis(500), Duration::from_secs(30));

    #[test]
    fn waits_double_up_to_the_longest() {
        for (failures, full_ms) in [(0, 500), (1, 500), (2, 1000), (6, 16_000), (7, 30_000), (u32::MAX, 30_000)] {
            let full = Duration::from_millis(full_ms);
            for jitter in 0..100 {
                let wait = BACKOFF.wait(failures, jitter);
                assert!((full * 3 / 4..=full).contains(&wait), "{wait:?} after {failures} failures");
            }
        }
    }

    #[test]
    fn consecutive_times_spread_over_the_whole_quarter() {
        let now_ms = 1_700_000_000_000;
        let seconds: BTreeSet<u64> = (now_ms..now_ms + 100).map(|time| BACKOFF.wait(7, time).as_secs()).collect();

        assert_eq!(seconds, (22..30).collect());
    }

    #[test]
    fn the_extremes_do_not_overflow() {
        assert_eq!(Backoff::new(Duration::ZERO, Duration::MAX).wait(u32::MAX, u64::MAX), Duration::ZERO);
        assert!(Backoff::new(Duration::from_nanos(1), Duration::MAX).wait(u32::MAX, u64::MAX) > Duration::MAX / 2);
    }

    proptest! {
        #[test]
        fn no_wait_exceeds_the_longest(first: Duration, longest: Duration, failures: u32, jitter: u64) {
            prop_assert!(Backoff::new(first, longest).wait(failures, jitter) <= longest);
        }
    }
}
