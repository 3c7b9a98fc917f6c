//! What comes out of the aggregator: the unit that views store, sinks deliver and metrics count.

use std::sync::Arc;

use matchspool_proto::v1;
use prost::Oneof;

use crate::{
    ItemKind, Origin, Packed,
    documents::{Document, Header, Heartbeat},
    events::{self, EventBatch},
};

/// One new result. No two items of a project and kind have the same key and revision.
#[derive(Debug, Clone)]
#[non_exhaustive]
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
    /// What it holds.
    #[doc(hidden)]
    pub body: Body,
}

/// The content of an [`Item`]. The frequent kinds stay as they came, and become documents only if somebody asks.
#[derive(Clone, PartialEq, Oneof)]
pub enum Body {
    /// One document.
    #[prost(message, tag = "12")]
    Document(Packed),
    /// One heartbeat.
    #[prost(message, tag = "13")]
    Heartbeat(Box<v1::Heartbeat>),
    /// All events of one batch.
    #[prost(message, tag = "14")]
    Events(Box<EventBatch>),
}

impl Item {
    /// The first revision of an item.
    #[doc(hidden)]
    pub fn new(kind: ItemKind, key: String, time_unix_us: i64, origin: Arc<Origin>, body: Body) -> Self {
        Self { kind, key, revision: 1, is_first: true, time_unix_us, origin, body }
    }

    /// Whether it can be opened, and so shown and delivered. Any other is only counted.
    #[doc(hidden)]
    pub fn has_content(&self) -> bool {
        !matches!(&self.body, Body::Events(batch) if batch.is_left_out())
    }

    /// How many documents it opens into.
    #[doc(hidden)]
    pub fn count(&self) -> u64 {
        match &self.body {
            Body::Document(_) | Body::Heartbeat(_) => 1,
            Body::Events(batch) => batch.count(),
        }
    }

    /// Its one document, or one for each event.
    #[doc(hidden)]
    pub fn open(&self) -> Vec<Document> {
        match &self.body {
            Body::Document(packed) => packed.open(&self.key, self.revision).into_iter().collect(),
            Body::Heartbeat(record) => {
                let header = Header::new(&self.origin, self.key.clone(), self.time_unix_us);
                vec![Heartbeat::new(header, v1::Heartbeat::clone(record)).into()]
            }
            Body::Events(batch) => {
                let records = batch.open();
                events::each(&records).map(|event| event.document(&self.origin).into()).collect()
            }
        }
    }

    /// What the API serves for it, as JSON: one document, or one for each event.
    pub fn documents(&self) -> Box<dyn Iterator<Item = serde_json::Value> + '_> {
        Box::new(self.open().into_iter().filter_map(|document| serde_json::to_value(document).ok()))
    }
}

impl Body {
    /// Its size once opened, roughly.
    pub fn plain_bytes(&self) -> usize {
        match self {
            Self::Document(packed) => packed.plain_bytes(),
            Self::Heartbeat(_) => self.encoded_len(),
            Self::Events(batch) => batch.plain_bytes(),
        }
    }
}
