//! The stores, backups and segments of each version.

use matchspool_aggregator::{
    Aggregator, Config, Engine, replica, simulation,
    sinks::{Courier, Next},
};
use matchspool_collector::Backlog;
use serde_json::json;

use super::{
    answers::{TAU_MOVES_BY, api, assert_serves, assert_serves_near},
    fixture::{CLUSTERS, Fixture, webhook},
};

#[test]
fn version_1_opens_whole_and_carries_on() {
    let fixture = Fixture::named("v1");
    let aggregator = fixture.open(fixture.disk("aggregator.redb"));
    assert_serves(&aggregator, &fixture.expected["before"]);
    aggregator.engine().maintain(fixture.now_ms).unwrap();
    assert_serves(&aggregator, &fixture.expected["before"]);

    let next = Courier::new(&webhook()).next(aggregator.engine().store(), fixture.now_ms).unwrap();
    let Next::Send(_, request) = next else { panic!("nothing waits") };
    assert_eq!(request.headers["webhook-id"], fixture.expected["firstWebhookId"].as_str().unwrap());

    let backlog = Backlog::open(fixture.disk("collector.redb"), u64::MAX).unwrap();
    while let Some(shipment) = backlog.shipment().unwrap() {
        aggregator.engine().apply(&shipment.batches, fixture.now_ms).unwrap();
        backlog.delivered(shipment);
    }
    assert_serves(&aggregator, &fixture.expected["after"]);
    assert_eq!([backlog.store(), aggregator.engine().store()].map(|store| store.quarantined().unwrap()), [0, 0]);
}

#[test]
fn what_any_version_stored_is_sealed_and_served_as_before() {
    for (name, answers) in [("v1", "before")].into_iter().chain(CLUSTERS.map(|name| (name, "served"))) {
        let fixture = Fixture::named(name);
        let aggregator = fixture.open_with_segments();
        replica::leave(aggregator.engine()).unwrap();
        // Its other lists are changed by the jobs that it has waiting.
        let mut expected = fixture.expected[answers].clone();
        let is_sealed = |path: &String| ["events", "heartbeats", "frames"].iter().any(|kind| path.contains(kind));
        expected.as_object_mut().unwrap().retain(|path, _| is_sealed(path));

        aggregator.engine().maintain(fixture.now_ms).unwrap();
        simulation::hasten_sealing(aggregator.engine());
        aggregator.engine().maintain(fixture.now_ms).unwrap();

        let segments = api(&aggregator, "status")["segments"].take();
        assert!(
            segments["unsealedBytes"] == 0 && segments["files"] != 0 && expected != json!({}),
            "{name}: {segments}"
        );
        assert_serves(&aggregator, &expected);
    }
}

#[test]
fn segments_of_version_1_open_whole_out_of_a_backup() {
    let fixture = Fixture::named("v5-segments");
    let aggregator = fixture.open_with_segments();
    assert_serves(&aggregator, &fixture.expected["served"]);

    aggregator.engine().maintain(fixture.now_ms).unwrap();

    assert!(api(&aggregator, "segments")["items"].as_array().unwrap().iter().all(|it| it["file"].is_string()));
    assert_serves(&aggregator, &fixture.expected["served"]);
}

#[test]
fn backups_of_version_2_open_whole_and_a_list_of_version_1_erases_in_them() {
    let fixture = Fixture::named("v2-restore");
    let (state, list) = (fixture.disk("aggregator.redb"), fixture.disk("erasures.redb"));
    let engine = Engine::open_with_erasure_list(state, list, Config::default(), fixture.now_ms).unwrap();
    engine.maintain(fixture.now_ms).unwrap();

    let backlog = Backlog::open(fixture.disk("collector.redb"), u64::MAX).unwrap();
    engine.apply(&backlog.shipment().unwrap().unwrap().batches, fixture.now_ms).unwrap();

    assert_serves_near(&Aggregator::new(engine), &fixture.expected["after"], TAU_MOVES_BY);
}
