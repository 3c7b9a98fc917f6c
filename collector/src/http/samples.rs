//! Pings and encounters, each of which becomes one record.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    response::Response,
};
use matchspool_proto::v1::{Encounter, EncounterSample, FrameHistogram, Heartbeat, Records};
use matchspool_scoring::Privacy;

use super::{
    Ingest,
    answer::Rejection,
    fields::{self, Fields, Mistakes},
    openapi::{bodies, headers, responses},
    parcel::{self, Parcel},
    take_records,
};

const MAX_SAMPLES: usize = 4096;

/// Take a heartbeat.
#[utoipa::path(
    post,
    path = "/v1/pings",
    operation_id = "postPing",
    params(headers::Signed, headers::Idempotent),
    request_body(
        content = bodies::Ping,
        description = bodies::DESCRIPTION,
        example = json!({"server": {"name": "EU 1"}, "playerCount": 6, "fps": 59.8, "frameTimeMs": 16.7}),
    ),
    responses(responses::OfRecordsPost),
)]
pub(super) async fn post_ping(State(ingest): State<Arc<Ingest>>, request: Request) -> Response {
    take_records(ingest, request, parse_ping).await
}

/// Take one encounter.
#[utoipa::path(
    post,
    path = "/v1/encounters",
    operation_id = "postEncounter",
    params(headers::Signed, headers::Idempotent),
    request_body(
        content = bodies::Encounter,
        description = bodies::DESCRIPTION,
        example = json!({
            "session": "s1",
            "build": 7,
            "enemy_type": "wolf",
            "outcome": "clear",
            "duration_s": 0.8,
            "samples": [{"t": 0, "dx": 120, "dy": -30, "phase": "charge"}],
        }),
    ),
    responses(responses::OfRecordsPost),
)]
pub(super) async fn post_encounter(State(ingest): State<Arc<Ingest>>, request: Request) -> Response {
    take_records(ingest, request, parse_encounter).await
}

/// The heartbeat that the fields of a ping describe.
pub(super) fn heartbeat(fields: &Fields<'_>) -> Heartbeat {
    let run_id = fields.text("matchId").unwrap_or_default();
    let frame_time = fields.amount("frameTimeMs").map(|ms| {
        let mut histogram = FrameHistogram::default();
        histogram.record(ms / 1000.0);
        histogram
    });
    Heartbeat {
        run_id,
        player_count: fields.amount("playerCount").map(|count| count as u32),
        fps: fields.amount("fps").unwrap_or_default(),
        frame_time,
        ..Heartbeat::default()
    }
}

/// Two pings with the same body are two heartbeats, so a ping has no item key.
fn parse_ping(body: &[u8], _: &Privacy) -> Result<Parcel, Rejection> {
    let (object, mistakes) = (fields::object(body)?, Mistakes::default());
    let fields = mistakes.fields_of(&object);
    fields.require(&["server"]);

    let (server, heartbeat) = (fields.server(), heartbeat(&fields));
    let match_id = Some(heartbeat.run_id.clone()).filter(|id| !id.is_empty());
    mistakes.reject_if_any()?;

    let records = Records { heartbeats: vec![heartbeat], ..Records::default() };
    Ok(Parcel { server, records, match_id, ..Parcel::default() })
}

fn parse_encounter(body: &[u8], privacy: &Privacy) -> Result<Parcel, Rejection> {
    let (object, mistakes) = (fields::object(body)?, Mistakes::default());
    let fields = mistakes.fields_of(&object);
    fields.require(&["session", "enemy_type", "outcome"]);

    let outcome = fields.text("outcome").map(|outcome| outcome.to_ascii_lowercase());
    if outcome.as_deref().is_some_and(|outcome| !["contact", "clear"].contains(&outcome)) {
        fields.mistake("outcome", "expected \"contact\" or \"clear\"");
    }

    let text = |key| fields.text(key).unwrap_or_default();
    let encounter = Encounter {
        id: text("id"),
        session_id: text("session"),
        run_id: text("run_id"),
        player_id: fields.text("player_id").map(|id| privacy.player_id(&id)).unwrap_or_default(),
        is_auto: fields.flag("is_auto"),
        enemy_type: text("enemy_type"),
        chain: fields.flag("chain"),
        contact: outcome.as_deref() == Some("contact"),
        player_dashed: fields.flag("player_dashed"),
        closest_approach_px: fields.number("closest_approach_px").unwrap_or_default(),
        duration_seconds: fields.amount("duration_s").unwrap_or_default(),
        aborted: fields.flag("aborted"),
        truncated: fields.flag("truncated"),
        samples: fields.list("samples", MAX_SAMPLES).iter().map(sample).collect(),
        ..Encounter::default()
    };

    let mut server = fields.server();
    server.build = fields.text("build").unwrap_or(server.build);
    mistakes.reject_if_any()?;

    let records = Records { encounters: vec![encounter], ..Records::default() };
    Ok(Parcel { server, records, item_key: format!("encounter:{}", parcel::digest(body)), ..Parcel::default() })
}

fn sample(fields: &Fields<'_>) -> EncounterSample {
    fields.require(&["t", "dx", "dy"]);

    EncounterSample {
        t: fields.amount("t").unwrap_or_default(),
        dx: fields.number("dx").unwrap_or_default(),
        dy: fields.number("dy").unwrap_or_default(),
        dz: fields.number("dz"),
        phase: fields.text("phase").unwrap_or_default(),
    }
}
