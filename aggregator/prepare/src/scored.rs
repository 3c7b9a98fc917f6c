//! The one place where a match turns from JSON into its type.
//!
//! Scoring works on JSON, since a report may have any field and a rules file may score any. Here each field that has a
//! place in [`Match`] moves there, and whatever is left rides along as it is, so nothing is lost.

use std::collections::BTreeMap;

use matchspool_model::{
    documents::{Match, MatchServer, MatchStatus, Reading, ScorePart, ScoredPlayer, Team, Warning},
    values::{Amount, Figure, Opaque, Quantity, Time},
};
use serde_json::{Map, Value, value::RawValue};

/// An object whose fields are being moved out.
struct Fields(Map<String, Value>);

/// Reads what scoring made of a report. `report_json` is that report in its canonical form.
pub fn read_scored_match(scored: Value, report_json: &[u8]) -> Match {
    let mut report: BTreeMap<String, &RawValue> = serde_json::from_slice(report_json).unwrap_or_default();
    report.remove("events");

    let mut fields = Fields::of(scored);
    let is_incomplete = fields.text("status").is_some_and(|status| status == MatchStatus::Incomplete.name());
    Match {
        match_id: fields.text("matchId").unwrap_or_default(),
        project: fields.text("project").unwrap_or_default(),
        server_id: fields.text("serverId").unwrap_or_default(),
        mode: fields.text("mode").unwrap_or_default(),
        team_mode: fields.take("teamMode", Value::as_bool).unwrap_or_default(),
        status: if is_incomplete { MatchStatus::Incomplete } else { MatchStatus::Complete }.into(),
        revision: fields.take("revision", Value::as_u64).unwrap_or(1),
        voided: fields.take("voided", Value::as_bool).unwrap_or_default(),
        decided_by: fields.text("decidedBy"),
        rules_version: fields.text("rulesVersion").unwrap_or_default(),
        server: fields.0.remove("server").map(Fields::of).map(server),
        start_time: fields.take("startTime", time),
        end_time: fields.take("endTime", time),
        duration: fields.take("duration", quantity),
        players: fields.objects("players").map(player).collect(),
        teams: fields.objects("teams").map(team).collect(),
        warnings: fields.objects("warnings").map(warning).collect(),
        settings: fields.opaque("settings"),
        track: fields.opaque("track"),
        events: fields.opaque("events"),
        // The aggregator sets these two itself, whatever a report had under their names.
        other: fields.without(["project", "serverId"]).rest(),
        report: Opaque::new(&report),
    }
}

fn server(mut fields: Fields) -> MatchServer {
    MatchServer {
        id: fields.text("id"),
        name: fields.text("name"),
        host: fields.text("host"),
        build: fields.text("build"),
        map: fields.text("map"),
        other: fields.rest(),
    }
}

fn player(mut fields: Fields) -> ScoredPlayer {
    let mut player = ScoredPlayer {
        player_id: fields.text("playerId").unwrap_or_default(),
        display_name: fields.text("displayName"),
        team: fields.text("team"),
        is_bot: fields.take("isBot", Value::as_bool),
        left_early: fields.take("leftEarly", Value::as_bool),
        raw_score: fields.take("rawScore", figure),
        rank: fields.take("rank", small_number).unwrap_or_default(),
        result_place: fields.take("resultPlace", small_number),
        normalized_score: fields.float("normalizedScore"),
        score_parts: fields.objects("scoreParts").map(score_part).collect(),
        ..ScoredPlayer::default()
    };
    for (name, value) in fields.0 {
        match reading(&value) {
            Some(reading) => drop(player.metrics.insert(name, reading)),
            None => drop(player.other.insert(name, Opaque::new(&value))),
        }
    }
    player
}

fn score_part(mut fields: Fields) -> ScorePart {
    ScorePart {
        metric: fields.text("metric").unwrap_or_default(),
        weight: fields.float("weight").into(),
        value: fields.float("value"),
        contribution: fields.float("contribution"),
    }
}

fn team(mut fields: Fields) -> Team {
    Team {
        team: fields.text("team").unwrap_or_default(),
        result_place: fields.take("resultPlace", small_number),
        raw_score: fields.float("rawScore").into(),
        normalized_score: fields.float("normalizedScore"),
        damage_dealt: fields.0.remove("damageDealt").and_then(|damage| damage.as_f64()).map(Figure::from),
        objectives: Fields::of(fields.0.remove("objectives").unwrap_or_default()).rest(),
        other: fields.rest(),
    }
}

fn warning(mut fields: Fields) -> Warning {
    Warning { code: fields.text("code").unwrap_or_default(), detail: fields.text("detail").unwrap_or_default() }
}

/// `None` unless the value is spelled exactly as a [`Reading`] would be shown.
fn reading(value: &Value) -> Option<Reading> {
    let (mut raw, mut normalized, mut ratio_to_best) = (None, None, None);
    for (name, field) in value.as_object()? {
        match name.as_str() {
            "raw" => raw = Some(quantity(field)?),
            "normalized" if field.is_f64() => normalized = field.as_f64(),
            "ratioToBest" if field.is_f64() => ratio_to_best = field.as_f64(),
            _ => return None,
        }
    }
    Some(Reading { raw: raw?, normalized, ratio_to_best })
}

fn small_number(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}

fn quantity(value: &Value) -> Option<Quantity> {
    let amount = match value {
        Value::String(text) => Amount::Duration(text.clone()),
        number => Amount::Number(figure(number)?),
    };
    Some(Quantity { amount: Some(amount) })
}

/// `None` for a number that a [`Figure`] would show in another way, such as a whole one of twenty digits.
fn figure(value: &Value) -> Option<Figure> {
    let figure = Figure::from(value.as_f64()?);
    serde_json::to_value(figure).is_ok_and(|shown| shown == *value).then_some(figure)
}

fn time(value: &Value) -> Option<Time> {
    let timestamp: jiff::Timestamp = value.as_str()?.parse().ok()?;
    Some(Time::from_us(timestamp.as_microsecond()))
}

impl Fields {
    fn of(value: Value) -> Self {
        match value {
            Value::Object(fields) => Self(fields),
            _ => Self(Map::new()),
        }
    }

    /// Moves a field out if it can be `read`, and otherwise leaves it for [`rest`](Self::rest).
    fn take<T>(&mut self, name: &str, read: impl FnOnce(&Value) -> Option<T>) -> Option<T> {
        let taken = read(self.0.get(name)?)?;
        self.0.remove(name);
        Some(taken)
    }

    fn text(&mut self, name: &str) -> Option<String> {
        self.take(name, |value| value.as_str().map(str::to_owned))
    }

    fn float(&mut self, name: &str) -> f64 {
        self.0.remove(name).and_then(|value| value.as_f64()).unwrap_or(0.0)
    }

    fn opaque(&mut self, name: &str) -> Option<Opaque> {
        self.0.remove(name).map(|value| Opaque::new(&value))
    }

    fn objects(&mut self, name: &str) -> impl Iterator<Item = Self> + use<> {
        let elements = match self.0.remove(name) {
            Some(Value::Array(elements)) => elements,
            _ => Vec::new(),
        };
        elements.into_iter().map(Self::of)
    }

    fn without<const N: usize>(mut self, names: [&str; N]) -> Self {
        self.0.retain(|name, _| !names.contains(&name.as_str()));
        self
    }

    fn rest(self) -> BTreeMap<String, Opaque> {
        self.0.into_iter().map(|(name, value)| (name, Opaque::new(&value))).collect()
    }
}
