//! An interval that does not drift.

use std::time::Duration;

use crate::value::micros;

/// Is due once in every period. With a period of zero it never is.
pub(crate) struct Timer {
    period_us: i64,
    next_us: i64,
}

impl Timer {
    pub(crate) fn new(period: Duration, now_us: i64) -> Self {
        Self { period_us: micros(period), next_us: now_us + micros(period) }
    }

    /// Moves on by whole periods, so being late neither shifts the later ones nor causes a rush to catch up.
    pub(crate) fn is_due(&mut self, now_us: i64) -> bool {
        let due = self.period_us > 0 && now_us >= self.next_us;
        if due {
            self.next_us += ((now_us - self.next_us) / self.period_us + 1) * self.period_us;
        }
        due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lateness_does_not_add_up() {
        let mut timer = Timer::new(Duration::from_micros(100), 0);
        let due = [99, 130, 199, 200, 750, 751, 800].map(|now| timer.is_due(now));
        assert_eq!(due, [false, true, false, true, true, false, true]);
        assert!(!Timer::new(Duration::ZERO, 0).is_due(1));
    }
}
