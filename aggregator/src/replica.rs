//! An aggregator as one of several that follow the same log. The log itself, and who works on what, are the caller's.
//!
//! Sources are spread over [`PARTITIONS`]. A partition's owner prepares its batches and scores its matches, and appends
//! the commands as a *step*. Every replica, the owner too, then commits the log in order. These follow:
//!
//! - Each replica has all views, all sinks' outboxes and every partition's open matches, so any can take over at once.
//! - A step names the last entry that took from each of its partitions. If another has since, every replica passes
//!   over it. So two aggregators that both think they own a partition waste work, and harm nothing.
//! - A command carries its author's time and its finished scores, so replicas make the same items whatever their
//!   clocks and rules.
//!
//! With an object store, owners also divide the work of storing bulk records: see `division`.

mod division;

use std::{collections::VecDeque, sync::Arc};

use bytes::Bytes;
#[doc(hidden)]
pub use matchspool_alerts::StoreFill;
use matchspool_export::Export;
pub use matchspool_model::{Cursor, PARTITIONS, partition_of};
use matchspool_model::{
    Partitions,
    command::{Command, Entry, LOG_VERSION},
};
use matchspool_prepare::Arrival;
use matchspool_proto::v1::CollectorStatus;
use matchspool_queue::Result;
#[doc(hidden)]
pub use matchspool_sealing::{
    Error as SnapshotError,
    cluster::{Snapshot, Snapshots},
};
use matchspool_sealing::{Sealer, cluster::SharedSealer};
pub use matchspool_state::{Position, membership::Admission};
use matchspool_state::{Queued, State, Trouble, copy, membership, recovery};
use prost::Message;

#[doc(hidden)]
pub use self::division::{BatchTraits, WantedEvents};
pub use crate::membership::{Appending, Cluster, PartitionEnds};
use crate::{
    clock::{Clock, now_ms},
    committer::Committer,
    engine::Engine,
    membership::Membership,
    planner::{Closable, Closings, Planner},
};

/// What a cluster asks of an aggregator. Calls that return a store's result block.
#[derive(Clone)]
pub struct Replica {
    state: Arc<State>,
    sealer: Arc<Sealer>,
    shared: Arc<SharedSealer>,
    planner: Arc<Planner>,
    committer: Arc<Committer>,
    clock: Arc<Clock>,
    export: Arc<Export>,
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
    /// The replica's [`position`](Replica::position) says how far it got. It passes over whatever it is given twice.
    #[error("cannot store: {0}")]
    Store(#[from] matchspool_queue::Error),
    /// Everything before this entry was applied.
    #[error("result {0} is from a newer release; upgrade this aggregator")]
    Newer(u64),
}

/// Takes the pieces of [`Replica::export`] in order. Until it is finished, the replica stands in no log.
pub struct Import {
    state: Arc<State>,
    incoming: copy::Incoming,
}

/// Readies `engine` to run alone. If it was a replica, it can then no longer follow the log from where it was.
pub fn leave(engine: &Engine) -> Result<()> {
    if engine.state.is_member() {
        membership::leave(&engine.state)?;
        engine.sealer.recover_fully(engine.started_ms)?;
    }
    Ok(())
}

/// The size of an encoded `AdmittedBatch` once decompressed, which is what a step's time and memory depend on.
pub fn plain_bytes(batch: &Bytes) -> usize {
    Arrival::new(batch.clone()).plain_bytes()
}

impl Replica {
    /// Prepares `inputs`, one for each partition that is this replica's, and returns the step to append, if there was
    /// anything to do. Time before `listening_since_ms` does not count as a server's silence.
    ///
    /// A step leaves the batches, and with them the cursors, for a later one if the store has no room for them or if
    /// finished matches are waiting to be scored.
    pub fn step(&self, inputs: &[Input], listening_since_ms: i64, now_ms: i64) -> Result<Option<Bytes>> {
        let partitions = Partitions::of(inputs.iter().map(|input| input.partition));
        let batches = inputs.iter().flat_map(|input| &input.batches);
        let (commands, has_taken) = self.close_and_ingest(partitions, batches, listening_since_ms, now_ms)?;
        Ok((!commands.is_empty()).then(|| self.encode_step(commands, if has_taken { inputs } else { &[] }, now_ms)))
    }

