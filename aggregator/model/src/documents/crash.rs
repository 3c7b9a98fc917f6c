//! A crash, with what the flight recorder held.

use std::collections::BTreeMap;

use matchspool_proto::v1::{self, ring_row::Row};
use prost::{Message, Oneof};
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    common::{Header, ServerIdentity},
    frames::{Frame, Snapshot, Unknown},
    stack::StackFrame,
};
use crate::{
    Origin,
    values::{Scalar, Time, unless_empty},
};

/// A crash, with its flight recorder.
#[derive(Clone, PartialEq, Message, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Crash {
    #[prost(message, required, tag = "1")]
    #[serde(flatten)]
    pub header: Header,
    #[prost(message, required, tag = "2")]
    pub server: ServerIdentity,
    /// The same for all crashes with one cause.
    #[prost(string, tag = "3")]
    pub fingerprint: String,
    #[prost(string, tag = "4")]
    pub reason: String,
    #[prost(string, optional, tag = "5")]
    #[schema(required)]
    pub message: Option<String>,
    #[prost(string, optional, tag = "6")]
    #[schema(required)]
    pub backtrace: Option<String>,
    /// Whether the process died of it.
    #[prost(bool, tag = "7")]
    pub fatal: bool,
    #[prost(int32, optional, tag = "8")]
    #[schema(required)]
    pub signal: Option<i32>,
    #[prost(int32, optional, tag = "9")]
    #[schema(required)]
    pub exit_code: Option<i32>,
    #[prost(string, optional, tag = "10")]
    #[schema(required)]
    pub stderr_tail: Option<String>,
    #[prost(string, optional, tag = "11")]
    #[schema(required)]
    pub minidump_path: Option<String>,
    #[prost(string, optional, tag = "12")]
    #[schema(required)]
    pub run_id: Option<String>,
    /// Oldest first.
    #[prost(message, repeated, tag = "13")]
    pub ring: Vec<RingRow>,
    /// The rows that were half written when the process died.
    #[prost(uint32, tag = "14")]
    pub torn_rows: u32,
    /// That of the thread which crashed or was stuck, innermost first.
    #[prost(message, repeated, tag = "15")]
    pub stack: Vec<StackFrame>,
    /// Whether that thread ran out of stack.
    #[prost(bool, tag = "16")]
    pub stack_overflow: bool,
}

/// One row of the flight recorder. Which fields it has depends on its kind.
#[derive(Clone, PartialEq, Message, Serialize, ToSchema)]
pub struct RingRow {
    #[prost(message, required, tag = "1")]
    pub time: Time,
    #[prost(uint32, tag = "2")]
    pub recorder: u32,
    #[prost(oneof = "RingEntry", tags = "3, 4, 5, 6")]
    #[serde(flatten)]
    #[schema(value_type = RingEntry)]
    pub entry: Option<RingEntry>,
}

#[derive(Clone, PartialEq, Oneof, Serialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum RingEntry {
    #[prost(message, tag = "3")]
    Frame(Frame),
    #[prost(message, tag = "4")]
    State(Snapshot),
    #[prost(message, tag = "5")]
    Breadcrumb(Breadcrumb),
    #[prost(message, tag = "6")]
    Unknown(Unknown),
}

/// An event from shortly before a crash.
#[derive(Clone, PartialEq, Message, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Breadcrumb {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, optional, tag = "2")]
    #[schema(required)]
    pub player_id: Option<String>,
    #[prost(btree_map = "string, message", tag = "3")]
    pub attributes: BTreeMap<String, Scalar>,
}

impl Crash {
    /// `origin` speaks for the session that crashed.
    pub fn new(origin: &Origin, id: String, fingerprint: String, record: v1::Crash) -> Self {
        Self {
            header: Header::new(origin, id, origin.unix_us(record.time_us)),
            server: origin.server.clone().into(),
            fingerprint,
            reason: unless_empty(record.reason).unwrap_or_else(|| "unclean_exit".into()),
            message: unless_empty(record.message),
            backtrace: unless_empty(record.backtrace),
            fatal: record.fatal,
            signal: record.signal,
            exit_code: record.exit_code,
            stderr_tail: unless_empty(record.stderr_tail),
            minidump_path: unless_empty(record.minidump_path),
            run_id: unless_empty(record.run_id),
            ring: record.ring.into_iter().map(|row| RingRow::new(origin, row)).collect(),
            torn_rows: record.torn_rows,
            stack: StackFrame::all_of(record.stack),
            stack_overflow: record.stack_overflow,
        }
    }

    /// The reason and the message as one text.
    pub fn title(&self) -> String {
        match &self.message {
            Some(message) => format!("{}: {message}", self.reason),
            None => self.reason.clone(),
        }
    }

    /// Its stack as text, or else the backtrace that the game gave.
    pub fn stack_text(&self) -> Option<String> {
        let line = |frame: &StackFrame| {
            frame.source().map_or_else(|| frame.name(), |source| format!("{} at {source}", frame.name()))
        };
        let has_names = self.stack.iter().any(|frame| frame.function.is_some());
        let own = unless_empty(self.stack.iter().map(line).collect::<Vec<_>>().join("\n"));
        if has_names { own } else { self.backtrace.clone().or(own) }
    }

    /// The ring's frames, oldest first.
    pub fn frames(&self) -> impl DoubleEndedIterator<Item = (&RingRow, &Frame)> {
        self.ring.iter().filter_map(|row| match &row.entry {
            Some(RingEntry::Frame(frame)) => Some((row, frame)),
            _ => None,
        })
    }

    /// The ring's snapshots of the game's state, oldest first.
    pub fn states(&self) -> impl DoubleEndedIterator<Item = (&RingRow, &Snapshot)> {
        self.ring.iter().filter_map(|row| match &row.entry {
            Some(RingEntry::State(state)) => Some((row, state)),
            _ => None,
        })
    }

    /// The ring's events, oldest first.
    pub fn breadcrumbs(&self) -> impl DoubleEndedIterator<Item = (&RingRow, &Breadcrumb)> {
        self.ring.iter().filter_map(|row| match &row.entry {
            Some(RingEntry::Breadcrumb(breadcrumb)) => Some((row, breadcrumb)),
            _ => None,
        })
    }
}

impl RingRow {
    fn new(origin: &Origin, record: v1::RingRow) -> Self {
        let entry = match record.row {
            Some(Row::Frame(frame)) => RingEntry::Frame(frame.into()),
            Some(Row::State(state)) => RingEntry::State(state.into()),
            Some(Row::Breadcrumb(event)) => RingEntry::Breadcrumb(Breadcrumb {
                name: event.name,
                player_id: unless_empty(event.player_id),
                attributes: Scalar::all_of(event.attributes),
            }),
            None => RingEntry::Unknown(Unknown {}),
        };
        Self { time: Time::from_us(origin.unix_us(record.time_us)), recorder: record.recorder, entry: Some(entry) }
    }

    /// Its `kind` in the API.
    pub fn kind_name(&self) -> &'static str {
        match self.entry {
            Some(RingEntry::Frame(_)) => "frame",
            Some(RingEntry::State(_)) => "state",
            Some(RingEntry::Breadcrumb(_)) => "breadcrumb",
            Some(RingEntry::Unknown(_)) | None => "unknown",
        }
    }
}
