//! From an HTTP request to the API. The collector's own tests have each status and header.

use std::fs;

use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};

use crate::{
    harness::{KEY, Pipeline, eventually, get_json, http, matchspool, now_ms, run},
    score::{RACE, scored_offline},
};

const Q3RALLY: &str = "examples/reports/q3rally.json";

fn post(pipeline: &Pipeline, path: &str, body: impl ToString) -> (u16, Value) {
    let (body, timestamp) = (body.to_string(), now_ms());
    let mac = Hmac::<sha2::Sha256>::new_from_slice(KEY.as_bytes()).unwrap().chain_update(format!("{timestamp}.{body}"));

    let answer = http(|client| {
        client
            .post(format!("{}{path}", pipeline.http))
            .bearer_auth(KEY)
            .header("X-Q3R-Timestamp", timestamp)
            .header("X-Q3R-Signature", format!("v2={}", hex::encode(mac.finalize().into_bytes())))
            .body(body)
    });
    (answer.status, answer.json())
}

fn post_like_q3rally(pipeline: &Pipeline) -> u16 {
    let latin1: Vec<u8> = fs::read_to_string(Q3RALLY).unwrap().replace("Ada", "Zoë").chars().map(|c| c as u8).collect();
    http(|client| client.post(format!("{}/index.php/matches", pipeline.http)).bearer_auth(KEY).body(latin1)).status
}

fn race() -> Value {
    serde_json::from_slice(&fs::read(RACE).unwrap()).unwrap()
}

#[test]
fn a_match_scores_the_same_whichever_way_it_came() {
    let pipeline = Pipeline::start();
    let mut by_sdk = race();
    by_sdk["matchId"] = "by-sdk".into();
    fs::write(pipeline.path("report.json"), by_sdk.to_string()).unwrap();

    assert_eq!(post(&pipeline, "/v1/matches", race()).1["status"], "accepted");
    run(matchspool(&["import", "--endpoint", &pipeline.grpc]).arg(pipeline.path("report.json")));

    for served in pipeline.await_items("matches", 2) {
        assert_eq!(served["players"], scored_offline(&[RACE])[0]["players"]);
    }
    assert_eq!(get_json(&format!("{}/openapi.json", pipeline.http))["openapi"], "3.1.0");
}

#[test]
fn every_worked_case_scores_through_the_pipeline() {
    let pipeline = Pipeline::start();
    let cases: Vec<Value> =
        serde_json::from_str(include_str!("../../aggregator/scoring/tests/scoring/examples.json")).unwrap();
    for case in &cases {
        assert!(post(&pipeline, "/v1/matches", &case["report"]).0 < 300);
    }
    pipeline.await_items("matches?limit=1000", cases.len());

    for case in cases {
        let served = pipeline.api(&format!("matches/{}", case["report"]["matchId"].as_str().unwrap()));
        for player in served["players"].as_array().unwrap() {
            let expected = &case["expected"][player["displayName"].as_str().unwrap()]["normalizedScore"];
            assert!((player["normalizedScore"].as_f64().unwrap() - expected.as_f64().unwrap()).abs() < 1e-6);
        }
    }
}

#[test]
fn a_queued_report_survives_a_kill_and_is_scored_once() {
    let mut pipeline = Pipeline::start();
    pipeline.aggregator.kill();
    let first =
        eventually("a 202", || Some(post(&pipeline, "/v1/matches", race())).filter(|(status, _)| *status == 202));

    pipeline.restart_collector();
    assert_eq!(post(&pipeline, "/v1/matches", race()).1["ingestedAt"], first.1["ingestedAt"]);
    pipeline.restart_aggregator();

    assert_eq!(pipeline.await_items("matches", 1)[0]["revision"], 1);
    assert_eq!(pipeline.await_ledger("match_report", |line| line["applied"] == 1)["recorded"], 1);
}

#[test]
fn only_a_matchs_first_complete_revision_is_rated() {
    let pipeline = Pipeline::start();
    let mut report = race();

    for (status, revision) in [("incomplete", 1), ("complete", 1), ("complete", 5)] {
        (report["status"], report["revision"]) = (status.into(), revision.into());
        post(&pipeline, "/v1/matches", &report);
    }
    eventually("the last revision", || pipeline.items("matches").pop().filter(|scored| scored["revision"] == 5));

    let board = pipeline.items("players?mode=GT_RACING");
    assert_eq!(board.iter().map(|row| &row["displayName"]).collect::<Vec<_>>(), ["Ada", "Bo", "Cy"]);
    let history = &pipeline.api(&format!("players/{}", board[0]["playerId"].as_str().unwrap()))["history"];
    assert_eq!((history.as_array().unwrap().len(), &history[0]["rating"]), (1, &board[0]["rating"]));
}

#[test]
fn the_aggregator_scores_by_its_rules_file() {
    let pipeline =
        Pipeline::start_with(|_| {}, |command| _ = command.args(["--rules", "examples/rules/battle-royale.toml"]));
    post(&pipeline, "/v1/matches", fs::read_to_string("examples/reports/battle-royale.json").unwrap());

    let served = pipeline.await_items("matches", 1).remove(0);
    assert_eq!((&served["players"][0]["normalizedScore"], &served["warnings"]), (&json!(0.89), &json!([])));
}

#[test]
fn pings_encounters_and_records_reach_the_api_and_a_retry_counts_once() {
    let pipeline = Pipeline::start();
    let encounter = json!({"session": "s1", "build": 42, "is_auto": 0, "enemy_type": "wolf", "outcome": "contact",
        "samples": [{"t": 0, "dx": 1, "dy": 2, "phase": "lunge"}]});
    let crash =
        |reason| json!({"server": {"id": "eu1"}, "events": [{"name": "door"}], "crashes": [{"reason": reason}]});

    for _ in 0..2 {
        post(&pipeline, "/v1/encounters", &encounter);
        post(&pipeline, "/v1/records", crash("first"));
        post(&pipeline, "/v1/records", crash("second"));
        post(
            &pipeline,
            "/v1/pings",
            json!({"server": {"id": "eu1"}, "playerCount": 6, "fps": 60, "frameTimeMs": 16.7}),
        );
    }
    pipeline.await_ledger("heartbeat", |line| line["applied"] == 2);

    assert_eq!(["encounters", "crashes", "events"].map(|list| pipeline.items(list).len()), [1, 2, 2]);
    assert_eq!(pipeline.items("encounters")[0]["outcome"], "contact");
    assert_eq!(pipeline.api("servers/eu1")["heartbeat"]["playerCount"], 6);
}

#[test]
fn q3rally_works_unmodified_and_no_address_is_kept() {
    let pipeline = Pipeline::start_with(|command| _ = command.env("MATCHSPOOL_API_KEY_SIGNATURE", "none"), |_| {});
    assert_eq!(post_like_q3rally(&pipeline), 200);

    let served = pipeline.await_items("matches", 1).remove(0);
    assert_eq!([&served["players"][0]["displayName"], &served["players"][1]["team"]], ["Zoë", "green"]);
    assert!(!pipeline.api("matches/q3r-000412/report").to_string().contains("203.0.113"));
}

#[test]
fn refusing_q3rally_is_logged_loudly() {
    let mut pipeline = Pipeline::start();

    assert_eq!(post_like_q3rally(&pipeline), 401);
    assert!(pipeline.collector.await_log("Q3Rally").contains("ERROR"));
}
