//! The schemas of the request bodies, and of the parts of an answer whose types belong to the scoring crate.
//!
//! No request is deserialized into these types. The routes read a body field by field, because they accept several
//! spellings and report every mistake with its path, where serde would stop at the first.
#![expect(dead_code, reason = "these types only describe")]

use serde_json::{Value, json};
use utoipa::ToSchema;

pub(crate) const DESCRIPTION: &str = "JSON of at most 4 MiB, which may be gzipped.";

#[derive(ToSchema)]
#[schema(rename_all = "camelCase")]
pub(crate) struct Report {
    #[schema(max_length = 256)]
    match_id: String,
    mode: String,
    #[schema(required = false, inline)]
    status: ReportStatus,
    #[schema(required = false, minimum = 1)]
    revision: u64,
    /// A team's name, or a player's id or name.
    #[schema(required = false)]
    winner: Option<String>,
    /// Takes the match out of the ratings.
    #[schema(required = false)]
    voided: bool,
    #[schema(required = false)]
    server: Server,
    #[schema(required = false, format = DateTime)]
    start_time: String,
    #[schema(required = false, format = DateTime)]
    end_time: String,
    #[schema(required = false, inline)]
    duration: Duration,
    #[schema(required = false, value_type = Object)]
    settings: Value,
    #[schema(required = false, value_type = Object)]
    track: Value,
    #[schema(max_items = 1024)]
    players: Vec<Player>,
    #[schema(required = false, inline)]
    teams: Vec<Team>,
    #[schema(required = false, value_type = Vec<Object>)]
    events: Vec<Value>,
}

#[derive(ToSchema)]
#[schema(rename_all = "lowercase")]
enum ReportStatus {
    Complete,
    Incomplete,
}

#[derive(ToSchema)]
struct Server {
    /// Stays the same across restarts. Defaults to `name@host`.
    #[schema(required = false)]
    id: String,
    #[schema(required = false)]
    name: String,
    #[schema(required = false)]
    host: String,
    #[schema(required = false)]
    build: String,
    #[schema(required = false)]
    map: String,
}

/// Any further field is a metric; docs/scoring.md lists those that are scored.
#[derive(ToSchema)]
#[schema(rename_all = "camelCase")]
struct Player {
    /// Hashed before it is stored. `guid`, then an account such as `steamId`, then `displayName`, stand in for it.
    #[schema(required = false)]
    player_id: String,
    #[schema(required = false)]
    guid: String,
    #[schema(required = false)]
    display_name: String,
    team: Option<String>,
    #[schema(required = false)]
    car: String,
    #[schema(required = false)]
    is_bot: bool,
    #[schema(required = false)]
    left_early: bool,
    #[schema(required = false)]
    raw_score: Metric,
    #[schema(required = false)]
    time_alive: Metric,
    #[schema(required = false)]
    time_played: Metric,
    /// For one who switched teams: their time on each, by its name.
    #[schema(required = false, value_type = Object)]
    time_on_teams: Value,
    #[schema(required = false)]
    deaths: Metric,
}

#[derive(ToSchema)]
#[schema(rename_all = "camelCase")]
struct Team {
    team: String,
    #[schema(required = false)]
    raw_score: f64,
    /// 1 is the winner. It goes before the score.
    #[schema(required = false)]
    position: f64,
    #[schema(required = false)]
    damage_dealt: f64,
    #[schema(required = false, value_type = Object)]
    objectives: Value,
}

/// A number, an ISO 8601 duration, or an object with `raw`. A number for a time is milliseconds.
#[derive(ToSchema, serde::Serialize)]
#[serde(untagged)]
enum Metric {
    Number(f64),
    Text(String),
    #[schema(value_type = Object)]
    WithRaw(Value),
    List(Vec<Value>),
    NotReported,
}

#[derive(ToSchema, serde::Serialize)]
#[serde(untagged)]
enum Duration {
    Iso8601(String),
    Milliseconds(f64),
}

