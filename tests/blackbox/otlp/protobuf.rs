//! OTLP's protobuf over both transports, as OpenTelemetry's own crate encodes it.

use std::{io::Write, time::Duration};

use flate2::{Compression, write::GzEncoder};
use opentelemetry_proto::tonic::{
    collector::logs::v1::{ExportLogsServiceRequest, ExportLogsServiceResponse},
    common::v1::{AnyValue, KeyValue, any_value::Value},
    logs::v1::{LogRecord, ResourceLogs, ScopeLogs},
    resource::v1::Resource,
};
use prost::Message;
use tonic::{Code, Status, client::Grpc, codec::CompressionEncoding, transport::Endpoint};
use tonic_types::StatusExt;

use super::{SLOW, with_further_keys};
use crate::harness::{KEY, Pipeline, block_on, http, now_ms};

fn text(key: &str, text: &str) -> KeyValue {
    let value = Some(AnyValue { value: Some(Value::StringValue(text.into())) });
    KeyValue { key: key.into(), value, ..KeyValue::default() }
}

/// So many events of one server, each with `padding` bytes that do not compress.
fn events(server_id: &str, count: u64, padding: usize) -> ResourceLogs {
    let event = |number| LogRecord {
        event_name: "e".into(),
        observed_time_unix_nano: now_ms().cast_unsigned() * 1_000_000 + number,
        attributes: vec![text(
            "noise",
            &String::from_iter(std::iter::repeat_with(fastrand::alphanumeric).take(padding)),
        )],
        ..LogRecord::default()
    };
    ResourceLogs {
        resource: Some(Resource { attributes: vec![text("service.instance.id", server_id)], ..Resource::default() }),
        scope_logs: vec![ScopeLogs { log_records: (0..count).map(event).collect(), ..ScopeLogs::default() }],
        ..ResourceLogs::default()
    }
}

fn request(resources: &[&ResourceLogs]) -> ExportLogsServiceRequest {
    ExportLogsServiceRequest { resource_logs: resources.iter().copied().cloned().collect() }
}

fn call(
    pipeline: &Pipeline,
    key: &str,
    message: ExportLogsServiceRequest,
) -> Result<ExportLogsServiceResponse, Status> {
    block_on(async {
        let channel = Endpoint::from_shared(pipeline.grpc.clone()).unwrap().connect().await.unwrap();
        let (mut client, mut request) =
            (Grpc::new(channel).send_compressed(CompressionEncoding::Gzip), tonic::Request::new(message));
        request.metadata_mut().insert("authorization", format!("Bearer {key}").parse().unwrap());
        client.ready().await.unwrap();
        let path = "/opentelemetry.proto.collector.logs.v1.LogsService/Export".parse().unwrap();
        client.unary(request, path, tonic_prost::ProstCodec::default()).await.map(tonic::Response::into_inner)
    })
}

/// Returns the status, and the answer as text.
fn post(pipeline: &Pipeline, headers: &[(&str, &str)], body: Vec<u8>) -> (u16, String) {
    let answer = http(|client| {
        let request = client.post(format!("{}/v1/logs", pipeline.http)).bearer_auth(KEY).body(body);
        let headers = headers.iter().chain(&[("Content-Type", "application/x-protobuf")]);
        headers.fold(request, |request, (name, value)| request.header(*name, *value))
    });
    assert_eq!(answer.headers["content-type"], "application/x-protobuf");
    (answer.status, answer.text)
}

