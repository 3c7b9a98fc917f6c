//! Files that a release wrote must open whole in every later one. Add fixtures for a new format, and change none.
//!
//! In each folder of `tests/fixtures`, `expected.json` says when the files were made, and what the API served then. The
//! libraries open them on a clock set to that time, or retention would empty them.
//!
//! - `v1` is a backup of services that were fed by `simulate`, while a webhook was down and a match was open. The
//!   aggregator was stopped first, so the collector has the rest.
//! - `v1-cluster` is a results log with every kind of entry and of item, and the file of the aggregator that wrote it.
//!   The log is its entries, each after its length. `last-batch.binpb` ends the match that the log leaves open.
//! - `v2-cluster` is the same for version 2. Its file also has a held batch, and an erasure whose job has not run.
//! - `v3-cluster` goes on from that with version 3: inherited and settled matches, a void, a merge, a bar and a rescore.
//! - `v4-cluster` adds version 4: stacks, symbols that came late, an unfinished upload, decisions and slices.
//!   `symbols.binpb` is the one part of that table.
//! - `v5-segments` is a backup that carries segments of each kind, in version 1 of their format, and rows that wait for more.
//! - `v6-studio` is a replica of version 6 and its log of version 5, with an alert and its notice, silences, an audit log, a
//!   purged project and a stop that a supervisor reported.
//! - `v7-shared` is a replica of version 7 and its log of version 6, in a cluster with an object store. `objects` has the path
//!   and then the content of each shared segment, each after its length.
//! - `v2-restore` is a backup of an aggregator with Ada's match, the list that has her later erasure, and a backup of a
//!   collector with one more match. Their rows are tagged.
//! - `v1-full` is an aggregator whose limit on size had removed the first of eight matches, and which had set aside a
//!   batch of a newer format and one with an unknown kind of record.
//! - `v1-revised` is an aggregator in which revisions gave the match `replaced` other players, and `moved` another time.

use std::{
    fs,
    io::Read,
    ops::ControlFlow,
    path::{Path, PathBuf},
    time::Duration,
};

use axum::{body::Body, http::Request};
use bytes::Bytes;
use matchspool_aggregator::{
    Aggregator, Config, DataKind, Engine, FORMAT, Item, ItemKind, Limit, SegmentSettings,
    replica::{self, Admission, Input, Replica, partition_of},
    simulation::{self, Abilities, Budget, MemoryStorage, Moderation, Storage},
    sinks::{Courier, Next, Response, Sink, Target},
};
use matchspool_collector::Backlog;
use matchspool_proto::v1::{AdmittedBatch, MatchReport, Records};
use matchspool_queue::{Change, Disk, Fault, FileDisk, Format, KeyRange, MemoryDisk, Store};
use prost::Message;
use serde_json::{Map, Value, json};
use tempfile::TempDir;
use tower::ServiceExt;

use crate::harness::{block_on, wire::Source};

const CLUSTERS: [&str; 4] = ["v1-cluster", "v2-cluster", "v3-cluster", "v4-cluster"];

/// How far a rating that is worked out today may be from a fixture's: by the same method, and with `tau`.
const LAST_BITS: f64 = 1e-9;
const TAU_MOVES_BY: f64 = 0.01;

const DAY_MS: i64 = 24 * 60 * 60 * 1000;

struct Fixture {
    name: &'static str,
    expected: Value,
    now_ms: i64,
    scratch: TempDir,
}

