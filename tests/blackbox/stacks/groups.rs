//! One bug as one group from build to build, and what is decided about it.

use serde_json::{Value, json};

use super::games::Game;
use crate::harness::{Pipeline, eventually, get, http};

/// Other optimizations and another base address move every function, and inline other ones.
const OTHER_BUILD: [&str; 3] = ["-O1", "-no-pie", "-fno-inline"];

fn decide(pipeline: &Pipeline, fingerprint: &str, decision: &str) -> Value {
    http(|client| client.post(format!("{}/api/v1/crash-groups/{fingerprint}/{decision}", pipeline.api))).json()
}

fn await_groups(pipeline: &Pipeline, counts: &[u64]) -> Vec<Value> {
    let has_counts =
        |groups: &Vec<Value>| groups.iter().map(|it| it["count"].as_u64().unwrap()).eq(counts.iter().copied());
    eventually("the groups", || Some(pipeline.items("crash-groups")).filter(has_counts))
}

#[test]
fn symbols_that_come_later_name_the_crashes_and_join_those_of_one_bug() {
    let mut pipeline = Pipeline::start();
    let (old, new) =
        (Game::build(&pipeline, "bugs.c", "1.0", &[]), Game::build(&pipeline, "bugs.c", "1.1", &OTHER_BUILD));
    let [crash, ..] = [old.crash(&["null"]), old.crash(&["strlen"]), old.crash(&["null"]), new.crash(&["null"])];
    let (crash, page) = (&crash.1, format!("{}/crashes/{}", pipeline.api, crash.1["id"].as_str().unwrap()));

    // Without names, offsets tell the bugs of one build apart.
    await_groups(&pipeline, &[1, 2, 1]);
    let build_id = crash["stack"][0]["buildId"].as_str().unwrap();
    assert!(crash["stack"][0]["function"].is_null());
    for page in [&page, &format!("{}/symbols", pipeline.api)] {
        assert!(get(page).text.contains(build_id), "{page}");
    }

    old.upload();
    new.upload();

    let groups = await_groups(&pipeline, &[3, 1]);
    let group = ["firstBuild", "lastBuild", "countByBuild", "serversAffected"].map(|field| &groups[0][field]);
    assert_eq!(json!(group), json!(["1.0", "1.1", {"1.0": 2, "1.1": 1}, 1]));
    assert_eq!(groups[0]["trend"]["hours"].as_array().unwrap().iter().filter_map(Value::as_u64).sum::<u64>(), 3);
    let members = pipeline.items(&format!("crashes?fingerprint={}", groups[0]["fingerprint"].as_str().unwrap()));
    members.iter().for_each(|crash| old.assert_at(crash, "null", &["aim", "think", "run_frame", "main"]));
    assert_eq!((members.len(), pipeline.items("crashes").len()), (3, 4));
    assert!(get(&page).text.contains(&format!("bugs.c:{}", old.line_of("null"))));

    pipeline.restart_aggregator();
    assert_eq!(pipeline.items("crash-groups"), groups);
}

#[test]
fn a_resolved_group_reopens_only_for_a_later_build_and_an_ignored_one_never() {
    let pipeline = Pipeline::start();
    let mut game = Game::named(&pipeline, "bugs.c");
    let fingerprint = game.crash(&["null"]).1["fingerprint"].as_str().unwrap().to_owned();
    let mut status_after_crash_of = |build| {
        game.build = build;
        game.crash(&["null"]);
        pipeline.api(&format!("crash-groups/{fingerprint}"))["status"].take()
    };

    let resolved = decide(&pipeline, &fingerprint, "resolve?build=1.2");
    assert_eq!((&resolved["status"], &resolved["resolvedIn"]), (&"resolved".into(), &"1.2".into()));
    assert!(pipeline.items("crash-groups?status=unresolved").is_empty());
    assert_eq!(["1.0", "1.1", "1.2"].map(&mut status_after_crash_of), ["resolved", "resolved", "reopened"]);
    assert_eq!(pipeline.items("crash-groups?status=unresolved").len(), 1);

    decide(&pipeline, &fingerprint, "resolve");
    assert_eq!(["1.2", "1.3"].map(&mut status_after_crash_of), ["resolved", "reopened"]);

    decide(&pipeline, &fingerprint, "ignore");
    assert_eq!(status_after_crash_of("1.4"), "ignored");
    assert_eq!(decide(&pipeline, &fingerprint, "reopen")["status"], "open");
    assert!(decide(&pipeline, "none", "ignore")["error"].as_str().unwrap().contains("was not found"));
}

#[test]
fn a_decision_follows_a_crash_into_the_group_that_its_symbols_give_it() {
    let pipeline = Pipeline::start();
    let game = Game::build(&pipeline, "bugs.c", "1.0", &[]);
    let unnamed = game.crash(&["null"]).1["fingerprint"].take();
    decide(&pipeline, unnamed.as_str().unwrap(), "ignore");

    game.upload();

    let named =
        eventually("the new group", || pipeline.items("crash-groups").pop().filter(|it| it["fingerprint"] != unnamed));
    assert_eq!((&named["status"], &named["count"]), (&"ignored".into(), &1.into()));
}

#[test]
fn a_game_that_names_no_build_reopens_a_group_by_crashing_again() {
    let pipeline = Pipeline::start();
    let mut game = Game::named(&pipeline, "bugs.c");
    game.build = "";
    let fingerprint = game.crash(&["null"]).1["fingerprint"].take();
    assert_eq!(decide(&pipeline, fingerprint.as_str().unwrap(), "resolve")["status"], "resolved");

    game.crash(&["null"]);

    assert_eq!(pipeline.items("crash-groups")[0]["status"], "reopened");
}
