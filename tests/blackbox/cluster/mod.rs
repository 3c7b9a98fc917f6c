//! Collectors and aggregators on NATS. The ignored tests need `nats-server`, some MinIO, and those in `containers` Docker.

mod catching_up;
mod containers;
mod division;
mod docker;
mod loopback;
mod nats;
mod permissions;
mod settings;
mod studio;
mod upgrade;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use matchspool_proto::v1::{
    MatchEnd, MatchLog, MatchRecord, MatchStart, MetricChange, PlayerJoin, Records, match_record::Change,
};
use serde_json::{Value, json};

use self::nats::Collector;
use crate::harness::{
    eventually, http,
    receiver::Receiver,
    wire::{self, Source},
};

const TOKEN: &str = "an admin token for the tests";

/// How many records [`match_records`] has for one match.
const MATCH_LENGTH: u64 = 6;

/// Enough to be in both halves of the partitions.
const SOURCES: usize = 30;

/// An aggregator's API, by its base URL.
struct Api(String);

impl Api {
    #[track_caller]
    fn get(&self, path: &str) -> Value {
        let answer = http(|client| client.get(format!("{}/api/v1/{path}", self.0)).bearer_auth(TOKEN));
        assert_eq!(answer.status, 200, "{path}: {}", answer.text);
        answer.json()
    }

    /// Every page of a list.
    #[track_caller]
    fn all(&self, list: &str) -> Vec<Value> {
        let (mut items, mut cursor) = (Vec::new(), String::new());
        loop {
            let page = self.get(&format!("{list}?limit=500{cursor}"));
            items.extend(page["items"].as_array().unwrap().iter().cloned());
            let Some(next) = page["next"].as_str() else { return items };
            cursor = format!("&cursor={next}");
        }
    }

    /// The default project's ledger line of `kind`, or null. The ledger must balance.
    #[track_caller]
    fn ledger(&self, kind: &str) -> Value {
        let lines = self.get("ledger")["items"].as_array().unwrap().clone();
        assert!(lines.iter().all(|line| line["balanced"] == true), "{lines:?}");
        lines.into_iter().find(|line| line["kind"] == kind).unwrap_or_default()
    }

    /// Waits for `count` records of `kind` to be applied. No more may be, and none may be missing.
    #[track_caller]
    fn await_applied(&self, kind: &str, count: u64) {
        let reached = || Some(self.ledger(kind)).filter(|line| line["applied"].as_u64() >= Some(count));
        let line = eventually(&format!("{count} of {kind} at {}", self.0), reached);
        assert_eq!([&line["recorded"], &line["applied"], &line["pending"], &line["dropped"]], [count, count, 0, 0]);
    }

    /// Waits for `count` matches, each of which is scored one step after its last record is counted. No more may be.
    #[track_caller]
    fn await_matches(&self, count: usize) -> Vec<Value> {
        let matches = eventually("the matches", || Some(self.all("matches")).filter(|it| it.len() >= count));
        assert_eq!(matches.len(), count);
        matches
    }

    /// The rows that a statement gives, unless it is refused.
    fn try_rows(&self, statement: &str) -> Result<Value, String> {
        let url = format!("{}/api/v1/query", self.0);
        let answer = http(|client| client.post(&url).bearer_auth(TOKEN).json(&json!({"sql": statement})));
        if answer.status == 200 { Ok(answer.json()["rows"].take()) } else { Err(answer.text) }
    }

    #[track_caller]
    fn rows(&self, statement: &str) -> Value {
        self.try_rows(statement).unwrap()
    }

    fn files(&self) -> Vec<Value> {
        self.get("segments")["items"].as_array().unwrap().clone()
    }

    fn segments(&self) -> Value {
        self.get("status")["segments"].take()
    }

    fn cluster(&self) -> Value {
        self.get("status")["cluster"].take()
    }

    #[track_caller]
    fn await_partitions(&self, count: usize) {
        let has_them = || (self.cluster()["partitions"].as_array().unwrap().len() == count).then_some(());
        eventually(&format!("{count} partitions at {}", self.0), has_them);
    }

    fn delivers(&self) -> bool {
        !self.cluster()["sinks"].as_array().unwrap().is_empty()
    }
}

/// The records with these `indexes` of a duel between Ada and Bob.
pub(crate) fn match_records(match_id: &str, indexes: std::ops::Range<u64>) -> Records {
    let join = |player, name: &str| {
        Change::Join(PlayerJoin { player, player_id: name.into(), display_name: name.into(), ..PlayerJoin::default() })
    };
    let score = |player, value| Change::Metric(MetricChange { player, name: "score".into(), value, add: true });
    let changes: [Change; MATCH_LENGTH as usize] = [
        Change::Start(MatchStart { mode: "GT_DEATHMATCH".into(), ..MatchStart::default() }),
        join(1, "Ada"),
        join(2, "Bob"),
        score(1, 5.0),
        score(2, f64::from(match_id.bytes().fold(0, u8::wrapping_add) % 10)),
        Change::End(MatchEnd::default()),
    ];
    let records = indexes.map(|index| MatchRecord { index, time_us: 0, change: Some(changes[index as usize].clone()) });
    let log = MatchLog { match_id: match_id.into(), records: records.collect() };
    Records { match_logs: vec![log], ..Records::default() }
}

/// Waits for a webhook to have taken `count` matches. Each must have been offered under one key only.
#[track_caller]
fn await_delivered(webhook: &Receiver, count: usize) {
    let keys = eventually(&format!("{count} matches at the webhook"), || {
        let (mut keys, mut taken) = (BTreeMap::<String, BTreeSet<String>>::new(), BTreeSet::new());
        for request in webhook.requests() {
            let Some(match_id) = request.json()["data"]["matchId"].as_str().map(str::to_owned) else { continue };
            taken.extend(request.status.is_success().then(|| match_id.clone()));
            keys.entry(match_id).or_default().insert(request.header("webhook-id").into());
        }
        (taken.len() >= count).then_some(keys)
    });
    assert_eq!(keys.len(), count);
    assert!(keys.values().all(|keys| keys.len() == 1), "{keys:?}");
}

fn sources() -> Vec<Source> {
    (0..SOURCES).map(|number| Source::new(&format!("s{number}"))).collect()
}

/// Each source sends these records of a match of its own.
fn play(collector: &Collector, sources: &mut [Source], name: &str, indexes: std::ops::Range<u64>) {
    let batches = sources.iter_mut().enumerate();
    let batches = batches.map(|(number, it)| it.batch(&match_records(&format!("{name}-{number}"), indexes.clone())));
    wire::store(&collector.grpc, &Vec::from_iter(batches));
}

/// Ends a thread of load however the test does.
struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}
