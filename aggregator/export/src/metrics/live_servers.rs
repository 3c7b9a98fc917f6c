//! Which servers are running just now, going by their heartbeats.

use std::collections::HashMap;

use matchspool_model::Origin;
use matchspool_proto::v1::{Activity, Heartbeat};

/// A heartbeat older than this says nothing about the present, and a server silent for as long is not live.
pub(super) const PRESENT_MS: i64 = 60_000;

const MAX_SERVERS: usize = 250_000;

/// The servers that have been heard from lately, by project and server id.
#[derive(Debug, Default)]
pub(super) struct LiveServers(HashMap<(String, String), Server>);

/// Whose figures a heartbeat has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Sender {
    /// The first game loop of the server's current session.
    FirstLoop,
    /// Another loop of that session.
    OtherLoop,
    /// A session that a later one has replaced.
    ReplacedSession,
}

/// What is known of a server's latest session.
#[derive(Debug, Default)]
struct Server {
    session_id: String,
    build: String,
    environment: String,
    players: u32,
    heard_ms: i64,
    /// The lowest recorder that has sent a heartbeat.
    first_loop: Option<u32>,
    /// A session's end travels ahead of its last heartbeats, so it has to be remembered.
    has_ended: bool,
}

impl LiveServers {
    /// Notes a heartbeat that was recorded at `heard_ms`.
    pub(super) fn note_heartbeat(&mut self, origin: &Origin, heartbeat: &Heartbeat, heard_ms: i64) -> Sender {
        let Some(server) = self.find_or_add(origin) else { return Sender::FirstLoop };
        if server.session_id != origin.session_id {
            if heard_ms < server.heard_ms {
                return Sender::ReplacedSession;
            }
            *server = Server::new(origin);
        }
        server.heard_ms = server.heard_ms.max(heard_ms);
        server.players = heartbeat.player_count.unwrap_or(server.players);

        // A sender that gives no activity marks no loop as secondary either.
        let is_later = server.first_loop.is_some_and(|first| first < heartbeat.recorder);
        if heartbeat.secondary || (is_later && heartbeat.activity() == Activity::Unspecified) {
            return Sender::OtherLoop;
        }
        server.first_loop = Some(heartbeat.recorder);
        Sender::FirstLoop
    }

    /// Notes that the session of `origin` has ended or crashed.
    pub(super) fn note_end(&mut self, origin: &Origin, now_ms: i64) {
        let Some(server) = self.find_or_add(origin) else { return };
        if server.session_id == origin.session_id {
            server.has_ended = true;
        } else if server.session_id.is_empty() {
            let heard_ms = (origin.unix_us(0) / 1000).min(now_ms);
            *server = Server { heard_ms, has_ended: true, ..Server::new(origin) };
        }
    }

    pub(super) fn forget_silent(&mut self, now_ms: i64) {
        self.0.retain(|_, server| (now_ms - server.heard_ms).abs() <= PRESENT_MS);
    }

    /// The project, build and environment of each server that has not ended, with its number of players.
    pub(super) fn running(&self) -> impl Iterator<Item = ([&str; 3], u32)> {
        let running = self.0.iter().filter(|(_, server)| !server.has_ended);
        running.map(|((project, _), server)| ([project.as_str(), &server.build, &server.environment], server.players))
    }

    /// The server of `origin`, or `None` if it is new and there is no room for it.
    fn find_or_add(&mut self, origin: &Origin) -> Option<&mut Server> {
        let key = (origin.project.clone(), origin.server.id.clone());
        if self.0.len() < MAX_SERVERS { Some(self.0.entry(key).or_default()) } else { self.0.get_mut(&key) }
    }
}

impl Server {
    fn new(origin: &Origin) -> Self {
        Self {
            session_id: origin.session_id.clone(),
            build: origin.server.build.clone(),
            environment: origin.server.environment.clone(),
            ..Self::default()
        }
    }
}
