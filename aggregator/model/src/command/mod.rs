//! Commands: the only way in which an aggregator's state changes.
//!
//! An aggregator that runs alone commits its own entries. In a cluster, entries go through the results log, and every
//! replica commits all of them in order. So a command carries whatever the replicas must agree on: its time, its
//! finished scores, and the settings that decide what is counted. Only [`Settlement`], [`Command::Work`] and
//! [`Command::Segments`] never go through the log, since they change nothing that replicas must agree on.

mod delivery;
mod open_matches;

use std::collections::BTreeMap;

use bytes::Bytes;
pub use delivery::{Delivery, Disposal, Dispose, Refusal, Selection, SettledRow, Settlement};
pub use open_matches::{CloseMatch, Closing, MatchName, MatchRecords, PostponeMatch};
use prost::{Enumeration, Message, Oneof};

use crate::{
    Cursor, Origin,
    alerts::{BoardChange, Silence},
    audit::AuditEntry,
    corrections::{Correct, Inherit},
    diagnosis::{Triage, Upload},
    prepared::{PreparedBatch, PreparedMatch},
    segments::SegmentChange,
};

/// The version of the results log. It rises when an earlier release would misapply an entry, and such a release stops.
pub const LOG_VERSION: u32 = 6;

/// Some commands that are applied in order, at one time.
#[derive(Clone, PartialEq, Message)]
pub struct Entry {
    /// The [`LOG_VERSION`] of its author.
    #[prost(uint32, tag = "1")]
    pub version: u32,
    /// In a cluster, the run of an aggregator that wrote it.
    #[prost(fixed64, tag = "2")]
    pub author: u64,
    /// The author's time, by which every replica applies it.
    #[prost(int64, tag = "3")]
    pub now_ms: i64,
    /// Not zero if the author waits for the answer.
    #[prost(uint64, tag = "4")]
    pub request: u64,
    /// In a cluster, the partitions that it takes from, each with its cursor moved past what was taken.
    #[prost(btree_map = "uint32, message", tag = "12")]
    pub partitions: BTreeMap<u32, Cursor>,
    /// Each is applied within one transaction. The entry as a whole may take several.
    #[prost(message, repeated, tag = "13")]
    commands: Vec<Slot>,
    /// If an operator has asked for its last command, this goes into the audit log with that, unless it is refused.
    #[prost(message, optional, boxed, tag = "14")]
    pub audit: Option<Box<AuditEntry>>,
}

/// Protobuf has no list of a oneof, only of messages that hold one.
#[derive(Clone, PartialEq, Message)]
struct Slot {
    #[prost(
        oneof = "Command",
        tags = "1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24"
    )]
    command: Option<Command>,
}

