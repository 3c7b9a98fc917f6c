//! The tasks, each told to stop at once, so that it makes one last round.

use std::{sync::Arc, time::Duration};

use matchspool_export::{
    Export,
    otlp::{Encoding, MetricExport},
    sinks::{Answer, Request, Response, Target, Transport},
};
use opentelemetry_proto::tonic::{
    collector::{logs::v1::ExportLogsServiceRequest, metrics::v1::ExportMetricsServiceRequest},
    metrics::v1::metric::Data,
};
use parking_lot::Mutex;
use prost::Message;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::harness::{Bench, events, sink};

/// A receiver that takes and keeps every request.
#[derive(Clone, Default)]
struct Receiver(Arc<Mutex<Vec<Request>>>);

impl Transport for Receiver {
    async fn send(&self, request: Request) -> Answer {
        self.0.lock().push(request);
        Ok(Response::new(200))
    }
}

fn stopped() -> CancellationToken {
    let shutdown = CancellationToken::new();
    shutdown.cancel();
    shutdown
}

fn status(bench: &Bench, export: &Export) -> Value {
    json!(bench.state.store().read(|txn| export.status(txn, bench.now_ms)).unwrap())
}

#[tokio::test]
async fn a_sink_is_delivered_to_only_under_its_lease() {
    let sinks = [sink(Target::OtlpLogs(Encoding::default()))];
    let (mut bench, receiver) = (Bench::new(&sinks[0]), Receiver::default());
    let export = Arc::new(Export::new(bench.state.clone(), &sinks, 100, bench.now_ms));
    bench.ingest(&events(&["shot", "hit"]));
    let deliver = || tokio::spawn(export.clone().deliver("out".into(), receiver.clone(), stopped()));

    export.lease_sink("out", 0);
    deliver().await.unwrap().unwrap();
    let sink = &status(&bench, &export)["sinks"][0];
    assert_eq!(json!([sink["state"], sink["waiting"], sink["lastResponse"]]), json!(["standby", 2, null]));

    export.lease_sink("out", i64::MAX);
    deliver().await.unwrap().unwrap();
    let sink = &status(&bench, &export)["sinks"][0];
    assert_eq!(json!([sink["type"], sink["state"], sink["delivered"]]), json!(["otlp", "ok", 2]));

    let sent = ExportLogsServiceRequest::decode(receiver.0.lock().remove(0).body).unwrap();
    assert_eq!(sent.resource_logs[0].scope_logs[0].log_records.len(), 2);
}

#[tokio::test]
async fn a_snapshot_too_large_for_one_request_arrives_whole_in_several() {
    const NAMES: usize = 12_000;
    let (mut bench, receiver) = (Bench::new(&sink(Target::Webhook(None))), Receiver::default());
    let export = Arc::new(Export::new(bench.state.clone(), &[], NAMES, bench.now_ms));
    let names: Vec<String> = (0..NAMES).map(|number| format!("{number:0>128}")).collect();
    for some in names.chunks(1000) {
        let records = events(&Vec::from_iter(some.iter().map(String::as_str)));
        export.count(&bench.ingest(&records), bench.now_ms);
    }
    let minute = Duration::from_secs(60);
    let settings = MetricExport {
        url: "https://receiver.invalid/v1/metrics".parse().unwrap(),
        headers: Default::default(),
        encoding: Encoding::default(),
        timeout: minute,
        interval: minute,
        patience: minute,
    };

    tokio::spawn(export.clone().export_metrics(settings, receiver.clone(), stopped())).await.unwrap().unwrap();

    let points_of_events = |request: &Request| {
        let mut sent = ExportMetricsServiceRequest::decode(request.body.clone()).unwrap();
        match sent.resource_metrics[0].scope_metrics[0].metrics.remove(0).data {
            Some(Data::Sum(sum)) => sum.data_points.len(),
            other => panic!("{other:?}"),
        }
    };
    let points: Vec<usize> = receiver.0.lock().iter().map(points_of_events).collect();
    assert_eq!((points.len(), points.iter().sum()), (2, NAMES));
    let otlp = &status(&bench, &export)["otlp"];
    assert_eq!(json!([otlp["protocol"], otlp["state"], otlp["exported"]]), json!(["http/protobuf", "ok", 1]));
}
