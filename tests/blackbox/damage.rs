//! What a damaged file costs a service, and how the service tells of it.

use std::{fs, path::Path};

use matchspool_proto::v1::{Batch, MatchReport};
use matchspool_queue::{FileDisk, Key, KeyRange, Store, WriteTxn};
use serde_json::json;

use crate::harness::{
    Pipeline, eventually, get, http, matchspool, run,
    wire::{self, Source, events},
};

const TOKEN: &str = "an admin token for the tests";
const BATCHES: u64 = 2000;
const PAGE_BYTES: usize = 4096;

/// Each batch has one event, whose name has its number.
fn numbered(source: &mut Source, count: u64) -> Vec<Batch> {
    (0..count).map(|number| source.batch(&events(&format!("event-{number:04}-{:x>100}", ""), 1))).collect()
}

fn damage(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut file = fs::read(path).unwrap();
    change(&mut file);
    fs::write(path, file).unwrap();
}

fn places<'a>(file: &'a [u8], text: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
    file.windows(text.len()).enumerate().filter(move |(_, bytes)| *bytes == text).map(|(at, _)| at)
}

fn zero_two_pages_at(file: &mut [u8], text: &str) {
    for at in Vec::from_iter(places(file, text.as_bytes())) {
        file[at / PAGE_BYTES * PAGE_BYTES..][..2 * PAGE_BYTES].fill(0);
    }
}

/// Damages the file of a collector that was killed with all its batches acked. Returns how many of them are lost.
fn lost_by_a_collector(change: impl FnOnce(&mut Vec<u8>)) -> u64 {
    let mut pipeline = Pipeline::start_with(|it| _ = it.env("MATCHSPOOL_ADMIN_TOKEN", TOKEN), |_| {});
    pipeline.aggregator.kill();
    wire::store(&pipeline.grpc, &numbered(&mut Source::new("s"), BATCHES));
    pipeline.collector.kill();
    damage(&pipeline.path("collector/collector.redb"), change);
    pipeline.restart_aggregator();
    pipeline.restart_collector();

    pipeline.collector.await_log("the collector has an unacknowledged loss: its file was damaged");
    let loss = eventually("the loss in the status", || pipeline.api("status")["losses"].get(0).cloned());
    let lost = loss["count"].as_u64().unwrap();
    let line = pipeline.await_ledger("event", |line| line["applied"] == BATCHES - lost && line["pending"] == 0);
    assert_eq!(line["droppedByReason"]["lost"].as_u64().unwrap_or(0), lost);
    let metrics = get(&format!("{}/metrics", pipeline.http)).text;
    assert!(
        metrics.contains("loss_unacknowledged 1") && metrics.contains(&format!("lost_batches {lost}")),
        "{metrics}"
    );

    let output = run(matchspool(&["acknowledge", "--collector", &pipeline.http]).env("MATCHSPOOL_ADMIN_TOKEN", TOKEN));
    assert!(output.stdout.starts_with("Acknowledged for the collector: its file was damaged"), "{output:?}");
    eventually("the loss to go", || pipeline.api("status")["losses"].get(0).is_none().then_some(()));
    lost
}

#[test]
fn a_collector_loses_nothing_with_its_last_byte() {
    assert_eq!(lost_by_a_collector(|file| file.truncate(file.len() - 1)), 0);
}

#[test]
fn a_collector_loses_nothing_with_a_bit_of_its_header() {
    assert_eq!(lost_by_a_collector(|file| file[3] ^= 0x10), 0);
}

#[test]
fn a_collector_loses_only_the_batches_near_two_zeroed_pages() {
    let lost = lost_by_a_collector(|file| zero_two_pages_at(file, "event-1000-"));
    assert!((1..=50).contains(&lost), "{lost}");
}

#[test]
fn an_aggregator_tells_everywhere_what_it_lost_until_that_is_acknowledged() {
    let mut pipeline = Pipeline::start();
    for (applied, batch) in (1..).zip(numbered(&mut Source::new("s"), 60)) {
        wire::forward(&pipeline.intake, batch);
        pipeline.await_ledger("event", |line| line["applied"] == applied);
    }
    pipeline.aggregator.kill();
    damage(&pipeline.path("aggregator/aggregator.redb"), |file| {
        let pages = Vec::from_iter(places(file, b"event-0030-").map(|at| at / PAGE_BYTES * PAGE_BYTES));
        pages.into_iter().for_each(|page| file[page..][..PAGE_BYTES].fill(0));
    });

    for _restart in 0..2 {
        pipeline.restart_aggregator();
        let lost = 60 - pipeline.items("events?limit=100").len();
        assert!((1..30).contains(&lost), "{lost}");
        let summary = pipeline.api("status")["losses"][0]["summary"].as_str().unwrap().to_owned();
        assert!(
            summary.starts_with(&format!("its file was damaged, and it lost {lost} rows of \"events\"")),
            "{summary}"
        );

        pipeline.aggregator.await_log(&format!("unacknowledged loss: {summary}"));
        assert!(run(&mut matchspool(&["status", "--api", &pipeline.api])).stdout.contains(&summary));
        assert!(get(&format!("{}/pipeline", pipeline.api)).text.contains("The aggregator has had a loss"));
        assert!(get(&format!("{}/metrics", pipeline.api)).text.contains("aggregator_loss_unacknowledged 1"));
    }

    assert!(run(&mut matchspool(&["acknowledge", "--api", &pipeline.api])).stdout.starts_with("Acknowledged"));
    pipeline.restart_aggregator();
    assert!(get(&format!("{}/metrics", pipeline.api)).text.contains("aggregator_loss_unacknowledged 0"));
}

