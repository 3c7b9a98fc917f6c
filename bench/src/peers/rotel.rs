//! Rotel forwarding the benchmark's events as OTLP logs, over gRPC on both sides.
//!
//! What is around it costs as little as can be: the requests are encoded beforehand and not compressed, and the far
//! end opens nothing until the sending is over. This build gzips what it forwards, whatever it is told, so it is also
//! measured with no exporter at all.

use std::{
    io::{Read, Write},
    process::Command,
    sync::mpsc,
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Result, ensure};
use bytes::Bytes;
use opentelemetry_proto::tonic::{
    common::v1::{AnyValue, KeyValue, any_value::Value},
    logs::v1::{LogRecord, LogsData, ResourceLogs, ScopeLogs},
    resource::v1::Resource,
};
use prost::Message;

use crate::{
    http,
    pipeline::throughput::{BATCH, STREAMS},
    process::{Process, await_listener, free_address},
    shot::Shot,
};

const RECORDS: usize = 2_000_000;

/// A gRPC message starts with a flag and its length.
const FRAME_HEADER_BYTES: usize = 5;

pub struct Run {
    pub records_per_second: f64,
    pub nanoseconds_per_record: f64,
    pub peak_mebibytes: f64,
}

/// The messages inside one, still encoded. Requests have theirs in field 1, resources and scopes in field 2.
#[derive(Clone, PartialEq, Message)]
struct Shell {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    first: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "2")]
    second: Vec<Bytes>,
}

pub fn forward() -> Result<Run> {
    let (sender, arrivals) = mpsc::channel();
    let far_end = http::serve(move |body| _ = sender.send((Instant::now(), body)))?;
    let (rotel, started) = feed(&["--otlp-exporter-endpoint", &far_end, "--otlp-exporter-protocol=grpc"])?;

    let (mut arrived, mut last) = (0, started);
    while arrived < RECORDS {
        let (time, body) = arrivals.recv_timeout(Duration::from_secs(30))?;
        (arrived, last) = (arrived + count_records(&body)?, last.max(time));
    }
    ensure!(arrived == RECORDS, "Rotel forwarded some records twice");
    Ok(Run {
        records_per_second: RECORDS as f64 / (last - started).as_secs_f64(),
        nanoseconds_per_record: rotel.cpu_seconds()? * 1e9 / RECORDS as f64,
        peak_mebibytes: rotel.peak_mebibytes()?,
    })
}

/// Nanoseconds of CPU for a record that it takes and throws away.
pub fn discard() -> Result<f64> {
    Ok(feed(&["--exporter=blackhole"])?.0.cpu_seconds()? * 1e9 / RECORDS as f64)
}

/// Starts Rotel and sends it every record. Also returns when the sending began.
fn feed(exporter: &[&str]) -> Result<(Process, Instant)> {
    let address = free_address()?;
    let mut command = Command::new("rotel-agent");
    command.args(["start", "--otlp-grpc-endpoint", &address, "--otlp-http-endpoint", &free_address()?]);
    let rotel = Process::start(command.args(exporter).env("RUST_LOG", "error"))?;
    await_listener(&address)?;

    let framed = |_| request().map(|it| Bytes::from([&[0][..], &(it.len() as u32).to_be_bytes(), &it].concat()));
    let requests = (0..1000).map(framed).collect::<Result<Vec<_>>>()?;
    let url = format!("http://{address}/opentelemetry.proto.collector.logs.v1.LogsService/Export");
    let started = Instant::now();
    http::send(RECORDS / BATCH, (STREAMS, 8), move |number| {
        let call = hyper::Request::post(&url).header("content-type", "application/grpc").header("te", "trailers");
        Ok(call.body(requests[number % requests.len()].clone().into())?)
    })?;
    Ok((rotel, started))
}

/// Of one request, at gzip's default level.
pub fn gzipped_bytes_per_record() -> Result<f64> {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    gzip.write_all(&request()?)?;
    Ok((FRAME_HEADER_BYTES + gzip.finish()?.len()) as f64 / BATCH as f64)
}

/// An export request is encoded as `LogsData` is.
fn request() -> Result<Vec<u8>> {
    let pair = |key: &str, value| KeyValue {
        key: key.into(),
        value: Some(AnyValue { value: Some(value) }),
        ..KeyValue::default()
    };
    let mut time_us = SystemTime::UNIX_EPOCH.elapsed()?.as_micros() as u64;
    let record = |_| {
        let Shot { shooter, damage, weapon, x, y } = Shot::random();
        let values = [
            Value::IntValue(shooter),
            Value::IntValue(damage),
            Value::StringValue(weapon.into()),
            Value::DoubleValue(x),
            Value::DoubleValue(y),
        ];
        let attributes = Shot::KEYS.into_iter().zip(values).map(|(key, value)| pair(key, value)).collect();
        time_us += fastrand::u64(1..2000);
        LogRecord { time_unix_nano: time_us * 1000, event_name: "shot".into(), attributes, ..LogRecord::default() }
    };
    let scope = ScopeLogs { log_records: (0..BATCH).map(record).collect(), ..ScopeLogs::default() };
    let attributes = vec![pair("service.instance.id", Value::StringValue("load-0".into()))];
    let resource = Some(Resource { attributes, ..Resource::default() });
    Ok(LogsData { resource_logs: vec![ResourceLogs { resource, scope_logs: vec![scope], ..ResourceLogs::default() }] }
        .encode_to_vec())
}

fn count_records(body: &[u8]) -> Result<usize> {
    let (mut message, mut records) = (Vec::new(), 0);
    flate2::read::GzDecoder::new(&body[FRAME_HEADER_BYTES..]).read_to_end(&mut message)?;
    for resource in Shell::decode(Bytes::from(message))?.first {
        for scope in Shell::decode(resource)?.second {
            records += Shell::decode(scope)?.second.len();
        }
    }
    Ok(records)
}