    /// The entry that one replica should append when there is one: the next step in forgetting what is old, or in
    /// applying the batches that an earlier release could not read.
    pub fn due_ageing(&self, now_ms: i64) -> Result<Option<Bytes>> {
        let commands = self.planner.ageing(now_ms)?;
        Ok((!commands.is_empty()).then(|| self.encode(commands, now_ms)))
    }

    /// Like [`due_ageing`](Self::due_ageing), for a caller that appends one about once a minute whatever it holds,
    /// and who vouches for `now_ms`.
    pub fn ageing(&self, now_ms: i64) -> Bytes {
        self.state.believe(now_ms);
        // The store logs a failure, and what was due is due again next time.
        self.encode(self.planner.ageing(now_ms).unwrap_or_default(), now_ms)
    }

    /// Applies the log's next `entries`, each with its sequence number, in as many transactions as that takes.
    pub fn follow(&self, entries: Vec<(u64, Bytes)>) -> std::result::Result<(), FollowError> {
        self.follow_at(entries, now_ms())
    }

    /// Why it cannot apply anything just now, if there is a reason.
    pub fn trouble(&self) -> Option<String> {
        // A store that is crowded must go on following, since it is the log that closes matches and releases batches.
        let stops_following = |trouble: &Trouble| matches!(trouble, Trouble::Store(_) | Trouble::DiskFull);
        self.state.trouble().filter(stops_following).map(|trouble| trouble.to_string())
    }

    /// A collector has said how it is doing.
    pub fn note_collector(&self, status: CollectorStatus) {
        self.planner.note_collector(&status);
        self.export.note_collector(status, now_ms());
    }

    /// When this aggregator started or, if its clock has jumped since, what that read just after the jump. The time
    /// before that is no server's silence.
    pub fn clock_steady_since_ms(&self) -> i64 {
        self.clock.read().steady_since_ms
    }

    /// Whether its data was damaged, so that it should take another replica's and offer its own to none. That lasts until
    /// it has a copy, or an operator acknowledges the loss.
    pub fn needs_copy(&self) -> Result<bool> {
        self.state.store().read(|txn| recovery::needs_copy(txn))
    }

    /// Where it stands.
    pub fn position(&self) -> Result<Position> {
        membership::position(&self.state)
    }

    /// The entry with which this replica offers its data as the start of an empty log.
    pub fn founding(&self, now_ms: i64) -> Result<Bytes> {
        // No other replica has what this one lacks.
        self.sealer.recover_fully(now_ms)?;
        Ok(self.encode([Command::Found(membership::founding(&self.state, self.membership.id)?)], now_ms))
    }

    /// Judges a new log by its `first` entry, if it still has that.
    pub fn admission(&self, first: Option<Bytes>) -> Result<Admission> {
        let command = first.and_then(|first| self.decode(first).ok()?.take_commands().pop());
        let founding = if let Some(Command::Found(founding)) = command { Some(founding) } else { None };
        membership::admission(&self.state, founding)
    }

    /// Readies it to go on in the log that it stands in.
    #[doc(hidden)]
    pub fn resume(&self) -> Result<()> {
        membership::resume(&self.state)
    }

    /// Takes the data as it is for the outcome of `log`'s first entry.
    pub fn adopt(&self, log: u64) -> Result<()> {
        membership::adopt(&self.state, log)
    }

    /// Hands a snapshot to `send` in pieces of at most `piece_bytes`, for as long as `send` returns true.
    pub fn export(&self, piece_bytes: usize, send: impl FnMut(Bytes) -> bool) -> Result<()> {
        self.sealer.export(piece_bytes, send).map(drop)
    }

    /// Removes this replica's data, to make way for another's.
    pub fn import(&self) -> Result<Import> {
        Ok(Import { incoming: copy::Incoming::begin(&self.state)?, state: self.state.clone() })
    }

    /// The names of its sinks.
    pub fn sinks(&self) -> Vec<String> {
        self.state.settings().sinks.iter().map(|subscription| subscription.sink.clone()).collect()
    }

