//! Sends matches and kills through the SDK, and waits for it rather than lose any.

use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, bail};
use matchspool_gamelog::{Kill, Output};
use matchspool_sdk::{FlushError, PastEvent, SendError, Telemetry};
use tokio_util::sync::CancellationToken;

/// How often a wait for the collector looks for a signal or its deadline.
const WAIT_STEP: Duration = Duration::from_millis(500);

/// How long a wait goes on after a signal.
const LAST_WAIT: Duration = Duration::from_secs(2);

pub(super) struct Outlet {
    pub(super) telemetry: Telemetry,
    /// How long the collector may store nothing before the import fails; `None` for ever.
    pub(super) patience: Option<Duration>,
    pub(super) stop: CancellationToken,
}

impl Outlet {
    pub(super) fn send(&self, output: &Output) -> Result<()> {
        match output {
            Output::Match(report) => {
                let json = report.to_json();
                self.send_when_there_is_room(|| self.telemetry.send_report(&String::from_utf8_lossy(&json)))
            }
            Output::Kill(kill) => {
                let event = event(kill);
                self.send_when_there_is_room(|| self.telemetry.send_event(&event))
            }
            _ => Ok(()),
        }
    }

    /// Returns once a collector has acked everything sent so far.
    pub(super) fn flush(&self) -> Result<()> {
        let (mut stored, mut last_progress) = (self.telemetry.status().stored_batches, Instant::now());

        loop {
            let unsent = match self.telemetry.flush(WAIT_STEP) {
                Err(error @ FlushError::TimedOut { .. }) => error,
                outcome => return Ok(outcome?),
            };

            let status = self.telemetry.status();
            if status.stored_batches > stored {
                (stored, last_progress) = (status.stored_batches, Instant::now());
            }
            let patience = if self.stop.is_cancelled() { Some(LAST_WAIT) } else { self.patience };
            if patience.is_some_and(|patience| last_progress.elapsed() >= patience) {
                bail!("cannot deliver to {}: {unsent}. Importing again is safe", status.endpoint);
            }
        }
    }

    /// Calls `send` until the SDK has room for what it sends.
    fn send_when_there_is_room(&self, send: impl Fn() -> Result<(), SendError>) -> Result<()> {
        loop {
            match send() {
                Err(SendError::Full) => self.flush()?,
                outcome => return Ok(outcome?),
            }
        }
    }
}

/// A log seldom has dates, so the event is stamped with the time of the import.
fn event(kill: &Kill) -> PastEvent {
    let mut event = PastEvent::new("kill", SystemTime::now())
        .key(&kill.match_id, kill.ordinal)
        .match_id(&kill.match_id)
        .playing(kill.mode.as_deref().unwrap_or_default(), kill.map.as_deref().unwrap_or_default())
        .player(kill.killer_id.as_ref().unwrap_or(&kill.victim_id))
        .attribute("victim", kill.victim_id.as_str())
        .attribute("weapon", kill.weapon.as_str())
        .attribute("kind", kill.kind.name());

    if let Some(seconds) = kill.match_seconds.and_then(|seconds| i64::try_from(seconds).ok()) {
        event = event.attribute("match_seconds", seconds);
    }
    if kill.after_exit { event.attribute("after_exit", true) } else { event }
}