#[test]
fn version_1_opens_whole_and_carries_on() {
    let fixture = Fixture::named("v1");
    let aggregator = fixture.open(fixture.disk("aggregator.redb"));
    assert_serves(&aggregator, &fixture.expected["before"]);
    aggregator.engine().maintain(fixture.now_ms).unwrap();
    assert_serves(&aggregator, &fixture.expected["before"]);

    let next = Courier::new(&webhook()).next(aggregator.engine().store(), fixture.now_ms).unwrap();
    let Next::Send(_, request) = next else { panic!("nothing waits") };
    assert_eq!(request.headers["webhook-id"], fixture.expected["firstWebhookId"].as_str().unwrap());

    let backlog = Backlog::open(fixture.disk("collector.redb"), u64::MAX).unwrap();
    while let Some(shipment) = backlog.shipment().unwrap() {
        aggregator.engine().apply(&shipment.batches, fixture.now_ms).unwrap();
        backlog.delivered(shipment);
    }
    assert_serves(&aggregator, &fixture.expected["after"]);
    assert_eq!([backlog.store(), aggregator.engine().store()].map(|store| store.quarantined().unwrap()), [0, 0]);
}

#[test]
fn what_any_version_stored_is_sealed_and_served_as_before() {
    for (name, answers) in [("v1", "before")].into_iter().chain(CLUSTERS.map(|name| (name, "served"))) {
        let fixture = Fixture::named(name);
        let aggregator = fixture.open_with_segments();
        replica::leave(aggregator.engine()).unwrap();
        // Its other lists are changed by the jobs that it has waiting.
        let mut expected = fixture.expected[answers].clone();
        let is_sealed = |path: &String| ["events", "heartbeats", "frames"].iter().any(|kind| path.contains(kind));
        expected.as_object_mut().unwrap().retain(|path, _| is_sealed(path));

        aggregator.engine().maintain(fixture.now_ms).unwrap();
        simulation::hasten_sealing(aggregator.engine());
        aggregator.engine().maintain(fixture.now_ms).unwrap();

        let segments = api(&aggregator, "status")["segments"].take();
        assert!(
            segments["unsealedBytes"] == 0 && segments["files"] != 0 && expected != json!({}),
            "{name}: {segments}"
        );
        assert_serves(&aggregator, &expected);
    }
}

#[test]
fn segments_of_version_1_open_whole_out_of_a_backup() {
    let fixture = Fixture::named("v5-segments");
    let aggregator = fixture.open_with_segments();
    assert_serves(&aggregator, &fixture.expected["served"]);

    aggregator.engine().maintain(fixture.now_ms).unwrap();

    assert!(api(&aggregator, "segments")["items"].as_array().unwrap().iter().all(|it| it["file"].is_string()));
    assert_serves(&aggregator, &fixture.expected["served"]);
}

#[test]
fn backups_of_version_2_open_whole_and_a_list_of_version_1_erases_in_them() {
    let fixture = Fixture::named("v2-restore");
    let (state, list) = (fixture.disk("aggregator.redb"), fixture.disk("erasures.redb"));
    let engine = Engine::open_with_erasure_list(state, list, Config::default(), fixture.now_ms).unwrap();
    engine.maintain(fixture.now_ms).unwrap();

    let backlog = Backlog::open(fixture.disk("collector.redb"), u64::MAX).unwrap();
    engine.apply(&backlog.shipment().unwrap().unwrap().batches, fixture.now_ms).unwrap();

    assert_serves_near(&Aggregator::new(engine), &fixture.expected["after"], TAU_MOVES_BY);
}

#[test]
fn an_upgrade_from_version_1_serves_everything_at_each_step_and_goes_on_after_each_restart() {
    let fixture = Fixture::named("v1");
    let path = fixture.unpack("aggregator.redb");
    let smallest_steps = Budget { commit_work: 1, job_work: 1, entry_bytes: 1 };
    let mut remaining = Vec::new();
    loop {
        let config = Config { sinks: vec![webhook()], ..Config::default() };
        let engine = simulation::open(FileDisk::new(&path), config, smallest_steps, Abilities::CURRENT, fixture.now_ms);
        let aggregator = Aggregator::new(engine.unwrap());
        assert_serves(&aggregator, &fixture.expected["before"]);
        let first_job = api(&aggregator, "status")["jobs"][0].take();
        if first_job["name"] != "upgrade" {
            break;
        }
        remaining.push(first_job["remaining"].as_u64().unwrap());
        simulation::maintain_once(aggregator.engine(), fixture.now_ms).unwrap();
    }
    assert!(remaining.len() > 5 && remaining.is_sorted_by(|earlier, later| earlier >= later), "{remaining:?}");
}

