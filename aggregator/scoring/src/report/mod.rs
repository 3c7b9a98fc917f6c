//! A match report in its canonical form.

mod accounts;
mod doubts;
mod fields;
mod names;
mod problems;
mod q3rally;
mod read;
mod roster;
mod winner;

use std::collections::BTreeMap;

use serde_json::{Value, json};

pub(crate) use names::{PICKS, PLAYER_FIELDS, REPORT_FIELDS, TEAM_FIELDS, TIME_ON_TEAMS, TIME_PLAYED};
pub use problems::{FieldError, ReportError, Warning};
pub(crate) use winner::names_a_draw;

use crate::quantity::{Unit, read_timestamp};
use crate::{Object, Privacy, text};

/// The most players a report may list.
pub const MAX_PLAYERS: usize = 1024;

/// The longest match a report may describe: 30 days.
pub const MAX_DURATION_MS: i64 = 30 * 24 * 3_600_000;

/// The field that carries the version of the canonical form, and that version.
const FORMAT_FIELD: &str = "matchspoolFormat";
const FORMAT: u64 = 1;

/// A checked match report that is safe to store: ids are hashed, spectators are gone, and every value has one spelling.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    /// Every field but `warnings` and the format's version.
    document: Object,
    warnings: Vec<Warning>,
}

impl Report {
    /// Reads a JSON report in UTF-8, UTF-16 or Latin-1, in the documented form or in Q3Rally's.
    ///
    /// # Errors
    /// Every mistake found, each with its field's path.
    pub fn parse(bytes: &[u8], privacy: &Privacy) -> Result<Self, ReportError> {
        let value = serde_json::from_str(&text::decode(bytes))
            .map_err(|error| ReportError::whole(format!("not valid JSON: {error}")))?;
        Self::from_value(value, privacy)
    }

    /// Reads a report that is already JSON.
    ///
    /// # Errors
    /// Every mistake found, each with its field's path.
    pub fn from_value(value: Value, privacy: &Privacy) -> Result<Self, ReportError> {
        read::report(value, privacy)
    }

    /// The canonical JSON. [`Report::parse`] reads it back as an equal report, warnings included.
    pub fn to_json(&self) -> Vec<u8> {
        // A large report takes many times its size in memory, so its fields are borrowed and not copied.
        let (format, warnings) = (FORMAT.into(), json!(self.warnings));
        let own_fields = self.document.iter().map(|(key, value)| (key.as_str(), value));
        let fields: BTreeMap<&str, &Value> =
            own_fields.chain([(FORMAT_FIELD, &format), ("warnings", &warnings)]).collect();
        // Only a map whose keys are not texts fails to serialize.
        serde_json::to_vec(&fields).unwrap_or_default()
    }

    /// The sender's id for the match.
    pub fn match_id(&self) -> &str {
        self.text("matchId").unwrap_or_default()
    }

    /// Files the match under another id.
    pub fn set_match_id(&mut self, match_id: String) {
        self.document.insert("matchId".into(), match_id.into());
    }

    /// The game mode.
    pub fn mode(&self) -> &str {
        self.text("mode").unwrap_or_default()
    }

    /// Whether the match was played to its end.
    pub fn is_complete(&self) -> bool {
        self.text("status") != Some("incomplete")
    }

    /// The sender's revision of this report, from 1.
    pub fn revision(&self) -> u64 {
        self.document.get("revision").and_then(Value::as_u64).unwrap_or(1)
    }

    /// The version of the reader that made this report from a log, or 0.
    pub fn reader_version(&self) -> u64 {
        self.document.get("readerVersion").and_then(Value::as_u64).unwrap_or(0)
    }

    /// How long the match lasted.
    pub fn duration_ms(&self) -> Option<i64> {
        Unit::Time.read(self.document.get("duration")?).ok()?.map(|ms| ms.round() as i64)
    }

    /// When the match began.
    pub fn start_unix_ms(&self) -> Option<i64> {
        self.unix_ms("startTime")
    }

    /// When the match ended: `endTime`, else `startTime` plus the duration.
    pub fn end_unix_ms(&self) -> Option<i64> {
        self.unix_ms("endTime").or_else(|| Some(self.start_unix_ms()? + self.duration_ms()?))
    }

    /// `server.id`.
    pub fn server_id(&self) -> Option<&str> {
        self.server("id")
    }

    /// `server.name`.
    pub fn server_name(&self) -> Option<&str> {
        self.server("name")
    }

    /// `server.host`.
    pub fn server_host(&self) -> Option<&str> {
        self.server("host")
    }

    /// `server.build`.
    pub fn server_build(&self) -> Option<&str> {
        self.server("build")
    }

    /// The participants' hashed ids.
    pub fn player_ids(&self) -> impl Iterator<Item = &str> {
        self.objects("players").filter_map(|player| player.get("playerId")?.as_str())
    }

    /// Whether the report came from Q3Rally's ladder reporter.
    pub fn is_q3rally(&self) -> bool {
        self.text("dialect") == Some(q3rally::DIALECT)
    }

    /// What was odd about the report, or repaired in it. [`crate::Rules::warnings`] adds what depends on the rules.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Adds a warning, unless the report already has it.
    pub fn warn(&mut self, code: impl Into<String>, detail: impl Into<String>) {
        Warning::new(code, detail).add_to(&mut self.warnings);
    }

    pub(crate) fn document(&self) -> &Object {
        &self.document
    }

    /// The members of `players` or `teams`.
    pub(crate) fn objects(&self, list: &str) -> impl Iterator<Item = &Object> + use<'_> {
        self.document.get(list).and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_object)
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.document.get(key)?.as_str()
    }

    fn server(&self, key: &str) -> Option<&str> {
        self.document.get("server")?.get(key)?.as_str()
    }

    fn unix_ms(&self, key: &str) -> Option<i64> {
        read_timestamp(self.document.get(key)?).ok()?.map(|time| time.as_millisecond())
    }
}
