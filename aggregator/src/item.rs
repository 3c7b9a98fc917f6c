//! What comes out of the aggregator: the unit that views store, sinks deliver and metrics count.

use std::sync::Arc;

use matchspool_proto::v1::{Heartbeat, Records};
use serde_json::Value;

use crate::{Origin, render};

/// One new result. No two items of a project and kind have the same key and revision.
#[derive(Debug, Clone)]
pub struct Item {
    /// What it is.
    pub kind: ItemKind,
    /// Its id in the API, such as the match id.
    pub key: String,
    /// Rises when a match, session or run is superseded.
    pub revision: u64,
    /// Whether it supersedes nothing, and so is one more of its kind.
    pub is_first: bool,
    /// When it happened.
    pub time_unix_us: i64,
    /// Its project, session and server.
    pub origin: Arc<Origin>,
    pub(crate) body: Body,
}

/// The frequent kinds stay as they were decoded, and become JSON only if someone asks.
#[derive(Debug, Clone)]
pub(crate) enum Body {
    Document(Value),
    Heartbeat(Box<Heartbeat>),
    /// All events of one batch.
    Events(Box<Records>),
}

/// The kinds of [`Item`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs, reason = "each is the record of the same name")]
#[non_exhaustive]
pub enum ItemKind {
    Match,
    Crash,
    Session,
    Run,
    Diagnostic,
    Encounter,
    FrameDetail,
    Heartbeat,
    Event,
}

impl Item {
    /// An item that nothing will supersede.
    pub(crate) fn once(kind: ItemKind, key: String, time_unix_us: i64, origin: Arc<Origin>, body: Body) -> Self {
        Self { kind, key, revision: 1, is_first: true, time_unix_us, origin, body }
    }

    /// Roughly what it takes.
    pub(crate) fn memory_bytes(&self) -> usize {
        const VALUE_BYTES: usize = 128;
        fn size(value: &Value) -> usize {
            VALUE_BYTES
                + match value {
                    Value::Object(fields) => fields.values().map(size).sum(),
                    Value::Array(elements) => elements.iter().map(size).sum(),
                    other => other.as_str().map_or(0, str::len),
                }
        }
        match &self.body {
            Body::Document(document) => size(document),
            Body::Heartbeat(it) => VALUE_BYTES * (16 + it.gauges.len() + it.counters.len() + it.passes.len()),
            Body::Events(records) => {
                let blocks = records.event_blocks.iter().map(|it| 8 * it.time_deltas_us.len() * (1 + it.columns.len()));
                blocks.chain(records.events.iter().map(|it| VALUE_BYTES * (4 + it.attributes.len()))).sum()
            }
        }
    }

    /// What the API serves for it: one document, or one for each event.
    pub fn documents(&self) -> Box<dyn Iterator<Item = Value> + '_> {
        match &self.body {
            Body::Document(document) => Box::new(std::iter::once(document.clone())),
            Body::Heartbeat(heartbeat) => {
                Box::new(std::iter::once(render::heartbeat(&self.origin, &self.key, heartbeat)))
            }
            Body::Events(records) => Box::new(render::events(records).map(|event| event.document(&self.origin))),
        }
    }
}

impl ItemKind {
    /// Every kind.
    pub const ALL: [Self; 9] = [
        Self::Match,
        Self::Crash,
        Self::Session,
        Self::Run,
        Self::Diagnostic,
        Self::Encounter,
        Self::FrameDetail,
        Self::Heartbeat,
        Self::Event,
    ];

    /// The kind with this [`name`](Self::name).
    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    /// The `type` under which it is delivered.
    pub fn name(self) -> &'static str {
        match self {
            Self::Match => "match.scored",
            Self::Crash => "crash.reported",
            Self::Session => "session.updated",
            Self::Run => "run.updated",
            Self::Diagnostic => "diagnostic.reported",
            Self::Encounter => "encounter.recorded",
            Self::FrameDetail => "frame.recorded",
            Self::Heartbeat => "heartbeat.recorded",
            Self::Event => "event.recorded",
        }
    }
}
