//! How an aggregator stands with its cluster: what its tasks tell each other, and what it answers when asked.

use std::{collections::BTreeMap, time::Duration};

use bytes::Bytes;
use matchspool_aggregator::replica::{Appending, Cluster, PartitionEnds, Snapshot, SnapshotError, StoreFill};
use matchspool_proto::v1::ForwardRequest;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{
    sync::{Notify, watch},
    time::Instant,
};

use crate::{
    error::{Error, Result},
    presence::{Presence, Taking},
    results, safety,
    session::Session,
    uplink,
};

/// An aggregator is in step if it has applied all that the stream held this long ago.
const MAX_LAG: Duration = Duration::from_secs(15);

pub(crate) struct Link {
    pub(crate) id: String,
    host: String,
    /// The last message of the results stream that the aggregator has dealt with.
    pub(crate) applied: watch::Sender<u64>,
    /// Has its presence written at once.
    pub(crate) has_news: Notify,
    /// All that are there, itself included. It is empty until the leases have been read.
    members: watch::Sender<Vec<Presence>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    session: Option<Session>,
    /// The log in which the aggregator last found a place.
    entered_log: Option<u64>,
    /// The aggregator has applied all that the stream held at this time.
    in_step_at: Option<Instant>,
    /// What has gone wrong since.
    failure: Option<String>,
    end: u64,
    leases: BTreeMap<Lease, Instant>,
    taking: Option<Taking>,
    /// A stored snapshot that has turned out to be damaged.
    failed_snapshot: Option<Snapshot>,
    weaknesses: Vec<String>,
    /// Why it cannot reach the shared segments, if its settings are the reason.
    object_store_mismatch: Option<String>,
    used_bytes: u64,
    room_bytes: u64,
}

/// Work that one aggregator at a time does.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lease {
    Partition(u32),
    Sink(String),
}

/// While it lives, the aggregator's presence says what it is taking.
pub(crate) struct Announcement<'a>(&'a Link);

impl Link {
    pub(crate) fn new(id: u64, host: String) -> Self {
        let (applied, has_news, members, state) = Default::default();
        Self { id: format!("{id:016x}"), host, applied, has_news, members, state }
    }

    pub(crate) fn session(&self) -> Option<Session> {
        self.state.lock().session.clone()
    }

    /// Fails until the aggregator has a place in the log, since a new log's first entry must be the one that founds it.
    pub(crate) async fn append_in(&self, session: &Session, entry: Bytes) -> Result<u64> {
        if self.state.lock().entered_log != Some(session.results.id) {
            return Err(Error::Mismatch("this aggregator does not follow the cluster's results yet".into()));
        }
        results::append(session, entry).await
    }

    pub(crate) fn is_in_step(&self) -> bool {
        self.state.lock().is_in_step()
    }

    /// Returns once the aggregators that are there fulfil `condition`.
    pub(crate) async fn until_members(&self, mut condition: impl FnMut(&[Presence]) -> bool) {
        // It fails only without a sender, and this has one.
        let _ = self.members.subscribe().wait_for(|members| !members.is_empty() && condition(members)).await;
    }

    pub(crate) async fn members_once_known(&self) -> Vec<Presence> {
        self.until_members(|_| true).await;
        self.members.borrow().clone()
    }

    /// Whether it has the work that belongs to no partition, which falls to the owner of the first.
    pub(crate) fn has_common_work(&self) -> bool {
        self.partitions().contains(&0)
    }

    /// Those that this aggregator holds.
    pub(crate) fn partitions(&self) -> Vec<u32> {
        self.presence().partitions
    }

    /// It lacks what only the store knows.
    pub(crate) fn presence(&self) -> Presence {
        let state = self.state.lock();
        let mut presence = Presence {
            id: self.id.clone(),
            host: self.host.clone(),
            in_step: state.is_in_step(),
            applied: *self.applied.borrow(),
            used_bytes: state.used_bytes,
            room_bytes: state.room_bytes,
            is_astray: state.object_store_mismatch.is_some(),
            taking: state.taking.clone(),
            ..Presence::default()
        };
        for (lease, _) in state.leases.iter().filter(|(_, until)| state.is_in_step() && **until > Instant::now()) {
            match lease {
                Lease::Partition(number) => presence.partitions.push(*number),
                Lease::Sink(name) => presence.sinks.push(name.clone()),
            }
        }
        presence
    }

