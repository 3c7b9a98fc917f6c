//! How delivery is going.

use std::{fmt, time::Duration};

use matchspool_proto::{kind_name, reason_name, v1::DropCount};

/// A look at the sender. Its `Display` is the text for an in-game `telemetryStatus` command.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Status {
    /// The state of the stream to the collector.
    pub connection: Connection,
    /// The endpoint in use, or the next to be tried.
    pub endpoint: String,
    /// The batches without an ack, in memory and on disk.
    pub queued_batches: u64,
    /// Their size.
    pub queued_bytes: u64,
    /// The age of the oldest of them.
    pub oldest_unsent: Option<Duration>,
    /// The batches that a collector has stored.
    pub stored_batches: u64,
    /// What was given up since the start.
    pub dropped: Vec<Dropped>,
    /// Why unsent batches are only in memory, if they are.
    pub memory_only: Option<String>,
    /// Spool files that were damaged or written by a later release.
    pub unreadable_files: u64,
    /// How far the collector's clock is ahead of this machine's.
    pub clock_offset_ms: i64,
    /// Why the latest attempt failed. A stored batch clears it.
    pub last_error: Option<String>,
    /// The collector's latest answers and the latest failures, oldest first.
    pub last_responses: Vec<String>,
}

/// The state of the stream to the collector.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Connection {
    /// Telemetry is switched off, or this is a forked child.
    #[default]
    Disabled,
    /// An attempt is under way.
    Connecting,
    /// A collector has answered.
    Connected,
    /// The latest attempt failed, and the next is due after a pause.
    Waiting,
    /// The SDK has shut down.
    ShutDown,
}

/// A number of records of one kind that were given up for one reason.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dropped {
    /// Such as `event`.
    pub kind: String,
    /// Such as `buffer_full`.
    pub reason: String,
    /// How many.
    pub count: u64,
}

impl Status {
    /// The number of records given up, for all reasons.
    pub fn dropped_records(&self) -> u64 {
        self.dropped.iter().map(|dropped| dropped.count).sum()
    }
}

impl Dropped {
    pub(crate) fn from_wire(drop: &DropCount) -> Self {
        Self { kind: kind_name(drop.kind), reason: reason_name(drop.reason), count: drop.count }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.connection {
            Connection::Disabled => return writeln!(f, "telemetry: disabled"),
            Connection::Connecting => writeln!(f, "telemetry: connecting to {}", self.endpoint)?,
            Connection::Connected => writeln!(f, "telemetry: connected to {}", self.endpoint)?,
            Connection::Waiting => writeln!(f, "telemetry: waiting to try {} again", self.endpoint)?,
            Connection::ShutDown => writeln!(f, "telemetry: shut down")?,
        }

        writeln!(f, "stored: {} batches", self.stored_batches)?;
        write!(f, "unsent: {} batches, {} bytes", self.queued_batches, self.queued_bytes)?;
        match self.oldest_unsent {
            Some(age) => writeln!(f, ", the oldest for {} s", age.as_secs())?,
            None => writeln!(f)?,
        }

        if let Some(cause) = &self.memory_only {
            writeln!(f, "spool: in memory only ({cause})")?;
        }
        if self.unreadable_files > 0 {
            writeln!(f, "spool: {} files damaged or too new", self.unreadable_files)?;
        }
        if self.clock_offset_ms != 0 {
            writeln!(f, "clock: corrected by {} ms", self.clock_offset_ms)?;
        }
        self.dropped.iter().try_for_each(|dropped| writeln!(f, "dropped: {dropped}"))?;
        self.last_responses.iter().try_for_each(|response| writeln!(f, "response: {response}"))
    }
}

impl fmt::Display for Dropped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} ({})", self.count, self.kind, self.reason)
    }
}
