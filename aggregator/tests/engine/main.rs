//! The engine on a memory disk and a clock that the test moves.
#![cfg(test)]

mod erasure;
mod held;
mod matches;
mod ratings;
mod replicas;
mod rescoring;
mod retention;
mod segments;
mod space;

use axum::{body::Body, http::Request};
use bytes::Bytes;
use matchspool_aggregator::{
    Aggregator, Config, Engine, Item, ItemKind, LedgerLine,
    simulation::{self, Abilities, Budget},
};
use matchspool_proto::{
    hash_player_id,
    v1::{
        AdmittedBatch, Batch, BatchHeader, Diagnostic, Event, MatchEnd, MatchLog, MatchRecord, MatchReport, MatchStart,
        MetricChange, PlayerJoin, Records, Server, match_record::Change,
    },
};
use matchspool_queue::{Disk, MemoryDisk};
use prost::Message;
use serde_json::{Value, json};
use tower::ServiceExt;

const START_MS: i64 = 1_800_000_000_000;
const MINUTE: i64 = 60_000;
const DAY: i64 = 24 * 60 * MINUTE;

/// So small that a step does one batch, match or row.
const SMALLEST_STEPS: Budget = Budget { commit_work: 1, job_work: 1, entry_bytes: 1 };

struct Rig {
    aggregator: Aggregator,
    now_ms: i64,
}

/// One start of a game server.
struct Source {
    id: u8,
    sequence: u64,
    header: BatchHeader,
}

impl Rig {
    fn new(config: Config) -> Self {
        Self::on(MemoryDisk::default(), config, Budget::default())
    }

    fn on(disk: impl Disk, config: Config, budget: Budget) -> Self {
        Self::of_release(Abilities::CURRENT, disk, config, budget)
    }

    fn of_release(abilities: Abilities, disk: impl Disk, config: Config, budget: Budget) -> Self {
        let engine = simulation::open(disk, config, budget, abilities, START_MS).unwrap();
        Self { aggregator: Aggregator::new(engine), now_ms: START_MS }
    }

    fn engine(&self) -> &Engine {
        self.aggregator.engine()
    }

    /// The source's next batch, made now.
    fn batch(&self, source: &mut Source, records: &Records) -> Bytes {
        for count in records.counts() {
            match source.header.totals.iter_mut().find(|total| total.kind == count.kind) {
                Some(total) => total.count += count.count,
                None => source.header.totals.push(count),
            }
        }
        source.sequence += 1;
        source.header.created_us = (self.now_ms - START_MS) * 1000;
        let batch = Some(Batch::seal(vec![source.id; 16].into(), source.sequence, source.header.clone(), records));
        AdmittedBatch { project: "default".into(), batch, received_unix_ms: self.now_ms, ..Default::default() }
            .encode_to_vec()
            .into()
    }

    /// Returns the matches that came of it.
    fn apply(&self, batch: &Bytes) -> Vec<Value> {
        scored(self.engine().apply(std::slice::from_ref(batch), self.now_ms).unwrap())
    }

    fn send(&self, source: &mut Source, records: &Records) -> Vec<Value> {
        self.apply(&self.batch(source, records))
    }

    /// Lets time pass, and returns the matches that were closed.
    fn wait(&mut self, ms: i64) -> Vec<Value> {
        self.now_ms += ms;
        scored(self.engine().maintain(self.now_ms).unwrap())
    }

    /// Takes one step of whatever is due. Returns the matches that it closed, or `None` if nothing was due.
    fn step(&self) -> Option<Vec<Value>> {
        simulation::maintain_once(self.engine(), self.now_ms).unwrap().map(scored)
    }

    /// The names of the jobs that the status shows.
    fn jobs(&self) -> Vec<Value> {
        self.api("status")["jobs"].as_array().unwrap().iter().map(|job| job["name"].clone()).collect()
    }

