//! The services' own traces, decoded as an OTLP receiver would decode them.

use std::{io::Read, process::Command};

use axum::{body::Body, response::Response};
use http_body_util::{BodyExt, Full};
use opentelemetry_proto::tonic::{
    collector::trace::v1::ExportTraceServiceRequest,
    common::v1::{KeyValue, any_value::Value as Attribute},
    trace::v1::{ResourceSpans, Span, status::StatusCode},
};
use prost::Message;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{
    KEY, Pipeline, Process, eventually, http, matchspool,
    proxy::Proxy,
    receiver::{Received, Receiver, code},
    run,
};

const ASKED_FOR: (&str, &str) = ("OTEL_TRACES_EXPORTER", "otlp");
const SOON: (&str, &str) = ("OTEL_BSP_SCHEDULE_DELAY", "20");
/// With this, only the flush at shutdown can deliver anything.
const IN_AN_HOUR: (&str, &str) = ("OTEL_BSP_SCHEDULE_DELAY", "3600000");
const UNSIGNED: (&str, &str) = ("MATCHSPOOL_API_KEY_SIGNATURE", "none");

/// A running `matchspool serve`.
struct Service {
    process: Process,
    http: String,
    _folder: TempDir,
}

impl Service {
    fn start(configure: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut command = matchspool(&["serve"]);
        command.args(["grpc", "http", "api"].map(|name| format!("--{name}-listen=127.0.0.1:0")));
        command.envs([UNSIGNED]).env("MATCHSPOOL_DATA_DIR", folder.path());
        let mut process = Process::start(configure(&mut command));

        // The line may be text or JSON, in which the URL is equally the last thing to start with `http://`.
        let line = eventually("the HTTP listener", || {
            let log = process.stderr();
            assert!(!process.has_ended(), "{log}");
            log.lines().find(|line| line.contains("listening") && line.contains("\"http\"")).map(str::to_owned)
        });
        let http = line.split('"').rfind(|piece| piece.starts_with("http://")).unwrap().to_owned();
        Self { process, http, _folder: folder }
    }

    /// Stops it cleanly, and returns its log.
    fn stop(mut self) -> String {
        self.process.signal("TERM");
        let output = self.process.finish();
        assert_eq!(output.code, Some(0), "{output:?}");
        output.stderr
    }
}

/// Posts a report in which every value starts with `private`, and returns the status.
fn post_report(url: &str, key: &str) -> u16 {
    let player = json!({"playerId": "private-guid", "displayName": "private-name", "rawScore": 1});
    let report = json!({"matchId": "private-match", "mode": "GT_DEATHMATCH", "players": [player]});
    http(|client| client.post(format!("{url}/v1/matches")).bearer_auth(key).json(&report)).status
}

fn decode(request: &Received) -> Vec<ResourceSpans> {
    let (message, is_gzip) = match request.header("content-type") {
        "application/grpc" => (&request.body[5..], request.body[0] == 1),
        _ => (&request.body[..], request.headers.contains_key("content-encoding")),
    };
    let mut plain = Vec::new();
    if is_gzip {
        flate2::read::GzDecoder::new(message).read_to_end(&mut plain).unwrap();
    }
    ExportTraceServiceRequest::decode(if is_gzip { &plain } else { message }).unwrap().resource_spans
}

fn trace_requests(receiver: &Receiver) -> Vec<Received> {
    receiver.taken().into_iter().filter(|request| request.uri.path().contains("trace")).collect()
}

fn spans(receiver: &Receiver) -> Vec<Span> {
    let resources = trace_requests(receiver).into_iter().flat_map(|request| decode(&request));
    resources.flat_map(|resource| resource.scope_spans).flat_map(|scope| scope.spans).collect()
}

#[track_caller]
fn await_span(receiver: &Receiver, name: &str) -> Span {
    eventually(name, || spans(receiver).into_iter().find(|span| span.name == name))
}

fn attribute(attributes: &[KeyValue], key: &str) -> Value {
    let found = attributes.iter().find(|attribute| attribute.key == key);
    match found.and_then(|attribute| attribute.value.clone()?.value) {
        Some(Attribute::StringValue(text)) => text.into(),
        Some(Attribute::IntValue(number)) => number.into(),
        _ => Value::Null,
    }
}

