//! Counts committed items.
//!
//! The meter runs on the writer's thread, so it never opens events, and opens a document only if it needs a field.

use matchspool_model::{
    Body, Item, ItemKind, Origin, Packed,
    documents::{Detail, Document, Hang, Match},
    events::EventBatch,
};
use matchspool_proto::v1::Heartbeat;

use super::{
    catalog::Metric,
    live_servers::{LiveServers, PRESENT_MS, Sender},
    series::{Family, SeriesSet},
};

/// The metrics that follow from items, since the process started.
#[derive(Debug)]
pub(crate) struct Meter {
    series: SeriesSet,
    servers: LiveServers,
    /// When idle series and silent servers were last forgotten.
    expired_ms: i64,
}

impl Meter {
    pub(crate) fn new(max_series: usize) -> Self {
        Self { series: SeriesSet::new(max_series), servers: LiveServers::default(), expired_ms: 0 }
    }

    pub(crate) fn count(&mut self, items: &[Item], now_ms: i64) {
        if (now_ms - self.expired_ms).abs() >= PRESENT_MS {
            self.expire(now_ms);
        }
        for item in items {
            match &item.body {
                Body::Events(batch) => self.count_events(&item.origin.project, batch, now_ms),
                Body::Heartbeat(heartbeat) => self.count_heartbeat(item, heartbeat, now_ms),
                Body::Document(packed) => self.count_document(item, packed, now_ms),
            }
        }
    }

    pub(crate) fn snapshot(&mut self, now_ms: i64) -> Vec<Family> {
        self.expire(now_ms);
        self.series.zero(Metric::LiveServers);
        self.series.zero(Metric::LivePlayers);
        for (fleet, players) in self.servers.running() {
            self.series.add(Metric::LiveServers, &fleet, 1.0, now_ms);
            self.series.add(Metric::LivePlayers, &fleet, players.into(), now_ms);
        }
        self.series.families()
    }

    fn expire(&mut self, now_ms: i64) {
        self.expired_ms = now_ms;
        self.series.expire(now_ms);
        self.servers.forget_silent(now_ms);
    }

    fn count_events(&mut self, project: &str, batch: &EventBatch, now_ms: i64) {
        for events in &batch.counts {
            let before_sampling = events.count as f64 / events.sample_rate;
            self.series.add(Metric::Events, &[project, &events.name], before_sampling, now_ms);
        }
    }

    fn count_heartbeat(&mut self, item: &Item, heartbeat: &Heartbeat, now_ms: i64) {
        let fleet @ [project, build, environment] = fleet(&item.origin);
        let mut add = |metric, values: &[&str], amount: u64| self.series.add(metric, values, amount as f64, now_ms);
        if !heartbeat.secondary {
            add(Metric::Frames, &fleet, heartbeat.frame_time.as_ref().map_or(0, |frames| frames.count()));
            add(Metric::OverBudget, &fleet, heartbeat.frames_over_budget);
        }
        for (name, rise) in &heartbeat.counters {
            add(Metric::GameCounter, &[project, build, environment, name], *rise);
        }
        // A rate needs a sample from before the first crash or hang to show it.
        add(Metric::Hangs, &fleet, 0);
        add(Metric::Crashes, &[project, build, environment, "true"], 0);

        let heard_ms = item.time_unix_us / 1000;
        let is_late = now_ms - heard_ms > PRESENT_MS;
        add(Metric::Late, &[project], is_late.into());
        if is_late {
            return;
        }
        self.time_frames(fleet, heartbeat, now_ms);
        let sender = self.servers.note_heartbeat(&item.origin, heartbeat, heard_ms);
        if sender != Sender::ReplacedSession {
            self.set_server_gauges(&item.origin, heartbeat, sender, now_ms);
        }
    }

    fn time_frames(&mut self, fleet: [&str; 3], heartbeat: &Heartbeat, now_ms: i64) {
        for (metric, frames) in [(Metric::FrameTime, &heartbeat.frame_time), (Metric::BusyTime, &heartbeat.busy_time)] {
            if let Some(frames) = frames.as_ref().filter(|_| !heartbeat.secondary) {
                self.series.update(metric, &fleet, now_ms, |value| value.merge_frames(frames));
            }
        }
        let [project, build, environment] = fleet;
        for pass in &heartbeat.passes {
            let values = [project, build, environment, &pass.name];
            self.series.add(Metric::PassTime, &values, pass.total_seconds, now_ms);
            self.series.add(Metric::PassFrames, &values, pass.count as f64, now_ms);
        }
    }

