//! Folding a match's records into the report that its server would have sent, so that both are scored alike.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bytes::Bytes;
use matchspool_model::{
    Origin,
    values::{Figure, Opaque, Scalar, Time},
};
use matchspool_proto::{
    limits::MAX_PLAYERS,
    v1::{self, MatchRecord, MatchStart, PlayerJoin, match_record::Change},
};
use matchspool_scoring::{Privacy, Report, ReportError};
use prost::Message;
use serde_json::{Map, Value, json, value::RawValue};

use crate::presence::Presence;

/// What a join sets, and so no metric may.
const IDENTITY_FIELDS: [&str; 7] = ["playerId", "guid", "displayName", "team", "car", "isBot", "leftEarly"];

/// An event takes some fifty times its encoded size as a JSON tree, so only this much of them is one at a time.
const EVENT_BYTES_AT_ONCE: usize = 256 << 10;

/// Everyone gets a 0 in so many counters, since each makes the report larger by a field for every player.
const MAX_COUNTERS: usize = 128;

/// The report of a match, with its first events.
pub(crate) struct Assembled {
    pub(crate) report: Report,
    /// Lists of its later events, in the form that the report would have given them.
    pub(crate) further_events: Vec<Opaque>,
}

/// The field of a `MatchRecord` that orders it, which is all that sorting needs to decode.
#[derive(Message)]
struct RecordIndex {
    #[prost(uint64, tag = "1")]
    index: u64,
}

/// Folds encoded `records`. It gives `None` if nobody is known to have joined the match.
pub(crate) fn assemble(
    match_id: &str,
    origin: &Origin,
    mut records: Vec<Bytes>,
    is_whole: bool,
    privacy: &Privacy,
) -> Result<Option<Assembled>, ReportError> {
    records.sort_by_cached_key(|encoded| RecordIndex::decode(&encoded[..]).unwrap_or_default().index);

    let mut fold = Fold { is_complete: is_whole, start_us: i64::MAX, ..Fold::default() };
    if !is_whole {
        fold.warn("match/incomplete", "its end, or some of its records, never came");
    }
    for encoded in records {
        fold.apply(encoded, origin);
    }
    if fold.players.is_empty() {
        return Ok(None);
    }

    fold.finish();
    let mut document = fold.document(match_id, origin);
    let mut events = fold.events.iter().peekable();
    let mut next_events = || {
        let mut bytes = 0;
        let some = std::iter::from_fn(|| {
            let event = events.next_if(|_| bytes < EVENT_BYTES_AT_ONCE)?;
            bytes += event.encoded.len();
            Some(event.json(origin, &fold.players))
        });
        some.collect::<Vec<Value>>()
    };

    document["events"] = next_events().into();
    let mut warnings = fold.warnings.clone();
    let mut report = read_repairing(&mut document, privacy, &mut warnings)?;
    for (code, detail) in warnings {
        report.warn(code, detail);
    }

    // Events are cleaned of ids and names by the roster, so each list is read as part of the same report.
    let mut further_events = Vec::new();
    for list in std::iter::repeat_with(next_events).take_while(|list| !list.is_empty()) {
        document["events"] = Value::Null;
        let mut with_list = document.clone();
        with_list["events"] = list.into();
        let json = Report::from_value(with_list, privacy)?.to_json();
        let fields: BTreeMap<String, &RawValue> = serde_json::from_slice(&json).unwrap_or_default();
        further_events.extend(fields.get("events").map(Opaque::new));
    }
    Ok(Some(Assembled { report, further_events }))
}

/// Leaves out of `document` the values that make no sense, since one of them must not cost the whole match.
fn read_repairing(document: &mut Value, privacy: &Privacy, warnings: &mut Warnings) -> Result<Report, ReportError> {
    Report::from_value(document.clone(), privacy).or_else(|error| {
        for mistake in error.errors() {
            let pointer = format!("/{}", mistake.path.replace(['[', '.'], "/").replace(']', ""));
            if let Some(value) = document.pointer_mut(&pointer) {
                *value = Value::Null;
            }
            warnings.entry("metrics/invalid").or_insert(format!("left out {}: {}", mistake.path, mistake.detail));
        }
        Report::from_value(document.clone(), privacy)
    })
}

