//! One event as it is shown. The store keeps events in the batches that brought them: see [`crate::events`].

use std::collections::BTreeMap;

use prost::Message;
use serde::Serialize;
use utoipa::ToSchema;

use super::{common::Header, frames::Snapshot};
use crate::values::Scalar;

/// Something that happened in the game.
#[derive(Clone, PartialEq, Message, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    #[prost(message, required, tag = "1")]
    #[serde(flatten)]
    pub header: Header,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(string, optional, tag = "3")]
    #[schema(required)]
    pub run_id: Option<String>,
    #[prost(string, optional, tag = "4")]
    #[schema(required)]
    pub player_id: Option<String>,
    /// The share of such events that the game kept.
    #[prost(double, tag = "5")]
    pub sample_rate: f64,
    #[prost(btree_map = "string, message", tag = "6")]
    pub attributes: BTreeMap<String, Scalar>,
    #[prost(message, optional, tag = "7")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub snapshot: Option<Snapshot>,
}
