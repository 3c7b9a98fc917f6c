//! What the tasks of one aggregator's session share.

use std::{path::PathBuf, sync::Arc};

use bytes::Bytes;
use matchspool_aggregator::replica::Replica;
use tokio::{sync::watch, time::Instant};

use crate::{
    error::{Error, Result, blocking},
    link::{Lease, Link},
    now_ms,
    session::Session,
};

pub(crate) struct Node {
    pub(crate) replica: Replica,
    pub(crate) link: Arc<Link>,
    /// Where results wait while it takes a snapshot.
    pub(crate) spool_folder: PathBuf,
}

impl Node {
    /// Runs `work` where it may block.
    pub(crate) async fn with_replica<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Replica) -> matchspool_queue::Result<T> + Send + 'static,
    ) -> Result<T> {
        let replica = self.replica.clone();
        blocking(move || work(&replica)).await
    }

    /// Applies the log's next `entries`.
    pub(crate) async fn follow(&self, entries: Vec<(u64, Bytes)>) -> Result<()> {
        if let Some(trouble) = self.replica.trouble() {
            return Err(Error::Mismatch(trouble));
        }
        let replica = self.replica.clone();
        if entries.is_empty() { Ok(()) } else { blocking(move || replica.follow(entries)).await }
    }

    /// Returns once `entry` has come back through the log.
    pub(crate) async fn append_and_apply(&self, session: &Session, entry: Bytes) -> Result<()> {
        let sequence = self.link.append_in(session, entry).await?;
        let mut applied: watch::Receiver<u64> = self.link.applied.subscribe();
        applied.wait_for(|applied| *applied >= sequence).await.map(drop).map_err(|_| Error::Died)
    }

    /// This aggregator has `lease` until then, or not at all.
    pub(crate) fn hold(&self, lease: Lease, until: Option<Instant>) {
        if let Lease::Sink(sink) = &lease {
            let left = until.map(|until| until.saturating_duration_since(Instant::now()));
            self.replica.lease_sink(sink, left.map_or(0, |left| now_ms() + left.as_millis() as i64));
        }
        self.link.note_lease(lease, until);
    }
}
