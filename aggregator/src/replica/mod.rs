//! An aggregator as one of several that follow the same log. The log itself, and who works on what, are the caller's.
//!
//! Sources are spread over [`PARTITIONS`]. A partition's owner runs intake without committing anything, and appends
//! what that came to as a *step*: the findings, the ledger entries, the changed rows and the input's position. Every
//! replica, the owner too, then applies the log in order. These follow:
//!
//! - Each replica has all views, all sinks' outboxes and every partition's intake rows, so any can take over at once.
//! - A step names the last entry that changed each of its partitions. If another has since, every replica passes over
//!   it. So two aggregators that both think they own a partition waste work, and harm nothing.
//! - An entry is applied by its author's clock, so replicas with the same settings make the same items.

mod copy;
mod entry;
mod position;
mod sinks;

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
pub use copy::Import;
pub(crate) use copy::LOCAL_TABLES;
use matchspool_proto::{
    hash_player_id,
    v1::{CollectorStatus, ForwardRequest},
};
use matchspool_queue::Result;
use parking_lot::Mutex;
pub(crate) use position::is_member;
pub use position::{Admission, Cursor, Position, leave};
use prost::Message;
use serde_json::Value;
use tokio::sync::oneshot;

pub use crate::intake::{PARTITIONS, partition_of};
use crate::{
    Aggregator, Engine, Item,
    engine::Context,
    erasure,
    intake::{self, Intake, Scope},
    ledger::Tally,
    now_ms,
    replica::entry::{Body, Entry, Erasure, Packed, Step, VERSION},
    results::Results,
    sinks::{dead_letters::Disposal, outbox},
};

/// How long an operator's request waits for its entry to come back through the log.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// Succeeds once something is durable in the cluster. The error is for people.
pub type Appending<'a> = Pin<Box<dyn Future<Output = std::result::Result<(), String>> + Send + 'a>>;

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
}

/// What a cluster asks of an aggregator. Calls that return a store's result block.
#[derive(Clone)]
pub struct Replica {
    aggregator: Aggregator,
    membership: Arc<Membership>,
}

/// What waits in one partition.
#[derive(Debug)]
pub struct Input {
    /// Below [`PARTITIONS`].
    pub partition: u32,
    /// The partition's cursor, moved past `batches`.
    pub cursor: Cursor,
    /// Each an encoded `AdmittedBatch`.
    pub batches: Vec<Bytes>,
}

/// Why a replica did not apply all that it was given.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FollowError {
    /// Nothing was applied.
    #[error("cannot store: {0}")]
    Store(#[from] matchspool_queue::Error),
    /// Everything before this entry was applied.
    #[error("result {0} is from a newer release; upgrade this aggregator")]
    Newer(u64),
}

pub(crate) struct Membership {
    pub(crate) cluster: Arc<dyn Cluster>,
    /// What this replica's own steps added to the ledger, so that the replicas' metrics add up.
    pub(crate) counted: Mutex<Tally>,
    id: u64,
    requests: AtomicU64,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Value>>>,
}

/// What applying one entry came to.
#[derive(Default)]
struct Outcome {
    items: Vec<Item>,
    answer: Value,
}

impl Aggregator {
    /// Makes this aggregator a replica, before it is run. `id` is not zero, and new with each start.
    pub fn join(&self, id: u64, cluster: Arc<dyn Cluster>) -> Replica {
        let new = || {
            Arc::new(Membership {
                cluster,
                counted: Mutex::default(),
                id,
                requests: 1.into(),
                waiting: Mutex::default(),
            })
        };
        let replica = Replica { aggregator: self.clone(), membership: self.0.membership.get_or_init(new).clone() };
        replica.sinks().iter().for_each(|sink| replica.lease_sink(sink, 0));
        replica
    }

    pub(crate) fn replica(&self) -> Option<Replica> {
        Some(Replica { aggregator: self.clone(), membership: self.0.membership.get()?.clone() })
    }
}

impl Replica {
    /// Runs intake on `inputs`, one for each partition that is this replica's, and returns the step to append, if there
    /// was anything to do. Time before `listening_since_ms` does not count as a server's silence.
    pub fn step(&self, inputs: &[Input], listening_since_ms: i64, now_ms: i64) -> Result<Option<Bytes>> {
        let (store, config) = (self.engine().store(), self.engine().config());
        let scope = Scope::of(inputs.iter().map(|input| input.partition));
        let has_batches = inputs.iter().any(|input| !input.batches.is_empty());
        if !has_batches && !store.read(|txn| intake::has_chores(txn, scope, now_ms))? {
            return Ok(None);
        }

        let tally = Tally::default();
        let (findings, rows) = store.rehearse(|txn| {
            let mut intake = Intake::new(Context { txn, config, tally: &tally, now_ms }, scope);
            let mut findings = Vec::new();
            for batch in inputs.iter().flat_map(|input| &input.batches) {
                findings.extend(intake.take(batch)?.into_iter().map(Packed::new));
            }
            intake.read_obituaries()?;
            findings.extend(intake.close_due_matches(listening_since_ms)?.into_iter().map(Packed::new));
            intake.finish()?;
            Ok(findings)
        })?;
        let partitions = inputs.iter().map(|input| (input.partition, input.cursor)).collect();
        Ok(Some(self.entry(Body::Step(Step { partitions, rows, ledger: tally.export(), findings }), 0, now_ms)))
    }

    /// The entry that one replica should append about once a minute.
    pub fn ageing(&self, now_ms: i64) -> Bytes {
        self.entry(Body::Ageing(()), 0, now_ms)
    }

