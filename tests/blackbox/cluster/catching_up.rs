//! Aggregators that start empty, when the log no longer tells all.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use matchspool_proto::v1::{Event, Records};

use super::{
    MATCH_LENGTH, SOURCES, StopOnDrop,
    division::{Site, await_shots},
    nats::{Aggregator, Collector, Nats},
    play, sources,
};
use crate::harness::{eventually, get_json, wire};

#[test]
#[ignore = "needs nats-server and MinIO"]
fn with_an_object_store_one_starts_empty_when_no_other_is_left() {
    let flags = ["--nats-history", "8s"];
    let mut site = Site::start_with(&flags);
    let first = Aggregator::start(site.aggregating("a").args(flags));
    site.shoot(0..1);
    play(&site.collector, &mut sources(), "m", 0..MATCH_LENGTH);
    await_shots(&first.api, 1);
    let matches = first.api.await_matches(SOURCES);
    eventually("the results to age out", || site.nats.is_empty("MATCHSPOOL_RESULTS").then_some(()));
    drop(first);

    site.shoot(1..2);
    let next = Aggregator::start(&mut site.aggregating("b"));
    await_shots(&next.api, 2);
    assert_eq!(next.api.all("matches"), matches);
}

/// The giver is frozen in the middle of the copy, until the log has dropped all that it held when that began.
#[test]
#[ignore = "needs nats-server"]
fn one_catches_up_although_its_copy_takes_longer_than_the_log_reaches() {
    let nats = Nats::start();
    let pair = nats.pair(&[]);
    nats.limit_results_to(4 << 20);
    let collector = Collector::start(&mut nats.collecting());
    let (sent, stopped) = (AtomicU64::new(0), AtomicBool::new(false));
    let log = || {
        let report = get_json(&format!("{}/jsz?streams=true", nats.monitor));
        let streams = report["account_details"][0]["stream_detail"].as_array().unwrap().clone();
        let state = streams.into_iter().find(|it| it["name"] == "MATCHSPOOL_RESULTS").unwrap()["state"].take();
        ["first_seq", "last_seq"].map(|name| state[name].as_u64().unwrap())
    };

    let mut late = std::thread::scope(|scope| {
        let _then_stop_the_load = StopOnDrop(&stopped);
        scope.spawn(|| {
            let mut sources = sources();
            while !stopped.load(Relaxed) {
                wire::store(&collector.grpc, &Vec::from_iter(sources.iter_mut().map(|source| source.batch(&noise()))));
                let sent = sent.fetch_add(SOURCES as u64, Relaxed);
                // It stays a few rounds ahead of the aggregators, so that the log moves and nothing piles up.
                eventually("room", || (log()[1] * 2 * SOURCES as u64 >= sent || stopped.load(Relaxed)).then_some(()));
            }
        });
        // It takes more than a handover has under way at once.
        eventually("enough data", || (pair[0].api.ledger("event")["applied"].as_u64() > Some(6_000)).then_some(()));
        let giver = pair.iter().min_by_key(|it| it.api.cluster()["id"].to_string()).unwrap();
        let mut late = Aggregator::start(&mut nats.aggregating("c"));
        late.process.await_log("copying another aggregator's data");
        giver.process.signal("STOP");
        let [_, last] = log();
        eventually("the log to move on", || (log()[0] > last + 1).then_some(()));
        giver.process.signal("CONT");
        late.process.await_log("in step with the cluster");
        late
    });

    late.api.await_applied("event", sent.load(Relaxed));
    late.process.kill();
    assert_eq!(late.process.finish().stderr.matches("copied another aggregator's data").count(), 1);
}

/// One event of 12 KiB that does not compress.
fn noise() -> Records {
    let filler = String::from_iter(std::iter::repeat_with(fastrand::alphanumeric).take(12 << 10));
    let event =
        Event { name: "e".into(), attributes: [("k".into(), filler.as_str().into())].into(), ..Event::default() };
    Records { events: vec![event], ..Records::default() }
}
