//! Servers and builds: the latest state of each server, and running totals to compare builds by.

use matchspool_model::{Body, Item, ItemKind, Origin, add_to, prepared::Gist, skew::is_in_future};
use matchspool_proto::v1::{FrameHistogram, Heartbeat};
use matchspool_queue::{Key, Result, Table, WriteTxn};
use prost::Message;

use crate::{cached::Cached, context::Context};

/// By project and server id.
pub const SERVERS: Table<ServerState> = Table::new("servers");
/// By project and build.
pub const BUILDS: Table<Totals> = Table::new("builds");

/// A batch with nothing else to say about its server rewrites the row only this often.
const SEEN_RESOLUTION_US: i64 = 15_000_000;

/// What is known of one server.
#[derive(Clone, PartialEq, Message)]
pub struct ServerState {
    /// That of its latest batch.
    #[prost(message, required, tag = "1")]
    pub origin: Origin,
    /// Since it was first seen.
    #[prost(message, required, tag = "2")]
    pub totals: Totals,
    /// Its latest, whose time is in Unix microseconds.
    #[prost(message, optional, tag = "3")]
    pub heartbeat: Option<Heartbeat>,
    /// Its latest session that is known to be over.
    #[prost(string, tag = "4")]
    pub ended_session_id: String,
    #[prost(int64, tag = "5")]
    ended_unix_us: i64,
    /// Whether that session ended in a crash.
    #[prost(bool, tag = "6")]
    pub crashed: bool,
}

/// The running totals of a server or a build.
#[derive(Clone, PartialEq, Message)]
#[allow(missing_docs, reason = "the names say all")]
pub struct Totals {
    #[prost(int64, tag = "1")]
    pub first_unix_us: i64,
    #[prost(int64, tag = "2")]
    pub last_unix_us: i64,
    #[prost(message, required, tag = "3")]
    pub frame_time: FrameHistogram,
    #[prost(uint64, tag = "4")]
    pub frames_over_budget: u64,
    /// The time that heartbeats have covered.
    #[prost(uint64, tag = "5")]
    pub observed_us: u64,
    #[prost(uint64, tag = "6")]
    pub sessions: u64,
    #[prost(uint64, tag = "7")]
    pub matches: u64,
    #[prost(uint64, tag = "8")]
    pub crashes: u64,
    #[prost(int64, tag = "9")]
    pub(crate) touched_ms: i64,
}

/// The servers and builds that a transaction is changing.
pub(crate) struct Fleet {
    servers: Cached<ServerState>,
    builds: Cached<Totals>,
}

impl Fleet {
    pub(crate) fn new() -> Self {
        Self { servers: Cached::new(SERVERS), builds: Cached::new(BUILDS) }
    }

    /// A batch has come from this server.
    pub(crate) fn note_server(&mut self, context: Context<'_>, origin: &Origin) -> Result<()> {
        let known = self.servers.get(context.txn, server_key(origin))?;
        let last_unix_us = known.totals.last_unix_us;
        let is_fresh =
            origin.unix_us(0) < last_unix_us + SEEN_RESOLUTION_US && !is_in_future(last_unix_us / 1000, context.now_ms);
        if known.origin.session_id != origin.session_id || !is_fresh {
            self.servers.change(context.txn, server_key(origin))?.note(origin, origin.unix_us(0), context.now_ms);
        }
        Ok(())
    }

    pub(crate) fn observe(&mut self, context: Context<'_>, item: &Item, gist: Option<&Gist>) -> Result<()> {
        if !matches!(item.kind, ItemKind::Heartbeat | ItemKind::Session | ItemKind::Match | ItemKind::Crash) {
            return Ok(());
        }
        let origin = &*item.origin;
        // A crash can be told of long after, and a match from a log can be years old.
        let heard_us = if item.kind == ItemKind::Crash { item.time_unix_us } else { origin.unix_us(0) };
        let server = self.servers.change(context.txn, server_key(origin))?;
        server.note(origin, heard_us, context.now_ms);
        server.totals.add(item);

        if let Body::Heartbeat(heartbeat) = &item.body
            && server.heartbeat.as_ref().is_none_or(|latest| latest.time_us <= item.time_unix_us)
        {
            server.heartbeat = Some(Heartbeat { time_us: item.time_unix_us, ..Heartbeat::clone(heartbeat) });
        }
        let has_crashed = matches!(gist, Some(Gist::Crash(crash)) if crash.fatal);
        let has_ended = has_crashed || matches!(gist, Some(Gist::SessionEnded(())));
        if has_ended && heard_us >= server.ended_unix_us {
            server.ended_session_id.clone_from(&origin.session_id);
            (server.ended_unix_us, server.crashed) = (heard_us, has_crashed);
        }

        let build = self.builds.change(context.txn, Key::of(&origin.project).text(&origin.server.build))?;
        build.touch(heard_us, context.now_ms);
        build.add(item);
        Ok(())
    }

    pub(crate) fn save(&mut self, txn: &WriteTxn<'_>) -> Result<()> {
        self.servers.save(txn)?;
        self.builds.save(txn)
    }
}

impl ServerState {
    fn note(&mut self, origin: &Origin, heard_us: i64, now_ms: i64) {
        // What a wrong clock has dated makes way for whatever comes.
        self.heartbeat.take_if(|latest| is_in_future(latest.time_us / 1000, now_ms));
        if is_in_future(self.ended_unix_us / 1000, now_ms) {
            self.ended_unix_us = 0;
        }
        if heard_us >= self.totals.last_unix_us || is_in_future(self.totals.last_unix_us / 1000, now_ms) {
            self.origin = origin.clone();
        }
        self.totals.touch(heard_us, now_ms);
    }
}

impl Totals {
    fn touch(&mut self, unix_us: i64, now_ms: i64) {
        self.first_unix_us = if self.touched_ms == 0 { unix_us } else { self.first_unix_us.min(unix_us) };
        self.last_unix_us =
            if is_in_future(self.last_unix_us / 1000, now_ms) { unix_us } else { self.last_unix_us.max(unix_us) };
        self.touched_ms = now_ms;
    }

    fn add(&mut self, item: &Item) {
        let one_more = u64::from(item.is_first);
        match (item.kind, &item.body) {
            (_, Body::Heartbeat(heartbeat)) => {
                heartbeat.frame_time.iter().for_each(|frames| self.frame_time.merge(frames));
                add_to(&mut self.frames_over_budget, heartbeat.frames_over_budget);
                add_to(&mut self.observed_us, heartbeat.interval_us);
            }
            (ItemKind::Session, _) => self.sessions += one_more,
            (ItemKind::Match, _) => self.matches += one_more,
            (ItemKind::Crash, _) => self.crashes += one_more,
            _ => {}
        }
    }
}

fn server_key(origin: &Origin) -> Key {
    Key::of(&origin.project).text(&origin.server.id)
}
