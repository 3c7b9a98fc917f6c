//! Correcting a league: voiding matches, merging and barring players, and rescoring.

use std::fs;

use matchspool_proto::hash_player_id;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{KEY, Pipeline, eventually, get, http, matchspool, receiver::Receiver, run};

/// A duel on a day in March, which the first player wins.
fn duel(day: u8, [winner, loser]: [&str; 2]) -> Value {
    let player =
        |name: &str, score: u8| json!({"guid": format!("guid-{name}"), "displayName": name, "rawScore": score});
    let (id, ended) = (format!("day-{day}"), format!("2026-03-{day:02}T20:00:00Z"));
    json!({"matchId": id, "mode": "GT_DEATHMATCH", "endTime": ended, "players": [player(winner, 9), player(loser, 4)]})
}

fn start(for_aggregator: impl FnOnce(&mut std::process::Command)) -> Pipeline {
    Pipeline::start_with(|collector| _ = collector.env("MATCHSPOOL_API_KEY_SIGNATURE", "none"), for_aggregator)
}

fn post(pipeline: &Pipeline, report: &Value) -> Value {
    http(|client| client.post(format!("{}/v1/matches", pipeline.http)).bearer_auth(KEY).json(report)).json()
}

fn play(pipeline: &Pipeline, reports: &[Value]) {
    reports.iter().for_each(|report| assert_eq!(post(pipeline, report)["warnings"], json!([])));
    pipeline.await_items("matches", reports.len());
}

fn ask(pipeline: &Pipeline, method: Method, path: &str) -> (u16, Value) {
    let answer = http(|client| client.request(method, format!("{}/api/v1/{path}", pipeline.api)));
    (answer.status, answer.json())
}