/// The detail of each warning, by its code.
type Warnings = BTreeMap<&'static str, String>;

/// An event of the match, which stays encoded until its turn comes.
struct PendingEvent {
    encoded: Bytes,
    /// Where in the players its own is.
    player: Option<usize>,
}

#[derive(Default)]
struct Fold {
    start: Option<MatchStart>,
    start_us: i64,
    end_us: i64,
    players: Vec<Map<String, Value>>,
    /// One for each of `players`.
    presences: Vec<Presence>,
    /// The players' metrics that were added to, and the teams' objectives, of which the empty one is their score.
    counters: BTreeSet<String>,
    team_counters: BTreeSet<String>,
    /// Where in `players` each of the sender's numbers, and each id, is.
    by_number: HashMap<u32, usize>,
    by_id: HashMap<String, usize>,
    teams: BTreeMap<String, Value>,
    events: Vec<PendingEvent>,
    is_complete: bool,
    warnings: Warnings,
}

impl Fold {
    fn apply(&mut self, encoded: Bytes, origin: &Origin) {
        // Prepare encoded it, and the store has checked that it is unchanged.
        let record = MatchRecord::decode(encoded.clone()).unwrap_or_default();
        let unix_us = origin.corrected(record.time_us);
        (self.start_us, self.end_us) = (self.start_us.min(unix_us), self.end_us.max(unix_us));

        match record.change {
            Some(Change::Start(start)) => self.start = Some(start),
            Some(Change::Join(join)) => self.join(join, unix_us),
            Some(Change::Leave(leave)) => self.leave(leave.player, unix_us),
            // Someone who played and then only watched is a leaver of their team.
            Some(Change::TeamChange(change)) if is_spectators(&change.team) => self.leave(change.player, unix_us),
            Some(Change::TeamChange(change)) => {
                self.set(change.player, "team", change.team.into());
                self.enter(change.player, unix_us);
            }
            Some(Change::Metric(metric)) if !IDENTITY_FIELDS.contains(&metric.name.as_str()) => {
                let name = if metric.name == "score" { "rawScore".into() } else { metric.name };
                if metric.add && self.counters.len() < MAX_COUNTERS {
                    self.counters.insert(name.clone());
                }
                if let Some(player) = self.player(metric.player) {
                    change_number(player.entry(name).or_insert(Value::Null), metric.value, metric.add);
                }
            }
            Some(Change::TeamScore(score)) => {
                let team = self.teams.entry(score.team).or_default();
                change_number(team_figure(team, &score.objective), score.value, score.add);
                if score.add && self.team_counters.len() < MAX_COUNTERS {
                    self.team_counters.insert(score.objective);
                }
            }
            Some(Change::Event(event)) => {
                self.events.push(PendingEvent { encoded, player: self.by_number.get(&event.player).copied() });
            }
            Some(Change::End(end)) => {
                self.is_complete &= !end.abandoned && end.dropped_records == 0;
                if end.dropped_records > 0 {
                    let detail = format!("the server dropped {} of its records", end.dropped_records);
                    self.warn("match/records-dropped", &detail);
                }
            }
            // A change from a later release, or a metric under a reserved name.
            Some(Change::Metric(_)) | None => {}
        }
    }

    /// Writes in what follows from all of the records together. A counter starts at 0, so whoever was never added to
    /// has that, and does not lack it.
    fn finish(&mut self) {
        let mut team_names: BTreeSet<String> = self.teams.keys().map(|name| name.to_lowercase()).collect();
        for (player, presence) in self.players.iter_mut().zip(std::mem::take(&mut self.presences)) {
            presence.write(player, self.start_us, self.end_us);
            for counter in &self.counters {
                player.entry(counter).or_insert(0.into());
            }
            if let Some(team) = player.get("team").and_then(Value::as_str)
                && !self.team_counters.is_empty()
                && !team.trim().is_empty()
                && team_names.insert(team.to_lowercase())
            {
                self.teams.insert(team.into(), Value::Null);
            }
        }
        for team in self.teams.values_mut().take(MAX_PLAYERS) {
            for counter in &self.team_counters {
                change_number(team_figure(team, counter), 0.0, true);
            }
        }
    }

