//! The entries of a cluster's results log. They outlive a release, so fields are only ever added.

use std::sync::Arc;

use bytes::Bytes;
use matchspool_proto::v1::{Batch, Records};
use matchspool_queue::Change;
use matchspool_scoring::Report;
use prost::{Message, Oneof};

use crate::{
    Config, Origin,
    intake::{Accepted, DeadLetter, Finding},
    replica::Cursor,
    sinks::dead_letters::Selection,
};

/// Rises when an earlier release would misapply an entry. Such a release stops at it.
pub(super) const VERSION: u32 = 1;

#[derive(Clone, PartialEq, Message)]
pub(super) struct Entry {
    #[prost(uint32, tag = "1")]
    pub(super) version: u32,
    /// The run of an aggregator that wrote it.
    #[prost(fixed64, tag = "2")]
    pub(super) author: u64,
    /// The author's time, by which every replica applies it.
    #[prost(int64, tag = "3")]
    pub(super) now_ms: i64,
    /// Not zero if the author waits for the answer.
    #[prost(uint64, tag = "4")]
    pub(super) request: u64,
    #[prost(oneof = "Body", tags = "5, 6, 7, 8, 9, 10, 11")]
    pub(super) body: Option<Body>,
}

#[derive(Clone, PartialEq, Oneof)]
pub(crate) enum Body {
    #[prost(message, tag = "5")]
    Founding(Founding),
    #[prost(message, tag = "6")]
    Step(Step),
    /// Time to forget the sources that have long been silent.
    #[prost(message, tag = "7")]
    Ageing(()),
    #[prost(message, tag = "8")]
    Delivery(Delivery),
    #[prost(message, tag = "9")]
    Erasure(Erasure),
    /// An operator wants dead letters sent again.
    #[prost(message, tag = "10")]
    Replay(Selection),
    /// Or given up.
    #[prost(message, tag = "11")]
    Discard(Selection),
}

/// How far a sink has got.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Delivery {
    #[prost(string, tag = "1")]
    pub(super) sink: String,
    /// It needs no item of an earlier entry than this.
    #[prost(uint64, tag = "2")]
    pub(super) settled_before: u64,
    /// See `dead_letters::unshared`.
    #[prost(message, repeated, tag = "3")]
    pub(super) refusals: Vec<Change>,
}

/// An operator wants a player erased.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Erasure {
    #[prost(string, tag = "1")]
    pub(super) project: String,
    /// Hashed.
    #[prost(string, tag = "2")]
    pub(super) player_id: String,
}

/// What the log starts from. Only the first entry counts as one.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Founding {
    /// See `Position::claim`.
    #[prost(fixed64, tag = "1")]
    pub(super) claim: u64,
    /// The founder had no data, so the log tells everything.
    #[prost(bool, tag = "2")]
    pub(super) from_nothing: bool,
    /// The log that the founder's data came from, if any.
    #[prost(fixed64, tag = "3")]
    pub(super) former_log: u64,
    /// How far it had got there.
    #[prost(uint64, tag = "4")]
    pub(super) former_sequence: u64,
}

/// What one run of intake came to.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Step {
    /// Each with the fence that the step was built on, and the input that it reaches.
    #[prost(btree_map = "uint32, message", tag = "1")]
    pub(super) partitions: std::collections::BTreeMap<u32, Cursor>,
    #[prost(message, repeated, tag = "2")]
    pub(super) rows: Vec<Change>,
    /// See `Tally::export`.
    #[prost(message, repeated, tag = "3")]
    pub(super) ledger: Vec<Change>,
    #[prost(message, repeated, tag = "4")]
    pub(super) findings: Vec<Packed>,
}

/// A [`Finding`].
#[derive(Clone, PartialEq, Message)]
pub(super) struct Packed {
    #[prost(message, required, tag = "1")]
    origin: Origin,
    #[prost(string, tag = "2")]
    item_key: String,
    #[prost(oneof = "Content", tags = "3, 4, 5, 6")]
    content: Option<Content>,
}

#[derive(Clone, PartialEq, Oneof)]
enum Content {
    /// Still compressed, since intake left it as it was.
    #[prost(message, tag = "3")]
    Batch(Batch),
    #[prost(message, boxed, tag = "4")]
    Records(Box<Records>),
    #[prost(message, tag = "5")]
    Match(Match),
    #[prost(message, tag = "6")]
    DeadLetter(Letter),
}

#[derive(Clone, PartialEq, Message)]
struct Match {
    /// Canonical JSON.
    #[prost(bytes = "vec", tag = "1")]
    report: Vec<u8>,
    #[prost(uint64, tag = "2")]
    records: u64,
}

#[derive(Clone, PartialEq, Message)]
struct Letter {
    #[prost(string, tag = "1")]
    reason: String,
    #[prost(string, tag = "2")]
    detail: String,
    #[prost(bytes = "bytes", tag = "3")]
    input: Bytes,
}

impl Packed {
    pub(super) fn new(finding: Finding) -> Self {
        let (origin, item_key, content) = match finding {
            Finding::Records(accepted) => {
                let Accepted { origin, item_key, records, untouched } = *accepted;
                (origin, item_key, untouched.map_or_else(|| Content::Records(records.into()), Content::Batch))
            }
            Finding::Match(origin, report, records) => {
                (origin, String::new(), Content::Match(Match { report: report.to_json(), records }))
            }
            Finding::DeadLetter(DeadLetter { origin, reason, detail, input }) => {
                (origin, String::new(), Content::DeadLetter(Letter { reason, detail, input }))
            }
        };
        Self { origin: Arc::unwrap_or_clone(origin), item_key, content: Some(content) }
    }

    /// The author could read what it packed, so only a release with other limits finds a dead letter here instead.
    pub(super) fn unpack(self, config: &Config) -> Finding {
        let (origin, item_key) = (Arc::new(self.origin), self.item_key);
        let accepted = |records, untouched| {
            Finding::Records(Box::new(Accepted { origin: origin.clone(), item_key, records, untouched }))
        };
        let dead =
            |reason, detail, input| Finding::DeadLetter(DeadLetter { origin: origin.clone(), reason, detail, input });
        let unreadable = |cause: String, input| dead("undecodable".into(), format!("from the cluster: {cause}"), input);
        match self.content {
            Some(Content::Batch(batch)) => match batch.read_header().and_then(|header| batch.open(&header)) {
                Ok(records) => accepted(records, Some(batch)),
                Err(error) => unreadable(error.to_string(), batch.encode_to_vec().into()),
            },
            Some(Content::Records(records)) => accepted(*records, None),
            Some(Content::Match(Match { report, records })) => {
                match Report::parse(&report, &config.project(&origin.project).privacy()) {
                    Ok(report) => Finding::Match(origin.clone(), Box::new(report), records),
                    Err(error) => unreadable(error.to_string(), report.into()),
                }
            }
            Some(Content::DeadLetter(Letter { reason, detail, input })) => dead(reason, detail, input),
            None => unreadable("a finding of an unknown kind".into(), Bytes::new()),
        }
    }
}
