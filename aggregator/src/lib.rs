//! The aggregator: applies each batch once, in any order, and turns it into scored matches, views and exports.
//!
//! A batch passes three stages in one transaction. `intake` keeps what belongs to one source: which batches have
//! come, and its open matches. `results` keeps what belongs to a whole project: item keys and match revisions. It
//! hands [`Item`]s to the `views`, which the API reads, and to the sinks. [`Engine`] is all of that without a socket
//! or a clock, and [`Aggregator`] is the shell around it.

mod api;
mod cached;
mod config;
mod dashboard;
mod engine;
mod erasure;
mod intake;
mod item;
mod ledger;
mod link;
mod metrics;
mod origin;
pub mod otlp;
mod render;
pub mod replica;
mod results;
mod retention;
mod seen;
pub mod sinks;
mod views;

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
    time::Duration,
};

use bytes::Bytes;
pub use config::{Config, ProjectSettings};
pub use engine::{Engine, FORMAT};
pub use item::{Item, ItemKind};
pub use ledger::LedgerLine;
use matchspool_proto::{
    Key,
    v1::{CollectorStatus, ForwardRequest},
};
use matchspool_queue::GroupCommit;
pub use metrics::reference as metrics_reference;
pub use origin::Origin;
use parking_lot::Mutex;
pub use retention::{DataKind, Limit, Retention};
use tokio::sync::broadcast;
use tokio_util::sync::CancellationToken;

/// Commits start this far apart when many collectors forward a little each.
const COMMIT_SPACING: Duration = Duration::from_millis(20);

/// What the items of one commit may take.
const COMMIT_MEMORY_BYTES: usize = 16 << 20;

/// How often matches are closed and old data is removed.
const MAINTENANCE_INTERVAL: Duration = Duration::from_secs(1);

/// A collector that has been silent this long is no longer listed.
const COLLECTOR_MEMORY_MS: i64 = 60 * 60 * 1000;
const MAX_COLLECTORS: usize = 1024;

/// An aggregator. Serve its routes, and [`run`](Self::run) it. Clones are the same aggregator.
#[derive(Clone)]
pub struct Aggregator(Arc<Shared>);

/// One of the aggregator's own tasks died, so the process should end.
#[derive(Debug, thiserror::Error)]
#[error("the aggregator's {0} died")]
pub struct TaskDied(&'static str);

struct Shared {
    engine: Engine,
    commits: GroupCommit<Vec<Bytes>>,
    /// The items of each commit, once it is durable.
    committed: broadcast::Sender<Arc<[Item]>>,
    outlets: Vec<sinks::delivery::Outlet>,
    meter: Mutex<metrics::Meter>,
    baseline: metrics::Baseline,
    /// Set while metrics are exported over OTLP.
    metric_exports: Mutex<Option<otlp::Exports>>,
    /// Set if it is one of a cluster.
    membership: OnceLock<Arc<replica::Membership>>,
    /// What each collector last said of itself, and when.
    collectors: Mutex<BTreeMap<String, (i64, CollectorStatus)>>,
    tails: api::Tails,
}

impl Aggregator {
    /// An aggregator around `engine`.
    pub fn new(engine: Engine) -> Self {
        Self(Arc::new(Shared {
            outlets: engine.config().sinks.iter().map(sinks::delivery::Outlet::new).collect(),
            meter: Mutex::new(metrics::Meter::new(engine.config().max_metric_series)),
            baseline: metrics::Baseline::new(&engine, now_ms()),
            metric_exports: Mutex::default(),
            engine,
            commits: GroupCommit::default(),
            committed: broadcast::Sender::new(16),
            membership: OnceLock::new(),
            collectors: Mutex::default(),
            tails: api::Tails::default(),
        }))
    }

    /// The link service, for the intake listener. With a `key`, every request must be signed with it.
    pub fn link_routes(&self, key: Option<Key>) -> tonic::service::Routes {
        link::routes(self.clone(), key)
    }

    /// The routes of the API listener. The caller guards them.
    pub fn api_routes(&self) -> axum::Router {
        api::routes(self.clone()).merge(dashboard::routes(self.clone()))
    }

    /// The state and the logic underneath.
    pub fn engine(&self) -> &Engine {
        &self.0.engine
    }

    /// Why it is not ready, if it is not.
    pub fn trouble(&self) -> Option<String> {
        self.0.engine.trouble().or_else(|| self.0.membership.get()?.cluster.trouble())
    }

    /// Follows the items as they are committed. A reader that falls behind misses some.
    pub fn subscribe(&self) -> broadcast::Receiver<Arc<[Item]>> {
        self.0.committed.subscribe()
    }

    /// Takes a collector's request, and succeeds once its batches are committed.
    pub async fn intake(&self, request: ForwardRequest) -> Result<(), String> {
        if let Some(membership) = self.0.membership.get() {
            return membership.cluster.forward(request).await;
        }
        if let Some(status) = request.collector {
            self.0.note_collector(status, now_ms());
        }
        if let Some(trouble) = self.0.engine.trouble() {
            return Err(trouble);
        }
        if request.batches.is_empty() {
            return Ok(());
        }
        let bytes = request.batches.iter().map(Bytes::len).sum();
        let commit = self.0.commits.submit(request.batches, bytes).await;
        commit.wait().await.map_err(|error| format!("cannot store: {error}"))
    }

    /// Applies and exports until `shutdown`, and then commits what it has taken.
    pub async fn run(self, shutdown: CancellationToken) -> Result<(), TaskDied> {
        let mut writer = tokio::task::spawn_blocking({
            let shared = self.0.clone();
            move || shared.write()
        });
        tokio::select! {
            () = shutdown.cancelled() => {}
            _ = &mut writer => return Err(TaskDied("writer")),
        }
        self.0.commits.close();
        self.0.tails.close();
        writer.await.map_err(|_| TaskDied("writer"))
    }
}

impl Shared {
    fn write(&self) {
        let mut maintained = std::time::Instant::now();
        self.commits.run(COMMIT_SPACING, MAINTENANCE_INTERVAL, |requests| {
            // The store logs a failure, and what was due is due again next time.
            if maintained.elapsed() >= MAINTENANCE_INTERVAL {
                maintained = std::time::Instant::now();
                self.count_and_announce(self.engine.maintain(now_ms()).unwrap_or_default());
            }
            let mut batches = &requests.concat()[..];
            while !batches.is_empty() {
                self.count_and_announce(self.engine.apply_some(&mut batches, COMMIT_MEMORY_BYTES, now_ms())?);
            }
            Ok(())
        });
    }

    fn count_and_announce(&self, items: Vec<Item>) {
        self.meter.lock().observe(&items, now_ms());
        self.announce(items);
    }

    fn announce(&self, items: Vec<Item>) {
        if !items.is_empty() {
            self.outlets.iter().for_each(|outlet| outlet.notice(&items));
            // It fails only when nobody listens.
            let _ = self.committed.send(items.into());
        }
    }

    fn note_collector(&self, status: CollectorStatus, now_ms: i64) {
        let mut collectors = self.collectors.lock();
        collectors.retain(|_, (seen_ms, _)| now_ms - *seen_ms < COLLECTOR_MEMORY_MS);
        if collectors.len() < MAX_COLLECTORS || collectors.contains_key(&status.id) {
            collectors.insert(status.id.clone(), (now_ms, status));
        }
    }
}

fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