/// One change of state.
#[derive(Clone, PartialEq, Oneof)]
pub enum Command {
    /// Apply a batch, unless it has come before.
    #[prost(message, tag = "1")]
    Ingest(Box<Ingest>),
    /// Close an open match with its scores.
    #[prost(message, tag = "2")]
    CloseMatch(Box<CloseMatch>),
    /// Let an open match wait longer, since its server is still heard from.
    #[prost(message, tag = "3")]
    PostponeMatch(PostponeMatch),
    /// Take one step in forgetting what is remembered only to know a second copy.
    #[prost(message, tag = "4")]
    Forget(Forget),
    /// Erase a player.
    #[prost(message, tag = "5")]
    Erase(Erase),
    /// Replay or discard some dead letters.
    #[prost(message, tag = "6")]
    Dispose(Dispose),
    /// Learn how far another aggregator has delivered a sink.
    #[prost(message, tag = "7")]
    Delivery(Delivery),
    /// Record what this aggregator has delivered to a sink.
    #[prost(message, tag = "8")]
    Settle(Settlement),
    /// Take one step of a job on this aggregator's own copy of the data.
    #[prost(enumeration = "Job", tag = "9")]
    Work(i32),
    /// Begin a cluster's log. It changes nothing, and tells newcomers what the log starts from.
    #[prost(message, tag = "10")]
    Found(Founding),
    /// Make the changes to intake's rows that an entry of version 1 carried.
    #[prost(message, tag = "11")]
    AdoptRows(AdoptRows),
    /// Publish a match that an entry of version 1 carried.
    #[prost(message, tag = "12")]
    PublishMatch(Box<PublishMatch>),
    /// Count all that is pending as lost, for the loss that a collector or an aggregator noted at this time.
    #[prost(int64, tag = "13")]
    WriteOff(i64),
    /// Correct a project's ratings, or take a step of the work that follows from that.
    #[prost(message, tag = "14")]
    Correct(Correct),
    /// Give outcomes to some of the matches that an earlier release stored.
    #[prost(message, tag = "15")]
    Inherit(Inherit),
    /// Take a step in uploading symbols.
    #[prost(message, tag = "16")]
    Upload(Upload),
    /// Resolve, ignore or reopen a crash group.
    #[prost(message, tag = "17")]
    Triage(Triage),
    /// Change the manifest of this aggregator's own segments.
    #[prost(message, tag = "18")]
    Segments(Box<SegmentChange>),
    /// Raise and end some alerts, and tell the sinks.
    #[prost(message, tag = "19")]
    Alerts(Box<BoardChange>),
    /// Add a silence.
    #[prost(message, tag = "20")]
    Silence(Box<Silence>),
    /// Remove the silence with this id.
    #[prost(string, tag = "21")]
    LiftSilence(String),
    /// Take a step in removing all of a project.
    #[prost(message, tag = "22")]
    Purge(Purge),
    /// Change nothing. It carries the audit of what an operator has done outside the state, such as a backup.
    #[prost(message, tag = "23")]
    Nothing(()),
    /// Change the manifest of the segments that a cluster shares.
    #[prost(message, tag = "24")]
    SharedSegments(Box<SegmentChange>),
}

/// One step in removing all of a project.
#[derive(Clone, PartialEq, Message)]
pub struct Purge {
    /// The project.
    #[prost(string, tag = "1")]
    pub project: String,
    /// Which step it is.
    #[prost(enumeration = "PurgeStep", tag = "2")]
    pub step: i32,
}

/// The steps of a purge.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Enumeration)]
pub enum PurgeStep {
    /// From now on the project cannot be read, and takes nothing.
    Begin = 0,
    /// Remove some of its rows.
    Remove = 1,
    /// The author has no row left. Remove any that this replica has, and let the project start afresh.
    End = 2,
}

/// A batch, with the settings that decide what becomes of it.
#[derive(Clone, PartialEq, Message)]
pub struct Ingest {
    /// The batch.
    #[prost(message, required, tag = "1")]
    pub batch: PreparedBatch,
    /// How long its matches wait for their next records.
    #[prost(int64, tag = "2")]
    pub match_grace_ms: i64,
    /// The most matches that its project may have open.
    #[prost(uint64, tag = "3")]
    pub max_open_matches: u64,
    /// A batch with unknown kinds of record is held only while the held batches take less than this.
    #[prost(uint64, tag = "4")]
    pub max_held_bytes: u64,
    /// Set if it was a held batch: the key that it is held under.
    #[prost(bytes = "vec", optional, tag = "5")]
    pub releases: Option<Vec<u8>>,
    /// Set if its events, heartbeats and frame details are in the shared segments that its entry adds.
    #[prost(message, optional, tag = "6")]
    pub sealed: Option<Sealed>,
}

/// What the log says of a batch whose bulk records its partition's owner has sealed. The owner has found it to be new.
#[derive(Clone, PartialEq, Message)]
pub struct Sealed {
    /// Earlier batches of its source that had only events, and need no command of their own. Its own counts of events by name
    /// include theirs.
    #[prost(message, repeated, tag = "1")]
    pub folded: Vec<FoldedBatch>,
}

/// All that the ledger needs of a batch of events.
#[derive(Clone, Copy, PartialEq, Message)]
#[allow(missing_docs, reason = "the names say all")]
pub struct FoldedBatch {
    #[prost(uint64, tag = "1")]
    pub sequence: u64,
    #[prost(uint64, tag = "2")]
    pub events: u64,
}