    fn set_server_gauges(&mut self, origin: &Origin, heartbeat: &Heartbeat, sender: Sender, now_ms: i64) {
        let ([project, build, environment], id) = (fleet(origin), origin.server.id.as_str());
        for (name, value) in &heartbeat.gauges {
            self.series.set(Metric::GameGauge, &[project, build, environment, id, name], *value, now_ms);
        }

        // On the wire, 0 stands for unknown.
        let mut set_if_known = |metric, value: f64| {
            if value > 0.0 {
                self.series.set(metric, &[project, build, environment, id], value, now_ms);
            }
        };
        set_if_known(Metric::Memory, heartbeat.memory_bytes as f64);
        set_if_known(Metric::Cpu, heartbeat.cpu_cores);
        if sender == Sender::FirstLoop {
            let p99 = heartbeat.frame_time.as_ref().and_then(|frames| frames.quantile(0.99));
            set_if_known(Metric::TickRate, heartbeat.fps);
            set_if_known(Metric::TargetTickRate, heartbeat.tick_rate_hz);
            set_if_known(Metric::FrameP99, p99.unwrap_or(0.0));
        }
    }

    fn count_document(&mut self, item: &Item, packed: &Packed, now_ms: i64) {
        // No metric is about runs. A later revision counts for nothing, but it may say that a session has ended.
        let may_end_session = matches!(item.kind, ItemKind::Session | ItemKind::Crash);
        let is_needed = may_end_session || (item.is_first && item.kind != ItemKind::Run);
        let Some(document) = is_needed.then(|| packed.open(&item.key, item.revision)).flatten() else { return };

        if ends_session(&document) {
            self.servers.note_end(&item.origin, now_ms);
        }
        if item.is_first {
            self.count_first_revision(&item.origin, &document, now_ms);
        }
    }

    fn count_first_revision(&mut self, origin: &Origin, document: &Document, now_ms: i64) {
        let fleet @ [project, build, environment] = fleet(origin);
        let mut count = |metric, values: &[&str]| self.series.add(metric, values, 1.0, now_ms);
        match document {
            Document::Match(scored) => self.count_match(project, scored, now_ms),
            Document::Session(_) => count(Metric::Sessions, &fleet),
            Document::Crash(crash) => count(Metric::Crashes, &[project, build, environment, &crash.fatal.to_string()]),
            Document::Diagnostic(diagnostic) => {
                count(Metric::Diagnostics, &[project, build, environment, diagnostic.severity().name()]);
            }
            Document::Encounter(encounter) => {
                count(Metric::Encounters, &[project, &encounter.enemy_type, encounter.outcome().name()]);
            }
            Document::FrameDetail(frame) => {
                // A hang is reported again and again while it lasts, and counts once.
                if matches!(frame.detail, Some(Detail::Hang(Hang { report: 0, .. }))) {
                    count(Metric::Hangs, &fleet);
                }
            }
            Document::Run(_) | Document::Heartbeat(_) | Document::Event(_) | Document::DeadBatch(_) => {}
        }
    }

    fn count_match(&mut self, project: &str, scored: &Match, now_ms: i64) {
        self.series.add(Metric::Matches, &[project, &scored.mode, scored.status().name()], 1.0, now_ms);
        let scores = scored.players.iter().map(|player| player.normalized_score).filter(|score| score.is_finite());
        self.series.update(Metric::Scores, &[project, &scored.mode], now_ms, |value| {
            scores.for_each(|score| value.record_score(score));
        });
    }
}

fn ends_session(document: &Document) -> bool {
    match document {
        Document::Crash(crash) => crash.fatal,
        Document::Session(session) => session.end_time.is_some(),
        _ => false,
    }
}

/// The attributes that most metrics have: project, build and environment.
fn fleet(origin: &Origin) -> [&str; 3] {
    [&origin.project, &origin.server.build, &origin.server.environment]
}
