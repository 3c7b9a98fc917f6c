//! The commands that say what sinks have taken and refused, and what becomes of their dead letters.

use prost::{Enumeration, Message};

use crate::outbox::{Lane, OutboxRow};

/// Which dead letters are meant. What is not set matches all.
#[derive(Clone, PartialEq, Message)]
#[allow(missing_docs, reason = "the names say all")]
pub struct Selection {
    #[prost(string, optional, tag = "1")]
    pub sink: Option<String>,
    #[prost(string, optional, tag = "2")]
    pub project: Option<String>,
    #[prost(uint64, optional, tag = "3")]
    pub id: Option<u64>,
}

/// What an operator wants done with dead letters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Enumeration)]
pub enum Disposal {
    /// They go back to their sinks' outboxes, under the same idempotency keys.
    Replay = 0,
    /// They are given up.
    Discard = 1,
}

/// One step of an operator's request about dead letters.
#[derive(Clone, PartialEq, Message)]
pub struct Dispose {
    /// The letters that are meant.
    #[prost(message, required, tag = "1")]
    pub selection: Selection,
    /// What becomes of them.
    #[prost(enumeration = "Disposal", tag = "2")]
    pub disposal: i32,
    /// The lowest id that this step takes.
    #[prost(uint64, tag = "3")]
    pub first_id: u64,
    /// The highest. Whoever makes the command keeps the span small enough for one transaction.
    #[prost(uint64, tag = "4")]
    pub last_id: u64,
}

/// How far the aggregator that delivers a sink has got.
#[derive(Clone, PartialEq, Message)]
pub struct Delivery {
    /// The sink's name.
    #[prost(string, tag = "1")]
    pub sink: String,
    /// The sink needs no item that an earlier entry of the log than this one made.
    #[prost(uint64, tag = "2")]
    pub settled_before: u64,
    /// The items that the sink has refused since the last such command.
    #[prost(message, repeated, tag = "3")]
    pub refusals: Vec<Refusal>,
    /// How many erasures there had been when those were read. After another, they must be read again.
    #[prost(uint64, optional, tag = "4")]
    pub erasures: Option<u64>,
}

/// A dead letter on its way to the other aggregators.
#[derive(Clone, PartialEq, Message)]
pub struct Refusal {
    /// Its number among the letters that its author has yet to share.
    #[prost(uint64, tag = "1")]
    pub number: u64,
    /// The letter.
    #[prost(message, required, tag = "2")]
    pub letter: OutboxRow,
}

/// The rows of an outbox that need no more sending.
#[derive(Clone, PartialEq, Message)]
pub struct Settlement {
    /// The sink's name.
    #[prost(string, tag = "1")]
    pub sink: String,
    /// The sink's quota, a tenth of which its dead letters may take.
    #[prost(uint64, tag = "2")]
    pub quota_bytes: u64,
    /// The outbox's edition when the rows were read, or `None` if the store has been reopened since.
    #[prost(uint64, optional, tag = "3")]
    pub edition: Option<u64>,
    /// The rows.
    #[prost(message, repeated, tag = "4")]
    pub rows: Vec<SettledRow>,
    /// How often the store's data had made way for another replica's when the rows were read.
    #[prost(uint64, tag = "5")]
    pub copies_begun: u64,
}

/// One row of an outbox, each of whose items was taken or refused.
#[derive(Clone, PartialEq, Message)]
pub struct SettledRow {
    /// The row's lane.
    #[prost(enumeration = "Lane", tag = "1")]
    pub lane: i32,
    /// The row's number.
    #[prost(uint64, tag = "2")]
    pub number: u64,
    /// How many items it held.
    #[prost(uint64, tag = "3")]
    pub count: u64,
    /// A dead letter for each that was refused.
    #[prost(message, repeated, tag = "4")]
    pub refused: Vec<OutboxRow>,
}
