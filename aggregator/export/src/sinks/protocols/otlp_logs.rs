//! OTLP: crashes, diagnostics and events as log records.

use std::collections::BTreeMap;

use http::Uri;
use matchspool_model::{
    documents::{Crash, Document, Severity},
    values::Scalar,
};
use matchspool_proto::v1::value::Kind;
use opentelemetry_proto::tonic::{
    common::v1::{AnyValue, KeyValue, any_value::Value},
    logs::v1::{LogRecord, SeverityNumber},
};
use prost::Message;

use crate::{
    judgement::{Judgement, Route},
    otlp::{
        self, Encoding, MAX_REQUEST_BYTES, Signal,
        values::{attribute, unix_nanos},
    },
    sinks::{
        outgoing::Outgoing,
        protocol::{Capacity, ONLY_ROUTE, Parcel, Protocol},
    },
    transport::{Request, Response},
};

pub(in crate::sinks) struct OtlpLogs {
    url: Uri,
    encoding: Encoding,
}

/// The attributes of one record. Those without a value are left out.
#[derive(Default)]
struct Attributes(Vec<KeyValue>);

impl OtlpLogs {
    pub(in crate::sinks) fn new(url: &Uri, encoding: Encoding) -> Self {
        Self { url: url.clone(), encoding }
    }
}

impl Protocol for OtlpLogs {
    fn capacity(&self) -> Capacity {
        Capacity { items: 2048, bytes: MAX_REQUEST_BYTES, linger_ms: 250 }
    }

    fn encode(&self, item: Outgoing<'_>) -> (Route, Vec<u8>) {
        (ONLY_ROUTE, log_record(&item).encode_to_vec())
    }

    fn request(&self, _: Route, parcels: &[Parcel], _: i64) -> Request {
        // Each parcel is what `encode` made, so it decodes.
        let records = parcels.iter().filter_map(|parcel| LogRecord::decode(&parcel.encoded[..]).ok());
        self.encoding.logs_request(&self.url, records.collect())
    }

    fn judge(&mut self, _: Route, response: &Response, now_ms: i64) -> Judgement {
        otlp::judge(&self.encoding, Signal::Logs, response, now_ms)
    }
}

fn log_record(item: &Outgoing<'_>) -> LogRecord {
    let (severity, body) = match &item.document {
        Document::Crash(crash) => (if crash.fatal { Severity::Fatal } else { Severity::Error }, crash.title()),
        Document::Diagnostic(diagnostic) => (diagnostic.severity(), diagnostic.message.clone()),
        Document::Event(event) => (Severity::Info, event.name.clone()),
        _ => (Severity::Info, String::new()),
    };
    let (severity_number, severity_text) = match severity {
        Severity::Debug => (SeverityNumber::Debug, "DEBUG"),
        Severity::Info => (SeverityNumber::Info, "INFO"),
        Severity::Warning => (SeverityNumber::Warn, "WARN"),
        Severity::Error => (SeverityNumber::Error, "ERROR"),
        Severity::Fatal => (SeverityNumber::Fatal, "FATAL"),
    };
    LogRecord {
        time_unix_nano: unix_nanos(item.time.unix_us),
        observed_time_unix_nano: unix_nanos(item.origin.received_unix_ms.saturating_mul(1000)),
        severity_number: severity_number.into(),
        severity_text: severity_text.into(),
        body: Some(AnyValue { value: Some(Value::StringValue(body)) }),
        attributes: attributes(item),
        event_name: format!("matchspool.{}", item.kind.name()),
        ..LogRecord::default()
    }
}

/// The item's fields, each under the name that OpenTelemetry's conventions have for it, if any.
fn attributes(item: &Outgoing<'_>) -> Vec<KeyValue> {
    let (origin, document) = (item.origin, &item.document);
    let mut attributes = Attributes::default();
    attributes.add_text("log.record.uid", &item.idempotency_key());
    attributes.add_text("environment", &origin.server.environment);
    attributes.add_text("project", &origin.project);
    attributes.add_text("build", &origin.server.build);
    attributes.add_text("server.id", &origin.server.id);
    attributes.add_text("session.id", &origin.session_id);
    attributes.add_text("run.id", document.run_id().unwrap_or_default());
    attributes.add_text("user.hash", document.player_id().unwrap_or_default());
    attributes.add_text("item.id", &item.key);

    // A prefix keeps the names that the game chose apart from ours.
    match document {
        Document::Crash(crash) => attributes.add_crash(crash),
        Document::Diagnostic(diagnostic) => {
            for (name, text) in &diagnostic.tags {
                attributes.add_text(&format!("tag.{name}"), text);
            }
            attributes.add_scalars("extra.", &diagnostic.extra);
        }
        Document::Event(event) => {
            attributes.add("sample_rate", Value::DoubleValue(event.sample_rate));
            attributes.add_scalars("game.", &event.attributes);
        }
        _ => {}
    }
    attributes.0
}

impl Attributes {
    fn add(&mut self, name: &str, value: Value) {
        let has_value = match &value {
            Value::StringValue(text) => !text.is_empty(),
            Value::DoubleValue(number) => number.is_finite(),
            _ => true,
        };
        if has_value {
            self.0.push(attribute(name, value));
        }
    }

    fn add_text(&mut self, name: &str, text: &str) {
        self.add(name, Value::StringValue(text.into()));
    }

    fn add_scalars(&mut self, prefix: &str, scalars: &BTreeMap<String, Scalar>) {
        for (name, scalar) in scalars {
            let value = match &scalar.kind {
                Some(Kind::StringValue(text)) => Value::StringValue(text.clone()),
                Some(Kind::IntValue(number)) => Value::IntValue(*number),
                Some(Kind::DoubleValue(number)) => Value::DoubleValue(*number),
                Some(Kind::BoolValue(flag)) => Value::BoolValue(*flag),
                None => continue,
            };
            self.add(&format!("{prefix}{name}"), value);
        }
    }

    fn add_crash(&mut self, crash: &Crash) {
        self.add_text("exception.type", &crash.reason);
        self.add_text("exception.message", crash.message.as_deref().unwrap_or_default());
        self.add_text("exception.stacktrace", &crash.stack_text().unwrap_or_default());
        self.add_text("crash.fingerprint", &crash.fingerprint);
        self.add_text("crash.stderr", crash.stderr_tail.as_deref().unwrap_or_default());
        self.add_text("crash.minidump.path", crash.minidump_path.as_deref().unwrap_or_default());
        for (name, number) in [("crash.signal", crash.signal), ("process.exit.code", crash.exit_code)] {
            if let Some(number) = number {
                self.add(name, Value::IntValue(number.into()));
            }
        }
    }
}
