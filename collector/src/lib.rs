//! The collector: admits signed batches, acks them once they are fsynced, and forwards them to an aggregator.
//!
//! It never opens the payload of a batch that an SDK has sent. [`admit`] decides and [`Backlog`] stores, both without a socket or a
//! clock; the rest of the crate is the shell around them.

mod admission;
mod backlog;
mod config;
mod damage;
mod forwarder;
mod grpc;
mod http;
mod keyring;
mod memory;
mod metrics;
mod rate;
mod receipts;
mod spans;
mod uplink;

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

pub use admission::{Admission, Admitted, Retry, admit};
pub use backlog::{Backlog, FORMAT, Shipment, inherit_batches};
pub use config::{ApiKey, Config, HttpSignature, Project};
pub use keyring::{Credential, Keyring, KeyringError};
use matchspool_queue::{Commit, GroupCommit};
use matchspool_scoring::Rules;
use parking_lot::RwLock;
use prometheus_client::registry::Registry;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
pub use uplink::{GrpcUplink, Uplink};

use crate::metrics::Metrics;

/// Commits start this far apart under load. It halves the CPU cost of many light streams.
const COMMIT_SPACING: Duration = Duration::from_millis(10);

/// How often an idle writer deletes what was forwarded and tends the store.
const IDLE_TICK: Duration = Duration::from_millis(250);

/// How often old receipts are removed.
const RECEIPT_SWEEP: Duration = Duration::from_secs(10);

/// With a batch waiting for this long, forwarding is behind.
const BEHIND: Duration = Duration::from_secs(30);

/// A collector. Serve its routes, and [`run`](Self::run) it. Clones are the same collector.
#[derive(Clone)]
pub struct Collector {
    shared: Arc<Shared>,
    ingest: Arc<http::Ingest>,
}

/// One of the collector's own tasks died, so the process should end.
#[derive(Debug, thiserror::Error)]
#[error("the collector's {0} died")]
pub struct TaskDied(&'static str);

/// How far a [drain](Collector::drain) has come.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct DrainProgress {
    /// The next hop has every batch, and no more can be stored.
    pub drained: bool,
    /// The batches that the next hop does not have yet.
    pub waiting_batches: u64,
    /// Whether the last attempt to forward succeeded.
    pub forwarding: bool,
}

struct Shared {
    config: Config,
    keyring: RwLock<Arc<Keyring>>,
    rules: RwLock<Rules>,
    project_rules: RwLock<BTreeMap<String, Rules>>,
    backlog: Backlog,
    commits: GroupCommit<Admitted>,
    /// Wakes the forwarder.
    stored: Notify,
    /// Whether the last attempt to forward succeeded.
    link_up: AtomicBool,
    /// Once cancelled, nothing more is admitted and every stream is told to go away.
    draining: CancellationToken,
    /// Set by the writer during a drain, once it is idle. From then on it stores nothing, not even a batch that passed
    /// admission just before the drain began, so an empty backlog stays empty.
    sealed: AtomicBool,
    metrics: Metrics,
}

impl Collector {
    /// A collector over `backlog`, whose metrics are added to `registry`.
    pub fn new(config: Config, keyring: Keyring, backlog: Backlog, registry: &mut Registry) -> Self {
        let shared = Arc::new(Shared {
            config,
            keyring: RwLock::new(Arc::new(keyring)),
            rules: RwLock::default(),
            project_rules: RwLock::default(),
            backlog,
            commits: GroupCommit::default(),
            stored: Notify::new(),
            link_up: AtomicBool::new(true),
            draining: CancellationToken::new(),
            sealed: AtomicBool::new(false),
            metrics: Metrics::register(registry),
        });
        Self { ingest: Arc::new(http::Ingest::new(shared.clone())), shared }
    }

    /// The ingest service and OTLP's logs service, for the gRPC listener.
    pub fn grpc_routes(&self) -> tonic::service::Routes {
        grpc::routes(self.shared.clone()).merge(http::grpc_routes(self.ingest.clone())).into()
    }

    /// The routes of the HTTP ingest listener.
    pub fn http_routes(&self) -> axum::Router {
        http::routes(self.ingest.clone())
    }

    /// Sets the rules by which HTTP answers warn of unknown modes and metrics. The aggregator scores by its own.
    pub fn set_rules(&self, rules: Rules) {
        *self.shared.rules.write() = rules;
    }

    /// The same, for the projects that have rules of their own.
    pub fn set_project_rules(&self, rules: BTreeMap<String, Rules>) {
        *self.shared.project_rules.write() = rules;
    }

    /// Replaces the keys. An open stream whose key is gone ends at its next batch.
    pub fn set_keyring(&self, keyring: Keyring) {
        *self.shared.keyring.write() = Arc::new(keyring);
    }

    /// The queue.
    pub fn backlog(&self) -> &Backlog {
        &self.shared.backlog
    }