#[test]
fn an_upgrade_from_version_1_survives_a_power_cut_at_any_write() {
    let (fixture, version_1) = (Fixture::named("v1"), Format { version: 1, ..FORMAT });
    let file = Store::open(fixture.disk("aggregator.redb"), version_1).unwrap();
    for writes in 0.. {
        let disk = MemoryDisk::default();
        copy_rows(&file, &Store::open(disk.clone(), version_1).unwrap());
        disk.inject(Fault::IoErrorAfter(writes * 3));
        let (config, budget) =
            (Config { sinks: vec![webhook()], ..Config::default() }, Budget { job_work: 2000, ..Budget::default() });
        let engine = simulation::open(disk.clone(), config, budget, Abilities::CURRENT, fixture.now_ms);
        if engine.as_ref().is_ok_and(|engine| engine.maintain(fixture.now_ms).is_ok()) {
            return assert!(writes > 10, "the upgrade took only {writes} turns");
        }
        disk.cut_power();
        drop(engine);
        disk.heal();

        let aggregator = fixture.open(disk);
        aggregator.engine().maintain(fixture.now_ms).unwrap();
        assert_serves(&aggregator, &fixture.expected["before"]);
    }
}

#[test]
fn a_match_of_version_1_is_not_rated_again_once_retention_has_removed_it() {
    let fixture = Fixture::named("v1-cluster");
    let aggregator = fixture.open(fixture.disk("aggregator.redb"));
    replica::leave(aggregator.engine()).unwrap();
    let matches = api(&aggregator, "matches")["items"].take();
    let scored = matches.as_array().unwrap().iter().find(|scored| scored["status"] == "complete").unwrap();
    let json = api(&aggregator, &format!("matches/{}/report", scored["matchId"].as_str().unwrap())).to_string();
    let players = api(&aggregator, "players");

    let later_ms = fixture.now_ms + 400 * DAY_MS;
    aggregator.engine().maintain(later_ms).unwrap();
    assert!(send_report(&aggregator, scored["serverId"].as_str().unwrap(), json, later_ms).is_empty());
    assert!(api(&aggregator, &format!("matches/{}", scored["matchId"].as_str().unwrap()))["error"].is_string());
    assert_eq!(api(&aggregator, "players"), players);
    assert_eq!(aggregator.engine().store().table_bytes("player_history"), 0);
}

#[test]
fn what_version_1_stranded_is_held_and_the_history_that_it_left_behind_still_counts_and_expires() {
    let fixture = Fixture::named("v1-full");
    let aggregator = fixture.open(fixture.disk("aggregator.redb"));
    let (engine, store) = (aggregator.engine(), aggregator.engine().store());
    engine.maintain(fixture.now_ms).unwrap();
    assert_serves(&aggregator, &fixture.expected["served"]);
    assert!(store.table_bytes("held_formats") > 0 && store.table_bytes("held_kinds") > 0);

    let players = [json!({"playerId": "g0", "rawScore": 2}), json!({"playerId": "g1", "rawScore": 1})];
    let removed =
        json!({"matchId": "m0", "mode": "GT_DEATHMATCH", "endTime": "2026-12-01T10:00:00Z", "players": players});
    assert!(send_report(&aggregator, "s", removed.to_string(), fixture.now_ms).is_empty());
    let namesake = removed.to_string().replace("T10:", "T11:");
    assert_eq!(send_report(&aggregator, "other", namesake, fixture.now_ms).len(), 1);

    engine.maintain(fixture.now_ms + 400 * DAY_MS).unwrap();
    assert_eq!(["player_history", "held_kinds"].map(|table| store.table_bytes(table)), [0, 0]);
    assert!(store.table_bytes("held_formats") > 0);
}

