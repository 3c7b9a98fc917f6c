//! Why a statement has no answer.

use std::time::Duration;

use matchspool_tables::exchange::TextPlace;

/// Why a statement has no answer.
#[derive(Debug, thiserror::Error)]
pub enum SqlError {
    /// The statement is wrong or forbidden, or it has too large an answer.
    #[error("{}{message}", place.map(|it| format!("line {}, column {}: ", it.line, it.column)).unwrap_or_default())]
    Statement {
        /// What is wrong.
        message: String,
        /// Where, if that is known.
        place: Option<TextPlace>,
    },
    /// It has run for all of this time.
    #[error("the query was stopped at its time limit of {0:?}; narrow it, such as by `time`")]
    TimeLimit(Duration),
    /// It needs more than so many bytes.
    #[error("the query needs more than its memory limit of {} MiB; narrow it, or group by less", .0 >> 20)]
    MemoryLimit(u64),
    /// So many others are running.
    #[error("too many queries: the limit is {0} at once; try again shortly")]
    TooMany(usize),
    /// This sentence says what has failed or is not ready. A retry can help.
    #[error("{0}")]
    Unavailable(String),
    /// The rows could not be read.
    #[error(transparent)]
    Read(#[from] crate::Error),
}
