//! Crashes, diagnostics and events as log records.

use axum::http::Uri;
use prost::Message;
use serde_json::{Value, json};

use crate::{
    ItemKind,
    otlp::{
        Encoding,
        endpoint::MAX_REQUEST_BYTES,
        messages::{AnyValue, KeyValue, LogRecord, nanos},
    },
    sinks::{
        Request, Response,
        protocol::{Capacity, Judgement, Outgoing, Parcel, Protocol, Route, crash_title},
    },
};

/// Fields of a document that become attributes, under the name that OpenTelemetry's conventions have for them, if any.
const ATTRIBUTES: [(&str, &str); 15] = [
    ("project", "project"),
    ("build", "build"),
    ("serverId", "server.id"),
    ("sessionId", "session.id"),
    ("runId", "run.id"),
    ("playerId", "user.hash"),
    ("reason", "exception.type"),
    ("backtrace", "exception.stacktrace"),
    ("signal", "crash.signal"),
    ("exitCode", "process.exit.code"),
    ("fingerprint", "crash.fingerprint"),
    ("stderrTail", "crash.stderr"),
    ("minidumpPath", "crash.minidump.path"),
    ("sampleRate", "sample_rate"),
    ("id", "item.id"),
];

/// Objects whose fields become attributes, each with a prefix that keeps the game's names apart from those above.
const GROUPS: [(&str, &str); 3] = [("attributes", "game."), ("tags", "tag."), ("extra", "extra.")];

pub(crate) struct Logs {
    pub(crate) url: Uri,
    pub(crate) encoding: Encoding,
}

impl Protocol for Logs {
    fn capacity(&self) -> Capacity {
        Capacity { items: 2048, bytes: MAX_REQUEST_BYTES, linger_ms: 250 }
    }

    fn encode(&self, item: Outgoing<'_>) -> (Route, Vec<u8>) {
        let document = &item.document;
        let text = |field: &str| document[field].as_str().unwrap_or_default();
        let (severity, body) = match item.kind {
            ItemKind::Crash => (if document["fatal"] == true { "fatal" } else { "error" }, crash_title(document)),
            ItemKind::Diagnostic => (text("severity"), text("message").to_owned()),
            _ => ("info", text("name").to_owned()),
        };
        let (severity_number, severity_text) = match severity {
            "debug" => (5, "DEBUG"),
            "warning" => (13, "WARN"),
            "error" => (17, "ERROR"),
            "fatal" => (21, "FATAL"),
            _ => (9, "INFO"),
        };

        let mut attributes = vec![
            ("log.record.uid".to_owned(), json!(item.idempotency_key())),
            ("environment".to_owned(), json!(item.origin.server.environment)),
        ];
        if item.kind == ItemKind::Crash {
            attributes.push(("exception.message".to_owned(), document["message"].clone()));
        }
        attributes.extend(ATTRIBUTES.map(|(field, name)| (name.to_owned(), document[field].clone())));
        for (field, prefix) in GROUPS {
            let fields = document[field].as_object().into_iter().flatten();
            attributes.extend(fields.map(|(key, value)| (format!("{prefix}{key}"), value.clone())));
        }
        let has_value = |(_, value): &(String, Value)| !value.is_null() && value != "";

        let record = LogRecord {
            time_unix_nano: nanos(item.time_unix_us),
            observed_time_unix_nano: nanos(item.origin.received_unix_ms.saturating_mul(1000)),
            severity_number,
            severity_text: severity_text.into(),
            body: AnyValue::new(body),
            attributes: attributes
                .into_iter()
                .filter(has_value)
                .map(|(key, value)| KeyValue::new(key, value))
                .collect(),
            event_name: format!("matchspool.{}", item.kind.name()),
        };
        ("", record.encode_to_vec())
    }

    fn request(&self, _: Route, parcels: &[Parcel], _: i64) -> Request {
        self.encoding.request(&self.url, parcels.iter().map(|parcel| parcel.encoded.clone()).collect())
    }

    fn judge(&mut self, _: Route, response: &Response, now_ms: i64) -> Judgement {
        self.encoding.judge(response, now_ms)
    }
}