#[test]
fn a_match_that_version_1_removed_is_known_before_any_job_has_run() {
    let fixture = Fixture::named("v1-full");
    let aggregator = fixture.open(fixture.disk("aggregator.redb"));
    let again = String::from_utf8(read("v1-full", "first-report.json")).unwrap();
    assert!(send_report(&aggregator, "s", again, fixture.now_ms).is_empty());
}

#[test]
fn history_that_version_1_left_behind_goes_before_any_match_when_room_is_short() {
    let fixture = Fixture::named("v1-full");
    let aggregator = fixture.open(fixture.disk("aggregator.redb"));
    aggregator.engine().maintain(fixture.now_ms).unwrap();
    let max_bytes = api(&aggregator, "status")["store"]["bytesByKind"]["matches"].as_u64().unwrap() - 1;
    drop(aggregator);

    let mut config = Config::default();
    config.retention.set(DataKind::Matches, Limit { max_bytes, ..config.retention.limit(DataKind::Matches) });
    let aggregator = Aggregator::new(Engine::open(fixture.disk("aggregator.redb"), config, fixture.now_ms).unwrap());
    let store = || api(&aggregator, "status")["store"].take();

    // For a week, the upgrade itself costs nothing.
    aggregator.engine().maintain(fixture.now_ms).unwrap();
    aggregator.engine().maintain(fixture.now_ms + 6 * DAY_MS).unwrap();
    assert_eq!(store()["bytesByKind"]["matches"], max_bytes + 1);

    aggregator.engine().maintain(fixture.now_ms + 8 * DAY_MS).unwrap();
    assert!(store()["bytesByKind"]["matches"].as_u64() < Some(max_bytes));
    assert_near(&fixture.expected["served"]["matches"], &api(&aggregator, "matches"), "matches", 0.0);
}

#[test]
fn inherited_matches_move_no_rating_until_one_is_corrected_and_then_count_like_any_other() {
    let fixture = Fixture::named("v1");
    let aggregator = fixture.open(fixture.disk("aggregator.redb"));
    let (engine, released) = (aggregator.engine(), api(&aggregator, "players?limit=1000"));
    let matches = api(&aggregator, "matches")["items"].take();
    let mut complete = Vec::from_iter(matches.as_array().unwrap().iter().filter(|it| it["status"] == "complete"));
    let voided = complete.pop().unwrap()["matchId"].as_str().unwrap();
    let clean = fixture.open(MemoryDisk::default());
    for scored in complete {
        let report = api(&aggregator, &format!("matches/{}/report", scored["matchId"].as_str().unwrap()));
        send_report(&clean, scored["serverId"].as_str().unwrap(), report.to_string(), fixture.now_ms);
    }
    assert!(api(&aggregator, "players?since=2020-01-01")["error"].as_str().unwrap().contains("still being read"));

    engine.maintain(fixture.now_ms).unwrap();
    assert_eq!(api(&aggregator, "players?limit=1000"), released);
    let count = |board: Value| board["items"].as_array().unwrap().len();
    assert_eq!(count(api(&aggregator, "players?since=2020-01-01&limit=1000")), count(released));

    let void = Moderation::Void { match_id: voided.into(), is_void: true };
    assert!(simulation::moderate(engine, "default", void, fixture.now_ms).unwrap());
    simulation::begin_rescore(engine, "default", fixture.now_ms).unwrap();
    engine.maintain(fixture.now_ms).unwrap();
    assert!(count(api(&clean, "players")) > 0);
    assert_eq!(api(&aggregator, "players?limit=1000"), api(&clean, "players?limit=1000"));
    assert_eq!(engine.store().table_bytes("player_history"), 0);
}

