//! Servers and builds: the latest state of each server, and running totals to compare builds by.

use matchspool_proto::v1::{FrameHistogram, Heartbeat};
use matchspool_queue::{Key, KeyRange, Read, Result, Table};
use serde_json::{Value, json};

use crate::{
    Item, ItemKind, Origin,
    cached::Cached,
    engine::Context,
    item::Body,
    ledger::raise,
    render,
    retention::remove_where,
    views::{Facet, Page, Query},
};

/// By project and server id.
pub(super) const SERVERS: Table<ServerState> = Table::new("servers");
/// By project and build.
const BUILDS: Table<Totals> = Table::new("builds");

pub(crate) const FACETS: &[Facet] = &[Facet::Server, Facet::Build];

/// A server counts as live for this long after it was last heard of, unless it is known to be gone.
const LIVE_US: i64 = 60_000_000;

/// A batch with nothing else to say about its server rewrites the row only this often.
const SEEN_RESOLUTION_US: i64 = 15_000_000;

#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct ServerState {
    /// Of its latest batch.
    #[prost(message, required, tag = "1")]
    pub(crate) origin: Origin,
    #[prost(message, required, tag = "2")]
    totals: Totals,
    /// The latest, with its time in Unix microseconds.
    #[prost(message, optional, tag = "3")]
    pub(crate) heartbeat: Option<Heartbeat>,
    /// The latest session known to be over, and when and how it ended.
    #[prost(string, tag = "4")]
    ended_session_id: String,
    #[prost(int64, tag = "5")]
    ended_unix_us: i64,
    #[prost(bool, tag = "6")]
    crashed: bool,
}

#[derive(Clone, PartialEq, prost::Message)]
struct Totals {
    #[prost(int64, tag = "1")]
    first_unix_us: i64,
    #[prost(int64, tag = "2")]
    last_unix_us: i64,
    #[prost(message, required, tag = "3")]
    frame_time: FrameHistogram,
    #[prost(uint64, tag = "4")]
    frames_over_budget: u64,
    /// The time that heartbeats have covered.
    #[prost(uint64, tag = "5")]
    observed_us: u64,
    #[prost(uint64, tag = "6")]
    sessions: u64,
    #[prost(uint64, tag = "7")]
    matches: u64,
    #[prost(uint64, tag = "8")]
    crashes: u64,
    #[prost(int64, tag = "9")]
    touched_ms: i64,
}

pub(super) struct Fleet {
    servers: Cached<ServerState>,
    builds: Cached<Totals>,
}

impl Fleet {
    pub(super) fn new() -> Self {
        Self { servers: Cached::new(SERVERS), builds: Cached::new(BUILDS) }
    }

    pub(super) fn note_server(&mut self, context: Context<'_>, origin: &Origin) -> Result<()> {
        let known = self.servers.get(context.txn, server_key(origin))?;
        let is_fresh = origin.unix_us(0) < known.totals.last_unix_us + SEEN_RESOLUTION_US;
        if known.origin.session_id != origin.session_id || !is_fresh {
            self.servers.change(context.txn, server_key(origin))?.note(origin, origin.unix_us(0), context.now_ms);
        }
        Ok(())
    }

    pub(super) fn observe(&mut self, context: Context<'_>, item: &Item) -> Result<()> {
        if !matches!(item.kind, ItemKind::Heartbeat | ItemKind::Session | ItemKind::Match | ItemKind::Crash) {
            return Ok(());
        }
        let origin = &*item.origin;
        // A crash can be told of long after, and a match from a log can be years old.
        let heard_us = if item.kind == ItemKind::Crash { item.time_unix_us } else { origin.unix_us(0) };
        let server = self.servers.change(context.txn, server_key(origin))?;
        server.note(origin, heard_us, context.now_ms);
        server.totals.add(item);
        match &item.body {
            Body::Heartbeat(new) if server.heartbeat.as_ref().is_none_or(|old| old.time_us <= item.time_unix_us) => {
                server.heartbeat = Some(Heartbeat { time_us: item.time_unix_us, ..(**new).clone() });
            }
            Body::Document(document) if heard_us >= server.ended_unix_us => {
                let crashed = item.kind == ItemKind::Crash && document["fatal"] == true;
                if crashed || (item.kind == ItemKind::Session && !document["endTime"].is_null()) {
                    (server.ended_session_id, server.ended_unix_us, server.crashed) =
                        (origin.session_id.clone(), heard_us, crashed);
                }
            }
            _ => {}
        }

        let build = self.builds.change(context.txn, Key::of(&origin.project).text(&origin.server.build))?;
        build.touch(heard_us, context.now_ms);
        build.add(item);
        Ok(())
    }

    pub(super) fn save(self, context: Context<'_>) -> Result<()> {
        self.servers.save(context.txn)?;
        self.builds.save(context.txn)
    }
}

