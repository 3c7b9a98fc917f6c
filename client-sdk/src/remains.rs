//! Delivering what a game left behind, on behalf of the program that ran it.

use std::time::Duration;

use matchspool_proto::v1::Crash;

use crate::{Config, StartError, Status, Telemetry, os, value::cut};

/// A supervisor sets this variable to a unique value for each run of a game, to know its flight recorder by.
pub const WATCHER_VARIABLE: &str = "MATCHSPOOL_WATCHER";

const MAX_TAIL_BYTES: usize = 64 << 10;

/// How a supervised game ended.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Exit {
    pub(crate) watcher: String,
    signal: Option<i32>,
    code: Option<i32>,
    stderr_tail: String,
}

/// Delivers the spool and the flight recorders of dead processes, and stops within `timeout`.
///
/// The recorder of the game that `exit` is about gets its signal, code and last words, or is discarded if the game
/// ended cleanly. A game that a signal killed is reported even without a recorder. The status says what is left.
pub fn deliver_remains(config: Config, exit: Exit, timeout: Duration) -> Result<Status, StartError> {
    let started = std::time::Instant::now();
    let telemetry = Telemetry::start_for(config, Some(exit))?;
    // The status tells the outcome. The rest of the time is for spooling what could not be sent.
    let _ = telemetry.flush(timeout - (timeout / 5).min(Duration::from_millis(500)));
    telemetry.shutdown(timeout.saturating_sub(started.elapsed()));
    Ok(telemetry.status())
}

impl Exit {
    /// The clean end of the game that ran with `watcher` in [`WATCHER_VARIABLE`].
    pub fn new(watcher: impl Into<String>) -> Self {
        Self { watcher: watcher.into(), ..Self::default() }
    }

    /// This signal killed it.
    pub fn signal(self, signal: i32) -> Self {
        Self { signal: Some(signal), ..self }
    }

    /// It exited with this code.
    pub fn code(self, code: i32) -> Self {
        Self { code: Some(code), ..self }
    }

    /// The last that it wrote to stderr, up to 64 KiB.
    pub fn stderr_tail(self, tail: &str) -> Self {
        Self { stderr_tail: cut(tail, MAX_TAIL_BYTES).to_owned(), ..self }
    }

    pub(crate) fn is_clean(&self) -> bool {
        !self.was_killed() && self.code.unwrap_or(0) == 0
    }

    pub(crate) fn was_killed(&self) -> bool {
        self.signal.is_some()
    }

    /// Adds what the supervisor saw. A reason that the game gave says more than a signal's name, and stays.
    pub(crate) fn explain(&self, crash: &mut Crash, now_us: i64) {
        if let Some(signal) = self.signal
            && (crash.reason.is_empty() || crash.reason == crate::ring::UNCLEAN_EXIT)
        {
            crash.reason = os::signal_name(signal).map_or_else(|| format!("signal {signal}"), str::to_owned);
        }
        (crash.time_us, crash.fatal, crash.signal, crash.exit_code) = (now_us, true, self.signal, self.code);
        crash.stderr_tail.clone_from(&self.stderr_tail);
    }
}
