//! Any records, in the protobuf JSON mapping. Unlike the SDK, their sender has hashed nothing.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    response::Response,
};
use matchspool_proto::v1::{self, EventBlock, Records, match_record::Change};
use matchspool_scoring::{Privacy, Report};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    Ingest,
    answer::Rejection,
    fields::{self, Mistakes},
    openapi::{bodies, headers, responses},
    parcel::{self, Parcel},
    plain_values, take_records,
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
            "events": [{"name": "door_opened", "playerId": "guid-1", "attributes": {"floor": 3}}],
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
    plain_values::add_types(&mut object, "", privacy, &mistakes);

    let mut records = decode(object, &mistakes);
    mistakes.reject_if_any()?;
    if records.counts().is_empty() {
        return Err(Rejection::unreadable("the body holds no records"));
    }

    check(&records, &mistakes);
    hash_reports(&mut records, privacy, &mistakes);
    mistakes.reject_if_any()?;
    name_players(&mut records, privacy);
    privacy.scrub_records(&mut records);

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
        if let Err(rejection) = super::large_json::check_objects(&record.json) {
            mistakes.add(format!("matchReports[{index}].json"), rejection.message);
            continue;
        }
        match Report::parse(record.json.as_bytes(), privacy) {
            Ok(report) => record.json = String::from_utf8_lossy(&report.to_json()).into_owned(),
            Err(error) => error
                .errors()
                .iter()
                .for_each(|error| mistakes.add(format!("matchReports[{index}].json"), error.to_string())),
        }
    }
}

/// A player who has no id goes by their name, whether or not the project keeps that.
fn name_players(records: &mut Records, privacy: &Privacy) {
    for record in records.match_logs.iter_mut().flat_map(|log| &mut log.records) {
        let Some(Change::Join(join)) = &mut record.change else { continue };
        if join.player_id.is_empty() {
            join.player_id.clone_from(&join.display_name);
        }
        let mut field = json!({"displayName": join.display_name});
        privacy.scrub(&mut field);
        join.display_name = field["displayName"].as_str().unwrap_or_default().to_owned();
    }
}