impl ServerState {
    /// `live`, `silent`, `stopped` or `crashed`.
    pub(crate) fn status(&self, now_ms: i64) -> &'static str {
        match (self.ended_session_id == self.origin.session_id, self.crashed) {
            (true, true) => "crashed",
            (true, false) => "stopped",
            _ if self.totals.last_unix_us + LIVE_US >= now_ms.saturating_mul(1000) => "live",
            _ => "silent",
        }
    }

    pub(crate) fn last_seen_us(&self) -> i64 {
        self.totals.last_unix_us
    }

    pub(super) fn touched_ms(&self) -> i64 {
        self.totals.touched_ms
    }

    fn note(&mut self, origin: &Origin, heard_us: i64, now_ms: i64) {
        if heard_us >= self.totals.last_unix_us {
            self.origin = origin.clone();
        }
        self.totals.touch(heard_us, now_ms);
    }

    pub(crate) fn document(&self, now_ms: i64) -> Value {
        let mut document = self.totals.document(render::server(&self.origin.server));
        // The stored heartbeat's time counts from 1970.
        let origin = Origin { anchor_unix_us: 0, ..self.origin.clone() };
        document["project"] = origin.project.as_str().into();
        document["sessionId"] = origin.session_id.as_str().into();
        document["status"] = self.status(now_ms).into();
        document["heartbeat"] = self.heartbeat.as_ref().map(|it| render::heartbeat(&origin, "latest", it)).into();
        document
    }
}

impl Totals {
    fn touch(&mut self, unix_us: i64, now_ms: i64) {
        self.first_unix_us = if self.touched_ms == 0 { unix_us } else { self.first_unix_us.min(unix_us) };
        self.last_unix_us = self.last_unix_us.max(unix_us);
        self.touched_ms = now_ms;
    }

    fn add(&mut self, item: &Item) {
        let first = u64::from(item.is_first);
        match (item.kind, &item.body) {
            (_, Body::Heartbeat(heartbeat)) => {
                heartbeat.frame_time.iter().for_each(|frames| self.frame_time.merge(frames));
                raise(&mut self.frames_over_budget, heartbeat.frames_over_budget);
                raise(&mut self.observed_us, heartbeat.interval_us);
            }
            (ItemKind::Session, _) => self.sessions += first,
            (ItemKind::Match, _) => self.matches += first,
            (ItemKind::Crash, _) => self.crashes += first,
            _ => {}
        }
    }

    fn document(&self, mut fields: Value) -> Value {
        fields["firstSeen"] = render::time(self.first_unix_us);
        fields["lastSeen"] = render::time(self.last_unix_us);
        fields["frameTime"] = render::frame_stats(Some(&self.frame_time));
        fields["framesOverBudget"] = self.frames_over_budget.into();
        fields["observedSeconds"] = (self.observed_us as f64 / 1e6).into();
        fields["sessions"] = self.sessions.into();
        fields["matches"] = self.matches.into();
        fields["crashes"] = self.crashes.into();
        fields
    }
}

pub(crate) fn server_states(txn: &impl Read, project: &str) -> Result<Vec<ServerState>> {
    let rows = SERVERS.list(txn, &KeyRange::under(&Key::of(project)), usize::MAX)?;
    Ok(rows.into_iter().map(|(_, state)| state).collect())
}

/// The one that was first seen last comes first, an order that holds still from page to page.
pub(crate) fn servers(txn: &impl Read, query: &Query, now_ms: i64) -> Result<Page> {
    let wanted = server_states(txn, &query.project)?.into_iter().filter(|ServerState { origin, totals, .. }| {
        query.allows(Facet::Server, &origin.server.id)
            && query.allows(Facet::Build, &origin.server.build)
            && query.overlaps(totals.first_unix_us, totals.last_unix_us)
    });
    let rows = wanted.map(|it| (Key::default().signed(it.totals.first_unix_us).text(&it.origin.server.id), it));
    Ok(Page::of_sorted(query, rows.collect(), |state| state.document(now_ms)))
}

pub(crate) fn server_state(txn: &impl Read, project: &str, id: &str) -> Result<Option<ServerState>> {
    SERVERS.get(txn, &Key::of(project).text(id))
}

pub(crate) fn builds(txn: &impl Read, query: &Query) -> Result<Page> {
    let prefix = Key::of(&query.project);
    let rows = BUILDS.list(txn, &KeyRange::under(&prefix), usize::MAX)?.into_iter().filter_map(|(key, totals)| {
        let build = super::query::after(&prefix, &key).parts().text();
        let wanted = query.allows(Facet::Build, &build) && query.overlaps(totals.first_unix_us, totals.last_unix_us);
        wanted.then(|| (Key::default().signed(totals.first_unix_us).text(&build), (build, totals)))
    });
    Ok(Page::of_sorted(query, rows.collect(), |(build, totals)| totals.document(json!({"build": build}))))
}

/// Forgets some of the builds not heard of since `oldest_ms`. Servers go with their last heartbeats.
pub(crate) fn forget_builds(context: Context<'_>, oldest_ms: i64) -> Result<()> {
    remove_where(context.txn, &BUILDS, |totals| totals.touched_ms < oldest_ms)
}

fn server_key(origin: &Origin) -> Key {
    Key::of(&origin.project).text(&origin.server.id)
}
