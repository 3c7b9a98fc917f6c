//! Servers and builds: the latest state of each server, and running totals to compare builds by.

use matchspool_model::{Body, Item, ItemKind, Origin, add_to, prepared::Gist, skew::is_in_future};
use matchspool_proto::v1::{FrameHistogram, Heartbeat};
use matchspool_queue::{Key, Result, Table, WriteTxn};
use prost::Message;

use super::slices::Slices;
use crate::{cached::Cached, context::Context};

/// By project and server id.
pub const SERVERS: Table<ServerState> = Table::new("servers");
const LAST_HEARD: Table<LastHeard> = Table::new(SERVERS.name());

/// Under the same keys, for at least the servers that were heard from within [`RECENT_MS`]: about when that was. A fleet
/// of short-lived pods leaves far more servers behind than it has, and this finds the latter without reading the former.
pub const RECENT_SERVERS: Table<i64> = Table::new("recent_servers");
/// By project and build.
pub const BUILDS: Table<Totals> = Table::new("builds");

/// See [`RECENT_SERVERS`].
pub const RECENT_MS: i64 = 60 * 60 * 1000;
/// A server's row there is written again this often.
pub(crate) const RELISTING_MS: i64 = 10 * 60 * 1000;

/// A batch with nothing else to say about its server rewrites the row only this often.
const SEEN_RESOLUTION_US: i64 = 15_000_000;

/// Secondary loops add to a server's gauges only up to this many.
const MAX_GAUGES: usize = 256;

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
    /// Its latest session to have reported a hang, and when that did.
    #[prost(string, tag = "7")]
    pub hung_session_id: String,
    /// See `hung_session_id`.
    #[prost(int64, tag = "8")]
    pub hung_unix_us: i64,
    /// What its row in [`RECENT_SERVERS`] says.
    #[prost(int64, tag = "9")]
    listed_ms: i64,
    /// When a batch of it last came. A match that the aggregator closes for it is no sign of life.
    #[prost(int64, tag = "10")]
    heard_ms: i64,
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
    /// The crashes that were not the first of their sessions.
    #[prost(uint64, tag = "10")]
    pub further_crashes: u64,
    /// Of a build: the sessions of which nothing but a crash is known.
    #[prost(uint64, tag = "11")]
    pub unreported_sessions: u64,
    /// A crash has had a stack, so the game has the SDK, even if no session has lived to report itself.
    #[prost(bool, tag = "12")]
    pub has_stacks: bool,
}

/// The fields of a [`ServerState`] that every batch asks about. Its histograms take far longer to decode.
#[derive(Message)]
struct LastHeard {
    #[prost(message, required, tag = "1")]
    origin: LastSession,
    #[prost(message, required, tag = "2")]
    totals: LastTime,
}

#[derive(Message)]
struct LastSession {
    #[prost(string, tag = "2")]
    session_id: String,
}

#[derive(Message)]
struct LastTime {
    #[prost(int64, tag = "2")]
    last_unix_us: i64,
}

/// The servers and builds that a transaction is changing.
pub(crate) struct Fleet {
    servers: Cached<ServerState>,
    /// It holds only for the servers that are not in `servers`.
    last_heard: Cached<LastHeard>,
    builds: Cached<Totals>,
    slices: Slices,
}

impl Fleet {
    pub(crate) fn new() -> Self {
        Self {
            servers: Cached::new(SERVERS),
            last_heard: Cached::new(LAST_HEARD),
            builds: Cached::new(BUILDS),
            slices: Slices::new(),
        }
    }

    /// A batch has come from this server.
    pub(crate) fn note_server(&mut self, context: Context<'_>, origin: &Origin) -> Result<()> {
        let key = server_key(origin);
        let (is_same_session, last_unix_us) = match self.servers.peek(&key) {
            Some(known) => (known.origin.session_id == origin.session_id, known.totals.last_unix_us),
            None => {
                let known = self.last_heard.get(context.txn, key.clone())?;
                (known.origin.session_id == origin.session_id, known.totals.last_unix_us)
            }
        };
        let is_fresh =
            origin.unix_us(0) < last_unix_us + SEEN_RESOLUTION_US && !is_in_future(last_unix_us / 1000, context.now_ms);
        if !is_same_session || !is_fresh {
            let server = self.servers.change(context.txn, key)?;
            server.note(context, origin, origin.unix_us(0))?;
            server.heard_ms = context.now_ms;
        }
        Ok(())
    }

    /// The session of `origin` has ended, though no new item says so: a supervisor has stopped it, or it has died of a crash
    /// that it had reported before.
    pub(crate) fn note_end(
        &mut self,
        context: Context<'_>,
        origin: &Origin,
        unix_us: i64,
        has_crashed: bool,
    ) -> Result<()> {
        let server = self.servers.change(context.txn, server_key(origin))?;
        server.note(context, origin, unix_us)?;
        server.note_end(origin, unix_us, has_crashed);
        Ok(())
    }

