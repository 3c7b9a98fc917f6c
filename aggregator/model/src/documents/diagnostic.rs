//! A message for the game's developers.

use std::collections::BTreeMap;

use matchspool_proto::v1;
use prost::{Enumeration, Message};
use serde::{Serialize, Serializer};
use utoipa::ToSchema;

use super::common::Header;
use crate::{
    Origin,
    values::{Scalar, unless_empty},
};

/// A message for the game's developers.
#[derive(Clone, PartialEq, Message, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Diagnostic {
    #[prost(message, required, tag = "1")]
    #[serde(flatten)]
    pub header: Header,
    #[prost(enumeration = "Severity", tag = "2")]
    #[serde(serialize_with = "severity_by_name")]
    #[schema(value_type = Severity)]
    pub severity: i32,
    #[prost(string, tag = "3")]
    pub message: String,
    #[prost(string, optional, tag = "4")]
    #[schema(required)]
    pub run_id: Option<String>,
    #[prost(string, optional, tag = "5")]
    #[schema(required)]
    pub player_id: Option<String>,
    #[prost(btree_map = "string, string", tag = "6")]
    pub tags: BTreeMap<String, String>,
    #[prost(btree_map = "string, message", tag = "7")]
    pub extra: BTreeMap<String, Scalar>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Enumeration, ToSchema)]
#[schema(rename_all = "snake_case")]
pub enum Severity {
    Debug = 0,
    Info = 1,
    Warning = 2,
    Error = 3,
    Fatal = 4,
}

impl Diagnostic {
    pub fn new(origin: &Origin, id: String, record: v1::Diagnostic) -> Self {
        let severity = match record.severity() {
            v1::Severity::Debug => Severity::Debug,
            v1::Severity::Unspecified | v1::Severity::Info => Severity::Info,
            v1::Severity::Warning => Severity::Warning,
            v1::Severity::Error => Severity::Error,
            v1::Severity::Fatal => Severity::Fatal,
        };
        Self {
            header: Header::new(origin, id, origin.unix_us(record.time_us)),
            severity: severity.into(),
            message: record.message,
            run_id: unless_empty(record.run_id),
            player_id: unless_empty(record.player_id),
            tags: record.tags,
            extra: Scalar::all_of(record.extra),
        }
    }
}

impl Severity {
    pub const ALL: [Self; 5] = [Self::Debug, Self::Info, Self::Warning, Self::Error, Self::Fatal];

    /// Its name in the API.
    pub fn name(self) -> &'static str {
        match self {
            Self::Debug => "debug",
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Error => "error",
            Self::Fatal => "fatal",
        }
    }
}

fn severity_by_name<S: Serializer>(number: &i32, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(Severity::try_from(*number).unwrap_or_default().name())
}
