//! The one place where the shell reads the time of day, and where it tells the state how much time has really passed.

use std::{sync::Arc, time::Instant};

use jiff::SignedDuration;
use matchspool_state::State;
use parking_lot::Mutex;

pub(crate) fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// Compares the time of day with a clock that cannot be set.
pub(crate) struct Clock {
    state: Arc<State>,
    /// When it was last read, unless it has not been, and what it read.
    last: Mutex<(Option<Instant>, Reading)>,
}

/// The time of day.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Reading {
    pub(crate) now_ms: i64,
    /// When the aggregator started or, if the clock has jumped since, what that read just after the jump.
    pub(crate) steady_since_ms: i64,
}

impl Clock {
    pub(crate) fn new(state: Arc<State>, started_ms: i64) -> Self {
        Self { state, last: Mutex::new((None, Reading { now_ms: started_ms, steady_since_ms: started_ms })) }
    }

    /// Stored data ages only if this is called, about once a second or more often.
    pub(crate) fn read(&self) -> Reading {
        let (read_at, reading) = &mut *self.last.lock();
        let elapsed = read_at.replace(Instant::now()).map(|before| before.elapsed());
        reading.now_ms = now_ms();
        let elapsed_ms = elapsed.and_then(|elapsed| i64::try_from(elapsed.as_millis()).ok()).unwrap_or(0);
        if let Some(jump_ms) = self.state.tick(reading.now_ms, elapsed_ms) {
            let (jump, way) =
                (SignedDuration::from_secs(jump_ms / 1000).abs(), if jump_ms < 0 { "back" } else { "on" });
            match elapsed {
                Some(_) => tracing::warn!("the clock has jumped {way} by {jump:#}, which makes no data older"),
                None => tracing::info!(
                    "the clock has moved {way} by {jump:#} since the last run, which makes no data older"
                ),
            }
            reading.steady_since_ms = reading.now_ms;
        }
        *reading
    }
}
