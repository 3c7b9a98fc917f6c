//! Items as table rows. PostgreSQL and ClickHouse get the same tables, which `deploy/sql` creates.

use serde_json::{Map, Value, json};

use crate::{
    ItemKind, render,
    sinks::protocol::{Outgoing, Route, json_bytes},
};

const MATCHES: Route = "matches";
const SESSIONS: Route = "telemetry_sessions";
const RUNS: Route = "telemetry_runs";
const SAMPLES: Route = "telemetry_samples";
const DIAGNOSTICS: Route = "client_diag_events";
const ENCOUNTERS: Route = "encounters";

/// The columns of a table besides those that all have, each with its place in the item's document.
type Columns = &'static [(&'static str, &'static str)];

const MATCH_COLUMNS: Columns = &[
    ("mode", "/mode"),
    ("map", "/server/map"),
    ("status", "/status"),
    ("start_time", "/startTime"),
    ("end_time", "/endTime"),
];
const SESSION_COLUMNS: Columns =
    &[("end_time", "/endTime"), ("run_count", "/runCount"), ("tick_rate_hz", "/tickRateHz")];
const RUN_COLUMNS: Columns = &[
    ("run_id", "/runId"),
    ("player_id", "/playerId"),
    ("is_final", "/final"),
    ("end_time", "/endTime"),
    ("duration_s", "/durationSeconds"),
    ("outcome", "/outcome"),
    ("cause_of_death", "/causeOfDeath"),
];
const SAMPLE_COLUMNS: Columns = &[("run_id", "/runId"), ("player_id", "/playerId"), ("fps", "/fps")];
const DIAGNOSTIC_COLUMNS: Columns =
    &[("run_id", "/runId"), ("player_id", "/playerId"), ("severity", "/severity"), ("message", "/message")];
const ENCOUNTER_COLUMNS: Columns = &[
    ("run_id", "/runId"),
    ("player_id", "/playerId"),
    ("enemy_type", "/enemy_type"),
    ("outcome", "/outcome"),
    ("chain", "/chain"),
    ("player_dashed", "/player_dashed"),
    ("closest_approach_px", "/closest_approach_px"),
    ("duration_s", "/duration_s"),
];

pub(super) type TableRow = Map<String, Value>;

/// Whether a later revision of an item replaces its row.
pub(super) fn is_revised(table: Route) -> bool {
    [MATCHES, SESSIONS, RUNS].contains(&table)
}

/// The item's table, and its rows as lines of JSON once `adapt` has seen each column. All rows of a table have the
/// same columns.
pub(super) fn encode(mut item: Outgoing<'_>, adapt: impl Fn(&str, &mut Value)) -> (Route, Vec<u8>) {
    let (table, columns) = match item.kind {
        ItemKind::Match => (MATCHES, MATCH_COLUMNS),
        ItemKind::Session => (SESSIONS, SESSION_COLUMNS),
        ItemKind::Run => (RUNS, RUN_COLUMNS),
        ItemKind::Diagnostic => (DIAGNOSTICS, DIAGNOSTIC_COLUMNS),
        ItemKind::Encounter => (ENCOUNTERS, ENCOUNTER_COLUMNS),
        ItemKind::Crash | ItemKind::FrameDetail | ItemKind::Heartbeat | ItemKind::Event => (SAMPLES, SAMPLE_COLUMNS),
    };
    let document = item.document.take();
    let mut rows = match table {
        SAMPLES => samples(&item, document),
        _ => vec![row(&item, item.key.clone(), columns, document)],
    };
    if is_revised(table) {
        rows[0].insert("revision".into(), item.revision.into());
    }
    rows.iter_mut().flatten().for_each(|(column, value)| adapt(column, value));
    (table, rows.into_iter().map(|row| json_bytes(&row.into())).collect::<Vec<_>>().join(&b'\n'))
}

fn row(item: &Outgoing<'_>, id: String, columns: Columns, document: Value) -> TableRow {
    let origin = item.origin;
    let common = [
        ("project", json!(origin.project)),
        ("id", json!(id)),
        ("time", render::time(item.time_unix_us)),
        ("session_id", json!(origin.session_id)),
        ("server_id", json!(origin.server.id)),
        ("build", json!(origin.server.build)),
        ("environment", json!(origin.server.environment)),
    ];
    let own = columns.iter().map(|&(column, place)| (column, document.pointer(place).cloned().unwrap_or_default()));
    let mut row: TableRow = common.into_iter().chain(own).map(|(column, value)| (column.to_owned(), value)).collect();
    row.insert("document".into(), document);
    row
}

/// One row, and for a crash one more for each row of its ring.
fn samples(item: &Outgoing<'_>, mut document: Value) -> Vec<TableRow> {
    let sample = |kind: &str, id: String, name: Value, document: Value| {
        let mut row = row(item, format!("{kind}:{id}"), SAMPLE_COLUMNS, document);
        row.extend([("kind".to_owned(), json!(kind)), ("name".to_owned(), json!(name.as_str().unwrap_or_default()))]);
        row
    };
    let ring = document.as_object_mut().and_then(|fields| fields.remove("ring"));
    let (kind, name) = match item.kind {
        ItemKind::Crash => ("crash", "reason"),
        ItemKind::Heartbeat => ("heartbeat", ""),
        ItemKind::FrameDetail => ("frame", "kind"),
        _ => ("event", "name"),
    };
    let mut rows = vec![sample(kind, item.key.clone(), document[name].clone(), document)];
    for (index, entry) in ring.as_ref().and_then(Value::as_array).into_iter().flatten().enumerate() {
        let mut row = sample("ring", format!("{}:{index}", item.key), entry["kind"].clone(), entry.clone());
        row.insert("time".into(), entry["time"].clone());
        rows.push(row);
    }
    rows
}
