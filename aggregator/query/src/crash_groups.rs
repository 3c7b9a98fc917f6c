//! Crashes by cause.

use std::collections::BTreeMap;

use matchspool_model::{Facet, values::Time};
use matchspool_state::views::crash_groups::{GROUPS, Group};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    error::Result,
    page::Page,
    project::ProjectSnapshot,
    query::{Filters, Listed, Query},
};

/// The crashes with one fingerprint.
#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CrashGroup {
    /// The same for all crashes with one cause.
    pub fingerprint: String,
    /// The reason of its latest crash.
    pub reason: String,
    /// The first line of that crash's message.
    pub message: String,
    /// How many crashes there have been.
    pub count: u64,
    /// The same, by build.
    pub count_by_build: BTreeMap<String, u64>,
    /// The time of its first crash.
    pub first_seen: Time,
    /// The time of its latest crash.
    pub last_seen: Time,
    /// The id of its latest crash.
    pub last_crash_id: String,
}

impl Listed for CrashGroup {
    fn filters() -> Filters {
        Filters { facets: &[Facet::Fingerprint, Facet::Build], by_time: true }
    }
}

impl ProjectSnapshot<'_> {
    /// A page of crash groups. The one that was seen last comes first.
    pub fn crash_groups(&self, query: &Query) -> Result<Page<CrashGroup>> {
        let last_seen = |group: Group| {
            let has_build = query.value_of(Facet::Build).is_none_or(|build| group.count_by_build.contains_key(build));
            let is_wanted = has_build && query.overlaps(group.first_unix_us, group.last_unix_us);
            is_wanted.then_some(group.last_unix_us)
        };
        self.latest_rows(&GROUPS, query, query.value_of(Facet::Fingerprint), last_seen, CrashGroup::new)
    }
}

impl CrashGroup {
    fn new(fingerprint: String, group: Group) -> Self {
        Self {
            fingerprint,
            reason: group.reason,
            message: group.message,
            count: group.count_by_build.values().sum(),
            count_by_build: group.count_by_build,
            first_seen: Time::from_us(group.first_unix_us),
            last_seen: Time::from_us(group.last_unix_us),
            last_crash_id: group.crash_id,
        }
    }
}