fn names(pipeline: &Pipeline, query: &str) -> Vec<String> {
    let board = pipeline.items(&format!("players?{query}"));
    board.iter().map(|standing| standing["displayName"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_voided_match_leaves_the_ratings_until_it_is_restored_and_sinks_are_told() {
    let receiver = Receiver::start(200);
    let mut pipeline = start(|aggregator| _ = aggregator.args(["--webhook", &receiver.url]));
    let reports = [duel(1, ["Ada", "Bo"]), duel(2, ["Cheat", "Ada"]), duel(3, ["Ada", "Bo"])];
    play(&pipeline, &reports);
    let (with_it, clean) = (pipeline.items("players"), start(|_| {}));
    play(&clean, &[reports[2].clone(), reports[0].clone()]);

    let voided = json!({"matchId": "day-2", "voided": true, "finished": true});
    assert_eq!([0; 2].map(|_| ask(&pipeline, Method::DELETE, "matches/day-2")), [(200, voided.clone()), (200, voided)]);
    receiver.await_taken(4);
    pipeline.restart_aggregator();
    assert_eq!(pipeline.items("players"), clean.items("players"));
    assert!(get(&format!("{}/api/v1/matches.csv?match=day-2", pipeline.api)).text.contains("day-2,2,voided,"));

    assert_eq!(ask(&pipeline, Method::POST, "matches/day-2/restore").1["voided"], false);
    assert_eq!(pipeline.items("players"), with_it);
    let told = eventually("the restored match", || {
        let matches = receiver.taken().into_iter().map(|request| request.json()["data"].take());
        let mut told = Vec::from_iter(
            matches.filter(|it| it["matchId"] == "day-2").map(|it| json!([it["revision"], it["voided"]])),
        );
        told.dedup();
        (told.len() >= 3).then_some(told)
    });
    assert_eq!(told, [json!([1, null]), json!([2, true]), json!([3, null])]);
    assert_eq!(ask(&pipeline, Method::DELETE, "matches/day-9").0, 404);
}

#[test]
fn players_are_found_merged_and_barred_by_their_raw_ids() {
    let pipeline = start(|_| {});
    play(&pipeline, &[duel(1, ["Zoë", "Bo"]), duel(2, ["[X]Zoë", "Bo"]), duel(10, ["Cy", "Bo"])]);
    assert_eq!(names(&pipeline, "name=ZOË"), ["Zoë", "[X]Zoë"]);
    assert_eq!(names(&pipeline, "player=guid-Cy"), ["Cy"]);
    assert_eq!(pipeline.items("matches?player=guid-Cy").len(), 1);

    assert_eq!(ask(&pipeline, Method::POST, "players/guid-[X]Zoë/merge?into=guid-Zoë").0, 200);
    assert_eq!(names(&pipeline, "minMatches=2"), ["[X]Zoë", "Bo"]);
    assert_eq!(pipeline.api("players/guid-[X]Zoë")["playerId"], hash_player_id("default", "guid-Zoë"));
    assert_eq!(names(&pipeline, "since=2026-03-02&until=2026-03-10"), ["[X]Zoë", "Bo"]);

    let bo = pipeline.api("players/guid-Bo");
    assert_eq!(ask(&pipeline, Method::POST, "players/guid-Zoë/bar").0, 200);
    assert_eq!([names(&pipeline, ""), names(&pipeline, "since=2026-01-01")], [["Cy", "Bo"]; 2]);
    assert_eq!([names(&pipeline, "barred=true"), names(&pipeline, "name=zo")], [["[X]Zoë"]; 2]);
    assert_eq!(pipeline.api("players/guid-Bo"), bo);

    for undo in ["guid-Zoë/bar", "guid-[X]Zoë/merge"] {
        assert_eq!(ask(&pipeline, Method::DELETE, &format!("players/{undo}")).0, 200);
    }
    assert_eq!(names(&pipeline, "").len(), 4);
    for (path, status) in [("guid-Zoe/bar", 404), ("guid-Cy/merge?into=guid-Zoe", 404), ("guid-Cy/merge", 400)] {
        assert_eq!(ask(&pipeline, Method::POST, &format!("players/{path}")).0, status, "{path}");
    }

    ask(&pipeline, Method::POST, "players/guid-Cy/merge?into=guid-Bo");
    let (_, erasure) = ask(&pipeline, Method::DELETE, "players/guid-Cy");
    assert_eq!(erasure["mergedIds"], json!([hash_player_id("default", "guid-Bo")]));
}

#[test]
fn posting_back_a_matchs_report_changes_nothing_however_the_match_came() {
    let pipeline = start(|_| {});
    let mut with_own_server = duel(2, ["Ada", "Bo"]);
    with_own_server["server"] = json!({"id": "named-in-the-file"});
    fs::write(pipeline.path("reports.json"), json!([duel(1, ["Ada", "Bo"]), with_own_server]).to_string()).unwrap();
    let mut import = matchspool(&["import", "--endpoint", &pipeline.grpc, "--server-id", "eu1"]);
    assert_eq!(run(import.arg(pipeline.path("reports.json"))).code, Some(0));
    post(&pipeline, &duel(3, ["Bo", "Ada"]));
    pipeline.await_items("matches", 3);
    pipeline.await_ledger("session", |line| line["applied"].as_u64() > Some(0) && line["pending"] == 0);
    ask(&pipeline, Method::DELETE, "matches/day-1");
    let served = || ["matches", "players", "builds"].map(|list| pipeline.items(list));
    let before = served();

    for day in 1..=3 {
        assert_eq!(post(&pipeline, &pipeline.api(&format!("matches/day-{day}/report")))["warnings"], json!([]));
    }

    pipeline.await_ledger("match_report", |line| line["duplicates"] == 3);
    assert_eq!(served(), before);
}

#[test]
fn rescore_shows_who_would_move_and_then_moves_them() {
    let rules = tempfile::NamedTempFile::new().unwrap();
    let mut pipeline = start(|aggregator| _ = aggregator.arg("--rules").arg(rules.path()));
    play(&pipeline, &[duel(1, ["Ada", "Bo\u{1b}[2J"])]);
    fs::write(&rules, "[metrics.score]\nlower_is_better = true").unwrap();
    pipeline.restart_aggregator();
    let rescore = |flags: &[&str]| run(matchspool(&["rescore", "--api", &pipeline.api]).args(flags));

    let dry_run = rescore(&["--dry-run"]);
    assert!(dry_run.stdout.starts_with("1 of 1 matches would change, and 2 ratings would move."), "{dry_run:?}");
    assert!(dry_run.stdout.contains("+5.271") && !dry_run.stdout.contains('\u{1b}'), "{dry_run:?}");
    let in_body = http(|client| client.post(format!("{}/api/v1/rescore", pipeline.api)).body(r#"{"dryRun":true}"#));
    assert_eq!((in_body.status, names(&pipeline, "")[0].as_str()), (400, "Ada"));

    assert_eq!(rescore(&[]).stdout, "1 of 1 matches changed, and the ratings have followed.\n");
    assert_eq!((names(&pipeline, "")[1].as_str(), &pipeline.api("matches/day-1")["revision"]), ("Ada", &json!(2)));
    assert!(rescore(&[]).stdout.starts_with("0 of 1"));
    let mistyped = rescore(&["--project", "defualt"]);
    assert!(mistyped.code == Some(1) && mistyped.stderr.contains("\"defualt\" was not found"), "{mistyped:?}");
}

#[test]
fn the_dashboards_buttons_work_only_from_its_own_pages() {
    let pipeline = start(|_| {});
    play(&pipeline, &[duel(1, ["Ada", "Bo"])]);
    let press = |origin: &str, subject: &str| {
        http(|client| {
            let request = client.post(format!("{}/corrections", pipeline.api)).header("origin", origin);
            let form = format!("action=void&project=default&subject={subject}");
            request.header("content-type", "application/x-www-form-urlencoded").body(form)
        })
    };

    assert_eq!((press("http://elsewhere.example", "day-1").status, names(&pipeline, "").len()), (403, 2));
    assert!(press(&pipeline.api, "day-1").text.contains("This match is voided") && names(&pipeline, "").is_empty());
    let refused = press(&pipeline.api, "%3Cb%3E");
    assert!(refused.status == 404 && refused.text.contains("&lt;b&gt;"), "{refused:?}");
}
