//! What ends a session.

use std::fmt::Display;

use matchspool_aggregator::replica::{FollowError, SnapshotError};

pub(crate) type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    /// Another server may do better.
    #[error("cannot {action}: {cause}")]
    Nats { action: &'static str, cause: String },
    #[error("cannot store: {0}")]
    Store(#[from] matchspool_queue::Error),
    #[error("cannot use the cluster's snapshot: {0}")]
    Snapshot(#[from] SnapshotError),
    #[error("cannot keep the results that come during a copy: {0}")]
    Spool(#[from] std::io::Error),
    #[error(transparent)]
    Follow(#[from] FollowError),
    /// NATS answers, and what it holds does not fit what this process holds.
    #[error("{0}")]
    Mismatch(String),
    /// A message that this aggregator needs is not in the results stream.
    #[error("result {0} is no longer in NATS")]
    AgedOut(u64),
    /// There is a sound snapshot to take its place.
    #[error("this aggregator's data is damaged")]
    Damaged,
    /// The process should end.
    #[error("a task of the cluster died")]
    Died,
}

/// For `map_err`: says what NATS was asked to do.
pub(crate) fn failed_to<E: Display>(action: &'static str) -> impl Fn(E) -> Error {
    move |cause| Error::Nats { action, cause: cause.to_string() }
}

/// Runs `work` where it may block.
pub(crate) async fn blocking<T: Send + 'static, E: Send + 'static + Into<Error>>(
    work: impl FnOnce() -> std::result::Result<T, E> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|_| Error::Died)?.map_err(Into::into)
}