    /// Applies the log's next `entries`, each with its sequence number, in one transaction.
    pub fn follow(&self, entries: Vec<(u64, Bytes)>) -> std::result::Result<(), FollowError> {
        let (mut newer, counted) = (None, Tally::default());
        let outcomes = self.engine().write(0, |context| {
            let mut position = Position::load(context.txn)?;
            let mut outcomes = Vec::new();
            for (sequence, encoded) in entries {
                let entry = Entry::decode(encoded).unwrap_or_else(|error| {
                    tracing::error!(sequence, %error, "passing over a result that does not decode");
                    Entry::default()
                });
                if entry.version > VERSION {
                    newer = Some(FollowError::Newer(sequence));
                    break;
                }
                // After a commit that was reported as failed, it may have been applied all the same.
                if sequence > position.sequence {
                    position.sequence = sequence;
                    let (is_own, tally) = (entry.author == self.id(), Tally::default());
                    let outcome =
                        apply(Context { now_ms: entry.now_ms, tally: &tally, ..context }, &mut position, entry.body)?;
                    context.tally.absorb(&tally);
                    if is_own {
                        counted.absorb(&tally);
                    }
                    outcomes.push((is_own, entry.request, outcome));
                }
            }
            position.save(context.txn)?;
            Ok(outcomes)
        })?;

        self.membership.counted.lock().absorb(&counted);
        let (shared, mut all_items) = (&self.aggregator.0, Vec::new());
        for (is_own, request, Outcome { items, answer }) in outcomes {
            if is_own {
                shared.meter.lock().observe(&items, now_ms());
            }
            all_items.extend(items);
            if is_own && let Some(waiting) = self.membership.waiting.lock().remove(&request) {
                // It fails only if the request has timed out.
                let _ = waiting.send(answer);
            }
        }
        shared.announce(all_items);
        // Replayed dead letters are no items, and yet give a sink work.
        shared.outlets.iter().for_each(|outlet| outlet.wake());
        newer.map_or(Ok(()), Err)
    }

    /// Why it cannot apply anything just now, if there is a reason.
    pub fn trouble(&self) -> Option<String> {
        self.engine().trouble()
    }

    /// A collector has said how it is doing.
    pub fn note_collector(&self, status: CollectorStatus) {
        self.aggregator.0.note_collector(status, now_ms());
    }

    /// Like [`Engine::erase_player`], on every replica.
    pub(crate) async fn erase_player(&self, project: String, player_id: &str) -> std::result::Result<Value, String> {
        let player_id = hash_player_id(&self.engine().config().project(&project).namespace, player_id);
        self.request(Body::Erasure(Erasure { project, player_id })).await
    }

    /// Has every replica do what an operator asked of this one, and returns this one's answer.
    async fn request(&self, body: Body) -> std::result::Result<Value, String> {
        let Membership { cluster, requests, waiting, .. } = &*self.membership;
        let (request, (sender, answer)) = (requests.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        waiting.lock().retain(|_, sender| !sender.is_closed());
        waiting.lock().insert(request, sender);
        cluster.append(self.entry(body, request, now_ms())).await?;
        let answer = tokio::time::timeout(REQUEST_TIMEOUT, answer).await.ok().and_then(std::result::Result::ok);
        answer.ok_or_else(|| "the cluster has the request, and this aggregator has not reached it yet".into())
    }

    fn engine(&self) -> &Engine {
        self.aggregator.engine()
    }

    fn id(&self) -> u64 {
        self.membership.id
    }

    fn entry(&self, body: Body, request: u64, now_ms: i64) -> Bytes {
        Entry { version: VERSION, author: self.id(), now_ms, request, body: Some(body) }.encode_to_vec().into()
    }
}

/// `position` is at the entry already.
fn apply(context: Context<'_>, position: &mut Position, body: Option<Body>) -> Result<Outcome> {
    match body {
        Some(Body::Step(step)) => return apply_step(context, position, step),
        Some(Body::Ageing(())) => {
            position.fence_all();
            intake::forget_idle_sources(context)?;
        }
        Some(Body::Delivery(delivery)) => sinks::apply_delivery(context, position, delivery)?,
        Some(Body::Erasure(Erasure { project, player_id })) => {
            position.fence_all();
            return Ok(Outcome { answer: erasure::erase(context, &project, &player_id)?, ..Outcome::default() });
        }
        Some(Body::Replay(selection)) => return sinks::dispose(context, position, &selection, Disposal::Replay),
        Some(Body::Discard(selection)) => return sinks::dispose(context, position, &selection, Disposal::Discard),
        Some(Body::Founding(_)) | None => {}
    }
    Ok(Outcome::default())
}

fn apply_step(context: Context<'_>, position: &mut Position, step: Step) -> Result<Outcome> {
    if step.partitions.iter().any(|(partition, cursor)| cursor.fence != position.cursor(*partition).fence) {
        tracing::debug!(position.sequence, "passing over a step that another has overtaken");
        return Ok(Outcome::default());
    }
    let fence = position.sequence;
    position.partitions.extend(step.partitions.into_iter().map(|(it, cursor)| (it, Cursor { fence, ..cursor })));

    intake::adopt_rows(context.txn, step.rows)?;
    context.tally.absorb(&Tally::import(step.ledger));
    let mut results = Results::new(context);
    step.findings.into_iter().try_for_each(|packed| results.publish(packed.unpack(context.config)))?;
    let items = results.finish()?;
    sinks::noting_queued(context, position, || outbox::enqueue(context, &items, fence))?;
    Ok(Outcome { items, ..Outcome::default() })
}