#[test]
fn sound_data_whose_indexes_are_gone_is_listed_found_and_erased() {
    let mut pipeline = Pipeline::start();
    let players = json!([{"playerId": "ada", "displayName": "Ada", "rawScore": 2}, {"playerId": "bo", "rawScore": 1}]);
    let mut records = events("shot", 3);
    let report = |id| json!({"matchId": format!("m{id}"), "mode": "GT_DEATHMATCH", "players": players}).to_string();
    records.match_reports.extend((0..10).map(|id| MatchReport { json: report(id), time_us: 0 }));
    wire::forward(&pipeline.intake, Source::new("s").batch(&records));
    let served = |pipeline: &Pipeline| ["events", "players", "matches?mode=GT_DEATHMATCH"].map(|it| pipeline.items(it));
    let before = served(&pipeline);
    pipeline.aggregator.kill();

    let indexes = ["document_index", "document_locators", "document_arrivals", "event_summaries", "leaderboards"];
    let path = pipeline.path("aggregator/aggregator.redb");
    let store = Store::open(FileDisk::new(&path), matchspool_aggregator::FORMAT).unwrap();
    let spoil = |txn: &WriteTxn<'_>, table| {
        txn.remove_range(table, &KeyRange::all()).and_then(|()| txn.put(table, &Key::of("spoilt"), b"a spoilt row"))
    };
    store.write(|txn| indexes.into_iter().try_for_each(|table| spoil(txn, table))).unwrap();
    drop(store);
    damage(&path, |file| Vec::from_iter(places(file, b"a spoilt row")).into_iter().for_each(|at| file[at] ^= 1));

    pipeline.restart_aggregator();
    pipeline.aggregator.await_log("checked the indexes");
    eventually("all to be served", || (served(&pipeline) == before).then_some(()));
    assert_eq!(pipeline.api("matches/m3")["players"][0]["displayName"], "Ada");
    let answer = http(|client| client.delete(format!("{}/api/v1/players/ada", pipeline.api)));
    assert_eq!(answer.json()["erased"]["matches"], 10, "{answer:?}");
}

#[test]
fn damage_to_the_list_of_erasures_is_found_by_verify_and_told_as_a_loss() {
    let mut pipeline = Pipeline::start();
    assert_eq!(http(|client| client.delete(format!("{}/api/v1/players/ada", pipeline.api))).status, 200);
    pipeline.aggregator.kill();
    damage(&pipeline.path("aggregator/erasures.redb"), |file| zero_two_pages_at(file, "default"));

    let output = run(matchspool(&["verify"]).arg(pipeline.path("aggregator")));
    assert!(output.code == Some(1) && output.stderr.contains("erasures.redb: the file is damaged"), "{output:?}");
    pipeline.restart_aggregator();
    let summary = pipeline.api("status")["losses"][0]["summary"].take();
    assert!(summary.as_str().unwrap().contains("1 row of \"erasure list\""), "{summary}");
}

#[test]
fn a_damaged_counter_makes_no_event_take_the_place_of_another() {
    let (mut pipeline, mut source) = (Pipeline::start(), Source::new("s"));
    (0..3).for_each(|_| wire::forward(&pipeline.intake, source.batch(&events("before", 1))));
    pipeline.aggregator.kill();
    damage(&pipeline.path("aggregator/aggregator.redb"), |file| {
        let key = Key::of("events");
        Vec::from_iter(places(file, key.as_bytes())).into_iter().for_each(|at| file[at + key.as_bytes().len()] ^= 1);
    });

    pipeline.restart_aggregator();
    (0..3).for_each(|_| wire::forward(&pipeline.intake, source.batch(&events("after", 1))));
    let names = Vec::from_iter(pipeline.items("events").into_iter().map(|mut event| event["name"].take()));
    assert_eq!(names, ["after", "after", "after", "before", "before", "before"]);
    assert!(pipeline.api("status")["losses"][0]["summary"].as_str().unwrap().contains("counters"));
}
