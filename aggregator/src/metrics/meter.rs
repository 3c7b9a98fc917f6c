//! Counts committed items.

use std::collections::HashMap;

use matchspool_proto::v1::{Heartbeat, Records};
use serde_json::Value;

use crate::{
    Item, ItemKind, Origin,
    item::Body,
    metrics::{Family, catalog::Metric, series::Table},
};

/// A heartbeat older than this says nothing about the present, and a server silent for as long is not live.
const PRESENT_MS: i64 = 60_000;

const MAX_LIVE_SERVERS: usize = 250_000;

/// The metrics that follow from items, since the process started.
#[derive(Debug)]
pub(crate) struct Meter {
    table: Table,
    /// By project and server id.
    servers: HashMap<(String, String), LiveServer>,
    expired_ms: i64,
}

#[derive(Debug, Default)]
struct LiveServer {
    session_id: String,
    build: String,
    environment: String,
    players: u32,
    heard_ms: i64,
    /// The lowest recorder that has sent a heartbeat.
    first_loop: Option<u32>,
    /// A session's end travels ahead of its last heartbeats, so it has to be remembered.
    ended: bool,
}

impl Meter {
    pub(crate) fn new(max_series: usize) -> Self {
        Self { table: Table::new(max_series), servers: HashMap::new(), expired_ms: 0 }
    }

    pub(crate) fn observe(&mut self, items: &[Item], now_ms: i64) {
        if (now_ms - self.expired_ms).abs() >= PRESENT_MS {
            self.expire(now_ms);
        }
        for item in items {
            match &item.body {
                Body::Events(records) => self.count_events(&item.origin.project, records, now_ms),
                Body::Heartbeat(heartbeat) => self.count_heartbeat(item, heartbeat, now_ms),
                Body::Document(document) => self.count_document(item, document, now_ms),
            }
        }
    }

    pub(crate) fn snapshot(&mut self, now_ms: i64) -> Vec<Family> {
        self.expire(now_ms);
        self.table.zero(Metric::LiveServers);
        self.table.zero(Metric::LivePlayers);
        for ((project, _), server) in self.servers.iter().filter(|(_, server)| !server.ended) {
            let fleet = [project, &server.build, &server.environment].map(String::as_str);
            self.table.add(Metric::LiveServers, &fleet, 1.0, now_ms);
            self.table.add(Metric::LivePlayers, &fleet, server.players.into(), now_ms);
        }
        self.table.families()
    }

    fn expire(&mut self, now_ms: i64) {
        self.expired_ms = now_ms;
        self.table.expire(now_ms);
        self.servers.retain(|_, server| (now_ms - server.heard_ms).abs() <= PRESENT_MS);
    }

    fn count_events(&mut self, project: &str, records: &Records, now_ms: i64) {
        let blocks = records.event_blocks.iter().map(|block| {
            (records.lookup(block.name).unwrap_or_default(), block.time_deltas_us.len(), block.sample_rate)
        });
        let alone = records.events.iter().map(|event| (event.name.as_str(), 1, event.sample_rate));
        for (name, count, rate) in blocks.chain(alone) {
            self.table.add(
                Metric::Events,
                &[project, name],
                count as f64 / if rate > 0.0 { rate } else { 1.0 },
                now_ms,
            );
        }
    }

    fn count_heartbeat(&mut self, item: &Item, heartbeat: &Heartbeat, now_ms: i64) {
        let fleet @ [project, build, environment] = fleet(&item.origin);
        let mut add = |metric, values: &[&str], amount: u64| self.table.add(metric, values, amount as f64, now_ms);
        add(Metric::Frames, &fleet, heartbeat.frame_time.as_ref().map_or(0, |frames| frames.count()));
        add(Metric::OverBudget, &fleet, heartbeat.frames_over_budget);
        for (name, rise) in &heartbeat.counters {
            add(Metric::GameCounter, &[project, build, environment, name], *rise);
        }
        // A rate needs a sample from before the first crash or hang to show it.
        add(Metric::Hangs, &fleet, 0);
        add(Metric::Crashes, &[project, build, environment, "true"], 0);

        let is_late = now_ms - item.time_unix_us / 1000 > PRESENT_MS;
        add(Metric::Late, &[project], is_late.into());
        if !is_late {
            self.time_frames(fleet, heartbeat, now_ms);
            self.note_server(item, heartbeat, now_ms);
        }
    }

    fn time_frames(&mut self, fleet: [&str; 3], heartbeat: &Heartbeat, now_ms: i64) {
        for (metric, frames) in [(Metric::FrameTime, &heartbeat.frame_time), (Metric::BusyTime, &heartbeat.busy_time)] {
            if let Some(frames) = frames {
                self.table.update(metric, &fleet, now_ms, |value| value.merge_frames(frames));
            }
        }
        for pass in &heartbeat.passes {
            let values = [fleet[0], fleet[1], fleet[2], &pass.name];
            self.table.add(Metric::PassTime, &values, pass.total_seconds, now_ms);
            self.table.add(Metric::PassFrames, &values, pass.count as f64, now_ms);
        }
    }

