//! OTLP's JSON, and what its records become.

use matchspool_proto::hash_player_id;
use serde_json::{Value, json};

use super::{SIGNING, SLOW, with_further_keys};
use crate::harness::{Answer, KEY, Pipeline, http, now_ms};

fn post_as(pipeline: &Pipeline, key: &str, body: impl ToString) -> Answer {
    http(|client| {
        let request = client.post(format!("{}/v1/logs", pipeline.http)).bearer_auth(key);
        request.header("Content-Type", "application/json; charset=utf-8").body(body.to_string())
    })
}

#[track_caller]
fn post(pipeline: &Pipeline, body: impl ToString) -> Value {
    let answer = post_as(pipeline, KEY, body);
    assert_eq!(
        (answer.status, answer.headers["content-type"].to_str().unwrap()),
        (200, "application/json"),
        "{answer:?}"
    );
    answer.json()
}

/// OTLP's form of a plain value.
fn any(value: &Value) -> Value {
    match value {
        Value::Null => json!({}),
        Value::Bool(flag) => json!({"boolValue": flag}),
        Value::Number(number) if number.is_f64() => json!({"doubleValue": number}),
        Value::Number(number) => json!({"intValue": number.to_string()}),
        Value::String(text) => json!({"stringValue": text}),
        Value::Array(items) => json!({"arrayValue": {"values": Value::from_iter(items.iter().map(any))}}),
        Value::Object(_) => json!({"kvlistValue": {"values": attributes(value.clone())}}),
    }
}

fn attributes(plain: Value) -> Value {
    plain.as_object().unwrap().iter().map(|(key, value)| json!({"key": key, "value": any(value)})).collect()
}

fn logs_of(resource: Value, records: Value) -> Value {
    let scope_logs = json!([{"scope": {"name": "game.ai"}, "logRecords": records}]);
    json!({"resource": {"attributes": attributes(resource)}, "scopeLogs": scope_logs})
}

fn request(records: Value) -> Value {
    json!({"resourceLogs": [logs_of(json!({"service.instance.id": "eu-1"}), records)]})
}

