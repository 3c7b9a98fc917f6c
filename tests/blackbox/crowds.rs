//! Input that is within every limit, in amounts that would not fit in memory at once.

use std::{
    io::Write,
    process::Stdio,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use bytes::Bytes;
use matchspool_proto::v1::{Event, Records};
use serde_json::json;

use crate::harness::{
    KEY, Pipeline, Process, eventually, http, matchspool,
    wire::{self, Source},
};

const MIB: u64 = 1 << 20;

/// The allocator otherwise reserves a gibibyte at the start, which is past any cap that would mean something.
const RESERVE_LITTLE: [(&str, &str); 1] = [("MIMALLOC_ARENA_RESERVE", "32MiB")];

fn report(match_id: &str, more: (&str, serde_json::Value)) -> String {
    let players = [json!({"playerId": "ada", "rawScore": 3}), json!({"playerId": "bo", "rawScore": 1})];
    json!({"matchId": match_id, "mode": "GT_DEATHMATCH", "players": players, more.0: more.1}).to_string()
}

#[test]
fn a_collector_takes_a_crowd_of_large_reports_or_answers_503() {
    let mut pipeline =
        Pipeline::start_with(|it| _ = it.envs(RESERVE_LITTLE).env("MATCHSPOOL_API_KEY_SIGNATURE", "none"), |_| {});
    pipeline.aggregator.kill();
    pipeline.collector.cap_memory(640 * MIB);
    // The smaller an object, the more it takes for each byte once it is parsed.
    let events = Vec::from_iter((0..460_000).map(|_| json!({"t": 1})));
    let body = Bytes::from(report("large", ("events", events.into())));
    assert!((3584..3700).contains(&(body.len() >> 10)), "{}", body.len());

    let (url, taken) = (format!("{}/v1/matches", pipeline.http), AtomicUsize::new(0));
    let post = || {
        let answer = http(|client| client.post(&url).bearer_auth(KEY).body(body.clone()));
        assert!([200, 202].contains(&answer.status) || answer.headers.contains_key("retry-after"), "{answer:?}");
        assert!([200, 202, 503].contains(&answer.status), "{answer:?}");
        taken.fetch_add(usize::from(answer.status != 503), Ordering::Relaxed);
    };
    thread::scope(|scope| (0..120).for_each(|_| drop(scope.spawn(post))));

    let peak = pipeline.collector.peak_memory_bytes();
    assert!(taken.into_inner() >= 1 && peak < 400 * MIB, "{} MiB", peak / MIB);
}

#[test]
fn a_collector_takes_a_crowd_of_large_batches_in_turn() {
    let mut pipeline = Pipeline::start_with(|it| _ = it.envs(RESERVE_LITTLE), |_| {});
    pipeline.aggregator.kill();
    pipeline.collector.cap_memory(640 * MIB);
    let attributes = [("text".into(), "x".repeat(1_000_000).into())].into();
    let records =
        Records { events: vec![Event { name: "e".into(), attributes, ..Event::default() }], ..Records::default() };

    let send = || wire::store(&pipeline.grpc, &[Source::new("s").batch(&records)]);
    thread::scope(|scope| (0..400).for_each(|_| drop(scope.spawn(send))));

    let peak = pipeline.collector.peak_memory_bytes();
    assert!(peak < 350 * MIB, "{} MiB", peak / MIB);
}

#[test]
fn score_streams_a_list_of_164_mib() {
    let mut score = Process::start(matchspool(&["score", "-"]).envs(RESERVE_LITTLE).stdin(Stdio::piped()));
    score.cap_memory(160 * MIB);
    let (mut input, one) = (score.stdin(), report("m", ("notes", "x".repeat(MIB as usize).into())));
    for separator in std::iter::once("[").chain([","; 163]) {
        input.write_all([separator, &one].concat().as_bytes()).unwrap();
    }
    eventually("the matches so far", || (score.stdout().matches("GT_DEATHMATCH").count() >= 163).then_some(()));
    let peak = score.peak_memory_bytes();
    input.write_all(b"]").unwrap();
    drop(input);

    let output = score.finish();
    assert_eq!((output.code, output.stdout.matches("GT_DEATHMATCH").count()), (Some(0), 164));
    assert!(peak < 64 * MIB, "{} MiB", peak / MIB);
}