    /// The report, less its events.
    fn document(&self, match_id: &str, origin: &Origin) -> Value {
        let (start, server) = (self.start.clone().unwrap_or_default(), &origin.server);
        let teams = self.teams.iter().map(|(name, figures)| {
            let mut team = figures.clone();
            team["team"] = name.as_str().into();
            team
        });
        json!({
            "matchId": match_id,
            "mode": if start.mode.is_empty() { "UNKNOWN" } else { &start.mode },
            "status": if self.is_complete { "complete" } else { "incomplete" },
            "server": {"name": server.name, "host": server.host, "build": server.build, "map": start.map},
            "startTime": Time::from_us(self.start_us),
            "endTime": Time::from_us(self.end_us),
            "settings": object(start.settings),
            "track": object(start.track),
            "players": self.players,
            "teams": teams.collect::<Value>(),
        })
    }

    fn join(&mut self, join: PlayerJoin, unix_us: i64) {
        let position = match self.by_id.get(&join.player_id) {
            Some(&position) => position,
            None if self.players.len() == MAX_PLAYERS => {
                return self.warn("players/too-many", &format!("only the first {MAX_PLAYERS} players are scored"));
            }
            None => {
                self.by_id.insert(join.player_id.clone(), self.players.len());
                self.players.push(Map::new());
                self.presences.push(Presence::default());
                self.players.len() - 1
            }
        };
        self.by_number.insert(join.player, position);
        let texts = [
            ("playerId", join.player_id),
            ("displayName", join.display_name),
            ("team", join.team),
            ("car", join.car),
            ("character", join.character),
            ("loadout", join.loadout),
        ];
        for (field, text) in texts.into_iter().filter(|(_, text)| !text.is_empty()) {
            self.set(join.player, field, text.into());
        }
        self.set(join.player, "isBot", join.is_bot.into());
        self.enter(join.player, unix_us);
    }

    /// The player is in the match from now on, on the team that their entry has.
    fn enter(&mut self, number: u32, unix_us: i64) {
        self.set(number, "leftEarly", false.into());
        if let Some(&position) = self.by_number.get(&number) {
            match self.players[position].get("team").and_then(Value::as_str).unwrap_or_default() {
                team if is_spectators(team) => self.presences[position].leave(unix_us),
                team => self.presences[position].enter(team, unix_us),
            }
        }
    }

    fn leave(&mut self, number: u32, unix_us: i64) {
        self.set(number, "leftEarly", true.into());
        if let Some(&position) = self.by_number.get(&number) {
            self.presences[position].leave(unix_us);
        }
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

impl PendingEvent {
    fn json(&self, origin: &Origin, players: &[Map<String, Value>]) -> Value {
        let record = MatchRecord::decode(self.encoded.clone()).unwrap_or_default();
        let Some(Change::Event(event)) = record.change else { return json!({}) };

        let mut entry = object(event.attributes);
        entry["timestamp"] = json!(Time::from_us(origin.corrected(record.time_us)));
        entry["type"] = event.name.into();
        if let Some(id) = self.player.and_then(|position| players.get(position)?.get("playerId")) {
            entry["playerId"] = id.clone();
        }
        entry
    }
}

fn is_spectators(team: &str) -> bool {
    team.eq_ignore_ascii_case("spectator")
}

/// An empty `objective` is the team's score.
fn team_figure<'a>(team: &'a mut Value, objective: &str) -> &'a mut Value {
    if objective.is_empty() { &mut team["rawScore"] } else { &mut team["objectives"][objective] }
}

fn object(values: BTreeMap<String, v1::Value>) -> Value {
    json!(Scalar::all_of(values))
}

/// Leaves `figure` as it is if the outcome would not be finite.
fn change_number(figure: &mut Value, value: f64, add: bool) {
    let changed = if add { figure.as_f64().unwrap_or(0.0) + value } else { value };
    if changed.is_finite() {
        *figure = json!(Figure::from(changed));
    }
}
