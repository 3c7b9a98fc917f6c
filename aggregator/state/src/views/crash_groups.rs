//! Crashes by fingerprint.

use std::collections::BTreeMap;

use matchspool_model::{Item, prepared::CrashGist};
use matchspool_queue::{Key, Result, Table};
use prost::Message;

use crate::context::Context;

/// By project and fingerprint.
pub const GROUPS: Table<Group> = Table::new("crash_groups");

/// Further builds are counted together, under an empty name.
const MAX_BUILDS: usize = 256;

/// The crashes with one fingerprint. Its reason, message and crash id are those of the latest.
#[derive(Clone, PartialEq, Message)]
#[allow(missing_docs, reason = "the names say all")]
pub struct Group {
    #[prost(string, tag = "1")]
    pub fingerprint: String,
    #[prost(string, tag = "2")]
    pub reason: String,
    #[prost(string, tag = "3")]
    pub message: String,
    #[prost(string, tag = "4")]
    pub crash_id: String,
    #[prost(int64, tag = "5")]
    pub first_unix_us: i64,
    #[prost(int64, tag = "6")]
    pub last_unix_us: i64,
    #[prost(btree_map = "string, uint64", tag = "7")]
    pub count_by_build: BTreeMap<String, u64>,
    #[prost(int64, tag = "8")]
    pub(crate) touched_ms: i64,
}

pub(crate) fn add(context: Context<'_>, item: &Item, crash: &CrashGist) -> Result<()> {
    GROUPS.update(context.txn, &Key::of(&item.origin.project).text(&crash.fingerprint), |group| {
        if group.count_by_build.is_empty() || item.time_unix_us < group.first_unix_us {
            group.first_unix_us = item.time_unix_us;
        }
        if item.time_unix_us >= group.last_unix_us {
            group.fingerprint.clone_from(&crash.fingerprint);
            group.reason.clone_from(&crash.reason);
            group.message.clone_from(&crash.message);
            group.crash_id.clone_from(&item.key);
            group.last_unix_us = item.time_unix_us;
        }
        let build = &item.origin.server.build;
        let has_room = group.count_by_build.len() < MAX_BUILDS || group.count_by_build.contains_key(build);
        *group.count_by_build.entry(if has_room { build.clone() } else { String::new() }).or_default() += 1;
        group.touched_ms = context.now_ms;
    })
}
