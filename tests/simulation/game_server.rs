//! A game server with the SDK's delivery core, its spool and its one stream.

use std::{collections::VecDeque, time::Duration};

use matchspool_proto::{
    Key,
    v1::{Priority, Records, Server},
};
use matchspool_sdk::simulation::{Delivery, DeliverySettings, Failure, NetworkAction, Origin, Spool};

use crate::{
    checks::Made,
    collector::{Collector, Stream},
    script::{self, Line},
    spool::Folder,
    world::{Scene, Spell, secret_of},
};

/// The second holds little more than the results, so an outage evicts events.
const SPOOL_BYTES: [u64; 2] = [1 << 20, 48 << 10];
const MEMORY_BYTES: u64 = 32 << 10;

pub(crate) struct GameServer {
    id: String,
    project: &'static str,
    script: VecDeque<Line>,
    spool: Spool<Folder>,
    process: Option<Process>,
    /// The matches that were under way when a process died, and that nobody plays on.
    abandoned: Vec<String>,
    offline: Spell,
    disk_full: Spell,
    disk_stalled: Spell,
}

struct Process {
    delivery: Delivery,
    source: [u8; 16],
    sequence: u64,
    started_ms: i64,
    spool_bytes: u64,
    stream: Option<Stream>,
    /// Its batches of results.
    results: Vec<u64>,
    matches: Vec<String>,
}

impl GameServer {
    pub(crate) fn new(id: String, project: &'static str, random: &mut fastrand::Rng) -> Self {
        Self {
            script: script::write(&id, random),
            id,
            project,
            spool: Spool(Folder::default()),
            process: None,
            abandoned: Vec::new(),
            offline: Spell::default(),
            disk_full: Spell::default(),
            disk_stalled: Spell::default(),
        }
    }

    pub(crate) fn step(&mut self, scene: &mut Scene<'_>, collectors: &mut [Collector]) -> Result<(), String> {
        self.suffer(scene);
        let mut process = self.process.take().unwrap_or_else(|| self.start(scene));
        while let Some(line) = self.script.pop_front_if(|line| line.at_ms <= scene.now_ms) {
            if !line.records.match_logs.iter().any(|log| self.abandoned.contains(&log.match_id)) {
                process.record(scene, self.project, line.records);
            }
        }

        let now_us = process.now_us(scene);
        self.spool.0.is_full = self.disk_full.lasts(scene);
        let is_stalled = self.disk_stalled.lasts(scene);
        while !is_stalled && let Some(request) = process.delivery.next_disk_request(now_us) {
            process.delivery.on_disk_reply(now_us, self.spool.serve(request));
        }
        process.converse(scene, self.project, collectors, self.offline.lasts(scene));

        let status = process.delivery.status(now_us);
        if !status.dropped.is_empty() {
            scene.note("a full spool evicts");
        }
        let (queued, bound) = (status.queued_bytes, process.spool_bytes + MEMORY_BYTES);
        self.process = Some(process);
        if queued > bound { Err(format!("{} holds {queued} bytes, over its bound", self.id)) } else { Ok(()) }
    }

    /// Whether the script is played and every batch is settled. If so, its results have been promised.
    pub(crate) fn is_done(&mut self, scene: &mut Scene<'_>) -> bool {
        let Some(process) = &self.process else { return false };
        let is_done = self.script.is_empty() && process.delivery.is_settled(u64::MAX) && self.spool.0.is_empty();
        if is_done {
            process.promise_results(scene);
        }
        is_done
    }

    fn suffer(&mut self, scene: &mut Scene<'_>) {
        for (fault, odds, longest_ms, spell) in [
            ("a game server is offline", 50, 20_000, &mut self.offline),
            ("a spool's disk is full", 100, 5_000, &mut self.disk_full),
            ("a spool's disk stalls", 100, 5_000, &mut self.disk_stalled),
        ] {
            if scene.strikes(fault, odds) {
                *spell = scene.spell(longest_ms);
            }
        }

        let Some(mut process) = self.process.take_if(|_| scene.strikes("a game server dies", 100)) else { return };
        let mark = process.delivery.mark();
        if process.delivery.results_are_safe(mark) {
            process.promise_results(scene);
        }
        self.abandoned.append(&mut process.matches);
        match scene.random.bool() {
            true => self.spool.0.lose_power(scene.random),
            false => self.spool.0.outlive_the_process(),
        }
    }