    /// Lets it deliver to `sink` until `until_unix_ms`. At first it may not.
    pub fn lease_sink(&self, sink: &str, until_unix_ms: i64) {
        self.export.lease_sink(sink, until_unix_ms);
    }

    /// The entry that tells the others what `sink` has taken and refused, if they do not know it all. A replica
    /// that no longer `is_holder` of its lease may still have refusals to tell.
    pub fn delivery(&self, sink: &str, is_holder: bool, now_ms: i64) -> Result<Option<Bytes>> {
        let news = membership::delivery_news(&self.state, sink, is_holder)?;
        Ok(news.map(|delivery| self.encode([Command::Delivery(delivery)], now_ms)))
    }

    pub(crate) fn new(
        engine: &Engine,
        committer: Arc<Committer>,
        clock: Arc<Clock>,
        export: Arc<Export>,
        membership: Arc<Membership>,
    ) -> Self {
        export.join_cluster();
        let (state, sealer, planner) = (engine.state.clone(), engine.sealer.clone(), engine.planner.clone());
        let shared = Arc::new(SharedSealer::new(sealer.clone()));
        let replica = Self { state, sealer, shared, planner, committer, clock, export, membership };
        replica.sinks().iter().for_each(|sink| replica.lease_sink(sink, 0));
        replica
    }

    pub(crate) fn follow_at(&self, entries: Vec<(u64, Bytes)>, now_ms: i64) -> std::result::Result<(), FollowError> {
        let (mut queue, mut newer) = (VecDeque::new(), None);
        for (sequence, encoded) in entries {
            if Entry::version_of(&encoded) > LOG_VERSION {
                newer = Some(FollowError::Newer(sequence));
                break;
            }
            let entry = self.decode(encoded).unwrap_or_else(|error| {
                tracing::error!(sequence, %error, "passing over a result that does not decode");
                Entry::default()
            });
            queue.push_back(Queued::logged(sequence, entry));
        }
        let answer = |request, answer| self.membership.answer(request, answer);
        self.committer.commit(queue, self.membership.id, now_ms, answer)?;
        newer.map_or(Ok(()), Err)
    }

    pub(crate) fn encode(&self, commands: impl IntoIterator<Item = Command>, now_ms: i64) -> Bytes {
        self.membership.entry(commands, now_ms).encode_to_vec().into()
    }

    /// The commands of a step, and whether those take the `batches`.
    fn close_and_ingest<'a>(
        &self,
        partitions: Partitions,
        batches: impl Iterator<Item = &'a Bytes>,
        listening_since_ms: i64,
        now_ms: i64,
    ) -> Result<(Vec<Command>, bool)> {
        let Closings { mut commands, has_backlog } =
            self.planner.closings(Closable { partitions, listening_since_ms, until_ms: now_ms }, now_ms)?;
        let has_taken = !has_backlog && self.state.trouble().is_none();
        if has_taken {
            commands.extend(self.ingest(batches, now_ms)?);
        }
        Ok((commands, has_taken))
    }

    fn ingest<'a>(&self, batches: impl Iterator<Item = &'a Bytes>, now_ms: i64) -> Result<Vec<Command>> {
        let arrivals: Vec<Arrival> = batches.cloned().map(Arrival::new).collect();
        if arrivals.is_empty() { Ok(Vec::new()) } else { self.planner.ingest(arrivals, now_ms) }
    }

    /// The entry that applies `commands`, and moves the cursors past what was `taken`.
    fn encode_step(&self, commands: Vec<Command>, taken: &[Input], now_ms: i64) -> Bytes {
        let mut entry = self.membership.entry(commands, now_ms);
        entry.partitions = taken.iter().map(|input| (input.partition, input.cursor)).collect();
        entry.encode_to_vec().into()
    }

    fn decode(&self, encoded: Bytes) -> std::result::Result<Entry, prost::DecodeError> {
        matchspool_legacy::read_entry(encoded, &self.planner.preparer())
    }
}

impl Import {
    /// Takes the next piece.
    pub fn take(&mut self, piece: &[u8]) -> Result<()> {
        self.incoming.take(&self.state, piece)
    }

    /// Stores the rest, and says whether the copy is whole.
    pub fn finish(self) -> Result<bool> {
        self.incoming.finish(&self.state)
    }
}
