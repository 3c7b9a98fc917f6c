//! Why the shell could not do what it was asked.

use matchspool_state::Trouble;

/// Trying again can help with each of these.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("cannot store: {0}")]
    Store(#[from] matchspool_queue::Error),
    #[error(transparent)]
    Trouble(#[from] Trouble),
    /// What the cluster said.
    #[error("{0}")]
    Cluster(String),
    #[error("the cluster has the request, and this aggregator has not reached it yet")]
    Behind,
    #[error("a task of the aggregator died")]
    Died,
}

/// Runs `work` where it may block.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> matchspool_queue::Result<T> + Send + 'static,
) -> Result<T, Error> {
    Ok(tokio::task::spawn_blocking(work).await.map_err(|_| Error::Died)??)
}
