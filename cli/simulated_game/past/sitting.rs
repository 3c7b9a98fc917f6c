//! One server's day.

use std::time::Duration;

use fastrand::Rng;
use matchspool_proto::v1::{Records, Server};

/// As much of it as has passed, with its records so far.
pub(super) struct Sitting<'a> {
    pub(super) server: &'a Server,
    /// Tells its matches and runs from all others.
    pub(super) name: String,
    pub(super) start_us: i64,
    pub(super) length_us: i64,
    pub(super) records: Records,
}

impl Sitting<'_> {
    /// The start and the end of something that takes up to `length`, at any time of the sitting.
    pub(super) fn any_time(&self, length: Duration, random: &mut Rng) -> (i64, i64) {
        let length_us = (length.as_micros() as i64).min(self.length_us);
        let start_us = self.start_us + random.i64(0..=self.length_us - length_us);
        (start_us, start_us + length_us)
    }
}
