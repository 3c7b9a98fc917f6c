//! What a player did while an enemy wound up and lunged.

use matchspool_proto::v1;
use prost::{Enumeration, Message};
use serde::{Serialize, Serializer};
use utoipa::ToSchema;

use super::common::Header;
use crate::{Origin, values::unless_empty};

/// An encounter, with the player's path. Its own fields are spelled as HTTP ingest takes them.
#[derive(Clone, PartialEq, Message, Serialize, ToSchema)]
pub struct Encounter {
    #[prost(message, required, tag = "1")]
    #[serde(flatten)]
    pub header: Header,
    #[prost(string, optional, tag = "2")]
    #[serde(rename = "runId")]
    #[schema(required)]
    pub run_id: Option<String>,
    #[prost(string, optional, tag = "3")]
    #[serde(rename = "playerId")]
    #[schema(required)]
    pub player_id: Option<String>,
    /// The same as `sessionId`.
    #[prost(string, tag = "4")]
    pub session: String,
    /// 1 if the player was automated, and otherwise 0.
    #[prost(bool, tag = "5")]
    #[serde(serialize_with = "flag_as_number")]
    #[schema(value_type = u8)]
    pub is_auto: bool,
    #[prost(string, tag = "6")]
    pub enemy_type: String,
    #[prost(bool, tag = "7")]
    pub chain: bool,
    #[prost(enumeration = "EncounterOutcome", tag = "8")]
    #[serde(serialize_with = "outcome_by_name")]
    #[schema(value_type = EncounterOutcome)]
    pub outcome: i32,
    #[prost(bool, tag = "9")]
    pub player_dashed: bool,
    #[prost(double, tag = "10")]
    pub closest_approach_px: f64,
    #[prost(double, tag = "11")]
    pub duration_s: f64,
    #[prost(bool, tag = "12")]
    pub aborted: bool,
    #[prost(bool, tag = "13")]
    pub truncated: bool,
    #[prost(message, repeated, tag = "14")]
    pub samples: Vec<EncounterSample>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Enumeration, ToSchema)]
#[schema(rename_all = "snake_case")]
pub enum EncounterOutcome {
    Clear = 0,
    Contact = 1,
}

/// Where the player was, seen from the enemy, so many seconds into the encounter.
#[derive(Clone, PartialEq, Message, Serialize, ToSchema)]
pub struct EncounterSample {
    #[prost(double, tag = "1")]
    pub t: f64,
    #[prost(double, tag = "2")]
    pub dx: f64,
    #[prost(double, tag = "3")]
    pub dy: f64,
    #[prost(double, optional, tag = "4")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub dz: Option<f64>,
    #[prost(string, tag = "5")]
    pub phase: String,
}

impl Encounter {
    /// `origin` speaks for the session that had the encounter.
    pub fn new(origin: &Origin, id: String, record: v1::Encounter) -> Self {
        let outcome = if record.contact { EncounterOutcome::Contact } else { EncounterOutcome::Clear };
        let sample = |v1::EncounterSample { t, dx, dy, dz, phase }| EncounterSample { t, dx, dy, dz, phase };
        Self {
            header: Header::new(origin, id, origin.unix_us(record.time_us)),
            run_id: unless_empty(record.run_id),
            player_id: unless_empty(record.player_id),
            session: origin.session_id.clone(),
            is_auto: record.is_auto,
            enemy_type: record.enemy_type,
            chain: record.chain,
            outcome: outcome.into(),
            player_dashed: record.player_dashed,
            closest_approach_px: record.closest_approach_px,
            duration_s: record.duration_seconds,
            aborted: record.aborted,
            truncated: record.truncated,
            samples: record.samples.into_iter().map(sample).collect(),
        }
    }

    pub fn had_contact(&self) -> bool {
        self.outcome() == EncounterOutcome::Contact
    }
}

impl EncounterOutcome {
    /// Its name in the API.
    pub fn name(self) -> &'static str {
        match self {
            Self::Clear => "clear",
            Self::Contact => "contact",
        }
    }
}

fn flag_as_number<S: Serializer>(flag: &bool, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u8((*flag).into())
}

fn outcome_by_name<S: Serializer>(number: &i32, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(EncounterOutcome::try_from(*number).unwrap_or_default().name())
}
