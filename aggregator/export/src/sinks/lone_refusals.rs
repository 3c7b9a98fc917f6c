//! Whether to give up a refused item when there is no other to compare it with.
//!
//! The item may be bad, or the receiver may refuse everything. All there is to go by is what the receiver has shown before.

use crate::pause::Pause;

/// Such an item is tried this often, so that others have a moment to come.
const TRIES: u32 = 4;

/// A receiver that has taken a request is believed to work for this long.
const TRUST_MS: i64 = 60_000;

#[derive(Default)]
pub(super) struct LoneRefusals {
    /// While it lasts, the receiver is believed to work.
    trust: Pause,
    /// An item was given up since the last request that passed.
    has_given_up: bool,
}

/// What becomes of an item that was refused alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    Keep,
    /// The receiver has just worked, so the item is bad.
    GiveUp,
    /// One item is risked on a receiver that has shown nothing. It counts as refusing until it takes another.
    GiveUpInDoubt,
}

impl LoneRefusals {
    pub(super) fn note_success(&mut self, now_ms: i64) {
        *self = Self { trust: Pause::new(now_ms, TRUST_MS), has_given_up: false };
    }

    /// The item has had so many `refusals`. The last `is_doubtful` if a misconfigured receiver answers the same.
    pub(super) fn judge(&mut self, refusals: u32, is_doubtful: bool, now_ms: i64) -> Outcome {
        let is_trusted = !self.trust.is_over(now_ms);
        if refusals < TRIES || (!is_trusted && (is_doubtful || self.has_given_up)) {
            return Outcome::Keep;
        }
        *self = Self { trust: Pause::default(), has_given_up: true };
        if is_trusted { Outcome::GiveUp } else { Outcome::GiveUpInDoubt }
    }
}
