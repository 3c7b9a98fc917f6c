//! `backup` on running services, the restore, and erasing a player.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    path::PathBuf,
    process::Command,
};

use matchspool_proto::hash_player_id;
use matchspool_proto::v1::{MatchEvent, MatchLog, MatchRecord, MatchReport, Records, match_record::Change};
use serde_json::{Value, json};

use crate::harness::{
    Pipeline, Process, http, matchspool, now_ms, run,
    wire::{self, Source, events},
};

const TOKEN: &str = "an admin token for the tests";

fn duel(match_id: &str) -> Records {
    duel_of(match_id, "ada")
}

fn duel_of(match_id: &str, adas_id: &str) -> Records {
    let players = [json!({"guid": adas_id, "displayName": "Ada", "score": 3}), json!({"guid": "bo", "score": 1})];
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

    let restore = |service: &mut Command| _ = service.arg("--data-dir").arg(&folder);
    let restored = Pipeline::start_with(restore, restore);
    assert_eq!(restored.await_items("matches", 2)[1], applied[0]);
    wire::store(&restored.grpc, &[source.batch(&events("e", 1))]);
    restored.await_items("events", 1);
    assert_eq!(restored.await_ledger("match_report", |_| true)["applied"], 2);
}

/// Backs up the aggregator, and returns where to.
fn back_up(pipeline: &Pipeline) -> PathBuf {
    let folder = pipeline.path("backup");
    assert_eq!(run(matchspool(&["backup", "--api", &pipeline.api]).arg(&folder)).code, Some(0));
    folder
}

fn restore(pipeline: &Pipeline, service: &str) -> Command {
    let mut command = matchspool(&["restore", "--data-dir"]);
    command.arg(pipeline.path(service)).arg(pipeline.path("backup"));
    command
}

#[test]
fn a_restore_brings_back_no_erased_player_and_counts_what_it_lost() {
    for is_old_file_there in [true, false] {
        let (mut pipeline, mut source) = (Pipeline::start(), Source::new("s"));
        [duel("kept"), events("kept", 1)].iter().for_each(|it| wire::forward(&pipeline.intake, source.batch(it)));
        back_up(&pipeline);
        let [lost, late] = [source.batch(&events("lost", 10)), source.batch(&events("late", 100))];
        [lost, late.clone()].into_iter().for_each(|batch| wire::forward(&pipeline.intake, batch));
        let queued = Source::new("other").batch(&duel_of("queued", &hash_player_id("default", "ada")));
        let queued_ms = now_ms();
        http(|client| client.delete(format!("{}/api/v1/players/ada", pipeline.api))).json();

        let in_use = run(&mut restore(&pipeline, "aggregator"));
        assert!(in_use.code == Some(1) && in_use.stderr.contains("is in use; stop its service"), "{in_use:?}");
        pipeline.aggregator.kill();
        if !is_old_file_there {
            fs::remove_file(pipeline.path("aggregator/aggregator.redb")).unwrap();
        }
        let restored = run(&mut restore(&pipeline, "aggregator"));
        assert_eq!(
            (restored.code, restored.stdout.contains("replaced-1")),
            (Some(0), is_old_file_there),
            "{restored:?}"
        );
        pipeline.restart_aggregator();

        assert!(pipeline.api("status")["losses"][0]["summary"].as_str().unwrap().starts_with("it was restored from"));
        let figures =
            |line: Value| [&line["applied"], &line["pending"], &line["dropped"]].map(|it| it.as_u64().unwrap());
        let ledger = || figures(pipeline.await_ledger("event", |_| true));
        assert_eq!(ledger(), [1, 0, if is_old_file_there { 110 } else { 0 }]);
        wire::forward(&pipeline.intake, source.batch(&events("new", 1)));
        assert_eq!(ledger(), [2, 0, 110]);
        wire::forward(&pipeline.intake, late);
        assert_eq!(ledger(), [102, 0, 10]);

        // A collector that was restored too still has a batch from before the erasure.
        wire::forward_as_received_at(&pipeline.intake, queued, queued_ms);
        let matches = Value::from(pipeline.await_items("matches", 2)).to_string();
        assert!(!matches.contains("Ada") && !matches.contains(&hash_player_id("default", "ada")), "{matches}");
        assert_eq!(pipeline.items("players").len(), 1);

        // Whatever the player does from now on is theirs to keep, across a restart too.
        wire::forward(&pipeline.intake, source.batch(&duel("since")));
        pipeline.restart_aggregator();
        assert_eq!(pipeline.items("players").len(), 2);
    }
}

#[test]
fn a_restored_collector_keeps_the_batches_that_it_had_queued_since() {
    let mut pipeline = Pipeline::start_with(|it| _ = it.env("MATCHSPOOL_ADMIN_TOKEN", TOKEN), |_| {});
    pipeline.aggregator.kill();
    let mut source = Source::new("s");
    wire::store(&pipeline.grpc, &[source.batch(&events("before", 1))]);
    let mut backup = matchspool(&["backup", "--collector", &pipeline.http]);
    assert_eq!(run(backup.arg(pipeline.path("backup")).env("MATCHSPOOL_ADMIN_TOKEN", TOKEN)).code, Some(0));
    wire::store(&pipeline.grpc, &[source.batch(&events("since", 1))]);
    pipeline.collector.kill();

    assert_eq!(run(&mut restore(&pipeline, "collector")).code, Some(0));
    pipeline.restart_aggregator();
    pipeline.restart_collector();
    assert_eq!(pipeline.await_ledger("event", |line| line["applied"] == 2)["duplicates"], 1);
}

#[test]
fn a_damaged_backup_fails_verify_and_is_not_restored() {
    let mut pipeline = Pipeline::start();
    wire::forward(&pipeline.intake, Source::new("s").batch(&events("a name to find", 1)));
    let folder = back_up(&pipeline);
    let verify = || run(matchspool(&["verify"]).arg(&folder));
    assert!(verify().code == Some(0) && verify().stdout.contains("aggregator.redb: sound"));

    let path = folder.join("aggregator.redb");
    let mut file = fs::read(&path).unwrap();
    let at = file.windows(14).position(|bytes| bytes == b"a name to find").unwrap();
    file[at] ^= 1;
    fs::write(path, file).unwrap();
    pipeline.aggregator.kill();
    for output in [verify(), run(&mut restore(&pipeline, "aggregator"))] {
        assert!(output.code == Some(1) && output.stderr.contains("\"events\" fails its checksum"), "{output:?}");
    }
    pipeline.restart_aggregator();
    assert_eq!((pipeline.items("events").len(), pipeline.api("status")["losses"].get(0)), (1, None));
}

#[test]
fn a_backup_that_is_killed_leaves_nothing_behind() {
    // This stands in for a service that is slow to send its snapshot.
    let (listener, folder) = (TcpListener::bind("127.0.0.1:0").unwrap(), tempfile::tempdir().unwrap());
    let url = format!("http://{}", listener.local_addr().unwrap());
    let mut backup = Process::start(matchspool(&["backup", "--api", &url]).arg(folder.path()));
    let (mut connection, _) = listener.accept().unwrap();
    BufReader::new(&connection).lines().map(Result::unwrap).find(String::is_empty);
    connection.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 99000000\r\n\r\n").unwrap();
    // This is more than sockets hold, so the backup has written some of it by the time that it is all sent.
    connection.write_all(&vec![1; 50_000_000]).unwrap();

    backup.kill();
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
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
