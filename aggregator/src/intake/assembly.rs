//! Folding a match's records into the report that its server would have sent, so that both are scored alike.

use std::collections::{BTreeMap, HashMap};

use matchspool_proto::{
    limits::MAX_PLAYERS,
    v1::{MatchRecord, PlayerJoin, Server, match_record::Change},
};
use matchspool_scoring::{Privacy, Report, ReportError};
use serde_json::{Map, Value, json};

use crate::render;

/// What a join sets, and so no metric may.
const IDENTITY_FIELDS: [&str; 7] = ["playerId", "guid", "displayName", "team", "car", "isBot", "leftEarly"];

/// The report of a match, or `None` if nobody is known to have joined it. `whole` says that no record is missing.
pub(super) fn assemble(
    match_id: &str,
    server: &Server,
    mut records: Vec<MatchRecord>,
    whole: bool,
    privacy: &Privacy,
) -> Result<Option<Report>, ReportError> {
    records.sort_by_key(|record| record.index);
    let times = records.iter().map(|record| record.time_us);
    let (start_us, end_us) = (times.clone().min().unwrap_or(0), times.max().unwrap_or(0));

    let mut fold = Fold { complete: whole, ..Fold::default() };
    if !whole {
        fold.warn("match/incomplete", "its end, or some of its records, never came");
    }
    for record in records {
        fold.apply(record);
    }
    if fold.players.is_empty() {
        return Ok(None);
    }

    let start = fold.start.unwrap_or_default();
    let teams = fold.teams.into_iter().map(|(name, mut team)| {
        team["team"] = name.into();
        team
    });
    let mut document = json!({
        "matchId": match_id,
        "mode": if start.mode.is_empty() { "UNKNOWN" } else { &start.mode },
        "status": if fold.complete { "complete" } else { "incomplete" },
        "server": {"name": server.name, "host": server.host, "build": server.build, "map": start.map},
        "startTime": render::time(start_us),
        "endTime": render::time(end_us),
        "settings": render::values(&start.settings),
        "track": render::values(&start.track),
        "players": fold.players,
        "teams": teams.collect::<Value>(),
        "events": fold.events,
    });

    // One senseless value must not cost the whole match.
    let mut report = Report::from_value(document.clone(), privacy).or_else(|error| {
        for mistake in error.errors() {
            let pointer = format!("/{}", mistake.path.replace(['[', '.'], "/").replace(']', ""));
            if let Some(value) = document.pointer_mut(&pointer) {
                *value = Value::Null;
            }
            fold.warnings.entry("metrics/invalid").or_insert(format!("left out {}: {}", mistake.path, mistake.detail));
        }
        Report::from_value(document, privacy)
    })?;
    for (code, detail) in fold.warnings {
        report.warn(code, detail);
    }
    Ok(Some(report))
}

#[derive(Default)]
struct Fold {
    start: Option<matchspool_proto::v1::MatchStart>,
    players: Vec<Map<String, Value>>,
    /// Where in `players` each of the sender's numbers, and each id, is.
    by_number: HashMap<u32, usize>,
    by_id: HashMap<String, usize>,
    teams: BTreeMap<String, Value>,
    events: Vec<Value>,
    complete: bool,
    warnings: BTreeMap<&'static str, String>,
}

impl Fold {
    fn apply(&mut self, record: MatchRecord) {
        match record.change {
            Some(Change::Start(start)) => self.start = Some(start),
            Some(Change::Join(join)) => self.join(join),
            Some(Change::Leave(leave)) => self.set(leave.player, "leftEarly", true.into()),
            // Someone who played and then only watched is a leaver of their team.
            Some(Change::TeamChange(change)) if change.team.eq_ignore_ascii_case("spectator") => {
                self.set(change.player, "leftEarly", true.into());
            }
            Some(Change::TeamChange(change)) => {
                self.set(change.player, "team", change.team.into());
                self.set(change.player, "leftEarly", false.into());
            }
            Some(Change::Metric(metric)) if !IDENTITY_FIELDS.contains(&metric.name.as_str()) => {
                let name = if metric.name == "score" { "rawScore".into() } else { metric.name };
                if let Some(player) = self.player(metric.player) {
                    change_number(player.entry(name).or_insert(Value::Null), metric.value, metric.add);
                }
            }
            Some(Change::TeamScore(score)) => {
                let team = self.teams.entry(score.team).or_default();
                let figure = match score.objective.as_str() {
                    "" => &mut team["rawScore"],
                    objective => &mut team["objectives"][objective],
                };
                change_number(figure, score.value, score.add);
            }
            Some(Change::Event(event)) => {
                let mut entry = render::values(&event.attributes);
                entry["timestamp"] = render::time(record.time_us);
                entry["type"] = event.name.into();
                if let Some(id) = self.player(event.player).and_then(|player| player.get("playerId")) {
                    entry["playerId"] = id.clone();
                }
                self.events.push(entry);
            }
            Some(Change::End(end)) => {
                self.complete &= !end.abandoned && end.dropped_records == 0;
                if end.dropped_records > 0 {
                    self.warn(
                        "match/records-dropped",
                        &format!("the server dropped {} of its records", end.dropped_records),
                    );
                }
            }
            // A change from a later release, or a metric under a reserved name.
            Some(Change::Metric(_)) | None => {}
        }
    }

    fn join(&mut self, join: PlayerJoin) {
        let position = match self.by_id.get(&join.player_id) {
            Some(&position) => position,
            None if self.players.len() == MAX_PLAYERS => {
                return self.warn("players/too-many", &format!("only the first {MAX_PLAYERS} players are scored"));
            }
            None => {
                self.by_id.insert(join.player_id.clone(), self.players.len());
                self.players.push(Map::new());
                self.players.len() - 1
            }
        };
        self.by_number.insert(join.player, position);
        let texts =
            [("playerId", join.player_id), ("displayName", join.display_name), ("team", join.team), ("car", join.car)];
        for (field, text) in texts.into_iter().filter(|(_, text)| !text.is_empty()) {
            self.set(join.player, field, text.into());
        }
        self.set(join.player, "isBot", join.is_bot.into());
        self.set(join.player, "leftEarly", false.into());
    }

    fn player(&mut self, number: u32) -> Option<&mut Map<String, Value>> {
        self.players.get_mut(*self.by_number.get(&number)?)
    }

    fn set(&mut self, number: u32, field: &str, value: Value) {
        if let Some(player) = self.player(number) {
            player.insert(field.into(), value);
        }
    }

    fn warn(&mut self, code: &'static str, detail: &str) {
        self.warnings.insert(code, detail.into());
    }
}

/// Leaves `figure` as it is if the outcome would not be finite.
fn change_number(figure: &mut Value, value: f64, add: bool) {
    let changed = if add { figure.as_f64().unwrap_or(0.0) + value } else { value };
    if changed.is_finite() {
        *figure = render::number(changed);
    }
}
