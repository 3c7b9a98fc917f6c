//! What can go wrong, and whether trying again helps.

use std::{fmt, io};

/// One or more bad settings. It names each, and never shows a key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ConfigError {
    problems: Vec<String>,
}

/// Why the SDK did not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// The settings are wrong.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The system refused a thread, a file descriptor or random bytes.
    #[error("cannot start the telemetry thread: {0}")]
    System(io::Error),
}

/// Why a report or a past event was not taken.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SendError {
    /// Too much is waiting to be sent. Nothing was dropped: [flush](crate::Telemetry::flush), then try again.
    #[error("too much telemetry is waiting to be sent")]
    Full,
    /// It is malformed or too large, so trying again changes nothing.
    #[error("{0}")]
    Invalid(String),
    /// The SDK has shut down, or this is a forked child.
    #[error("telemetry has shut down")]
    ShutDown,
}

/// Why a flush cannot say that everything was stored by a collector.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FlushError {
    /// The collector does not accept the key. What is unsent is kept.
    #[error("the collector refused the key: {0}")]
    KeyRefused(String),
    /// The deadline came first. What is unsent is kept, and a later flush may succeed.
    #[error("{batches} batches are still unsent: {cause}")]
    #[non_exhaustive]
    TimedOut {
        /// The batches without an ack.
        batches: u64,
        /// The latest failure, if there was one.
        cause: String,
    },
    /// Nothing is left to send, but records were given up since the previous flush.
    #[error("{records} records were dropped: {cause}")]
    #[non_exhaustive]
    Dropped {
        /// How many.
        records: u64,
        /// Their kinds and the reasons.
        cause: String,
    },
    /// The SDK has shut down, or this is a forked child.
    #[error("telemetry has shut down")]
    ShutDown,
}

/// Why a spool or ring file cannot be read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(not(feature = "simulation"), allow(unreachable_pub))]
pub enum FormatError {
    /// A later release wrote it. It is left where it is.
    #[error("it has format {found}, and this release reads up to {known}")]
    Newer {
        /// The file's version.
        found: u64,
        /// The newest version known here.
        known: u64,
    },
    /// Nothing in it can be trusted.
    #[error("{0}")]
    Damaged(&'static str),
}

impl ConfigError {
    /// One line for each bad setting.
    pub fn problems(&self) -> &[String] {
        &self.problems
    }

    pub(crate) fn one(problem: String) -> Self {
        Self { problems: vec![problem] }
    }

    pub(crate) fn all(problems: Vec<String>) -> Self {
        Self { problems }
    }

    pub(crate) fn unless_empty(problems: Vec<String>) -> Result<(), Self> {
        if problems.is_empty() { Ok(()) } else { Err(Self::all(problems)) }
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.problems.join("; "))
    }
}

impl std::error::Error for ConfigError {}
