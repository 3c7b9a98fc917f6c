//! An aggregator's life in the cluster: one session with NATS after another.

use std::{path::PathBuf, sync::Arc, time::Duration};

use futures_util::StreamExt;
use matchspool_aggregator::Aggregator;
use matchspool_proto::{Backoff, v1::CollectorStatus};
use prost::Message;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::{
    Settings, catching_up, deliveries,
    error::{Error, Result, failed_to},
    follower, handover,
    leases::Bucket,
    link::Link,
    node::Node,
    orphans,
    safety::{self, Monitor},
    session::{COLLECTORS, Connector, Session},
    snapshots, worker,
};

/// Between sessions. It stays short, since this aggregator's partitions may be waiting for it.
const BACKOFF: Backoff = Backoff::new(Duration::from_millis(500), Duration::from_millis(500));

/// How long a stopping aggregator takes to hand over.
const LEAVING_TIME: Duration = Duration::from_secs(3);

/// How often NATS's settings are looked at again.
const INSPECTION_INTERVAL: Duration = Duration::from_secs(60);

/// An aggregator's part in a cluster. [`run`](Self::run) it beside the aggregator.
pub struct Member {
    node: Node,
    connector: Connector,
    monitors: Vec<Monitor>,
}

/// One of the member's own tasks died, so the process should end.
#[derive(Debug, thiserror::Error)]
#[error("a task of the cluster died")]
pub struct TaskDied;

impl Member {
    /// Makes `aggregator`, which is not running yet, one of those on the NATS of `settings`. The others show it as `host`.
    pub fn new(aggregator: &Aggregator, settings: Settings, monitors: Vec<Monitor>, host: String) -> Self {
        let id = fastrand::u64(1..);
        let connector = Connector::new(settings, format!("matchspool aggregator {host}"));
        let link = Arc::new(Link::new(id, host));
        let node = Node { replica: aggregator.join(id, link.clone()), link, spool_folder: std::env::temp_dir() };
        Self { node, connector, monitors }
    }

    /// Has the results that come while it takes a snapshot wait in `folder`, and not in the system's temporary one.
    #[must_use]
    pub fn spooling_in(mut self, folder: PathBuf) -> Self {
        self.node.spool_folder = folder;
        self
    }

    /// Works until `shutdown`, and then hands its share to the others.
    pub async fn run(self, shutdown: CancellationToken) -> std::result::Result<(), TaskDied> {
        if shutdown.run_until_cancelled(self.persist()).await.is_some() {
            return Err(TaskDied);
        }
        if let Some(session) = self.node.link.session() {
            let leaving = async {
                deliveries::finish(&self.node, &session).await?;
                Bucket::open(&session).await?.leave(&self.node).await
            };
            // Failing that, the leases expire.
            let _ = timeout(LEAVING_TIME, leaving).await;
        }
        Ok(())
    }

    /// Returns only if a task has died.
    async fn persist(&self) {
        loop {
            let closed = Error::Nats { action: "stay connected to NATS", cause: "the client has closed".into() };
            let error = self.session().await.err().unwrap_or(closed);
            if matches!(error, Error::Died) {
                return;
            }
            self.node.link.note_failure(&error);
            self.connector.give_up(&error).await;
            sleep(BACKOFF.wait(1, fastrand::u64(..))).await;
        }
    }

    async fn session(&self) -> Result<()> {
        let (node, session) = (&self.node, &self.connector.open().await?);
        let bucket = Bucket::open(session).await?;
        node.link.note_session(session.clone());
        tokio::select! {
            ended = take_part(node, session) => ended,
            ended = bucket.run(node) => ended,
            ended = self.hear_collectors(session) => ended,
            ended = self.inspect(session) => ended,
            () = orphans::delete_all(node, session) => Ok(()),
        }
    }

    async fn hear_collectors(&self, session: &Session) -> Result<()> {
        let mut reports = session.client.subscribe(COLLECTORS).await.map_err(failed_to("subscribe in NATS"))?;
        while let Some(report) = reports.next().await {
            if let Ok(status) = CollectorStatus::decode(report.payload) {
                self.node.replica.note_collector(status);
            }
        }
        Ok(())
    }

    async fn inspect(&self, session: &Session) -> Result<()> {
        loop {
            let syncing = safety::syncing_weaknesses(&self.monitors).await;
            for _ in 0..INSPECTION_INTERVAL.as_secs() {
                self.node.link.note_weaknesses([session.weaknesses(), syncing.clone()].concat());
                sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

/// Follows the log and works for the cluster, and starts from a snapshot whenever it cannot go on otherwise.
async fn take_part(node: &Node, session: &Session) -> Result<()> {
    follower::enter(node, session).await?;
    node.link.note_entered(session.results.id);
    loop {
        let ended = tokio::select! {
            ended = follower::run(node, session) => ended,
            ended = worker::run(node, session) => ended,
            ended = deliveries::run(node, session) => ended,
            ended = snapshots::keep(node, session) => ended,
            ended = handover::give_when_asked(node, session) => ended,
            ended = catching_up::watch_for_damage(node, session) => ended,
        };
        let Err(error @ (Error::AgedOut(_) | Error::Damaged)) = ended else { return ended };
        node.link.note_out_of_step(&error.to_string());
        catching_up::or_fail(node, session).await?;
    }
}