fn gzip(plain: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_retry_counts_once_over_either_transport_and_among_other_servers() {
    let mut pipeline = Pipeline::start();
    let (small, large, other) = (events("eu-1", 3, 8), events("eu-2", 10_000, 200), events("eu-3", 5, 8));
    let both = request(&[&small, &large]);

    assert_eq!(post(&pipeline, &[], both.encode_to_vec()), (200, String::new()));
    pipeline.restart_collector();
    assert_eq!(post(&pipeline, &[("Content-Encoding", "gzip")], gzip(&both.encode_to_vec())).0, 200);
    assert_eq!(call(&pipeline, KEY, request(&[&other, &large])).unwrap().partial_success, None);
    for key in ["first", "second", "first"] {
        assert_eq!(post(&pipeline, &[("Idempotency-Key", key)], request(&[&small]).encode_to_vec()).0, 200);
    }
    // Neither a key that was used before, nor the same records from another process, make a request a retry.
    let mut of_other_process = other.clone();
    of_other_process.resource.as_mut().unwrap().attributes.push(text("process.pid", "7"));
    call(&pipeline, KEY, request(&[&of_other_process])).unwrap();
    post(&pipeline, &[("Idempotency-Key", "first")], request(&[&events("eu-1", 1, 8)]).encode_to_vec());
    call(&pipeline, KEY, request(&[&events("last", 1, 8)])).unwrap();

    pipeline.await_items("events?server=last", 1);
    let counts = pipeline.rows("select server, count(*) from events group by 1 order by 1");
    assert_eq!(counts, serde_json::json!([["eu-1", 10], ["eu-2", 10_000], ["eu-3", 10], ["last", 1]]));
    pipeline.await_ledger("event", |line| line["applied"] == 10_021);
}

#[test]
fn a_text_that_is_not_utf8_costs_nothing() {
    let (pipeline, mut logs) = (Pipeline::start(), events("eu-1", 1, 0));
    logs.scope_logs[0].log_records[0].attributes = vec![text("name", "Zo~")];
    let mut body = request(&[&logs]).encode_to_vec();
    let place = body.windows(3).position(|bytes| bytes == b"Zo~").unwrap();
    body[place + 2] = 0xeb;

    assert_eq!(post(&pipeline, &[], body).0, 200);
    assert_eq!(pipeline.await_items("events", 1)[0]["attributes"]["name"], "Zoë");
}

#[test]
fn grpc_tells_of_rejected_records_and_whether_and_when_to_retry() {
    let (pipeline, mut logs) = (with_further_keys(1), events("eu-1", 500, 0));
    logs.scope_logs[0].log_records[7].event_name = "n".repeat(300);
    let partial = call(&pipeline, SLOW, request(&[&logs])).unwrap().partial_success.unwrap();
    assert!(partial.rejected_log_records == 1 && partial.error_message.contains("logRecords[7]"), "{partial:?}");

    let failure = |key, logs| {
        let status = call(&pipeline, key, request(&[&logs])).unwrap_err();
        (status.code(), status.get_details_retry_info().and_then(|info| info.retry_delay))
    };
    let (code, delay) = failure(SLOW, events("eu-1", 1, 0));
    assert!(code == Code::Unavailable && delay > Some(Duration::from_secs(300)));
    assert_eq!(failure("a key that nobody has", events("eu-1", 1, 0)), (Code::Unauthenticated, None));
    assert_eq!(failure(KEY, events("eu-1", 50, 100_000)), (Code::ResourceExhausted, None));
    pipeline.await_ledger("event", |line| line["applied"] == 499);
}

#[cfg(target_os = "linux")]
#[test]
fn a_small_body_cannot_stand_for_a_huge_one() {
    let pipeline = Pipeline::start();
    let within = |field: u8, content: Vec<u8>| {
        let mut message = vec![field << 3 | 2];
        prost::encode_length_delimiter(content.len(), &mut message).unwrap();
        [message, content].concat()
    };
    let empty = |field: u8| within(field, Vec::new()).repeat(2_000_000);
    let in_scope = |content| within(1, within(2, content));
    for (body, status) in [
        (empty(1), 413),
        (within(1, empty(2)), 413),
        (in_scope(empty(2)), 413),
        (in_scope(within(2, empty(6))), 200),
        (vec![0; 5 << 20], 413),
        (b"rubbish".to_vec(), 400),
    ] {
        assert_eq!(post(&pipeline, &[("Content-Encoding", "gzip")], gzip(&body)).0, status);
    }
    // Each of these records gets a copy of its scope's name.
    let crowd = in_scope([within(1, within(1, vec![b'n'; 256])), within(2, Vec::new()).repeat(32_000)].concat());
    pipeline.aggregator.signal("STOP");
    std::thread::scope(|scope| {
        (0..24).for_each(|_| _ = scope.spawn(|| assert_eq!(post(&pipeline, &[], crowd.clone()).0, 200)))
    });
    assert!(pipeline.collector.peak_memory_bytes() < 400 << 20, "{} MiB", pipeline.collector.peak_memory_bytes() >> 20);
}
