//! Any records, in the protobuf JSON mapping. Unlike the SDK, their sender has hashed nothing.

use std::{collections::BTreeSet, sync::Arc};

use axum::{
    extract::{Request, State},
    response::Response,
};
use matchspool_proto::v1::{self, Event, EventBlock, Records, match_record::Change, ring_row::Row, value::Kind};
use matchspool_scoring::{Privacy, Report};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    Ingest,
    answer::Rejection,
    fields::{self, Mistakes},
    openapi::{bodies, headers, responses},
    parcel::{self, Parcel},
    take_records,
};

/// Take any records.
#[utoipa::path(
    post,
    path = "/v1/records",
    operation_id = "postRecords",
    params(headers::Signed, headers::Idempotent),
    request_body(
        content = bodies::Records,
        description = bodies::DESCRIPTION,
        example = json!({
            "server": {"id": "eu1"},
            "events": [{"name": "door_opened", "playerId": "guid-1", "attributes": {"floor": {"intValue": 3}}}],
        }),
    ),
    responses(responses::OfRecordsPost),
)]
pub(super) async fn post(State(ingest): State<Arc<Ingest>>, request: Request) -> Response {
    take_records(ingest, request, parse).await
}

fn parse(body: &[u8], privacy: &Privacy) -> Result<Parcel, Rejection> {
    let (mut object, mistakes) = (fields::object(body)?, Mistakes::default());
    let server = mistakes.fields_of(&object).server();
    object.remove("server");

    let mut records = decode(object, &mistakes);
    mistakes.reject_if_any()?;
    if records.counts().is_empty() {
        return Err(Rejection::unreadable("the body holds no records"));
    }

    check(&records, &mistakes);
    hash_reports(&mut records, privacy, &mistakes);
    mistakes.reject_if_any()?;
    hash_blocks(&mut records, privacy);
    hash_records(&mut records, privacy);

    // The aggregator keeps one crash per session, and the collector's own session is shared by every sender.
    let digest = parcel::digest(body);
    for crash in records.crashes.iter_mut().filter(|crash| crash.session_id.is_empty()) {
        crash.session_id = hex::encode(fastrand::u128(..).to_be_bytes());
    }
    Ok(Parcel { server, records, item_key: format!("records:{digest}"), ..Parcel::default() })
}

/// The mapping stops at its first error and gives no path, so a bad body is decoded again, record by record.
fn decode(object: Map<String, Value>, mistakes: &Mistakes) -> Records {
    let whole = Value::Object(object);
    let error = match Records::deserialize(&whole) {
        Ok(records) => return records,
        Err(error) => error,
    };

    let mut located = false;
    for (key, value) in whole.as_object().into_iter().flatten() {
        let pieces: Vec<(String, Value)> = match value {
            Value::Array(items) if Records::deserialize(json!({key: []})).is_ok() => items
                .iter()
                .enumerate()
                .map(|(index, item)| (format!("{key}[{index}]"), json!({key: [item]})))
                .collect(),
            _ => vec![(key.clone(), json!({key: value}))],
        };
        for (path, piece) in pieces {
            if let Err(error) = Records::deserialize(piece) {
                mistakes.add(path, error.to_string());
                located = true;
            }
        }
    }
    if !located {
        mistakes.add("$", error.to_string());
    }
    Records::default()
}

/// Notes the records that the aggregator would drop, while their sender can still be told.
fn check(records: &Records, mistakes: &Mistakes) {
    let each = |list: &str, detail: &str, faults: Vec<bool>| {
        for (index, _) in faults.into_iter().enumerate().filter(|(_, is_faulty)| *is_faulty) {
            mistakes.add(format!("{list}[{index}]"), detail);
        }
    };

    each("events", "needs a `name`", records.events.iter().map(|event| event.name.is_empty()).collect());
    each("matchLogs", "needs a `matchId`", records.match_logs.iter().map(|log| log.match_id.is_empty()).collect());
    each("runs", "needs a `runId`", records.runs.iter().map(|run| run.run_id.is_empty()).collect());
    each(
        "eventBlocks",
        "needs a `name`, one value per event in each column, and references that are within `dictionary`",
        records.event_blocks.iter().map(|block| !is_sound(block, records.dictionary.len())).collect(),
    );
    each(
        "heartbeats",
        "has a histogram that is out of range",
        records
            .heartbeats
            .iter()
            .map(|beat| beat.frame_time.iter().chain(&beat.busy_time).any(|it| !it.is_valid()))
            .collect(),
    );
}

fn is_sound(block: &EventBlock, dictionary_len: usize) -> bool {
    let events = block.time_deltas_us.len();
    let in_columns = block.columns.iter().flat_map(|column| column.strings.iter().chain([&column.key]));
    let mut references = [&block.name, &block.run_id].into_iter().chain(&block.player_ids).chain(in_columns);

    let is_full = |column: &v1::Column| {
        let lengths = [column.ints.len(), column.doubles.len(), column.strings.len(), column.bools.len()];
        lengths.contains(&events) && lengths.iter().sum::<usize>() == events
    };
    block.name != 0
        && [0, events].contains(&block.player_ids.len())
        && block.columns.iter().all(is_full)
        && references.all(|&reference| reference as usize <= dictionary_len)
}