#[test]
fn records_become_events_diagnostics_and_heartbeats_of_their_resources_servers() {
    let (pipeline, ada) = (Pipeline::start(), hash_player_id("default", "ada"));
    let resource = json!({
        "service.instance.id": "eu-1", "service.name": "arena", "service.version": "1.4.0", "host.name": "box",
        "deployment.environment.name": "staging", "cloud.region": "eu", "cloud.account.id": "7", "process.command_line": "--password hunter2",
    });
    let shot = json!({"player.id": "ada", "match.id": "m1", "map": "pit", "damage": 9, "range": 1.5, "lethal": true});
    let time_ms = now_ms() - 5000;
    let records = json!([
        {"eventName": "shot", "timeUnixNano": format!("{time_ms}000000"), "attributes": attributes(shot),
         "body": any(&json!({"at": {"x": 1, "y": 2}, "mods": ["scope", 2]}))},
        {"severityNumber": 18, "body": any(&"no path".into()), "attributes": attributes(json!({"node": 4})),
         "traceId": "5B8EFFF798038103D269B633813FC60C"},
        {"eventName": "matchspool.heartbeat", "attributes": attributes(json!({"frameTimeMs": 20, "player_count": 6}))},
    ]);
    let nameless = logs_of(json!({"service.name": "lobby", "host.name": "box"}), json!([{"severityText": "Warning"}]));
    assert_eq!(post(&pipeline, json!({"resourceLogs": [logs_of(resource, records), nameless]})), json!({}));

    let [event] = pipeline.await_items("events?server=eu-1&match=m1", 1).try_into().unwrap();
    assert_eq!(event["time"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_millisecond(), time_ms);
    let expected = json!({"player.id": ada, "match.id": "m1", "map": "pit", "damage": 9, "range": 1.5, "lethal": true,
        "at.x": 1, "at.y": 2, "mods": "[\"scope\",2]"});
    assert_eq!((&event["attributes"], &event["playerId"]), (&expected, &json!(ada)));
    let columns = "select build, environment, labels, map, damage from event.shot";
    assert_eq!(pipeline.rows(columns), json!([["1.4.0", "staging", {"region": "eu"}, "pit", 9]]));

    let [error] = pipeline.await_items("diagnostics?server=eu-1&severity=error", 1).try_into().unwrap();
    let tags = json!({"logger": "game.ai", "trace_id": "5b8efff798038103d269b633813fc60c"});
    assert_eq!(json!([error["message"], error["tags"], error["extra"]]), json!(["no path", tags, {"node": 4}]));
    pipeline.await_items("diagnostics?server=lobby@box&severity=warning", 1);
    assert_eq!(pipeline.await_items("servers/eu-1/heartbeats", 1)[0]["playerCount"], 6);
}

#[test]
fn a_long_name_of_a_scope_is_cut_between_characters() {
    let (pipeline, beginning) = (Pipeline::start(), "a".repeat(254));
    let mut sent = request(json!([{"body": any(&json!("no path"))}]));
    sent["resourceLogs"][0]["scopeLogs"][0]["scope"]["name"] = json!(format!("{beginning}€"));
    post(&pipeline, sent);
    assert_eq!(pipeline.await_items("diagnostics?server=eu-1", 1)[0]["tags"], json!({"logger": beginning}));
}

#[test]
fn every_form_that_real_senders_write_is_read() {
    let pipeline = Pipeline::start();
    let body = r#"{"resourceLogs": [{"resource": null, "newField": [1], "scopeLogs": [{"scope": {}, "logRecords": [
        {"eventName": "forms", "timeUnixNano": 1.8e18, "observedTimeUnixNano": null, "traceId": "", "attributes": [
            {"key": "quoted", "value": {"intValue": "-9007199254740993"}},
            {"key": "bare", "value": {"intValue": 7, "newKind": {"a": 1}}},
            {"key": "real", "value": {"doubleValue": "2.5"}},
            {"key": "name", "value": {"stringValue": "Zo\u00eb"}},
            {"key": "blob", "value": {"bytesValue": "AQI="}},
            {"key": "none", "value": {"arrayValue": {}}},
            {"key": "nothing", "value": {}},
            {"key": "absent"}]},
        {"severity_number": "SEVERITY_NUMBER_FATAL2", "body": {"stringValue": "half \ud83d"},
         "attributes": [{"key": "ratio", "value": {"doubleValue": "NaN"}}]}]}]}]}"#;
    assert_eq!(post(&pipeline, format!("\u{feff}{body}")), json!({}));

    let expected = json!({"quoted": -9_007_199_254_740_993_i64, "bare": 7, "real": 2.5, "name": "Zoë", "blob": "AQI="});
    assert_eq!(pipeline.await_items("events?server=otlp", 1)[0]["attributes"], expected);
    let fatal = pipeline.await_items("diagnostics?severity=fatal", 1).remove(0);
    assert!(fatal["message"].as_str().unwrap().starts_with("half "));
    assert_eq!(post(&pipeline, "{}"), json!({}));
}

#[test]
fn a_bad_record_is_rejected_alone_and_named() {
    let pipeline = Pipeline::start();
    let wide = Value::from_iter((0..129).map(|index| (format!("key{index}"), index)));
    let records = json!([
        {"eventName": "good"},
        {"eventName": "n".repeat(257)},
        {"eventName": "wide", "attributes": attributes(json!({"nested": wide}))},
        {"eventName": "matchspool.heartbeat", "attributes": attributes(json!({"fps": "fast"}))},
        {"body": any(&"x".repeat(600_000).into())},
    ]);
    let partial = post(&pipeline, request(records))["partialSuccess"].take();
    assert_eq!(partial["rejectedLogRecords"], "4");
    for cause in ["logRecords[1]: its event name is over 256", "[2]: it has over 128", "[3]: fps: ", "is over 512 KiB"]
    {
        assert!(partial["errorMessage"].as_str().unwrap().contains(cause), "{partial}");
    }

    let in_seconds = post(&pipeline, request(json!([{"eventName": "good", "timeUnixNano": now_ms() / 1000}])));
    assert_eq!(in_seconds["partialSuccess"]["rejectedLogRecords"], "0");
    for event in pipeline.await_items("events", 2) {
        assert!(event["name"] == "good" && event["time"].as_str() > Some("2020"), "{event}");
    }
}