    fn size_of(&self, kind: &str) -> u64 {
        self.api("status")["store"]["bytesByKind"][kind].as_u64().unwrap()
    }

    fn ledger(&self, kind: &str) -> LedgerLine {
        let lines = self.engine().ledger("default").unwrap();
        assert!(lines.iter().all(|line| line.balanced), "{lines:?}");
        lines.into_iter().find(|line| line.kind == kind).unwrap()
    }

    fn api(&self, path: &str) -> Value {
        self.request("GET", path)
    }

    fn request(&self, method: &str, path: &str) -> Value {
        tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
            let request = Request::builder().method(method).uri(format!("/api/v1/{path}")).body(Body::empty()).unwrap();
            let response = self.aggregator.api_routes().oneshot(request).await.unwrap();
            serde_json::from_slice(&axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap()).unwrap()
        })
    }

    fn items(&self, path: &str) -> Vec<Value> {
        self.api(path)["items"].as_array().unwrap().clone()
    }
}

impl Source {
    fn new(id: u8, server_id: &str) -> Self {
        let server = Some(Server { id: server_id.into(), ..Server::default() });
        Self {
            id,
            sequence: 0,
            header: BatchHeader { anchor_unix_us: START_MS * 1000, server, ..BatchHeader::default() },
        }
    }
}

fn scored(items: Vec<Item>) -> Vec<Value> {
    items.iter().filter(|item| item.kind == ItemKind::Match).flat_map(Item::documents).collect()
}

fn id(name: &str) -> String {
    hash_player_id("default", name)
}

/// The records of a deathmatch that Ada wins 3 to 1, a second apart: start, two joins, four points, end.
fn duel() -> Vec<MatchRecord> {
    let join = |player, name: &str| {
        Change::Join(PlayerJoin { player, player_id: id(name), display_name: name.into(), ..Default::default() })
    };
    let point = |player| Change::Metric(MetricChange { player, name: "rawScore".into(), value: 1.0, add: true });
    let start = Change::Start(MatchStart { mode: "GT_DEATHMATCH".into(), ..Default::default() });
    let changes = [
        start,
        join(1, "Ada"),
        join(2, "Bo"),
        point(2),
        point(1),
        point(1),
        point(1),
        Change::End(MatchEnd::default()),
    ];
    (0..)
        .zip(changes)
        .map(|(index, change)| MatchRecord { index, time_us: 1_000_000 * (index as i64 + 1), change: Some(change) })
        .collect()
}

fn log(match_id: &str, records: &[MatchRecord]) -> Records {
    Records {
        match_logs: vec![MatchLog { match_id: match_id.into(), records: records.to_vec() }],
        ..Records::default()
    }
}

/// The report of a match of 16 out of 200 players.
fn crowded_report(number: usize) -> Records {
    let player =
        |seat: usize| json!({"playerId": format!("p{}", (number + 7 * seat) % 200), "rawScore": fastrand::u8(..)});
    let report = json!({"matchId": format!("m{number}"), "mode": "GT_DEATHMATCH", "players": Value::from_iter((0..16).map(player))});
    Records { match_reports: vec![MatchReport { json: report.to_string(), time_us: 0 }], ..Records::default() }
}

/// One event, with so many bytes that do not compress.
fn event(name: &str, padding: usize) -> Records {
    let noise: String = std::iter::repeat_with(fastrand::alphanumeric).take(padding).collect();
    let event = Event { name: name.into(), attributes: [("noise".into(), noise.into())].into(), ..Event::default() };
    Records { events: vec![event], ..Records::default() }
}

fn diagnostic(message: String) -> Records {
    Records { diagnostics: vec![Diagnostic { message, ..Diagnostic::default() }], ..Records::default() }
}

fn changed(entry: &Bytes, change: impl FnOnce(&mut AdmittedBatch)) -> Bytes {
    let mut admitted = AdmittedBatch::decode(entry.clone()).unwrap();
    change(&mut admitted);
    admitted.encode_to_vec().into()
}
