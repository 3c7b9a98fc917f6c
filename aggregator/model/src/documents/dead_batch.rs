//! Input that was set aside.

use bytes::Bytes;
use matchspool_proto::{reason_name, v1::DropReason};
use prost::Message;
use serde::{Serialize, Serializer};
use utoipa::ToSchema;

use super::common::Header;
use crate::Origin;

/// A batch or a report that could not be applied, or not all of it.
#[derive(Clone, PartialEq, Message, Serialize, ToSchema)]
pub struct DeadBatch {
    #[prost(message, required, tag = "1")]
    #[serde(flatten)]
    pub header: Header,
    /// The batch's sequence number.
    #[prost(uint64, tag = "2")]
    pub sequence: u64,
    /// A reason of the ledger's, or `newer_format` or `unknown_kind` for a batch that waits for an upgrade.
    #[prost(string, tag = "3")]
    pub reason: String,
    #[prost(string, tag = "4")]
    pub detail: String,
    /// How much of the input is kept with it. Input that cannot be cleaned of raw ids is not kept.
    #[prost(bytes = "bytes", tag = "5")]
    #[serde(rename = "keptBytes", serialize_with = "length")]
    #[schema(value_type = u64)]
    pub input: Bytes,
}

/// Why input was set aside.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DeadReason {
    /// Its records are counted as dropped.
    Dropped(DropReason),
    /// The whole batch waits for a release that can read it.
    NewerFormat,
    /// Some of its records wait for a release that knows their kind.
    UnknownKind,
}

impl DeadBatch {
    /// It has no id yet, since dead batches are numbered as they are stored.
    pub fn new(origin: &Origin, reason: DeadReason, detail: String, input: Bytes, now_ms: i64) -> Self {
        let header = Header::new(origin, String::new(), now_ms.saturating_mul(1000));
        Self { header, sequence: origin.sequence, reason: reason.name(), detail, input }
    }
}

impl DeadReason {
    /// Its name in the API.
    pub fn name(self) -> String {
        match self {
            Self::Dropped(reason) => reason_name(reason.into()),
            Self::NewerFormat => "newer_format".into(),
            Self::UnknownKind => "unknown_kind".into(),
        }
    }
}

fn length<S: Serializer>(input: &Bytes, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u64(input.len() as u64)
}