/// One step through one of the memories.
#[derive(Clone, PartialEq, Message)]
pub struct Forget {
    /// Which one.
    #[prost(enumeration = "Memory", tag = "1")]
    pub memory: i32,
    /// What was last touched before this is forgotten.
    #[prost(int64, tag = "2")]
    pub oldest_ms: i64,
    /// The most rows that the step looks at or removes.
    #[prost(uint64, tag = "3")]
    pub max_rows: u64,
    /// The key at which the step begins, so that every replica takes the same one. Version 1 left that to each.
    #[prost(bytes = "vec", optional, tag = "4")]
    pub from: Option<Vec<u8>>,
    /// If OTLP's item keys crowd the store, the later time that holds for those. A release that ignores it only keeps them longer.
    #[prost(int64, optional, tag = "5")]
    pub oldest_of_otlp_ms: Option<i64>,
    /// The last entry of the log that its author had applied. The step spares the rows that later entries have stamped.
    #[prost(uint64, optional, tag = "6")]
    pub planned_after_sequence: Option<u64>,
}

/// What is remembered for a while, and must be the same on every replica.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Enumeration)]
pub enum Memory {
    /// The batches that have come from each source.
    Sources = 0,
    /// The item keys of batches.
    ItemKeys = 1,
    /// The keys of events.
    EventKeys = 2,
    /// The crashes, sessions, runs and encounters that have come.
    SeenItems = 3,
    /// The batches that are held for their unknown kinds of record.
    HeldBatches = 4,
}

/// Long work on an aggregator's own copy of the data, by its own settings.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Enumeration)]
pub enum Job {
    /// Rewrites what an earlier release stored.
    Upgrade = 0,
    /// Takes erased players out of what is stored.
    Erasure = 1,
    /// Removes the documents and events that are past their age or size, or that a full store has no room for.
    Retention = 2,
    /// Merges old heartbeats into roll-ups, and removes old roll-ups.
    Rollup = 3,
    /// Removes the servers, builds, crash groups and encounter statistics that nothing has touched for long.
    Summaries = 4,
    /// Removes the steps of players' histories whose matches an earlier release removed without them.
    History = 5,
    /// Gives up, in a full store, the records that incomplete matches keep for a later revision.
    ClosedMatches = 6,
    /// Removes the items that another aggregator has delivered, or whose sink is gone.
    Outboxes = 7,
    /// Makes the index rows again that damage may have cost.
    Reindex = 8,
    /// Names the crashes that came before their symbols, and groups them anew.
    Symbolication = 9,
    /// Removes the symbols that have been replaced or have gone unused for long, and uploads that were given up.
    OldSymbols = 10,
}

/// An operator wants a player erased.
#[derive(Clone, PartialEq, Message)]
pub struct Erase {
    /// The player's project.
    #[prost(string, tag = "1")]
    pub project: String,
    /// The player's hashed id.
    #[prost(string, tag = "2")]
    pub player_id: String,
}

/// What a cluster's log starts from. Only the first entry counts as one.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct Founding {
    /// A number that the founder saved beforehand, so that it knows its own entry after a crash.
    #[prost(fixed64, tag = "1")]
    pub claim: u64,
    /// The founder had no data, so the log tells everything.
    #[prost(bool, tag = "2")]
    pub from_nothing: bool,
    /// The log that the founder's data came from, if any.
    #[prost(fixed64, tag = "3")]
    pub former_log: u64,
    /// How far it had got there.
    #[prost(uint64, tag = "4")]
    pub former_sequence: u64,
}

/// What intake came to on an aggregator that wrote version 1 of the log, which carried rows and not batches.
#[derive(Clone, PartialEq, Message)]
pub struct AdoptRows {
    /// Rows of intake's tables, each to be stored or removed.
    #[prost(message, repeated, tag = "1")]
    pub intake: Vec<RawRow>,
    /// Rows of the ledger, each to be added to the stored one.
    #[prost(message, repeated, tag = "2")]
    pub ledger: Vec<RawRow>,
}

