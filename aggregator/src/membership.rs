//! What an aggregator has of the cluster that it is one of.

use std::{
    collections::HashMap,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use bytes::Bytes;
use matchspool_alerts::StoreFill;
use matchspool_model::{
    Cursor,
    command::{Command, Entry},
};
use matchspool_proto::v1::ForwardRequest;
use matchspool_state::Answer;
use parking_lot::Mutex;
use prost::Message;
use serde_json::Value;
use tokio::sync::oneshot;

use crate::errors::Error;

/// How long an operator's request waits for its entry to come back through the log.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// Succeeds once something is durable in the cluster. The error is for people.
pub type Appending<'a> = Pin<Box<dyn Future<Output = Result<(), String>> + Send + 'a>>;

/// See [`Cluster::partition_ends`].
#[doc(hidden)]
pub type PartitionEnds<'a> = Pin<Box<dyn Future<Output = Vec<(u32, Cursor)>> + Send + 'a>>;

/// What an aggregator asks of its cluster.
pub trait Cluster: Send + Sync + 'static {
    /// Why this aggregator is not in step with the others, if it is not.
    fn trouble(&self) -> Option<String>;

    /// The `cluster` of `/api/v1/status`.
    fn status(&self) -> Value;

    /// Hands a collector's batches to their partitions.
    fn forward(&self, request: ForwardRequest) -> Appending<'_>;

    /// Adds an entry to the log.
    fn append(&self, entry: Bytes) -> Appending<'_>;

    /// For each partition that has batches waiting: the cursor that the log must reach to have taken them.
    #[doc(hidden)]
    fn partition_ends(&self) -> PartitionEnds<'_> {
        Box::pin(async { Vec::new() })
    }

    /// Tells the others how full this aggregator's store is.
    #[doc(hidden)]
    fn note_fill(&self, _used_bytes: u64, _room_bytes: u64) {}

    /// Tells the others at once that this aggregator wants their events, since a tail has been opened.
    #[doc(hidden)]
    fn note_tail(&self) {}

    /// How full every aggregator's store is, if this is the one that raises the alerts.
    #[doc(hidden)]
    fn stores_to_watch(&self) -> Option<Vec<StoreFill>> {
        None
    }
}

pub(crate) struct Membership {
    pub(crate) cluster: Arc<dyn Cluster>,
    /// What this run of the aggregator is called as the author of entries.
    pub(crate) id: u64,
    last_request: AtomicU64,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Answer>>>,
}

impl Membership {
    pub(crate) fn new(id: u64, cluster: Arc<dyn Cluster>) -> Self {
        Self { cluster, id, last_request: AtomicU64::new(0), waiting: Mutex::default() }
    }

    /// An entry by this aggregator.
    pub(crate) fn entry(&self, commands: impl IntoIterator<Item = Command>, now_ms: i64) -> Entry {
        let mut entry = Entry::new(now_ms, commands);
        entry.author = self.id;
        entry
    }

    /// Has every replica apply `entry`, and returns what its one command had to say on this one.
    pub(crate) async fn request(&self, mut entry: Entry) -> Result<Answer, Error> {
        let (sender, answer) = oneshot::channel();
        entry.author = self.id;
        entry.request = self.last_request.fetch_add(1, Ordering::Relaxed) + 1;
        self.waiting.lock().retain(|_, sender| !sender.is_closed());
        self.waiting.lock().insert(entry.request, sender);

        self.cluster.append(entry.encode_to_vec().into()).await.map_err(Error::Cluster)?;
        let answered = tokio::time::timeout(REQUEST_TIMEOUT, answer).await;
        answered.ok().and_then(Result::ok).ok_or(Error::Behind)
    }

    /// One of this aggregator's entries has been applied.
    pub(crate) fn answer(&self, request: u64, answer: Answer) {
        if let Some(waiting) = self.waiting.lock().remove(&request) {
            // `send` fails only when the request has timed out.
            let _ = waiting.send(answer);
        }
    }
}
