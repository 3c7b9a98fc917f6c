//! What can go wrong with a job on segments.

/// The result of such a job.
pub type Result<T> = std::result::Result<T, Error>;

/// The two are kept apart because a store reopens its file after an error of its own.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The store failed.
    #[error(transparent)]
    Store(#[from] matchspool_queue::Error),
    /// A segment's file could not be read or written.
    #[error(transparent)]
    Files(#[from] matchspool_segments::Error),
}

impl From<Error> for matchspool_queue::Error {
    /// For a caller that knows only the store's errors. It must not be within one of the store's transactions.
    fn from(error: Error) -> Self {
        match error {
            Error::Store(error) => error,
            Error::Files(error) => Self::Io(error.to_string()),
        }
    }
}
