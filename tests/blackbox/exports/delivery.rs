//! What the delivery engine does when a receiver misbehaves.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{await_sink, configured, crash, report, send, sink};
use crate::harness::{
    Pipeline, eventually, http, matchspool,
    receiver::{Receiver, code},
    run,
    wire::events,
};

fn dead_letters(pipeline: &Pipeline, args: &[&str]) -> String {
    let output = run(matchspool(&["dead-letters", "--api", &pipeline.api]).args(args));
    assert_eq!(output.code, Some(0), "{output:?}");
    output.stdout
}

#[test]
fn only_the_refused_item_of_a_batch_is_a_dead_letter_and_it_can_be_replayed() {
    let receiver = Receiver::start(503);
    let pipeline = configured(&sink("postgrest", &receiver.url, ""));
    ["a", "b", "poison", "c", "d"].iter().for_each(|id| send(&pipeline, &report(id, 1)));
    await_sink(&pipeline, "postgrest", |sink| sink["waiting"] == 5);
    receiver.respond(|it| match String::from_utf8_lossy(&it.body).contains("poison") {
        true => (code(400), "no \u{1b}[2J thanks"),
        false => (code(201), ""),
    });
    await_sink(&pipeline, "postgrest", |sink| sink["delivered"] == 4 && sink["deadLetters"] == 1);

    let listed = dead_letters(&pipeline, &[]);
    assert!(listed.contains("poison") && listed.contains("thanks") && !listed.contains('\u{1b}'), "{listed}");
    let letter: Value = serde_json::from_str(&dead_letters(&pipeline, &["--json"])).unwrap();
    assert_eq!(letter["data"], pipeline.api("matches/poison"));
    assert_eq!(run(&mut matchspool(&["dead-letters", "discard", "--api", &pipeline.api])).code, Some(2));

    receiver.respond(|_| code(201));
    assert_eq!(dead_letters(&pipeline, &["replay"]), "Dead letters replayed: 1\n");
    await_sink(&pipeline, "postgrest", |sink| sink["delivered"] == 5 && sink["deadLetters"] == 0);
    assert_eq!(receiver.taken().iter().map(|it| it.json().as_array().unwrap().len()).sum::<usize>(), 5);
}

#[test]
fn a_wrong_key_pauses_the_sink_keeps_its_items_and_shows_no_secret() {
    let receiver = Receiver::start(401);
    receiver.respond(|it| (code(401), format!("{} may not use {}", it.header("apikey"), it.uri)));
    let pipeline =
        configured(&sink("postgrest", &format!("{}/PATH-T0KEN-1234", receiver.url), "key = 'KEY-T0KEN-1234'"));
    send(&pipeline, &report("m1", 1));
    let paused = await_sink(&pipeline, "postgrest", |sink| sink["state"] == "paused");
    assert!(paused["waiting"] == 1 && paused["lastResponse"]["summary"].as_str().unwrap().contains("401"), "{paused}");
    let shown = pipeline.api("status").to_string() + &pipeline.aggregator.stderr();
    assert!(!shown.contains("T0KEN"), "{shown}");

    receiver.respond(|_| code(201));
    await_sink(&pipeline, "postgrest", |sink| sink["delivered"] == 1 && sink["state"] == "ok");
}

#[test]
fn a_rate_limited_sink_waits_while_another_gets_its_own_choice_of_items() {
    let (limited, other) = (Receiver::start(429), Receiver::start(200));
    limited.respond(|_| (code(429), [("retry-after", "3600")]));
    let pipeline = configured(
        &(sink("webhook", &limited.url, "name = 'limited'")
            + &sink("webhook", &other.url, "name = 'crashes'\nitems = ['crash.reported']\nprojects = ['default']")
            + &sink("webhook", &other.url, "name = 'racer'\nprojects = ['racer']")),
    );
    send(&pipeline, &report("m1", 1));
    await_sink(&pipeline, "limited", |sink| sink["state"] == "retrying");
    (0..3).for_each(|_| send(&pipeline, &crash("assertion")));
    await_sink(&pipeline, "crashes", |sink| sink["delivered"] == 3);
    await_sink(&pipeline, "limited", |sink| sink["waiting"] == 4);
    assert_eq!((limited.requests().len(), other.requests().len()), (1, 3));
}

