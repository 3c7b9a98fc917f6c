//! A token bucket that can go into debt, so that a batch larger than the rate still gets through in the end.

#[derive(Debug)]
pub(crate) struct Bucket {
    per_second: f64,
    tokens: f64,
    refilled_ms: i64,
}

impl Bucket {
    pub(crate) fn new(per_second: u64) -> Self {
        let per_second = per_second.max(1) as f64;
        Self { per_second, tokens: per_second, refilled_ms: 0 }
    }

    /// Takes `tokens`, or says how many milliseconds to wait.
    pub(crate) fn take(&mut self, tokens: u64, now_ms: i64) -> Result<(), u32> {
        let elapsed = now_ms.saturating_sub(self.refilled_ms).max(0) as f64 / 1000.0;
        self.tokens = (self.tokens + elapsed * self.per_second).min(self.per_second);
        self.refilled_ms = now_ms;
        if self.tokens < 1.0 {
            return Err(((1.0 - self.tokens) / self.per_second * 1000.0).ceil() as u32);
        }
        self.tokens -= tokens as f64;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_debt_is_paid_off_at_the_rate() {
        let mut bucket = Bucket::new(100);
        assert_eq!(bucket.take(299, 5_000), Ok(()));
        assert_eq!(bucket.take(1, 5_000), Err(2_000));
        assert_eq!(bucket.take(1, 1_000), Err(2_000), "a clock that steps back earns nothing");
        assert_eq!(bucket.take(1, 3_000), Ok(()));
    }
}
