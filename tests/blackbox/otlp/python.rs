//! OpenTelemetry's stock SDK for Python.

use std::process::Command;

use matchspool_proto::hash_player_id;
use serde_json::json;

use super::{SLOW, with_further_keys};
use crate::{
    c_abi::succeed,
    harness::{KEY, Pipeline, Process, proxy::Proxy},
};

fn python(script: &str, endpoint: &str, key: &str) -> Command {
    let mut command = Command::new("python3");
    command.arg(script).env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint).env("OTEL_EXPORTER_OTLP_TIMEOUT", "120");
    command.env("OTEL_EXPORTER_OTLP_HEADERS", format!("authorization=Bearer {key}").replace(' ', "%20"));
    command.env("OTEL_RESOURCE_ATTRIBUTES", "service.instance.id=py-1,service.version=1.4.0").env("no_proxy", "*");
    // The second request of the test's script must not be split by the exporter's own timer.
    command.env("OTEL_BLRP_SCHEDULE_DELAY", "600000");
    command
}

fn transports(pipeline: &Pipeline) -> [(&'static str, &str); 2] {
    [("http", &pipeline.http), ("grpc", &pipeline.grpc)]
}

#[track_caller]
fn assert_each_event_counts_once(pipeline: &Pipeline, protocol: &str) {
    let events = pipeline.await_items(&format!("events?name={protocol}"), 6);
    let mut numbers: Vec<_> = events.iter().map(|event| event["attributes"]["number"].as_i64().unwrap()).collect();
    numbers.sort_unstable();
    assert_eq!(numbers, [0, 1, 2, 3, 4, 5]);
    let first = &events[0]["attributes"];
    assert_eq!(json!([first["victim.id"], first["path"]]), json!([hash_player_id("default", "raw-1"), "[1.5,2.5]"]));
}

#[test]
#[ignore = "needs OpenTelemetry's SDK for Python"]
fn the_example_reports_a_frame_an_event_and_a_warning() {
    let pipeline = Pipeline::start();
    succeed(&mut python("examples/otlp/game.py", &pipeline.http, KEY));

    assert_eq!(pipeline.await_items("servers/py-1/heartbeats", 1)[0]["fps"], 60.0);
    assert_eq!(pipeline.await_items("events?server=py-1", 1)[0]["playerId"], hash_player_id("default", "guid-1"));
    assert_eq!(pipeline.await_items("diagnostics?severity=warning&build=1.4.0", 1)[0]["message"], "no path found");
}

#[test]
#[ignore = "needs OpenTelemetry's SDK for Python"]
fn a_throttled_exporter_waits_and_loses_nothing() {
    let pipeline = with_further_keys(1);
    for (protocol, endpoint) in transports(&pipeline) {
        succeed(
            python("tests/peers/otel.py", endpoint, SLOW).arg(protocol).env("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip"),
        );
        assert_each_event_counts_once(&pipeline, protocol);
    }
    assert!(crate::harness::get(&format!("{}/metrics", pipeline.http)).text.contains("reason=\"over_rate\""));
}

#[test]
#[ignore = "needs OpenTelemetry's SDK for Python"]
fn the_retry_after_a_lost_ack_counts_once() {
    let pipeline = Pipeline::start();
    let proxy = Proxy::start(&pipeline.http);
    proxy.stall(false, true);
    let mut exporter = Process::start(python("tests/peers/otel.py", &proxy.url, KEY).arg("http"));
    pipeline.await_items("events", 3);
    proxy.cut();
    proxy.stall(false, false);

    assert_eq!(exporter.finish().code, Some(0));
    assert_each_event_counts_once(&pipeline, "http");
    pipeline.await_ledger("event", |line| line["applied"] == 6 && line["duplicates"] == 3);
}
