//! Files that a release wrote must open whole in every later one. Add fixtures for a new format, and change none.
//!
//! Each folder of `tests/fixtures` is a backup of services that were fed by `simulate`, while a webhook was down and a
//! match was open. The aggregator was stopped first, so the collector has the rest. `expected.json` says when that was,
//! and what the API served. The libraries open them on a clock set to that time, or retention would empty them.

use std::{fs, io, path::Path};

use axum::{body::Body, http::Request};
use matchspool_aggregator::{
    Aggregator, Config, Engine,
    sinks::{Courier, Next, Sink, Target},
};
use matchspool_collector::Backlog;
use matchspool_queue::FileDisk;
use serde_json::Value;
use tower::ServiceExt;

use crate::harness::block_on;

#[test]
fn version_1_opens_whole_and_carries_on() {
    let (fixtures, folder) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v1"), tempfile::tempdir().unwrap());
    let unpack = |name: &str| {
        let (packed, path) = (fs::File::open(fixtures.join(format!("{name}.gz"))).unwrap(), folder.path().join(name));
        io::copy(&mut flate2::read::GzDecoder::new(packed), &mut fs::File::create(&path).unwrap()).unwrap();
        FileDisk::new(path)
    };
    let expected: Value = serde_json::from_slice(&fs::read(fixtures.join("expected.json")).unwrap()).unwrap();
    let now_ms = expected["madeUnixMs"].as_i64().unwrap();
    let sink = Sink::new("webhook", Target::Webhook(None), "http://127.0.0.1:1".parse().unwrap());
    let config = Config { sinks: vec![sink.clone()], ..Config::default() };
    let aggregator = Aggregator::new(Engine::open(unpack("aggregator.redb"), config, now_ms).unwrap());
    let assert_serves = |answers: &Value| {
        answers
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(path, answer)| assert_within(answer, &api(&aggregator, path), path));
    };
    assert_serves(&expected["before"]);

    let Next::Send(_, request) = Courier::new(&sink).next(aggregator.engine().store(), now_ms).unwrap() else {
        panic!("nothing waits")
    };
    assert_eq!(request.headers["webhook-id"], expected["firstWebhookId"].as_str().unwrap());

    let backlog = Backlog::open(unpack("collector.redb"), u64::MAX).unwrap();
    while let Some(shipment) = backlog.shipment().unwrap() {
        aggregator.engine().apply(&shipment.batches, now_ms).unwrap();
        backlog.delivered(shipment);
    }
    assert_serves(&expected["after"]);
    assert_eq!([backlog.store(), aggregator.engine().store()].map(|store| store.quarantined().unwrap()), [0, 0]);
}

fn api(aggregator: &Aggregator, path: &str) -> Value {
    block_on(async {
        let request = Request::get(format!("/api/v1/{path}")).body(Body::empty()).unwrap();
        let body = aggregator.api_routes().oneshot(request).await.unwrap().into_body();
        serde_json::from_slice(&axum::body::to_bytes(body, usize::MAX).await.unwrap()).unwrap()
    })
}

/// A later release may add fields.
#[track_caller]
fn assert_within(old: &Value, new: &Value, place: &str) {
    match (old, new) {
        (Value::Object(old), _) => {
            old.iter().for_each(|(key, old)| assert_within(old, &new[key], &format!("{place}.{key}")))
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).for_each(|(old, new)| assert_within(old, new, place));
        }
        _ => assert_eq!(old, new, "{place}"),
    }
}