/// An empty message, and the trailer that says that the call succeeded.
fn grpc_success() -> Response {
    let trailers = [("grpc-status".parse().unwrap(), 0.into())].into_iter().collect();
    let body = Full::new(&[0u8; 5][..]).map_frame(|frame| frame.map_data(bytes::Bytes::from_static));
    let body = Body::new(body.with_trailers(async { Some(Ok(trailers)) }));
    Response::builder().header("content-type", "application/grpc").body(body).unwrap()
}

#[test]
fn a_report_is_traced_over_http_and_flushed_at_shutdown_whatever_is_logged() {
    let (receiver, folder) = (Receiver::start(200), tempfile::tempdir().unwrap());
    let headers_file = folder.path().join("headers");
    std::fs::write(&headers_file, "x-tenant=a%20b%2541").unwrap();
    let service = Service::start(|command| {
        command.args(["--otlp", &receiver.url, "--log", "off,matchspool::services::listener=info"]);
        command.envs([ASKED_FOR, IN_AN_HOUR, ("OTEL_SERVICE_NAME", "our-fleet")]);
        command.env("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip").env("OTEL_EXPORTER_OTLP_HEADERS_FILE", &headers_file)
    });
    assert_eq!(post_report(&service.http, KEY), 200);
    let receipt_url = format!("{}/v1/matches/private-match", service.http);
    assert_eq!(http(|client| client.get(receipt_url).bearer_auth(KEY)).status, 200);
    service.stop();

    let [request] = &trace_requests(&receiver)[..] else { panic!("{:?}", receiver.requests()) };
    assert_eq!(request.uri, "/v1/traces");
    assert_eq!([request.header("x-tenant"), request.header("content-encoding")], ["a b%41", "gzip"]);
    let resource = decode(request).remove(0).resource.unwrap().attributes;
    assert_eq!(attribute(&resource, "service.name"), "our-fleet");
    assert!(attribute(&resource, "service.instance.id").is_string());

    let spans = spans(&receiver);
    let value_in = |name: &str, key: &str| {
        let span = spans.iter().find(|span| span.name == name).unwrap_or_else(|| panic!("no {name} in {spans:?}"));
        attribute(&span.attributes, key)
    };
    assert_eq!(value_in("POST /v1/matches", "http.response.status_code"), 200);
    assert_eq!(value_in("GET /v1/matches/{match_id}", "http.request.method"), "GET");
    assert_eq!(value_in("collector.commit", "records"), 1);
    assert_eq!(value_in("collector.forward", "batches"), 1);

    let everything = format!("{:?}", decode(request));
    assert!(!everything.contains("private") && !everything.contains(KEY), "{everything}");
}

#[test]
fn a_collector_exports_over_grpc_and_marks_a_failed_forward() {
    let receiver = Receiver::start(200);
    receiver.respond(|_| grpc_success());
    let variables = [
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", &*receiver.url),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"),
        ("OTEL_EXPORTER_OTLP_HEADERS", "x-tenant=a%20b"),
        ("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip"),
        SOON,
        UNSIGNED,
    ];
    let mut pipeline = Pipeline::start_with(|collector| _ = collector.envs(variables), |_| {});
    pipeline.aggregator.kill();
    assert!([200, 202].contains(&post_report(&pipeline.http, KEY)));

    assert_eq!(await_span(&receiver, "collector.forward").status.unwrap().code(), StatusCode::Error);
    let request = &trace_requests(&receiver)[0];
    assert_eq!(request.uri.path(), "/opentelemetry.proto.collector.trace.v1.TraceService/Export");
    assert_eq!([request.header("x-tenant"), request.header("grpc-encoding")], ["a b", "gzip"]);

    pipeline.collector.signal("TERM");
    let log = pipeline.collector.finish().stderr;
    assert!(!log.contains("cannot export traces"), "{log}");
}