    pub(crate) fn announce(&self, taking: Taking) -> Announcement<'_> {
        self.state.lock().taking = Some(taking);
        self.has_news.notify_one();
        Announcement(self)
    }

    pub(crate) fn has_failed(&self, snapshot: &Snapshot) -> bool {
        self.state.lock().failed_snapshot.as_ref() == Some(snapshot)
    }

    /// A piece of `snapshot` could not be read. Unless the object store is to blame, the snapshot is not tried again.
    pub(crate) fn note_failed_snapshot(&self, snapshot: &Snapshot, error: &Error) {
        if matches!(error, Error::Snapshot(SnapshotError::Files(cause)) if cause.suspect_path().is_some()) {
            self.state.lock().failed_snapshot = Some(snapshot.clone());
        }
    }

    pub(crate) fn note_session(&self, session: Session) {
        self.members.send_replace(Vec::new());
        self.state.lock().session = Some(session);
    }

    pub(crate) fn note_entered(&self, log: u64) {
        self.state.lock().entered_log = Some(log);
    }

    pub(crate) fn note_failure(&self, error: &Error) {
        let (mut state, cause) = (self.state.lock(), error.to_string());
        // An outage fails in many ways, and one line says enough about it.
        if state.failure.is_none() || (!matches!(error, Error::Nats { .. }) && state.failure.as_ref() != Some(&cause)) {
            tracing::warn!(cause, "cannot follow the cluster; trying again");
        }
        (state.session, state.failure) = (None, Some(cause));
    }

    pub(crate) fn note_in_step(&self, at: Instant) {
        let mut state = self.state.lock();
        if state.failure.take().is_some() || state.in_step_at.is_none() {
            tracing::info!("in step with the cluster");
            self.has_news.notify_one();
        }
        state.in_step_at = Some(at);
    }

    pub(crate) fn note_out_of_step(&self, cause: &str) {
        let mut state = self.state.lock();
        state.in_step_at = None;
        state.failure.get_or_insert_with(|| cause.into());
    }

    pub(crate) fn note_end(&self, end: u64) {
        self.state.lock().end = end;
    }

    pub(crate) fn note_lease(&self, lease: Lease, until: Option<Instant>) {
        let leases = &mut self.state.lock().leases;
        match until {
            Some(until) => leases.insert(lease, until),
            None => leases.remove(&lease),
        };
    }

    pub(crate) fn note_members(&self, members: Vec<Presence>) {
        self.members.send_replace(members);
    }

    pub(crate) fn note_weaknesses(&self, weaknesses: Vec<String>) {
        let mut state = self.state.lock();
        safety::warn_of_new(&weaknesses, &state.weaknesses);
        state.weaknesses = weaknesses;
    }

    pub(crate) fn note_object_store_mismatch(&self, mismatch: Option<String>) {
        let known = std::mem::replace(&mut self.state.lock().object_store_mismatch, mismatch.clone());
        if let Some(cause) = mismatch.filter(|cause| known.as_ref() != Some(cause)) {
            tracing::warn!(cause, "cannot read the cluster's events");
        }
    }

    fn connected(&self) -> std::result::Result<Session, String> {
        let state = self.state.lock();
        state.session.clone().ok_or_else(|| state.failure.clone().unwrap_or_else(|| "connecting to NATS".into()))
    }
}

impl Drop for Announcement<'_> {
    fn drop(&mut self) {
        self.0.state.lock().taking = None;
    }
}

impl State {
    fn is_in_step(&self) -> bool {
        self.in_step_at.is_some_and(|at| at.elapsed() < MAX_LAG)
    }
}

impl Cluster for Link {
    fn trouble(&self) -> Option<String> {
        let state = self.state.lock();
        let out_of_step = (!state.is_in_step())
            .then(|| state.failure.clone().unwrap_or_else(|| "catching up with the cluster".into()));
        out_of_step.or_else(|| state.object_store_mismatch.clone())
    }

    fn status(&self) -> Value {
        let presence = self.presence();
        let (state, mut status) = (self.state.lock(), presence.for_status());
        status["connected"] = state.session.is_some().into();
        status["behind"] = state.end.saturating_sub(presence.applied).into();
        status["lastFailure"] = state.failure.clone().into();
        status["warnings"] = state.weaknesses.iter().chain(&state.object_store_mismatch).cloned().collect();
        status["aggregators"] = self.members.borrow().iter().map(Presence::for_status).collect();
        status
    }

    fn forward(&self, request: ForwardRequest) -> Appending<'_> {
        Box::pin(async { uplink::forward(&self.connected()?, request).await.map_err(|error| error.to_string()) })
    }

    fn append(&self, entry: Bytes) -> Appending<'_> {
        Box::pin(async { self.append_in(&self.connected()?, entry).await.map(drop).map_err(|error| error.to_string()) })
    }

    fn partition_ends(&self) -> PartitionEnds<'_> {
        // Without NATS, the request that is about to be made fails and says why.
        Box::pin(async {
            let Some(session) = self.session() else { return Vec::new() };
            session.partition_ends().await.unwrap_or_default()
        })
    }

    fn note_fill(&self, used_bytes: u64, room_bytes: u64) {
        let mut state = self.state.lock();
        (state.used_bytes, state.room_bytes) = (used_bytes, room_bytes);
    }

    fn note_tail(&self) {
        self.has_news.notify_one();
    }

    fn stores_to_watch(&self) -> Option<Vec<StoreFill>> {
        let fill = |it: &Presence| StoreFill {
            service: format!("aggregator {}", it.host),
            used_bytes: it.used_bytes,
            room_bytes: it.room_bytes,
        };
        self.has_common_work().then(|| self.members.borrow().iter().filter(|it| it.room_bytes > 0).map(fill).collect())
    }
}
