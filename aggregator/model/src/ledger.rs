//! The ledger as it is shown.

use std::collections::BTreeMap;

use serde::Serialize;
use utoipa::ToSchema;

/// The accounts of one record kind: recorded = applied + pending + dropped.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct LedgerLine {
    /// The project.
    pub project: String,
    /// Such as `event`.
    pub kind: String,
    /// What senders say they recorded, less what turned out to be a second copy of an item.
    pub recorded: u64,
    /// What took effect.
    pub applied: u64,
    /// What a sender has put in batches that have not come yet.
    pub pending: u64,
    /// What was given up.
    pub dropped: u64,
    /// The same, by reason.
    pub dropped_by_reason: BTreeMap<String, u64>,
    /// Second copies, which are in none of the above.
    pub duplicates: u64,
    /// Whether the accounts add up.
    pub balanced: bool,
}

/// Adds to a count without overflow, since a sender can drive a count as high as it likes.
pub fn add_to(count: &mut u64, more: u64) {
    *count = count.saturating_add(more);
}
