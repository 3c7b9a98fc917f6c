//! What a simulated server is told to do.

use std::time::Duration;

use super::matches::Mode;

pub(crate) struct Plan {
    pub(crate) build: String,
    /// `None` plays each mode in turn.
    pub(crate) mode: Option<Mode>,
    pub(crate) seed: u64,
    pub(crate) match_length: Duration,
    pub(crate) crash_after: Option<Duration>,
}