    pub(crate) fn observe(&mut self, context: Context<'_>, item: &Item, gist: Option<&Gist>) -> Result<()> {
        if let Some(Gist::Hang(())) = gist {
            let server = self.servers.change(context.txn, server_key(&item.origin))?;
            if item.time_unix_us >= server.hung_unix_us || is_in_future(server.hung_unix_us / 1000, context.now_ms) {
                (server.hung_session_id, server.hung_unix_us) = (item.origin.session_id.clone(), item.time_unix_us);
            }
        }
        if !matches!(item.kind, ItemKind::Heartbeat | ItemKind::Session | ItemKind::Match | ItemKind::Crash) {
            return Ok(());
        }
        let origin = &*item.origin;
        // A crash can be told of long after, and a match from a log can be years old.
        let heard_us = if item.kind == ItemKind::Crash { item.time_unix_us } else { origin.unix_us(0) };
        let server = self.servers.change(context.txn, server_key(origin))?;
        server.note(context, origin, heard_us)?;
        server.totals.add(item, gist);

        if let Body::Heartbeat(heartbeat) = &item.body {
            server.take_heartbeat(heartbeat, item.time_unix_us);
            server.heard_ms = context.now_ms;
            if !heartbeat.secondary {
                self.slices.add(context, origin, heartbeat)?;
            }
        }
        let has_crashed = matches!(gist, Some(Gist::Crash(crash)) if crash.fatal);
        if has_crashed || matches!(gist, Some(Gist::SessionEnded(()))) {
            server.note_end(origin, heard_us, has_crashed);
        }

        let build = self.builds.change(context.txn, build_key(origin))?;
        build.touch(heard_us, context.now_ms);
        build.add(item, gist);
        Ok(())
    }

    pub(crate) fn count_unreported_sessions(
        &mut self,
        context: Context<'_>,
        origin: &Origin,
        change: i64,
    ) -> Result<()> {
        let build = self.builds.change(context.txn, build_key(origin))?;
        build.unreported_sessions = build.unreported_sessions.saturating_add_signed(change);
        Ok(())
    }

    pub(crate) fn save(&mut self, txn: &WriteTxn<'_>) -> Result<()> {
        self.servers.save(txn)?;
        self.last_heard = Cached::new(LAST_HEARD);
        self.slices.save(txn)?;
        self.builds.save(txn)
    }
}

impl ServerState {
    /// Of a secondary loop, only the gauges say something about the server.
    fn take_heartbeat(&mut self, heartbeat: &Heartbeat, unix_us: i64) {
        match &mut self.heartbeat {
            Some(latest) if heartbeat.secondary => {
                let room = MAX_GAUGES.saturating_sub(latest.gauges.len());
                let is_new = |(name, _): &(String, f64)| !latest.gauges.contains_key(name);
                let others: Vec<_> = heartbeat.gauges.clone().into_iter().filter(is_new).take(room).collect();
                latest.gauges.extend(others);
            }
            Some(latest) if latest.time_us > unix_us => {}
            _ if heartbeat.secondary => {}
            latest => *latest = Some(Heartbeat { time_us: unix_us, ..heartbeat.clone() }),
        }
    }

    fn note_end(&mut self, origin: &Origin, heard_us: i64, has_crashed: bool) {
        // A process that has reported its own death may still shut the SDK down on its way out.
        let has_crashed = has_crashed || (self.crashed && self.ended_session_id == origin.session_id);
        if heard_us >= self.ended_unix_us {
            self.ended_session_id.clone_from(&origin.session_id);
            (self.ended_unix_us, self.crashed) = (heard_us, has_crashed);
        }
    }

    fn note(&mut self, context: Context<'_>, origin: &Origin, heard_us: i64) -> Result<()> {
        let now_ms = context.now_ms;
        if now_ms.abs_diff(self.listed_ms) >= RELISTING_MS.unsigned_abs() {
            self.listed_ms = now_ms;
            RECENT_SERVERS.put(context.txn, &server_key(origin), &now_ms)?;
        }
        // What a wrong clock has dated makes way for whatever comes.
        self.heartbeat.take_if(|latest| is_in_future(latest.time_us / 1000, now_ms));
        if is_in_future(self.ended_unix_us / 1000, now_ms) {
            self.ended_unix_us = 0;
        }
        if heard_us >= self.totals.last_unix_us || is_in_future(self.totals.last_unix_us / 1000, now_ms) {
            self.origin = origin.clone();
        }
        self.totals.touch(heard_us, now_ms);
        Ok(())
    }
}

impl Totals {
    fn touch(&mut self, unix_us: i64, now_ms: i64) {
        self.first_unix_us = if self.touched_ms == 0 { unix_us } else { self.first_unix_us.min(unix_us) };
        self.last_unix_us =
            if is_in_future(self.last_unix_us / 1000, now_ms) { unix_us } else { self.last_unix_us.max(unix_us) };
        self.touched_ms = now_ms;
    }

    fn add(&mut self, item: &Item, gist: Option<&Gist>) {
        let one_more = u64::from(item.is_first);
        match (item.kind, &item.body) {
            (_, Body::Heartbeat(heartbeat)) if !heartbeat.secondary => {
                heartbeat.frame_time.iter().for_each(|frames| self.frame_time.merge(frames));
                add_to(&mut self.frames_over_budget, heartbeat.frames_over_budget);
                add_to(&mut self.observed_us, heartbeat.interval_us);
            }
            (ItemKind::Session, _) => self.sessions += one_more,
            (ItemKind::Match, _) => self.matches += one_more,
            (ItemKind::Crash, _) => {
                self.crashes += one_more;
                self.further_crashes += u64::from(matches!(gist, Some(Gist::Crash(crash)) if crash.is_further));
                self.has_stacks |= matches!(gist, Some(Gist::Crash(crash)) if crash.culprit.is_some());
            }
            _ => {}
        }
    }
}

fn server_key(origin: &Origin) -> Key {
    Key::of(&origin.project).text(&origin.server.id)
}

fn build_key(origin: &Origin) -> Key {
    Key::of(&origin.project).text(&origin.server.build)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_last_heard_is_read_out_of_a_whole_row() {
        let mut server = ServerState::default();
        (server.origin.project, server.origin.session_id) = ("racer".into(), "a1".into());
        (server.totals.first_unix_us, server.totals.last_unix_us) = (3, 7);

        let heard = LastHeard::decode(&server.encode_to_vec()[..]).unwrap();

        assert_eq!((heard.origin.session_id.as_str(), heard.totals.last_unix_us), ("a1", 7));
    }
}