#[test]
fn no_raw_id_is_stored_even_in_the_collectors_queue() {
    let mut pipeline = Pipeline::start();
    pipeline.aggregator.kill();
    let private = json!({
        "user.id": "raw-1", "client.address": "203.0.113.9", "steam_id": 76_561_198_000_000_001_i64,
        "killer": {"id": "raw-2", "auth": "raw-3"}, "playerIds": ["raw-4", "raw-5"], "team": [{"guid": "raw-6"}],
        "victims": [{"id": "raw-eight"}], "scores": {"raw-eight": 3}, "note": "hello raw-eight", "assistIds": [],
    });
    let records = json!([
        {"eventName": "kill", "attributes": attributes(private.clone())},
        {"body": any(&private)},
        {"body": any(&"hello raw-eight".into()), "attributes": attributes(private)},
    ]);
    post(&pipeline, json!({"resourceLogs": [logs_of(json!({"host_player_id": "raw-7"}), records)]}));
    // What was acked outlives the collector too.
    pipeline.restart_collector();
    pipeline.restart_aggregator();

    let (event, diagnostic) = (pipeline.await_items("events", 1).remove(0), pipeline.await_items("diagnostics", 2));
    let stored = json!([event, diagnostic, pipeline.items("servers")]).to_string();
    for secret in ["raw-", "203.0.113", "7656119"] {
        assert!(!stored.contains(secret), "{secret} is in {stored}");
    }
    assert!(diagnostic.iter().all(|it| it["playerId"] == event["playerId"]), "{diagnostic:?}");
    let hashes = ["raw-1", "raw-2", "raw-5"].map(|id| hash_player_id("default", id));
    assert_eq!(
        json!([event["playerId"], event["attributes"]["killer.id"], event["attributes"]["playerIds.1"]]),
        json!(hashes)
    );
}

#[test]
fn a_failure_is_a_status_with_the_code_that_tells_whether_to_retry() {
    let (pipeline, one_event) = (with_further_keys(1), |number| request(json!([{"eventName": format!("e{number}")}])));
    let outcome = |answer: Answer| {
        let status = answer.json();
        (answer.status, status["code"].as_i64().unwrap(), status["message"].as_str().unwrap().to_owned())
    };
    for (key, body, status, code, cause) in [
        (KEY, "{\"resourceLogs\": [".to_owned(), 400, 3, "line 1 column 18"),
        (KEY, request(json!([{"attributes": [{"key": "a", "value": 3}]}])).to_string(), 400, 3, "with its type"),
        (KEY, request(json!([{"traceId": "W47/95gDgQ=="}])).to_string(), 400, 3, "not in hex"),
        (KEY, request(vec![json!({}); 65_537].into()).to_string(), 413, 8, "65536 log records"),
        (KEY, "[]".into(), 400, 3, "no JSON object"),
        (KEY, request(vec![json!([]); 250_000].into()).to_string(), 413, 8, "objects and lists"),
        ("a key that nobody has", one_event(0).to_string(), 401, 16, "unknown key"),
        (SIGNING, one_event(0).to_string(), 401, 16, "OTLP is not signed"),
    ] {
        let (found_status, found_code, message) = outcome(post_as(&pipeline, key, body));
        assert!((found_status, found_code) == (status, code) && message.contains(cause), "{found_status}: {message}");
    }
    let traces = http(|client| client.post(format!("{}/v1/traces", pipeline.http)).json(&json!({})));
    assert_eq!(outcome(traces), (404, 12, "of OTLP, matchspool takes only logs, at /v1/logs".into()));

    assert_eq!(post_as(&pipeline, SLOW, request(vec![json!({"eventName": "e"}); 500].into())).status, 200);
    let throttled = post_as(&pipeline, SLOW, one_event(1));
    assert!(throttled.headers["retry-after"].to_str().unwrap().parse::<u32>().unwrap() > 300);
    assert_eq!((throttled.status, &throttled.json()["code"]), (429, &json!(14)));
}
