//! How a service looks for damage in its store: at once when it starts, and then a little at a time.

use std::time::Duration;

use crate::{Error, Result, Store};

/// So much is checked before a service starts, which takes a fraction of a second. For most queues it is all there is.
const START_BYTES: u64 = 32 << 20;

/// With a step each second, a pass over 32 GiB takes a little over an hour.
const STEP_BYTES: u64 = 8 << 20;
const STEP_SPACING: Duration = Duration::from_secs(1);
const PASS_SPACING: Duration = Duration::from_hours(24);

/// A pass can end in a salvage, and the next then finds nothing. Only a disk that fails needs more.
const MAX_PASSES: usize = 4;

impl Store {
    /// Checks the first part of the file, before a service relies on it.
    pub fn scrub_at_start(&self) -> Result<()> {
        self.scrub(START_BYTES).map(drop)
    }

    /// Checks all of the file, and deals with any damage.
    pub fn scrub_whole(&self) -> Result<()> {
        for _ in 0..MAX_PASSES {
            if self.scrub(u64::MAX)? {
                return Ok(());
            }
        }
        Err(Error::Io("a part of the file cannot be read".into()))
    }

    /// Takes a step of the daily pass over the file, and returns how long to wait before the next. It blocks.
    pub fn scrub_in_turn(&self) -> Duration {
        // The store logs a failure, and it shows as trouble.
        if self.scrub(STEP_BYTES).unwrap_or(false) { PASS_SPACING } else { STEP_SPACING }
    }
}
