//! The benchmark's events as OTLP logs over gRPC, at both ends of a peer.
//!
//! What is around the peer costs as little as can be: the requests are encoded beforehand and not compressed, and the far end
//! opens nothing until the sending is over.

use std::{
    io::{Read, Write},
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

use super::Run;
use crate::{
    http,
    pipeline::throughput::{BATCH, EVENTS, STREAMS},
    process::{Process, await_listener},
    shot::Shot,
};

/// The requests in flight on each connection. By default otel-arrow refuses any beyond 128 on one core, which may have all four.
const DEPTH: usize = 32;

/// A gRPC message starts with a flag and its length.
const FRAME_HEADER_BYTES: usize = 5;

/// Where a peer exports to.
pub struct FarEnd {
    pub url: String,
    arrivals: mpsc::Receiver<(Instant, Bytes)>,
}

/// The messages inside one, still encoded. Requests have theirs in field 1, resources and scopes in field 2.
#[derive(Clone, PartialEq, Message)]
struct Shell {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    first: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "2")]
    second: Vec<Bytes>,
}

impl FarEnd {
    pub fn start() -> Result<Self> {
        let (sender, arrivals) = mpsc::channel();
        Ok(Self { url: http::serve(move |body| _ = sender.send((Instant::now(), body)))?, arrivals })
    }

    /// Sends every event to `address`, from where it comes here through `peer`. What the peer took to start does not count.
    pub fn measure(self, peer: &Process, address: &str) -> Result<Run> {
        await_listener(address)?;
        let framed = |_| request().map(|it| Bytes::from([&[0][..], &(it.len() as u32).to_be_bytes(), &it].concat()));
        let requests = (0..1000).map(framed).collect::<Result<Vec<_>>>()?;
        let url = format!("http://{address}/opentelemetry.proto.collector.logs.v1.LogsService/Export");
        let (started, cpu_before) = (Instant::now(), peer.cpu_seconds()?);
        http::send(EVENTS / BATCH, (STREAMS, DEPTH), move |number| {
            let call = hyper::Request::post(&url).header("content-type", "application/grpc").header("te", "trailers");
            Ok(call.body(requests[number % requests.len()].clone().into())?)
        })?;

        let (mut arrived, mut last) = (0, started);
        while arrived < EVENTS {
            let (time, body) = self.arrivals.recv_timeout(Duration::from_secs(30))?;
            (arrived, last) = (arrived + count_events(body)?, last.max(time));
        }
        ensure!(arrived == EVENTS, "the peer forwarded some events twice");
        Ok(Run {
            events_per_second: EVENTS as f64 / (last - started).as_secs_f64(),
            nanoseconds_per_event: (peer.cpu_seconds()? - cpu_before) * 1e9 / EVENTS as f64,
            peak_mebibytes: peer.peak_mebibytes()?,
        })
    }
}

/// Of one request, at gzip's default level.
pub fn gzipped_bytes_per_event() -> Result<f64> {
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

fn count_events(body: Bytes) -> Result<usize> {
    let (is_gzipped, mut message, mut events) = (body[0] == 1, body.slice(FRAME_HEADER_BYTES..), 0);
    if is_gzipped {
        let mut plain = Vec::new();
        flate2::read::GzDecoder::new(&message[..]).read_to_end(&mut plain)?;
        message = plain.into();
    }
    for resource in Shell::decode(message)?.first {
        for scope in Shell::decode(resource)?.second {
            events += Shell::decode(scope)?.second.len();
        }
    }
    Ok(events)
}
