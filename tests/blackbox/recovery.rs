//! Nothing acked is lost or counted twice, whichever service dies.

use crate::harness::{
    Pipeline, Process, eventually, get, matchspool, run,
    wire::{self, Source, events},
};

#[test]
fn kill_9_of_either_service_under_load_loses_and_doubles_nothing() {
    let mut pipeline = Pipeline::start();
    let args = ["load", "--endpoint", &pipeline.grpc, "--records", "120000", "--streams", "4", "--rate", "5000"];
    let mut load = Process::start(&mut matchspool(&args));

    let mut applied = 0;
    for round in 0..6 {
        let progress = |line: &serde_json::Value| line["applied"].as_u64() > Some(applied) || applied == 120_000;
        applied = pipeline.await_ledger("event", progress)["applied"].as_u64().unwrap();
        if round % 2 == 0 { pipeline.restart_collector() } else { pipeline.restart_aggregator() }
    }
    assert_eq!(load.finish().code, Some(0));

    // Once this is through, so is everything that was queued before it.
    wire::store(&pipeline.grpc, &[Source::new("last").batch(&events("last", 1))]);
    pipeline.await_items("events?name=last", 1);
    let line = pipeline.await_ledger("event", |_| true);
    assert_eq!([&line["recorded"], &line["applied"], &line["pending"], &line["dropped"]], [120_001, 120_001, 0, 0]);
}

#[test]
fn the_collector_acks_without_an_aggregator_and_keeps_it_through_a_kill() {
    let mut pipeline = Pipeline::start();
    pipeline.aggregator.kill();
    assert_eq!(run(&mut matchspool(&["load", "--endpoint", &pipeline.grpc, "--records", "5050"])).code, Some(0));
    pipeline.restart_collector();
    pipeline.restart_aggregator();
    pipeline.await_ledger("event", |line| line["applied"] == 5050);

    let metrics = format!("{}/metrics", pipeline.http);
    eventually("an empty queue", || {
        get(&metrics).text.contains("matchspool_collector_backlog_batches 0").then_some(())
    });
}

#[test]
fn sigterm_forwards_the_queue_before_it_exits() {
    let mut pipeline = Pipeline::start();
    let mut source = Source::new("s");
    wire::store(&pipeline.grpc, &Vec::from_iter((0..50).map(|_| source.batch(&events("e", 2)))));
    pipeline.collector.signal("TERM");
    assert_eq!(pipeline.collector.finish().code, Some(0));
    assert_eq!(pipeline.items("ledger")[0]["applied"], 100);

    pipeline.aggregator.signal("TERM");
    assert_eq!(pipeline.aggregator.finish().code, Some(0));
}

#[test]
fn a_wrong_link_key_holds_the_queue_and_says_why() {
    let mut pipeline =
        Pipeline::start_with(|collector| _ = collector.env("MATCHSPOOL_LINK_KEY", "not the aggregator's key"), |_| {});
    wire::store(&pipeline.grpc, &[Source::new("s").batch(&events("e", 1))]);
    pipeline.collector.await_log("link key is not the aggregator's");
    assert!(pipeline.items("ledger").is_empty());
}