#[test]
fn a_released_match_that_is_no_longer_stored_stays_in_the_ratings_through_a_correction() {
    let fixture = Fixture::named("v1-full");
    let aggregator = fixture.open(fixture.disk("aggregator.redb"));
    let (engine, released) = (aggregator.engine(), api(&aggregator, "players"));
    let void = |match_id: &str, is_void| {
        let void = Moderation::Void { match_id: match_id.into(), is_void };
        let is_done = simulation::moderate(engine, "default", void, fixture.now_ms).unwrap();
        engine.maintain(fixture.now_ms).unwrap();
        is_done
    };
    let seats =
        |board: Value| board["items"].as_array().unwrap().iter().map(|it| it["matches"].as_u64().unwrap()).sum::<u64>();

    // No job has run yet.
    assert!(void("m7", true));
    let players = api(&aggregator, "matches/m7")["players"].as_array().unwrap().len() as u64;
    assert_eq!(seats(api(&aggregator, "players")), seats(released.clone()) - players);

    assert!(void("m7", false) && !void("m0", true));
    // Only the uncertainty that the removed match left has to be estimated.
    assert_near(&released, &api(&aggregator, "players"), "players", 0.25);
}

#[test]
fn a_rescore_rates_the_players_whom_a_revision_brought_in_under_version_1_and_nobody_twice() {
    let fixture = Fixture::named("v1-revised");
    let aggregator = fixture.open(fixture.disk("aggregator.redb"));
    let matches_of = |name: &str| api(&aggregator, &format!("players?name={name}"))["items"][0]["matches"].as_u64();
    aggregator.engine().maintain(fixture.now_ms).unwrap();
    assert_eq!(["Cy", "Eve"].map(matches_of), [None, Some(1)]);

    simulation::begin_rescore(aggregator.engine(), "default", fixture.now_ms).unwrap();
    aggregator.engine().maintain(fixture.now_ms).unwrap();

    assert_eq!(["Cy", "Eve"].map(matches_of), [Some(1), Some(1)]);
}

#[test]
fn a_results_log_of_each_version_replays_to_what_its_author_had() {
    for fixture in CLUSTERS.map(Fixture::named) {
        let aggregator = fixture.open(MemoryDisk::default());
        let replica = fixture.replay_log(&aggregator);
        aggregator.engine().maintain(fixture.now_ms).unwrap();

        fixture.assert_is_whole_and_carries_on(&aggregator, &replica, LAST_BITS);
    }
}

#[test]
fn a_replica_of_each_version_opens_whole_and_carries_on() {
    for fixture in CLUSTERS.map(Fixture::named) {
        let aggregator = fixture.open(fixture.disk("aggregator.redb"));
        let replica = simulation::join(&aggregator, 1);
        assert_serves(&aggregator, &fixture.expected["served"]);

        aggregator.engine().maintain(fixture.now_ms).unwrap();

        fixture.assert_is_whole_and_carries_on(&aggregator, &replica, 0.0);
    }
}

#[test]
fn alerts_silences_and_the_audit_log_open_whole_and_replay() {
    let fixture = Fixture::named("v6-studio");
    let (stored, replayed) = (fixture.open(fixture.disk("aggregator.redb")), fixture.open(MemoryDisk::default()));
    fixture.replay_log(&replayed);

    for aggregator in [stored, replayed] {
        assert_serves(&aggregator, &fixture.expected["served"]);
        assert_near(&fixture.expected["waiting"], &fixture.deliver_all(&aggregator), "waiting", 0.0);
        // The API goes by today's clock, by which the silence may have ended.
        let silences = aggregator.engine().store().read(|txn| matchspool_state::alerts::silences(txn, fixture.now_ms));
        assert_near(&fixture.expected["silences"], &json!(silences.unwrap()), "silences", 0.0);
    }
}

#[test]
fn shared_segments_open_whole_and_their_log_replays() {
    let fixture = Fixture::named("v7-shared");
    let (shared, objects) = (MemoryStorage::default(), fixture.parts_of("objects"));
    for [path, content] in objects.as_chunks().0 {
        shared.put(str::from_utf8(path).unwrap(), content.clone()).unwrap();
    }
    let stored = fixture.open_sharing(fixture.disk("aggregator.redb"), &shared);
    let replayed = fixture.open_sharing(MemoryDisk::default(), &shared);
    fixture.replay_log(&replayed);

    for aggregator in [stored, replayed] {
        assert_serves(&aggregator, &fixture.expected["served"]);
        assert_eq!(api(&aggregator, "status")["segments"]["sharedFiles"], objects.len() / 2);
    }
}

