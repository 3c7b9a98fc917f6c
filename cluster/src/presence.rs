//! What each aggregator says of itself in the leases bucket.

use matchspool_aggregator::{FORMAT, replica::WantedEvents};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// An aggregator of an earlier release leaves out what it does not know.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Presence {
    pub(crate) id: String,
    pub(crate) host: String,
    pub(crate) in_step: bool,
    pub(crate) applied: u64,
    pub(crate) partitions: Vec<u32>,
    pub(crate) sinks: Vec<String>,
    /// What its store takes, and what that may take. Both are 0 until it has looked.
    pub(crate) used_bytes: u64,
    pub(crate) room_bytes: u64,
    /// See [`Replica::reads_from`](matchspool_aggregator::replica::Replica::reads_from).
    pub(crate) reads_from: u64,
    pub(crate) wanted_events: WantedEvents,
    /// The version of the state that it can hand over, unless its data is damaged.
    pub(crate) offered_version: Option<u32>,
    /// The cluster has shared segments, and it has another object store or none.
    pub(crate) is_astray: bool,
    /// The snapshot that it is taking.
    pub(crate) taking: Option<Taking>,
    /// It tells one write of the key from all others.
    pub(crate) nonce: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Taking {
    /// One in the object store, where none is deleted meanwhile.
    Stored,
    Handed(Request),
}

/// Asks one aggregator to hand over a snapshot.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Request {
    /// It begins the names of the pieces.
    pub(crate) name: String,
    pub(crate) giver: String,
    /// The snapshot must have the log up to here.
    pub(crate) after: u64,
}

impl Presence {
    /// A snapshot is stored row by row as it comes, so it must not be of a later version than its taker reads.
    pub(crate) fn can_give_to(&self, taker_id: &str) -> bool {
        self.id != taker_id && self.in_step && self.offered_version.is_some_and(|version| version <= FORMAT.version)
    }

    /// What `/api/v1/status` shows of it.
    pub(crate) fn for_status(&self) -> Value {
        json!({
            "id": self.id, "host": self.host, "inStep": self.in_step, "applied": self.applied,
            "partitions": self.partitions, "sinks": self.sinks, "usedBytes": self.used_bytes, "roomBytes": self.room_bytes,
        })
    }

    pub(crate) fn request(&self) -> Option<&Request> {
        if let Some(Taking::Handed(request)) = &self.taking { Some(request) } else { None }
    }

    /// Whether the others should act on its change from `earlier` at once, and not with their next renewal.
    pub(crate) fn has_news_since(&self, earlier: &Self) -> bool {
        (self.in_step, self.is_astray, &self.taking, &self.wanted_events)
            != (earlier.in_step, earlier.is_astray, &earlier.taking, &earlier.wanted_events)
    }
}
