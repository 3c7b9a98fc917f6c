//! The time at which a batch is prepared, and what that says of the batch's own date.

use matchspool_model::Origin;
use matchspool_proto::limits::MAX_BATCH_AGE_MS;

const DAY_MS: i64 = 24 * 60 * 60 * 1000;

/// The time, as an aggregator knows it.
#[derive(Debug, Clone, Copy)]
pub struct Present {
    /// What its clock reads.
    pub now_ms: i64,
    /// What was made before this is too old. It is `None` while the aggregator has not run long enough to know that by
    /// any other means than its clock.
    pub oldest_batch_ms: Option<i64>,
}

impl Present {
    /// That of an aggregator which has only its clock to go by.
    pub fn by_clock(now_ms: i64) -> Self {
        Self { now_ms, oldest_batch_ms: None }
    }

    /// Whether a second copy of the batch might go unnoticed. The aggregator's clock alone never makes it so.
    pub(crate) fn is_too_late_for(self, origin: &Origin) -> bool {
        let by_clocks_ms = self.now_ms.min(origin.received_unix_ms).saturating_sub(MAX_BATCH_AGE_MS);
        origin.created_unix_us / 1000 < self.oldest_batch_ms.unwrap_or(by_clocks_ms)
    }

    /// A sender dates all that it sends by how its clock stands to the collector's just then, and either may be wrong for
    /// the moment. If that makes a batch's date absurd, and the date that it was made with is not, that one stands.
    pub(crate) fn undo_absurd_correction(self, origin: &mut Origin) {
        let likely_ms = self.now_ms.saturating_sub(MAX_BATCH_AGE_MS)..self.now_ms.saturating_add(DAY_MS);
        let by_sender_us = origin.created_unix_us.saturating_sub(origin.clock_offset_us);
        let is_far_off = (origin.clock_offset_us / 1000).saturating_abs() > DAY_MS;
        let is_likely = |unix_us: i64| likely_ms.contains(&(unix_us / 1000));
        if is_far_off && is_likely(by_sender_us) && !is_likely(origin.created_unix_us) {
            origin.anchor_unix_us = origin.anchor_unix_us.saturating_sub(origin.clock_offset_us);
            (origin.created_unix_us, origin.clock_offset_us) = (by_sender_us, 0);
            origin.received_unix_ms = self.now_ms.max(by_sender_us / 1000);
        }
    }
}
