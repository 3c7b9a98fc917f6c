//! What the collector and the aggregator make of good and bad batches.

use matchspool_proto::{
    KEY_ID_METADATA, Key,
    v1::{Batch, BatchHeader, DropCount, DropReason, Event, KindCount, RecordKind, Records, Verdict},
};
use prost::Message;
use serde_json::json;
use tonic::{Code, Request, client::Grpc, transport::Endpoint};
use tonic_prost::ProstCodec;

use crate::harness::{
    KEY, Pipeline, block_on, eventually, get, now_ms,
    wire::{self, Source, events},
};

fn with_header(batch: Batch, change: impl FnOnce(&mut BatchHeader)) -> Batch {
    let mut header = batch.read_header().unwrap();
    change(&mut header);
    Batch { header: header.encode_to_vec().into(), ..batch }
}

#[test]
fn a_wrong_key_and_a_wrong_signature_are_told_apart() {
    let pipeline = Pipeline::start();
    let mut source = Source::new("s");
    let (first, second) = (source.batch(&events("good", 1)), source.batch(&events("forged", 1)));

    let status = wire::send_as(&pipeline.grpc, "some other key entirely", std::slice::from_ref(&first)).unwrap_err();
    assert_eq!(status.code(), Code::Unauthenticated);
    assert!(status.message().starts_with("unknown key"), "{status}");

    let key = Key::new(KEY).unwrap();
    let forged = Key::new("some other key entirely").unwrap().sign(second, now_ms(), 0);
    let (acks, ending) = wire::exchange(&pipeline.grpc, &key, vec![key.sign(first, now_ms(), 0), forged]);
    assert_eq!(acks.iter().map(|ack| (ack.sequence, ack.verdict())).collect::<Vec<_>>(), [(1, Verdict::Stored)]);
    assert_eq!(ending.unwrap_err().message(), "bad signature on batch 2");
    assert_eq!(pipeline.await_items("events", 1)[0]["name"], "good");

    let metrics = get(&format!("{}/metrics", pipeline.http));
    assert!(metrics.headers["content-type"].to_str().unwrap().contains("openmetrics"));
    for reason in ["unknown_key", "bad_signature"] {
        assert!(metrics.text.contains(&format!("matchspool_collector_refused_total{{reason=\"{reason}\"}} 1")));
    }
}

#[test]
fn a_bad_batch_costs_only_itself_and_is_counted() {
    let pipeline = Pipeline::start();
    let mut source = Source::new("s");
    let mut mixed = events("fine", 1);
    mixed.events.push(Event::default());
    let batches = [
        source.batch(&events("fine", 1)),
        Batch { payload: vec![0; 2 << 20].into(), ..source.batch(&events("oversized", 2)) },
        Batch { payload: vec![0xff; 50].into(), ..source.batch(&events("garbled", 4)) },
        with_header(source.batch(&events("ancient", 8)), |header| header.anchor_unix_us = 1),
        source.batch(&mixed),
        Batch { header: vec![0xff; 9].into(), ..Source::new("t").batch(&events("headless", 1)) },
    ];
    let acks = wire::send_as(&pipeline.grpc, KEY, &batches).unwrap();
    let refused: Vec<_> =
        acks.iter().filter(|ack| ack.verdict() != Verdict::Stored).map(|ack| (ack.verdict(), ack.reason())).collect();
    assert_eq!(refused, [(Verdict::Refused, DropReason::TooLarge), (Verdict::Refused, DropReason::Undecodable)]);
    assert!(acks[1].detail.contains("over the limit"), "{}", acks[1].detail);

    let line = pipeline.await_ledger("event", |line| line["applied"] == 2);
    assert_eq!(line["droppedByReason"], json!({"too_large": 2, "undecodable": 4, "too_old": 8, "invalid": 1}));
    assert_eq!((&line["recorded"], &line["pending"]), (&json!(17), &json!(0)));
    let mut reasons: Vec<_> =
        pipeline.items("dead-batches").iter().map(|letter| letter["reason"].to_string()).collect();
    reasons.sort();
    assert_eq!(reasons, ["\"invalid\"", "\"too_old\"", "\"undecodable\""]);
}

#[test]
fn batches_count_once_in_any_order() {
    let pipeline = Pipeline::start();
    let mut source = Source::new("s");
    let early = source.batch(&events("early", 3));
    let evicted = source.batch(&events("evicted", 7));
    let tombstone = evicted.tombstone(evicted.read_header().unwrap(), DropReason::SpoolFull);
    source.header.drops =
        vec![DropCount { kind: RecordKind::Event.into(), reason: DropReason::BufferFull.into(), count: 20 }];
    let late = source.batch(&events("late", 5));

    wire::store(&pipeline.grpc, &[late.clone(), late.clone()]);
    let line = pipeline.await_ledger("event", |line| line["duplicates"] == 5);
    assert_eq!([&line["recorded"], &line["applied"], &line["pending"], &line["dropped"]], [35, 5, 10, 20]);

    wire::store(&pipeline.grpc, &[early, tombstone, late]);
    let line = pipeline.await_ledger("event", |line| line["duplicates"] == 10);
    assert_eq!([&line["recorded"], &line["applied"], &line["pending"], &line["dropped"]], [35, 8, 0, 27]);
    assert_eq!(pipeline.items("events").len(), 8);
}

