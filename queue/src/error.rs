//! What can go wrong with a store.

/// The result of a storage operation.
pub type Result<T> = std::result::Result<T, Error>;

/// A storage failure.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The disk failed or is full. A retry can help.
    #[error("{0}")]
    Io(String),
    /// The file's structure is broken. The store salvages what it can before the next attempt.
    #[error("the file is damaged: {0}")]
    Damaged(String),
    /// Another process has the file open.
    #[error("another process is using it")]
    InUse,
    /// The file is not one that this release may touch.
    #[error("{0}")]
    Format(String),
    /// The service is shutting down.
    #[error("the service is shutting down")]
    Closed,
}

impl From<redb::Error> for Error {
    fn from(error: redb::Error) -> Self {
        use std::io::ErrorKind::{InvalidData, UnexpectedEof};

        match error {
            redb::Error::DatabaseAlreadyOpen => Self::InUse,
            redb::Error::UpgradeRequired(_) => Self::Format(error.to_string()),
            redb::Error::Corrupted(_) | redb::Error::TableTypeMismatch(_) | redb::Error::TableIsMultimap(_) => {
                Self::Damaged(error.to_string())
            }
            // A wrong magic number, or a page that points past the end of the file.
            redb::Error::Io(io) if matches!(io.kind(), InvalidData | UnexpectedEof) => Self::Damaged(io.to_string()),
            redb::Error::Io(io) => io.into(),
            other => Self::Io(other.to_string()),
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Io(error.to_string())
    }
}

impl From<redb::BackendError> for Error {
    fn from(error: redb::BackendError) -> Self {
        Self::Io(error.to_string())
    }
}

macro_rules! through_redb_error {
    ($($source:ident),*) => {$(
        impl From<redb::$source> for Error {
            fn from(error: redb::$source) -> Self {
                redb::Error::from(error).into()
            }
        }
    )*};
}

through_redb_error!(CommitError, CompactionError, DatabaseError, StorageError, TableError, TransactionError);

/// Runs one call into redb, which trusts its pages and so can panic on a damaged one.
pub(crate) fn distrusting<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(call))
        .unwrap_or_else(|_| Err(Error::Damaged("a page could not be read".into())))
}
