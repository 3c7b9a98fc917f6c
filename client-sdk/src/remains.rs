//! Delivering what a session left behind: for the program that ran the game, or for a game that dies after its shutdown.

use std::time::Duration;

use matchspool_proto::v1::Crash;

use crate::{
    Config, StartError, Status, Telemetry, os,
    ring::{Cause, Remains, UNCLEAN_EXIT, with_anchor},
    value::cut,
};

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
    process_id: Option<u32>,
    was_asked: bool,
    /// The crash that the game itself has reported, with the anchor that its times count from.
    reported: Option<(Box<Crash>, i64)>,
}

/// Delivers the spool and the flight recorders of dead processes, and stops within `timeout`.
///
/// The recorder of the game that `exit` is about gets its signal, code and last words, or is discarded if the game
/// did not crash, which then shows as stopped. A game that failed is reported even without a recorder. The status says what is left.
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

    /// The process that ended had this id. A game with another ran behind it, as behind a start script.
    pub fn process_id(self, id: u32) -> Self {
        Self { process_id: Some(id), ..self }
    }

    /// It ended as it had been asked to, which is no crash unless it was hung or had faulted.
    pub fn as_asked(self) -> Self {
        Self { was_asked: true, ..self }
    }

    /// The end that a game has reported after its session had ended.
    pub(crate) fn reported(crash: Crash, anchor_unix_us: i64) -> Self {
        Self { reported: Some((Box::new(crash), anchor_unix_us)), ..Self::default() }
    }

    /// The crash that it was, if any. `ring` is the game's latest, if it left one.
    pub(crate) fn into_crash(self, ring: Option<Remains>, anchor_unix_us: i64, now_us: i64) -> Option<Crash> {
        if let Some((crash, own_anchor_unix_us)) = self.reported {
            return Some(with_anchor(*crash, own_anchor_unix_us, anchor_unix_us));
        }
        let is_crash = ring.as_ref().map_or(self.is_failure(), |ring| self.is_crash_of(ring));
        let crash = ring.map(|ring| self.without_caught_panic(ring).into_crash(anchor_unix_us));
        let mut crash = Some(crash.unwrap_or_default()).filter(|_| is_crash)?;

        // A reason that the ring has says more than a signal's name, and stays.
        if crash.reason.is_empty() || crash.reason == UNCLEAN_EXIT {
            crash.reason = self.signal.map_or_else(|| UNCLEAN_EXIT.into(), os::signal_name);
        }
        let signal = self.signal.or(crash.signal);
        Some(Crash {
            time_us: now_us,
            fatal: true,
            signal,
            exit_code: self.code,
            stderr_tail: self.stderr_tail,
            ..crash
        })
    }

    fn is_failure(&self) -> bool {
        !self.was_asked && (self.signal.is_some() || self.code.unwrap_or(0) != 0)
    }

    fn is_crash_of(&self, ring: &Remains) -> bool {
        if ring.clean {
            // A game that has shut the SDK down chooses its own code.
            return self.is_failure() && self.signal.is_some();
        }
        let is_behind_script = ring.process_id != 0 && self.process_id.is_some_and(|id| id != ring.process_id);
        match ring.cause {
            Cause::Fault | Cause::Given => true,
            // A game that has left its loop may take a while to exit.
            Cause::Hang if self.was_asked || !ring.has_exited => true,
            _ if self.is_failure() => true,
            // A script's code says nothing of how the game ended.
            Cause::PanicThenExit => is_behind_script,
            Cause::Hang | Cause::Unknown => {
                is_behind_script && !self.was_asked && !ring.has_exited && !ring.ended_with_fork
            }
        }
    }

    /// Rust ends with this code after a panic. With another, the game had caught it.
    fn without_caught_panic(&self, mut ring: Remains) -> Remains {
        const PANIC_CODE: i32 = 101;

        if ring.cause == Cause::PanicThenExit && self.is_failure() && self.code != Some(PANIC_CODE) {
            ring.crash = Crash { reason: String::new(), message: String::new(), stack: None, ..ring.crash };
        }
        ring
    }
}