#[derive(ToSchema)]
#[schema(rename_all = "camelCase")]
pub(crate) struct Ping {
    server: Server,
    #[schema(required = false)]
    match_id: String,
    #[schema(required = false)]
    player_count: u32,
    #[schema(required = false, minimum = 0)]
    fps: f64,
    #[schema(required = false, minimum = 0)]
    frame_time_ms: f64,
}

#[derive(ToSchema)]
pub(crate) struct Encounter {
    #[schema(required = false)]
    id: String,
    session: String,
    #[schema(required = false)]
    run_id: String,
    #[schema(required = false)]
    player_id: String,
    #[schema(required = false)]
    server: Server,
    #[schema(required = false, inline)]
    build: Build,
    #[schema(required = false, inline)]
    is_auto: Flag,
    enemy_type: String,
    #[schema(required = false, inline)]
    chain: Flag,
    #[schema(inline)]
    outcome: Outcome,
    #[schema(required = false, inline)]
    player_dashed: Flag,
    #[schema(required = false)]
    closest_approach_px: f64,
    #[schema(required = false)]
    duration_s: f64,
    #[schema(required = false, inline)]
    aborted: Flag,
    #[schema(required = false, inline)]
    truncated: Flag,
    #[schema(required = false, inline, max_items = 4096)]
    samples: Vec<Sample>,
}

#[derive(ToSchema)]
#[schema(rename_all = "lowercase")]
enum Outcome {
    Contact,
    Clear,
}

#[derive(ToSchema)]
struct Sample {
    t: f64,
    dx: f64,
    dy: f64,
    #[schema(required = false)]
    dz: f64,
    #[schema(required = false)]
    phase: String,
}

#[derive(ToSchema, serde::Serialize)]
#[serde(untagged)]
enum Build {
    Name(String),
    Number(i64),
}

#[derive(ToSchema, serde::Serialize)]
#[serde(untagged)]
enum Flag {
    Bool(bool),
    ZeroOrOne(i64),
}

#[derive(ToSchema)]
#[schema(
    rename_all = "camelCase",
    description = "`matchspool.v1.Records` in the protobuf JSON mapping, plus `server`. \
                   A `timeUs` is Unix microseconds, and 0 is now. An attribute can also be a plain JSON value."
)]
pub(crate) struct Records {
    #[schema(required = false)]
    server: Server,
    #[schema(required = false)]
    dictionary: Vec<String>,
    #[schema(required = false, inline)]
    event_blocks: Objects,
    #[schema(required = false, inline)]
    events: Objects,
    #[schema(required = false, inline)]
    heartbeats: Objects,
    #[schema(required = false, inline)]
    sessions: Objects,
    #[schema(required = false, inline)]
    match_logs: Objects,
    #[schema(required = false, inline)]
    match_reports: Objects,
    #[schema(required = false, inline)]
    runs: Objects,
    #[schema(required = false, inline)]
    frame_details: Objects,
    #[schema(required = false, inline)]
    crashes: Objects,
    #[schema(required = false, inline)]
    diagnostics: Objects,
    #[schema(required = false, inline)]
    encounters: Objects,
}

#[derive(ToSchema)]
#[schema(value_type = Vec<Object>)]
struct Objects(Vec<Value>);

#[derive(ToSchema)]
pub(crate) struct Warning {
    code: String,
    detail: String,
}

#[derive(ToSchema)]
pub(crate) struct FieldError {
    /// Such as `players[2].bestLap`; `$` is the whole body.
    path: String,
    detail: String,
}

/// The example of the three routes that take a report.
pub(crate) fn example_report() -> Value {
    json!({
        "matchId": "example-1",
        "mode": "GT_DEATHMATCH",
        "server": {"name": "EU 1", "map": "harbour"},
        "duration": "PT5M",
        "players": [{"playerId": "guid-1", "displayName": "Ada", "rawScore": 10, "deaths": 2}],
    })
}