#[test]
fn a_kind_from_a_later_release_is_kept_and_counted() {
    let pipeline = Pipeline::start();
    let known = Source::new("s").batch(&events("known", 1));
    let field_99 = [0x9a, 0x06, 0x02, 0x08, 0x01];
    let batch = Batch { payload: [&known.payload[..], &field_99].concat().into(), ..known };
    wire::store(&pipeline.grpc, &[with_header(batch, |header| header.counts.push(KindCount { kind: 42, count: 1 }))]);

    pipeline.await_ledger("unknown_42", |line| line["applied"] == 1);
    assert_eq!(pipeline.items("events").len(), 1);
    let kept = &pipeline.items("dead-batches")[0];
    assert!(kept["reason"] == "unknown_kind" && kept["keptBytes"].as_u64() > Some(0), "{kept}");
}

#[test]
fn a_skewed_clock_is_refused_until_it_is_corrected() {
    let pipeline = Pipeline::start();
    let (key, behind_ms) = (Key::new(KEY).unwrap(), 40 * 24 * 3_600_000);
    let mut source = Source::new("s");
    source.header.anchor_unix_us -= behind_ms * 1000;
    let batch = source.batch(&events("e", 1));

    let requests = vec![key.sign(batch.clone(), now_ms() - behind_ms, 0), key.sign(batch, now_ms(), behind_ms)];
    let (acks, _) = wire::exchange(&pipeline.grpc, &key, requests);
    assert_eq!([acks[0].verdict(), acks[1].verdict()], [Verdict::Retry, Verdict::Stored]);
    let time: jiff::Timestamp = pipeline.await_items("events", 1)[0]["time"].as_str().unwrap().parse().unwrap();
    assert_eq!(time.as_microsecond(), source.header.anchor_unix_us + behind_ms * 1000);
}

#[test]
fn a_raw_player_id_is_hashed_before_it_is_stored() {
    let pipeline = Pipeline::start();
    let event = Event { name: "e".into(), player_id: "203.0.113.9".into(), ..Event::default() };
    wire::store(&pipeline.grpc, &[Source::new("s").batch(&Records { events: vec![event], ..Records::default() })]);
    assert_eq!(
        pipeline.await_items("events", 1)[0]["playerId"],
        matchspool_proto::hash_player_id("default", "203.0.113.9")
    );
    let file = std::fs::read(pipeline.path("aggregator/aggregator.redb")).unwrap();
    assert!(!file.windows(11).any(|window| window == b"203.0.113.9"));
}

#[test]
fn compression_and_unknown_methods_are_refused_in_the_terms_of_grpc() {
    let pipeline = Pipeline::start();
    let call = |path: &'static str, encoding: &'static str| {
        block_on(async {
            let mut client = Grpc::new(Endpoint::from_shared(pipeline.grpc.clone()).unwrap().connect_lazy());
            let mut request = Request::new(tokio_stream::empty::<()>());
            request.metadata_mut().insert(KEY_ID_METADATA, Key::new(KEY).unwrap().id().parse().unwrap());
            request.metadata_mut().insert("grpc-encoding", encoding.parse().unwrap());
            client.ready().await.unwrap();
            let answer = client.streaming(request, path.parse().unwrap(), ProstCodec::<(), ()>::default()).await;
            answer.map(drop).map_err(|status| (status.code(), status.metadata().contains_key("grpc-accept-encoding")))
        })
    };

    assert_eq!(call("/matchspool.v1.IngestService/Stream", "identity"), Ok(()));
    assert_eq!(call("/matchspool.v1.IngestService/Stream", "gzip"), Err((Code::Unimplemented, true)));
    assert_eq!(call("/matchspool.v1.IngestService/Other", "identity"), Err((Code::Unimplemented, false)));
}

#[test]
fn both_grpc_listeners_report_their_health() {
    use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient};

    let pipeline = Pipeline::start();
    for (url, service) in
        [(&pipeline.grpc, "matchspool.v1.IngestService"), (&pipeline.intake, "matchspool.v1.LinkService")]
    {
        let status = eventually("a health report", || {
            block_on(async {
                let channel = Endpoint::from_shared(url.clone()).unwrap().connect_lazy();
                HealthClient::new(channel).check(HealthCheckRequest { service: service.into() }).await.ok()
            })
        });
        assert_eq!(status.into_inner().status(), ServingStatus::Serving);
    }
}

#[test]
#[ignore = "needs grpcurl"]
fn grpcurl_finds_the_service_by_reflection() {
    let pipeline = Pipeline::start();
    let address = pipeline.grpc.trim_start_matches("http://");
    let output = crate::harness::run(std::process::Command::new("grpcurl").args(["-plaintext", address, "describe"]));
    assert!(output.stdout.contains("rpc Stream ( stream .matchspool.v1.StreamRequest )"), "{output:?}");
}
