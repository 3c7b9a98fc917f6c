//! What a resource and a log record become.

use std::collections::BTreeMap;

use matchspool_proto::{
    FieldName,
    limits::{MAX_LABELS, MAX_NAME_BYTES},
    text::utf8_or_latin1,
    v1::{self, Diagnostic, Event, Heartbeat, Records, Server},
};
use matchspool_scoring::Privacy;
use serde_json::{Map, Value};

use super::{
    messages::{KeyValue, Kind, LogRecord, Scope, json_object},
    severity,
};
use crate::http::{
    attributes::{self, AttributeError, Attributes},
    fields::Mistakes,
    parcel, samples,
};

/// The name of the event that stands for a heartbeat, and has the fields of a ping as its attributes.
const HEARTBEAT: &str = "matchspool.heartbeat";

/// OpenTelemetry's SDKs fill these namespaces by themselves, with what is too fine to be a label or may be a secret.
const DETECTED: [&str; 9] =
    ["cloud.", "container.", "deployment.", "host.", "k8s.", "os.", "process.", "service.", "telemetry."];

/// A time before September 2001 was meant in another unit than nanoseconds.
const EARLIEST_UNIX_NANO: u64 = 1_000_000_000_000_000_000;

/// Why a log record is rejected.
#[derive(Debug, thiserror::Error)]
pub(super) enum RecordError {
    #[error(transparent)]
    Attribute(#[from] AttributeError),
    #[error("its {0} is over {MAX_NAME_BYTES} bytes")]
    TooLong(&'static str),
    #[error("{0}")]
    Heartbeat(String),
}

/// The server that a resource with these attributes stands for.
pub(super) fn server(attributes: &[KeyValue], privacy: &Privacy) -> Server {
    let texts: BTreeMap<_, _> = (attributes.iter().filter_map(KeyValue::parts))
        .filter_map(|(key, value)| Some((key, value.to_text().filter(|text| !text.is_empty())?)))
        .collect();
    let text = |key: &str| texts.get(key).map(String::as_str);

    // An SDK that was given no name makes one up, which says less than the id.
    let name = text("service.name").filter(|name| !name.starts_with("unknown_service"));
    let (id, host, build) = (text("service.instance.id"), text("host.name"), text("service.version"));
    let is_nameless = id.is_none() && name.is_none() && host.is_none();
    let mut server = parcel::server(if is_nameless { Some("otlp") } else { id }, name, host, build);
    let environment = text("deployment.environment.name").or(text("deployment.environment"));
    server.environment = parcel::clip(environment.unwrap_or_default());

    let labels = texts.iter().filter(|(key, _)| !DETECTED.iter().any(|namespace| key.starts_with(namespace)));
    let region = text("cloud.region").map(|region| ("region", region));
    let labels = region.into_iter().chain(labels.map(|(key, value)| (&**key, value.as_str()))).take(MAX_LABELS);
    server.labels = labels.map(|(key, value)| (parcel::clip(key), parcel::clip(value))).collect();
    privacy.scrub_labels(&mut server);
    // A hash can be longer than the id that it replaces.
    server.labels.values_mut().for_each(|label| *label = parcel::clip(label));
    server
}

/// The name that the diagnostics of a scope are tagged with, or the empty text.
pub(super) fn logger(scope: Option<&Scope>) -> String {
    scope.map(|scope| parcel::clip(&utf8_or_latin1(&scope.name))).unwrap_or_default()
}

/// Whether the record has a time that cannot be in nanoseconds. That is then left out.
pub(super) fn has_misread_time(record: &LogRecord) -> bool {
    [record.time_unix_nano, record.observed_time_unix_nano].iter().any(|time| (1..EARLIEST_UNIX_NANO).contains(time))
}

/// Adds `record` to `records`. Its ids have yet to be hashed, apart from those in nested values.
pub(super) fn add(
    record: &LogRecord,
    logger: &str,
    privacy: &Privacy,
    records: &mut Records,
) -> Result<(), RecordError> {
    match &*utf8_or_latin1(&record.event_name) {
        "" => records.diagnostics.push(diagnostic(record, logger, privacy)?),
        HEARTBEAT => records.heartbeats.push(heartbeat(record)?),
        name => records.events.push(event(name, record, privacy)?),
    }
    Ok(())
}

fn event(name: &str, record: &LogRecord, privacy: &Privacy) -> Result<Event, RecordError> {
    let mut sent = match body(record).map(Kind::to_json) {
        Some(Value::Object(fields)) => fields,
        body => body.map(|body| ("body".to_owned(), body)).into_iter().collect(),
    };
    sent.extend(json_object(&record.attributes));
    attributes::hash_nested(&mut sent, None, privacy);
    let attributes = attributes::flatten(sent)?;
    let subject = Subject::of(&attributes)?;
    Ok(Event {
        time_us: time_us(record),
        name: within_limit("event name", name.to_owned())?,
        run_id: subject.run_id,
        player_id: subject.player_id,
        map: subject.map,
        mode: subject.mode,
        attributes,
        ..Event::default()
    })
}

fn diagnostic(record: &LogRecord, logger: &str, privacy: &Privacy) -> Result<Diagnostic, RecordError> {
    // They are scrubbed together, since the body may mention an id that the attributes name.
    let body = body(record).map(Kind::to_json).unwrap_or_default();
    let mut both = Map::from_iter([("body".into(), body), ("extra".into(), json_object(&record.attributes).into())]);
    privacy.scrub_attributes(&mut both, None);
    let (body, extra) = (both.remove("body").unwrap_or_default(), flatten_object(both.remove("extra"))?);

    let message = match &body {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    // A body with too many fields for attributes is still a message.
    let subject = Subject::of(flatten_object(Some(body)).unwrap_or_default().iter().chain(&extra))?;

    let (trace_id, span_id) = (hex::encode(&record.trace_id), hex::encode(&record.span_id));
    let tags = [("logger", logger), ("trace_id", &trace_id), ("span_id", &span_id)];
    let tags = tags.into_iter().filter(|(_, tag)| !tag.is_empty()).map(|(key, tag)| (key.into(), parcel::clip(tag)));
    Ok(Diagnostic {
        time_us: time_us(record),
        severity: severity::of(record.severity_number, &utf8_or_latin1(&record.severity_text)).into(),
        message,
        run_id: subject.run_id,
        player_id: subject.player_id,
        tags: tags.collect(),
        extra,
    })
}

fn heartbeat(record: &LogRecord) -> Result<Heartbeat, RecordError> {
    let (mut object, mistakes) = (Map::new(), Mistakes::default());
    for (key, value) in fields_of_body(record).iter().chain(&record.attributes).filter_map(KeyValue::parts) {
        let field = match FieldName::new(&key).as_str() {
            "fps" => "fps",
            "frametimems" => "frameTimeMs",
            "playercount" => "playerCount",
            "matchid" | "runid" => "matchId",
            _ => continue,
        };
        object.insert(field.into(), value.to_json());
    }
    let heartbeat = samples::heartbeat(&mistakes.fields_of(&object));
    mistakes.reject_if_any().map_err(|rejection| RecordError::Heartbeat(rejection.message))?;
    Ok(Heartbeat { time_us: time_us(record), ..heartbeat })
}

/// Who and what a record is about, as far as its attributes say.
#[derive(Default)]
struct Subject {
    player_id: String,
    run_id: String,
    map: String,
    mode: String,
}

impl Subject {
    fn of<'a>(attributes: impl IntoIterator<Item = (&'a String, &'a v1::Value)>) -> Result<Self, RecordError> {
        let (mut subject, mut user_id) = (Self::default(), String::new());
        for (key, value) in attributes {
            let (what, place) = match FieldName::new(key).as_str() {
                "playerid" => ("player's id", &mut subject.player_id),
                "userid" | "enduserid" => ("player's id", &mut user_id),
                "matchid" | "runid" => ("match's id", &mut subject.run_id),
                "map" => ("map", &mut subject.map),
                "mode" => ("mode", &mut subject.mode),
                _ => continue,
            };
            *place = within_limit(what, as_name(value))?;
        }
        if subject.player_id.is_empty() {
            subject.player_id = user_id;
        }
        Ok(subject)
    }
}

fn as_name(value: &v1::Value) -> String {
    match &value.kind {
        Some(v1::value::Kind::StringValue(text)) => text.trim().to_owned(),
        Some(v1::value::Kind::IntValue(number)) => number.to_string(),
        Some(v1::value::Kind::DoubleValue(number)) => number.to_string(),
        Some(v1::value::Kind::BoolValue(_)) | None => String::new(),
    }
}

fn flatten_object(value: Option<Value>) -> Result<Attributes, AttributeError> {
    match value {
        Some(Value::Object(fields)) => attributes::flatten(fields),
        _ => Ok(Attributes::new()),
    }
}

/// Some bridges from a logging library send an empty text where there is no body.
fn body(record: &LogRecord) -> Option<&Kind> {
    record.body.as_ref()?.kind.as_ref().filter(|body| !matches!(body, Kind::Text(text) if text.is_empty()))
}

fn fields_of_body(record: &LogRecord) -> &[KeyValue] {
    match body(record) {
        Some(Kind::Map(fields)) => &fields.values,
        _ => &[],
    }
}

/// Unix microseconds, or 0 for the time of arrival.
fn time_us(record: &LogRecord) -> i64 {
    let mut times = [record.time_unix_nano, record.observed_time_unix_nano].into_iter();
    times.find(|time| *time >= EARLIEST_UNIX_NANO).map_or(0, |time| (time / 1000).cast_signed())
}

fn within_limit(what: &'static str, name: String) -> Result<String, RecordError> {
    if name.len() > MAX_NAME_BYTES { Err(RecordError::TooLong(what)) } else { Ok(name) }
}
