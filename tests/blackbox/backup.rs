//! `backup` on running services, the restore, and erasing a player.

use std::fs;

use matchspool_proto::v1::{MatchEvent, MatchLog, MatchRecord, MatchReport, Records, match_record::Change};
use serde_json::{Value, json};

use crate::harness::{
    Pipeline, http, matchspool, run,
    wire::{self, Source, events},
};

const TOKEN: &str = "an admin token for the tests";

fn duel(match_id: &str) -> Records {
    let players = [json!({"guid": "ada", "displayName": "Ada", "score": 3}), json!({"guid": "bo", "score": 1})];
    let json = json!({"matchId": match_id, "mode": "GT_DEATHMATCH", "players": players}).to_string();
    Records { match_reports: vec![MatchReport { json, time_us: 0 }], ..Records::default() }
}

#[test]
fn a_restored_backup_has_what_was_applied_and_what_was_still_queued() {
    // An open match soon takes all of the aggregator's room, so the second report is in the collector's queue alone.
    let mut pipeline = Pipeline::start_with(
        |collector| _ = collector.env("MATCHSPOOL_ADMIN_TOKEN", TOKEN),
        |aggregator| _ = aggregator.args(["--state-quota", "100kB"]),
    );
    let mut source = Source::new("s");
    wire::store(&pipeline.grpc, &[source.batch(&duel("applied"))]);
    let applied = pipeline.await_items("matches", 1);
    let event =
        MatchEvent { name: "e".into(), attributes: [("text".into(), "x".repeat(60_000).into())].into(), player: 0 };
    let records = vec![MatchRecord { change: Some(Change::Event(event)), ..MatchRecord::default() }];
    let match_logs = vec![MatchLog { match_id: "open".into(), records }];
    wire::store(&pipeline.grpc, &[source.batch(&Records { match_logs, ..Records::default() })]);
    pipeline.await_ledger("match_record", |line| line["applied"] == 1);
    wire::store(&pipeline.grpc, &[source.batch(&duel("queued"))]);
    pipeline.collector.await_log("cannot forward");

    let folder = pipeline.path("backup");
    let mut backup = matchspool(&["backup", "--api", &pipeline.api, "--collector", &pipeline.http]);
    let output = run(backup.arg(&folder).env("MATCHSPOOL_ADMIN_TOKEN", TOKEN));
    assert_eq!(output.code, Some(0), "{output:?}");
    let again = run(&mut backup);
    assert!(again.code == Some(2) && again.stderr.contains("collector.redb is already there"), "{again:?}");

    let restore = |service: &mut std::process::Command| _ = service.arg("--data-dir").arg(&folder);
    let restored = Pipeline::start_with(restore, restore);
    assert_eq!(restored.await_items("matches", 2)[1], applied[0]);
    wire::store(&restored.grpc, &[source.batch(&events("e", 1))]);
    restored.await_items("events", 1);
    assert_eq!(restored.await_ledger("match_report", |_| true)["applied"], 2);
}

#[test]
fn a_collector_gives_no_backup_without_an_admin_token() {
    let pipeline = Pipeline::start();
    let output = run(matchspool(&["backup", "--collector", &pipeline.http]).arg(pipeline.path("backup")));
    assert!(output.code == Some(1) && output.stderr.contains("no MATCHSPOOL_ADMIN_TOKEN"), "{output:?}");
    assert_eq!(fs::read_dir(pipeline.path("backup")).unwrap().count(), 0);
}

#[test]
fn an_admin_call_erases_one_player() {
    let pipeline = Pipeline::start();
    wire::store(&pipeline.grpc, &[Source::new("s").batch(&duel("m"))]);
    let winner = pipeline.await_items("players", 2).remove(0);

    let answer = http(|client| client.delete(format!("{}/api/v1/players/ada", pipeline.api))).json();
    assert_eq!((&answer["playerId"], &answer["erased"]["matches"]), (&winner["playerId"], &json!(1)));
    assert_eq!(pipeline.items("players").len(), 1);
    let scored = Value::from(pipeline.items("matches")).to_string();
    assert!(!scored.contains("Ada") && !scored.contains(winner["playerId"].as_str().unwrap()), "{scored}");
}