fn hash_reports(records: &mut Records, privacy: &Privacy, mistakes: &Mistakes) {
    for (index, record) in records.match_reports.iter_mut().enumerate() {
        match Report::parse(record.json.as_bytes(), privacy) {
            Ok(report) => record.json = String::from_utf8_lossy(&report.to_json()).into_owned(),
            Err(error) => error
                .errors()
                .iter()
                .for_each(|error| mistakes.add(format!("matchReports[{index}].json"), error.to_string())),
        }
    }
}

/// Hashes the ids in event blocks. Each dictionary entry is replaced in place, so that no raw id stays behind.
fn hash_blocks(records: &mut Records, privacy: &Privacy) {
    let mut uses = BTreeSet::new();
    for block in &records.event_blocks {
        uses.extend(block.player_ids.iter().map(|&id| (id, "playerId")));
        for column in &block.columns {
            let key = records.lookup(column.key).unwrap_or_default();
            uses.extend(column.strings.iter().map(|&string| (string, key)));
        }
    }

    let hashed: Vec<(u32, String)> = uses
        .into_iter()
        .filter_map(|(reference, key)| {
            let mut text = records.lookup(reference)?.to_owned();
            hash_text(key, &mut text, privacy);
            (Some(text.as_str()) != records.lookup(reference)).then_some((reference, text))
        })
        .collect();
    for (reference, text) in hashed {
        if let Some(entry) = (reference as usize).checked_sub(1).and_then(|index| records.dictionary.get_mut(index)) {
            *entry = text;
        }
    }
}

fn hash_records(records: &mut Records, privacy: &Privacy) {
    records.events.iter_mut().for_each(|event| hash_event(event, privacy));
    records.encounters.iter_mut().for_each(|encounter| hash_text("playerId", &mut encounter.player_id, privacy));
    records.sessions.iter_mut().for_each(|session| hash_values(&mut session.context, privacy));

    for run in &mut records.runs {
        hash_text("playerId", &mut run.player_id, privacy);
        hash_values(run.config.iter_mut().chain(&mut run.stats), privacy);
    }
    for diagnostic in &mut records.diagnostics {
        hash_text("playerId", &mut diagnostic.player_id, privacy);
        hash_text("message", &mut diagnostic.message, privacy);
        diagnostic.tags.iter_mut().for_each(|(key, tag)| hash_text(key, tag, privacy));
        hash_values(&mut diagnostic.extra, privacy);
    }
    for crash in &mut records.crashes {
        let texts = [&mut crash.reason, &mut crash.message, &mut crash.backtrace, &mut crash.stderr_tail];
        texts.into_iter().for_each(|text| hash_text("message", text, privacy));
    }
    for row in records.crashes.iter_mut().flat_map(|crash| &mut crash.ring) {
        if let Some(Row::Breadcrumb(event)) = &mut row.row {
            hash_event(event, privacy);
        }
    }

    for record in records.match_logs.iter_mut().flat_map(|log| &mut log.records) {
        match &mut record.change {
            Some(Change::Join(join)) => {
                if join.player_id.is_empty() {
                    join.player_id.clone_from(&join.display_name);
                }
                hash_text("playerId", &mut join.player_id, privacy);
                hash_text("displayName", &mut join.display_name, privacy);
            }
            Some(Change::Event(event)) => hash_values(&mut event.attributes, privacy),
            _ => {}
        }
    }
}

fn hash_event(event: &mut Event, privacy: &Privacy) {
    hash_text("playerId", &mut event.player_id, privacy);
    hash_values(&mut event.attributes, privacy);
}

fn hash_values<'a>(values: impl IntoIterator<Item = (&'a String, &'a mut v1::Value)>, privacy: &Privacy) {
    for (key, value) in values {
        match &mut value.kind {
            Some(Kind::StringValue(text)) => hash_text(key, text, privacy),
            Some(Kind::IntValue(number)) => {
                if let Value::String(hashed) = scrubbed(key, (*number).into(), privacy) {
                    value.kind = Some(Kind::StringValue(hashed));
                }
            }
            _ => {}
        }
    }
}

/// Treats `text` as a report's field named `key` is treated. A name that the project drops becomes empty.
fn hash_text(key: &str, text: &mut String, privacy: &Privacy) {
    if !text.is_empty() {
        *text = scrubbed(key, text.as_str().into(), privacy).as_str().unwrap_or_default().to_owned();
    }
}

fn scrubbed(key: &str, value: Value, privacy: &Privacy) -> Value {
    let mut field = json!({key: value});
    privacy.scrub(&mut field);
    field.as_object_mut().and_then(|field| field.values_mut().next()).map(Value::take).unwrap_or_default()
}