/// A row as version 1 of the log carried it.
#[derive(Clone, PartialEq, Message)]
pub struct RawRow {
    /// The table's name.
    #[prost(string, tag = "1")]
    pub table: String,
    /// The row's key.
    #[prost(bytes = "vec", tag = "2")]
    pub key: Vec<u8>,
    /// `None` removes the row.
    #[prost(bytes = "bytes", optional, tag = "3")]
    pub value: Option<Bytes>,
}

/// A match that was closed by an aggregator that wrote version 1 of the log.
#[derive(Clone, PartialEq, Message)]
pub struct PublishMatch {
    /// That of the match's latest batch.
    #[prost(message, required, tag = "1")]
    pub origin: Origin,
    /// The match.
    #[prost(message, required, tag = "2")]
    pub scored: PreparedMatch,
}

impl Entry {
    /// An entry of this release.
    pub fn new(now_ms: i64, commands: impl IntoIterator<Item = Command>) -> Self {
        let commands = commands.into_iter().map(|command| Slot { command: Some(command) }).collect();
        Self { version: LOG_VERSION, now_ms, commands, ..Self::default() }
    }

    /// The version of an encoded entry. It can be read even if a later release has changed all else.
    pub fn version_of(encoded: &[u8]) -> u32 {
        // A number by itself is encoded like a message whose first field it is.
        u32::decode(encoded).unwrap_or_default()
    }

    /// Takes the commands out. An entry that has a command of a later release also has a later version, and is refused.
    pub fn take_commands(&mut self) -> Vec<Command> {
        std::mem::take(&mut self.commands).into_iter().filter_map(|slot| slot.command).collect()
    }
}

impl Command {
    /// The one project whose data it changes, if there is one.
    pub fn project(&self) -> Option<&str> {
        match self {
            Self::Ingest(ingest) => Some(&ingest.batch.origin.project),
            Self::CloseMatch(close) => Some(&close.name.project),
            Self::PostponeMatch(postpone) => Some(&postpone.name.project),
            Self::Erase(erase) => Some(&erase.project),
            Self::PublishMatch(publish) => Some(&publish.origin.project),
            Self::Correct(correct) => Some(&correct.project),
            Self::Upload(upload) => Some(&upload.project),
            Self::Triage(triage) => Some(&triage.project),
            Self::Alerts(change) => Some(&change.project),
            Self::Silence(silence) => silence.project.as_deref(),
            Self::Forget(_)
            | Self::Dispose(_)
            | Self::Delivery(_)
            | Self::Settle(_)
            | Self::Work(_)
            | Self::Found(_)
            | Self::AdoptRows(_)
            | Self::WriteOff(_)
            | Self::Inherit(_)
            | Self::Segments(_)
            | Self::SharedSegments(_)
            | Self::LiftSilence(_)
            | Self::Purge(_)
            | Self::Nothing(()) => None,
        }
    }
}

impl Memory {
    /// Every memory.
    pub const ALL: [Self; 5] = [Self::Sources, Self::ItemKeys, Self::EventKeys, Self::SeenItems, Self::HeldBatches];
}

impl Job {
    /// Its name in the API and in traces.
    pub fn name(self) -> &'static str {
        match self {
            Self::Upgrade => "upgrade",
            Self::Erasure => "erasure",
            Self::Retention => "retention",
            Self::Rollup => "rollup",
            Self::Summaries => "summaries",
            Self::History => "history",
            Self::ClosedMatches => "closed_matches",
            Self::Outboxes => "outboxes",
            Self::Reindex => "reindex",
            Self::Symbolication => "symbolication",
            Self::OldSymbols => "old_symbols",
        }
    }

    /// Every job.
    pub const ALL: [Self; 11] = [
        Self::Upgrade,
        Self::Reindex,
        Self::Erasure,
        Self::Retention,
        Self::Rollup,
        Self::Summaries,
        Self::History,
        Self::ClosedMatches,
        Self::Outboxes,
        Self::Symbolication,
        Self::OldSymbols,
    ];
}