    /// Stops admitting for good, while forwarding goes on.
    pub fn drain(&self) {
        if !self.shared.draining.is_cancelled() {
            tracing::info!("draining: nothing more is taken until a restart");
        }
        self.shared.draining.cancel();
    }

    /// Reads the queue, so it can block.
    pub fn drain_progress(&self) -> matchspool_queue::Result<DrainProgress> {
        let sealed = self.shared.sealed.load(Ordering::Acquire);
        let next = self.shared.backlog.shipment()?;
        Ok(DrainProgress {
            drained: sealed && next.is_none(),
            waiting_batches: next.map_or(0, |shipment| shipment.waiting),
            forwarding: self.shared.link_up.load(Ordering::Relaxed),
        })
    }

    /// Why the collector should not be sent anything, if there is a reason.
    pub fn trouble(&self) -> Option<String> {
        self.shared.draining.is_cancelled().then(|| "draining".into()).or_else(|| self.shared.backlog.trouble())
    }

    /// Stores and forwards until `shutdown`. It then commits what it has taken, and goes on forwarding for as long
    /// as that works, up to the configured drain time.
    pub async fn run(self, uplink: impl Uplink, shutdown: CancellationToken) -> Result<(), TaskDied> {
        let shared = self.shared;
        let mut writer = tokio::task::spawn_blocking({
            let shared = shared.clone();
            move || shared.write()
        });
        let written = CancellationToken::new();
        let mut forwarder = tokio::spawn(forwarder::run(shared.clone(), uplink, written.clone()));

        let died = tokio::select! {
            () = shutdown.cancelled() => None,
            _ = &mut writer => Some(TaskDied("writer")),
            _ = &mut forwarder => Some(TaskDied("forwarder")),
            () = damage::scrub(shared.clone()) => Some(TaskDied("search for damage")),
            () = damage::log_loss(&shared) => None,
        };
        shared.draining.cancel();
        shared.commits.close();
        died.map_or(Ok(()), Err)?;

        writer.await.map_err(|_| TaskDied("writer"))?;
        written.cancel();
        if tokio::time::timeout(shared.config.drain_time, &mut forwarder).await.is_err() {
            forwarder.abort();
        }
        // Failing to save the forwarder's progress only means that some batches are sent twice.
        let _ = tokio::task::spawn_blocking(move || shared.backlog.commit(Vec::new())).await;
        Ok(())
    }
}

impl Shared {
    fn keyring(&self) -> Arc<Keyring> {
        self.keyring.read().clone()
    }

    /// The last step of admission: the key's rate, room on disk, and a place in a commit.
    async fn enqueue(&self, credential: &Credential, admitted: Admitted, now_ms: i64) -> Result<Commit, Retry> {
        self.check_admission(credential, admitted.records, now_ms)?;
        Ok(self.submit(admitted).await)
    }

    fn check_admission(&self, credential: &Credential, records: u64, now_ms: i64) -> Result<(), Retry> {
        let checked = if self.draining.is_cancelled() {
            Err(Retry::Unavailable("the collector is draining".into()))
        } else {
            self.backlog.check_room(&credential.project.name).and_then(|()| credential.take_rate(records, now_ms))
        };
        checked.inspect_err(|retry| self.metrics.retried(retry))
    }

    async fn submit(&self, admitted: Admitted) -> Commit {
        let bytes = admitted.entry.len();
        self.commits.submit(admitted, bytes).await
    }

    fn forwarding_is_healthy(&self) -> bool {
        self.link_up.load(Ordering::Relaxed) && self.metrics.backlog_age() < BEHIND
    }

    fn write(&self) {
        let (mut ticked, mut swept) = (Instant::now(), Instant::now());
        // Without what was stored, receipts are only kept longer.
        let mut expiry = receipts::Expiry::load(self.backlog.store()).unwrap_or_default();
        self.commits.run(COMMIT_SPACING, IDLE_TICK, |batches| {
            expiry.tick(now_ms(), std::mem::replace(&mut ticked, Instant::now()).elapsed());
            let idle = batches.is_empty();
            if idle && self.draining.is_cancelled() {
                self.sealed.store(true, Ordering::Release);
            } else if self.sealed.load(Ordering::Relaxed) {
                return Err(matchspool_queue::Error::Closed);
            }
            let observation = self.metrics.begin_commit(&batches);
            let span = spans::commit(&batches);
            let result = span.in_scope(|| self.backlog.commit(batches)).inspect_err(|_| spans::mark_failed(&span));
            if !idle {
                observation.finish(&result);
                self.stored.notify_one();
            }
            if swept.elapsed() >= RECEIPT_SWEEP {
                swept = Instant::now();
                // A failure shows in the store's own health, and the next sweep tries again.
                let _ = expiry.sweep(self.backlog.store());
            }
            result
        });
    }
}

fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