    fn note_server(&mut self, item: &Item, heartbeat: &Heartbeat, now_ms: i64) {
        let ([project, build, environment], id) = (fleet(&item.origin), item.origin.server.id.as_str());
        let mut is_first_loop = true;
        if let Some(server) = self.server(&item.origin) {
            let heard_ms = item.time_unix_us / 1000;
            if heard_ms < server.heard_ms && server.session_id != item.origin.session_id {
                return;
            }
            if server.session_id != item.origin.session_id {
                let (session_id, build, environment) =
                    (item.origin.session_id.clone(), build.into(), environment.into());
                *server = LiveServer { session_id, build, environment, ..LiveServer::default() };
            }
            server.heard_ms = server.heard_ms.max(heard_ms);
            is_first_loop = server.first_loop.is_none_or(|first| heartbeat.recorder <= first);
            if is_first_loop {
                server.first_loop = Some(heartbeat.recorder);
            }
            server.players = heartbeat.player_count.unwrap_or(server.players);
        }

        for (name, value) in &heartbeat.gauges {
            self.table.set(Metric::GameGauge, &[project, build, environment, id, name], *value, now_ms);
        }
        let of_process = [(Metric::Memory, heartbeat.memory_bytes as f64), (Metric::Cpu, heartbeat.cpu_cores)];
        let p99 = heartbeat.frame_time.as_ref().and_then(|frames| frames.quantile(0.99)).unwrap_or(0.0);
        let of_loop = [
            (Metric::TickRate, heartbeat.fps),
            (Metric::TargetTickRate, heartbeat.tick_rate_hz),
            (Metric::FrameP99, p99),
        ];
        let figures = of_process.into_iter().chain(of_loop.into_iter().filter(|_| is_first_loop));
        // On the wire, 0 stands for unknown.
        for (metric, value) in figures.filter(|(_, value)| *value > 0.0) {
            self.table.set(metric, &[project, build, environment, id], value, now_ms);
        }
    }

    fn count_document(&mut self, item: &Item, document: &Value, now_ms: i64) {
        let is_fatal = item.kind == ItemKind::Crash && document["fatal"] == true;
        if is_fatal || (item.kind == ItemKind::Session && !document["endTime"].is_null()) {
            self.note_end(&item.origin, now_ms);
        }
        if !item.is_first {
            return;
        }

        let fleet @ [project, build, environment] = fleet(&item.origin);
        let text = |field: &str| document[field].as_str().unwrap_or_default();
        let mut count = |metric, values: &[&str]| self.table.add(metric, values, 1.0, now_ms);
        match item.kind {
            ItemKind::Session => count(Metric::Sessions, &fleet),
            ItemKind::Crash => count(Metric::Crashes, &[project, build, environment, &is_fatal.to_string()]),
            ItemKind::Diagnostic => count(Metric::Diagnostics, &[project, build, environment, text("severity")]),
            ItemKind::Encounter => count(Metric::Encounters, &[project, text("enemy_type"), text("outcome")]),
            ItemKind::FrameDetail if text("kind") == "hang" && document["report"] == 0 => count(Metric::Hangs, &fleet),
            ItemKind::Match => {
                count(Metric::Matches, &[project, text("mode"), text("status")]);
                let players = document["players"].as_array().into_iter().flatten();
                let scores = players.filter_map(|player| player["normalizedScore"].as_f64());
                self.table.update(Metric::Scores, &[project, text("mode")], now_ms, |value| {
                    scores.for_each(|score| value.record_score(score));
                });
            }
            _ => {}
        }
    }

    fn note_end(&mut self, origin: &Origin, now_ms: i64) {
        match self.server(origin) {
            Some(server) if server.session_id == origin.session_id => server.ended = true,
            Some(server) if server.session_id.is_empty() => {
                let heard_ms = (origin.unix_us(0) / 1000).min(now_ms);
                *server = LiveServer {
                    session_id: origin.session_id.clone(),
                    heard_ms,
                    ended: true,
                    ..LiveServer::default()
                };
            }
            _ => {}
        }
    }

    fn server(&mut self, origin: &Origin) -> Option<&mut LiveServer> {
        let key = (origin.project.clone(), origin.server.id.clone());
        match self.servers.len() < MAX_LIVE_SERVERS {
            true => Some(self.servers.entry(key).or_default()),
            false => self.servers.get_mut(&key),
        }
    }
}

fn fleet(origin: &Origin) -> [&str; 3] {
    [&origin.project, &origin.server.build, &origin.server.environment]
}