    fn start(&self, scene: &mut Scene<'_>) -> Process {
        let clock_error_ms =
            if scene.strikes("a game server's clock is wrong", 3) { scene.clock_error_ms() } else { 0 };
        let spool_bytes = SPOOL_BYTES[usize::from(scene.strikes("a small spool", 2))];
        let source = scene.random.u128(..).to_be_bytes();
        let origin = Origin {
            source,
            anchor_unix_us: (scene.unix_ms() + clock_error_ms) * 1000,
            server: Server { id: self.id.clone(), ..Server::default() },
            namespace_fingerprint: 0,
        };
        let settings = DeliverySettings {
            endpoints: vec!["a".into(), "b".into()],
            timeout: Duration::from_secs(2),
            max_backoff: Duration::from_secs(2),
            spool_bytes: Some(spool_bytes),
            memory_bytes: MEMORY_BYTES,
        };
        let delivery = Delivery::new(origin, Key::new(&secret_of(self.project)).unwrap(), settings);
        let (results, matches) = Default::default();
        Process { delivery, source, sequence: 0, started_ms: scene.now_ms, spool_bytes, stream: None, results, matches }
    }
}

impl Process {
    fn now_us(&self, scene: &Scene<'_>) -> i64 {
        (scene.now_ms - self.started_ms) * 1000
    }

    fn record(&mut self, scene: &mut Scene<'_>, project: &'static str, mut records: Records) {
        for log in &mut records.match_logs {
            self.matches.push(log.match_id.clone());
            // The extra microsecond keeps it off 0, which stands for the batch's own time.
            log.records.iter_mut().for_each(|record| record.time_us += 1 - self.started_ms * 1000);
        }
        self.delivery.add(self.now_us(scene), &records, Vec::new());
        self.sequence += 1;
        if records.counts()[0].kind().priority() == Priority::Results {
            self.results.push(self.sequence);
        }
        scene.witness.made.insert((self.source.to_vec(), self.sequence), Made { project, records, promise: None });
    }

    fn promise_results(&self, scene: &mut Scene<'_>) {
        self.results.iter().for_each(|&sequence| scene.witness.promise(&self.source, sequence, "spooled as a result"));
    }

    fn converse(&mut self, scene: &mut Scene<'_>, project: &'static str, collectors: &mut [Collector], offline: bool) {
        let now_us = self.now_us(scene);
        let broken = |stream: &mut Stream| offline || stream.is_closed() || scene.strikes("a stream is cut", 25);
        if self.stream.take_if(broken).is_some() {
            self.delivery.on_failure(now_us, Failure::Unavailable("the stream broke".into()));
        }
        if let Some(stream) = &mut self.stream {
            stream.is_stalled |= scene.strikes("a stream stalls", 40);
            stream.responses().iter().for_each(|response| self.delivery.on_response(now_us, response));
        }

        while let Some(action) = self.delivery.next_network_action(now_us) {
            match action {
                NetworkAction::Connect(index) => {
                    self.stream = collectors[index].connect(scene, project).filter(|_| !offline);
                    if self.stream.is_none() {
                        self.delivery.on_failure(now_us, Failure::Unavailable("no connection".into()));
                    }
                }
                NetworkAction::Send(request) => {
                    if scene.strikes("a batch is replayed", 15) {
                        let other = collectors[scene.random.usize(..collectors.len())].connect(scene, project);
                        other.into_iter().for_each(|stream| stream.send(request.clone()));
                    }
                    self.stream.iter().for_each(|stream| stream.send(request.clone()));
                }
                NetworkAction::Disconnect => self.stream = None,
            }
        }
    }
}
