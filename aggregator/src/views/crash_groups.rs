//! Crashes by fingerprint.

use std::collections::BTreeMap;

use matchspool_queue::{Key, KeyRange, Read, Result, Table};
use serde_json::{Value, json};

use crate::{
    Item,
    engine::Context,
    render,
    retention::remove_where,
    views::{Facet, Page, Query},
};

/// By project and fingerprint.
const GROUPS: Table<Group> = Table::new("crash_groups");

pub(crate) const FACETS: &[Facet] = &[Facet::Build, Facet::Fingerprint];

/// Further builds are counted together, under an empty name.
const MAX_BUILDS: usize = 256;
const MAX_TITLE_BYTES: usize = 200;

#[derive(Clone, PartialEq, prost::Message)]
struct Group {
    #[prost(string, tag = "1")]
    fingerprint: String,
    /// These three are the latest crash's.
    #[prost(string, tag = "2")]
    reason: String,
    #[prost(string, tag = "3")]
    message: String,
    #[prost(string, tag = "4")]
    crash_id: String,
    #[prost(int64, tag = "5")]
    first_unix_us: i64,
    #[prost(int64, tag = "6")]
    last_unix_us: i64,
    #[prost(btree_map = "string, uint64", tag = "7")]
    by_build: BTreeMap<String, u64>,
    #[prost(int64, tag = "8")]
    touched_ms: i64,
}

pub(super) fn add(context: Context<'_>, item: &Item, crash: &Value) -> Result<()> {
    let title = |field: &str| {
        let line = crash[field].as_str().and_then(|text| text.lines().next()).unwrap_or_default();
        line[..line.floor_char_boundary(MAX_TITLE_BYTES)].to_owned()
    };
    GROUPS.update(context.txn, &Key::of(&item.origin.project).text(&title("fingerprint")), |group| {
        if group.by_build.is_empty() || item.time_unix_us < group.first_unix_us {
            group.first_unix_us = item.time_unix_us;
        }
        if item.time_unix_us >= group.last_unix_us {
            (group.fingerprint, group.reason, group.message) =
                (title("fingerprint"), title("reason"), title("message"));
            (group.crash_id, group.last_unix_us) = (item.key.clone(), item.time_unix_us);
        }
        let build = &item.origin.server.build;
        let has_room = group.by_build.len() < MAX_BUILDS || group.by_build.contains_key(build);
        *group.by_build.entry(if has_room { build.clone() } else { String::new() }).or_default() += 1;
        group.touched_ms = context.now_ms;
    })
}

/// The one last seen comes first.
pub(crate) fn list(txn: &impl Read, query: &Query) -> Result<Page> {
    let groups = GROUPS.list(txn, &KeyRange::under(&Key::of(&query.project)), usize::MAX)?;
    let wanted = groups.into_iter().map(|(_, group)| group).filter(|group| {
        query.allows(Facet::Fingerprint, &group.fingerprint)
            && query.filter(Facet::Build).is_none_or(|build| group.by_build.contains_key(build))
            && query.overlaps(group.first_unix_us, group.last_unix_us)
    });
    let rows = wanted.map(|group| (Key::default().signed(group.last_unix_us).text(&group.fingerprint), group));
    Ok(Page::of_sorted(query, rows.collect(), |group| {
        json!({
            "fingerprint": group.fingerprint,
            "reason": group.reason,
            "message": group.message,
            "count": group.by_build.values().sum::<u64>(),
            "countByBuild": group.by_build,
            "firstSeen": render::time(group.first_unix_us),
            "lastSeen": render::time(group.last_unix_us),
            "lastCrashId": group.crash_id,
        })
    }))
}

pub(crate) fn forget(context: Context<'_>, oldest_ms: i64) -> Result<()> {
    remove_where(context.txn, &GROUPS, |group| group.touched_ms < oldest_ms)
}