#[test]
fn past_its_quota_a_sink_loses_its_oldest_events_and_no_match() {
    let receiver = Receiver::start(503);
    let pipeline = configured(&sink("postgrest", &receiver.url, "quota = '16KiB'"));
    send(&pipeline, &report("oldest", 1));
    (0..40).for_each(|number| send(&pipeline, &events(&format!("event-{number}"), 100)));
    let counted = |sink: &Value, first: &str| sink[first].as_u64().unwrap() + sink["dropped"].as_u64().unwrap();
    let full = await_sink(&pipeline, "postgrest", |sink| counted(sink, "waiting") == 4001);
    assert!(full["dropped"] != 0 && full["waitingBytes"].as_u64() <= Some(16 << 10), "{full}");

    receiver.respond(|_| code(201));
    await_sink(&pipeline, "postgrest", |sink| counted(sink, "delivered") == 4001);
    let rows = receiver.taken().into_iter().flat_map(|request| request.json().as_array().unwrap().clone());
    let names = BTreeSet::from_iter(rows.map(|row| row["name"].as_str().or(row["id"].as_str()).unwrap().to_owned()));
    assert!(names.contains("oldest") && names.contains("event-39") && !names.contains("event-0"), "{names:?}");
}

#[test]
fn an_erased_player_is_in_nothing_that_was_waiting() {
    let receiver = Receiver::start(503);
    let pipeline = configured(&sink("webhook", &receiver.url, ""));
    send(&pipeline, &report("m1", 1));
    await_sink(&pipeline, "webhook", |sink| sink["state"] == "retrying");
    assert_eq!(http(|client| client.delete(format!("{}/api/v1/players/ada?project=typo", pipeline.api))).status, 404);
    let erased = http(|client| client.delete(format!("{}/api/v1/players/ada", pipeline.api))).json();
    assert_eq!(erased["erased"]["sinkItems"], 1, "{erased}");

    eventually("an attempt without the player", || {
        receiver.requests().last().filter(|it| it.json()["data"] == pipeline.api("matches/m1")).map(drop)
    });
}

#[test]
fn an_item_that_brings_the_receiver_down_holds_back_only_its_own_later_revision() {
    let receiver = Receiver::start(502);
    receiver.respond(|it| {
        code(if it.json()["data"]["matchId"] == "poison" && it.json()["data"]["revision"] == 1 { 502 } else { 200 })
    });
    let pipeline = configured(&sink("webhook", &receiver.url, ""));
    [("poison", 1), ("poison", 2), ("a", 1), ("b", 1)]
        .iter()
        .for_each(|(id, revision)| send(&pipeline, &report(id, *revision)));
    await_sink(&pipeline, "webhook", |sink| sink["delivered"] == 2);

    receiver.respond(|_| code(200));
    let taken = receiver.await_taken(4).into_iter().map(|it| it.json()["data"].take());
    let order = Vec::from_iter(taken.map(|it| format!("{} {}", it["matchId"].as_str().unwrap(), it["revision"])));
    assert_eq!(order, ["a 1", "b 1", "poison 1", "poison 2"]);
}

#[test]
fn a_receiver_that_refuses_everything_pauses_its_sink_and_then_gets_everything() {
    for (name, status, crashes) in [("otlp", 500, 1), ("otlp", 400, 5), ("sentry", 400, 1), ("sentry", 400, 5)] {
        let receiver = Receiver::start(status);
        let pipeline = match name {
            "otlp" => Pipeline::start_with(|_| {}, |it| _ = it.args(["--otlp", &receiver.url])),
            _ => configured(&format!("[[sinks]]\ntype = 'sentry'\ndsn = '{}/1'", receiver.url.replace("//", "//bad@"))),
        };
        (0..crashes).for_each(|number| send(&pipeline, &super::crash(&format!("reason {number}"))));

        // A lone item would have been given up by now, were the fault thought to be its own.
        let paused = await_sink(&pipeline, name, |sink| sink["failures"].as_u64() >= Some(3));
        assert!(paused["state"] == "paused" && paused["waiting"] == crashes && paused["deadLetters"] == 0, "{paused}");
        receiver.respond(|_| code(200));
        await_sink(&pipeline, name, |sink| sink["delivered"] == crashes && sink["state"] == "ok");
    }
}