impl Fixture {
    fn named(name: &'static str) -> Self {
        let expected: Value = serde_json::from_slice(&read(name, "expected.json")).unwrap();
        Self { name, now_ms: expected["madeUnixMs"].as_i64().unwrap(), expected, scratch: tempfile::tempdir().unwrap() }
    }

    fn unzipped(&self, file: &str) -> Vec<u8> {
        let mut plain = Vec::new();
        flate2::read::GzDecoder::new(&read(self.name, &format!("{file}.gz"))[..]).read_to_end(&mut plain).unwrap();
        plain
    }

    /// Of a file that has each after its length.
    fn parts_of(&self, file: &str) -> Vec<Bytes> {
        let mut rest = Bytes::from(self.unzipped(file));
        std::iter::from_fn(|| Bytes::decode_length_delimited(&mut rest).ok()).collect()
    }

    fn unpack(&self, file: &str) -> PathBuf {
        let path = self.scratch.path().join(file);
        fs::write(&path, self.unzipped(file)).unwrap();
        path
    }

    fn disk(&self, file: &str) -> FileDisk {
        FileDisk::new(self.unpack(file))
    }

    fn open(&self, disk: impl Disk) -> Aggregator {
        let config = Config { sinks: vec![webhook()], ..Config::default() };
        Aggregator::new(Engine::open(disk, config, self.now_ms).unwrap())
    }

    /// Makes an empty `aggregator` a replica that has followed all of the log.
    fn replay_log(&self, aggregator: &Aggregator) -> Replica {
        let replica = simulation::join(aggregator, 1);
        let entries = self.parts_of("results.log");

        assert_eq!(replica.admission(Some(entries[0].clone())).unwrap(), Admission::Replay);
        replica.adopt(1).unwrap();
        replica.follow((1..).zip(entries).collect()).unwrap();
        replica
    }

    fn open_with_segments(&self) -> Aggregator {
        let (disk, segments) = (self.disk("aggregator.redb"), self.scratch.path().join("segments"));
        let (segments, config) = (SegmentSettings::in_folder(segments), Config::default());
        Aggregator::new(
            Engine::open_with_segments(disk, MemoryDisk::default(), &segments, config, self.now_ms).unwrap(),
        )
    }

    fn open_sharing(&self, disk: impl Disk, shared: &MemoryStorage) -> Aggregator {
        let storage = (MemoryStorage::default(), Some(shared.clone()), Duration::from_secs(1));
        let engine = simulation::open_with_storage(disk, storage, Config::default(), Budget::default(), self.now_ms);
        Aggregator::new(engine.unwrap())
    }

    fn assert_is_whole_and_carries_on(&self, aggregator: &Aggregator, replica: &Replica, tolerance: f64) {
        assert_serves_near(aggregator, &self.expected["served"], tolerance);
        // A replica may also send again what the author had delivered and not yet told it of.
        assert_near(&self.expected["waiting"], &self.deliver_all(aggregator), "waiting", tolerance);

        let batch = Bytes::from(read(self.name, "last-batch.binpb"));
        let partition = partition_of(&batch);
        // One step brings the match's end, and the next its score.
        for batches in [vec![batch], Vec::new()] {
            let position = replica.position().unwrap();
            let input = Input { partition, cursor: position.cursor(partition), batches };
            let entry = replica.step(&[input], self.now_ms, self.now_ms).unwrap().unwrap();
            replica.follow(vec![(position.sequence + 1, entry)]).unwrap();
        }

        let late = api(aggregator, "matches/late");
        assert_eq!(late["status"], "complete");
        assert_eq!([0, 1].map(|place| &late["players"][place]["displayName"]), ["Bo", "Di"]);
    }

