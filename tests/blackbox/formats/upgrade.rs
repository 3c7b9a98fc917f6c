//! The upgrade of an aggregator's file from version 1, and what that version left behind.

use std::ops::ControlFlow;

use matchspool_aggregator::{
    Aggregator, Config, DataKind, Engine, FORMAT, Limit, replica,
    simulation::{self, Abilities, Budget},
};
use matchspool_queue::{Change, Fault, FileDisk, Format, KeyRange, MemoryDisk, Store};
use serde_json::json;

use super::{
    answers::{api, assert_near, assert_serves},
    fixture::{Fixture, read, send_report, webhook},
};

const DAY_MS: i64 = 24 * 60 * 60 * 1000;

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