#[test]
fn nothing_is_traced_unless_asked_for_and_sampled() {
    let cases: [&[(&str, &str)]; 4] = [
        &[],
        &[("OTEL_TRACES_EXPORTER", "none")],
        &[ASKED_FOR, ("OTEL_SDK_DISABLED", "true")],
        &[ASKED_FOR, ("OTEL_TRACES_SAMPLER", "parentbased_traceidratio"), ("OTEL_TRACES_SAMPLER_ARG", "0")],
    ];
    for variables in cases {
        let receiver = Receiver::start(200);
        let service = Service::start(|command| command.args(["--otlp", &receiver.url]).envs(variables.to_vec()));
        assert_eq!(post_report(&service.http, KEY), 200);
        service.stop();

        assert_eq!(trace_requests(&receiver).len(), 0, "{variables:?}");
    }
}

#[test]
fn spans_stay_out_of_the_log_and_the_log_stays_out_of_spans() {
    for (format, exporter) in [("text", "none"), ("text", "otlp"), ("json", "none"), ("json", "otlp")] {
        let receiver = Receiver::start(200);
        let service = Service::start(|command| {
            command.args(["--otlp", &receiver.url, "--log", "debug", "--log-format", format]);
            command.env("OTEL_TRACES_EXPORTER", exporter)
        });
        // This refusal is logged from within the request's span.
        assert_eq!(post_report(&service.http, "a key that nobody has"), 401);
        let log = service.stop();

        assert!(log.contains("refused an unsigned match report") && !log.contains("http_request"), "{log}");
        let spans = spans(&receiver);
        assert_eq!(spans.is_empty(), exporter == "none");
        for span in spans {
            assert!(span.events.is_empty(), "{span:?}");
            assert!(attribute(&span.attributes, "target").as_str().unwrap().starts_with("matchspool"), "{span:?}");
        }
    }
}

#[test]
fn an_outage_is_logged_and_the_export_resumes_after_it() {
    let receiver = Receiver::start(503);
    let endpoint = format!("{}/own/traces", receiver.url);
    let mut service =
        Service::start(|command| command.env("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", &endpoint).envs([SOON]));
    assert_eq!(post_report(&service.http, KEY), 200);
    service.process.await_log("cannot export traces");

    receiver.respond(|_| code(200));
    assert_eq!(post_report(&service.http, KEY), 200);
    service.process.await_log("exporting traces again");
    assert_eq!(trace_requests(&receiver)[0].uri, "/own/traces");
}

#[test]
fn an_endpoint_that_never_answers_holds_up_neither_requests_nor_shutdown() {
    let receiver = Receiver::start(200);
    let proxy = Proxy::start(&receiver.url);
    proxy.stall(true, true);

    for protocol in ["http/protobuf", "grpc"] {
        // The queue overflows at once, and the first export would outlast the test.
        let variables = [
            ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", &*proxy.url),
            ("OTEL_EXPORTER_OTLP_PROTOCOL", protocol),
            ("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000"),
            ("OTEL_BSP_MAX_QUEUE_SIZE", "2"),
        ];
        let service = Service::start(|command| command.envs(variables));
        for _ in 0..20 {
            assert_eq!(post_report(&service.http, KEY), 200);
        }

        assert!(service.stop().contains("stopping without having exported the last spans"));
    }
}

#[test]
fn check_names_a_mistake_in_the_settings_of_traces() {
    let mistakes = [
        ("OTEL_TRACES_SAMPLER", "sometimes"),
        ("OTEL_TRACES_SAMPLER_ARG", "10%"),
        ("OTEL_BSP_MAX_QUEUE_SIZE", "18446744073709551615"),
        ("OTEL_BSP_SCHEDULE_DELAY", "-1"),
        ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "http/xml"),
    ];
    for (variable, value) in mistakes {
        let mut check = matchspool(&["check"]);
        let output = run(check.envs([ASKED_FOR, ("OTEL_TRACES_SAMPLER", "traceidratio"), (variable, value)]));

        assert_eq!(output.code, Some(2), "{output:?}");
        assert!(output.stderr.starts_with(&format!("error: {variable}: expected")), "{output:?}");
    }
}