    /// What the webhook is sent, by idempotency key.
    fn deliver_all(&self, aggregator: &Aggregator) -> Value {
        let (mut courier, mut bodies) = (Courier::new(&webhook()), Map::new());
        while let Next::Send(ticket, request) = courier.next(aggregator.engine().store(), self.now_ms).unwrap() {
            let key = request.headers["webhook-id"].to_str().unwrap();
            bodies.insert(key.into(), serde_json::from_slice(&request.body).unwrap());
            courier.answer(ticket, Ok(Response::new(200)), self.now_ms);
        }
        bodies.into()
    }
}

fn read(fixture: &str, file: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(fixture).join(file)).unwrap()
}

fn copy_rows(from: &Store, to: &Store) {
    let mut rows = Vec::new();
    for table in from.read(|txn| txn.tables()).unwrap() {
        let mut keep = |key, value: &[u8]| {
            rows.push(Change::put(&table, &key, value));
            ControlFlow::Continue(())
        };
        from.read(|txn| matchspool_queue::Read::scan(txn, &table, &KeyRange::all(), &mut keep)).unwrap();
    }
    to.write(|txn| rows.iter().try_for_each(|row| txn.apply(row))).unwrap();
}

fn webhook() -> Sink {
    let mut sink = Sink::new("webhook", Target::Webhook(None), "http://127.0.0.1:1".parse().unwrap());
    sink.kinds = ItemKind::ALL.into();
    sink
}

/// Returns the items that came of it.
fn send_report(aggregator: &Aggregator, server_id: &str, json: String, now_ms: i64) -> Vec<Item> {
    let mut source = Source::new(server_id);
    source.header.anchor_unix_us = now_ms * 1000;
    let batch =
        Some(source.batch(&Records { match_reports: vec![MatchReport { json, time_us: 0 }], ..Records::default() }));
    let admitted = AdmittedBatch { project: "default".into(), batch, received_unix_ms: now_ms, ..Default::default() };
    aggregator.engine().apply(&[admitted.encode_to_vec().into()], now_ms).unwrap()
}

fn api(aggregator: &Aggregator, path: &str) -> Value {
    block_on(async {
        let request = Request::get(format!("/api/v1/{path}")).body(Body::empty()).unwrap();
        let body = aggregator.api_routes().oneshot(request).await.unwrap().into_body();
        serde_json::from_slice(&axum::body::to_bytes(body, usize::MAX).await.unwrap()).unwrap()
    })
}

#[track_caller]
fn assert_serves(aggregator: &Aggregator, answers_by_path: &Value) {
    assert_serves_near(aggregator, answers_by_path, 0.0);
}

#[track_caller]
fn assert_serves_near(aggregator: &Aggregator, answers_by_path: &Value, tolerance: f64) {
    for (path, answer) in answers_by_path.as_object().unwrap() {
        assert_near(answer, &api(aggregator, path), path, tolerance);
    }
}

/// A later release may add fields. A `tolerance` is for what is scored or rated anew, and so also names today's rules.
#[track_caller]
fn assert_near(old: &Value, new: &Value, place: &str, tolerance: f64) {
    let is_rating = [".mu", ".sigma", ".rating", ".ratingBefore"].iter().any(|field| place.ends_with(field));
    match (old, new) {
        (Value::Object(old), _) => {
            old.iter().for_each(|(key, old)| assert_near(old, &new[key], &format!("{place}.{key}"), tolerance));
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).for_each(|(old, new)| assert_near(old, new, place, tolerance));
        }
        _ if tolerance > 0.0 && place.ends_with(".rulesVersion") => assert!(new.is_string(), "{place}"),
        _ if tolerance > 0.0 && is_rating => {
            assert!((old.as_f64().unwrap() - new.as_f64().unwrap()).abs() < tolerance, "{place}: {new}, not {old}");
        }
        _ => assert_eq!(old, new, "{place}"),
    }
}
