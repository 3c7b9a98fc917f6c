//! Translates what Q3Rally's ladder reporter sends into a report.
//!
//! The reporter writes every field in every mode, zero where it has no meaning, so a field becomes a metric only in
//! the modes that fill it. It deletes a match that is refused, so whatever can be repaired is.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::fields::Findings;
use super::{MAX_PLAYERS, TIME_PLAYED};
use crate::Object;
use crate::quantity::{Unit, number, read_text, read_timestamp};

/// The value of `dialect` in a translated report.
pub(super) const DIALECT: &str = "q3rally";

/// By Q3Rally's team number; 0 is no team.
const TEAMS: [&str; 6] = ["", "red", "blue", "green", "yellow", "spectator"];

const RACES: [&str; 6] =
    ["GT_RACING", "GT_RACING_DM", "GT_SPRINT", "GT_SINGLE_PLAYER", "GT_TEAM_RACING", "GT_TEAM_RACING_DM"];

/// Whether a document is in the dialect. One such field may be a coincidence; two are not.
pub(super) fn speaks(report: &Object) -> bool {
    let of_report = ["startEpoch", "endEpoch", "durationSeconds", "teamScores", "teamTimes", "serverMatchSeq"];
    let of_player = ["cleanName", "bestLapMs", "totalRaceMs", "finishRaceTime", "zoneHoldMs"];

    let first_player = report.get("players").and_then(|players| players.get(0)).unwrap_or(&Value::Null);
    let signs = of_report.iter().filter(|key| report.contains_key(**key)).count()
        + of_player.iter().filter(|key| first_player.get(key).is_some()).count();
    signs >= 2 && !report.contains_key("dialect")
}

pub(super) fn translate(report: &mut Object, findings: &mut Findings) {
    supply_identity(report, findings);
    let mode = text(report, "mode").unwrap_or_default().to_ascii_uppercase();

    translate_times(report);
    translate_context(report);

    let mut teams = BTreeSet::new();
    if let Value::Array(players) = report.entry("players").or_insert_with(|| json!([])) {
        for (index, player) in players.iter_mut().filter_map(Value::as_object_mut).enumerate() {
            teams.extend(translate_identity(player, index));
            translate_metrics(player, &mode);
        }
        translate_elimination(players, &mode);
    }

    translate_teams(report, &teams, &mode);
    report.insert("dialect".into(), DIALECT.into());
}

/// Turns the facts by which the game decides a match into fields that scoring knows. It reads only what a translated
/// report keeps, and may be repeated, so that a match which an earlier release stored gains them when it is rescored.
pub(super) fn translate_result(report: &mut Object, findings: &mut Findings) {
    let mode = text(report, "mode").unwrap_or_default().to_ascii_uppercase();
    let winner = report.get("settings").and_then(|settings| settings["winnerClientNum"].as_i64());
    if mode.starts_with("GT_TEAM_RACING") {
        score_teams_by_time(report);
    }

    let listed = report.get_mut("players").and_then(Value::as_array_mut).into_iter().flatten();
    let players = listed.filter(|player| player["team"] != "spectator").filter_map(Value::as_object_mut);
    let mut players: Vec<&mut Object> = players.collect();
    let anyone_has = |key: &str| players.iter().any(|player| quantity(player, key).is_some_and(|value| value > 0.0));
    let (has_order, has_zones) = (anyone_has("position") || anyone_has("elimOrder"), anyone_has("zoneHoldMs"));

    match mode.as_str() {
        "GT_DERBY" => place_by_survival(&mut players, winner, findings),
        "GT_ELIMINATION" | "GT_LCS" if !has_order => place_by_survival(&mut players, winner, findings),
        "GT_ELIMINATION" | "GT_LCS" => {}
        _ if RACES.contains(&mode.as_str()) => {}
        _ => {
            for player in players {
                // The game counts `time` from when a player last entered, which a change of team is too.
                copy_number(player, "time", TIME_PLAYED);
                // Control is normalized as a share of the total, so milliseconds serve as ticks.
                if has_zones {
                    copy_number(player, "zoneHoldMs", "controlTicks");
                }
            }
        }
    }
}

/// Puts the game's own winner first, and the others by how long they lasted.
fn place_by_survival(players: &mut [&mut Object], winner: Option<i64>, findings: &mut Findings) {
    let merit = |player: &&mut Object| {
        let is_winner = winner.is_some() && player.get("clientNum").and_then(Value::as_i64) == winner;
        (is_winner, quantity(player, "survivalMs").unwrap_or(0.0))
    };
    let merits: Vec<(bool, f64)> = players.iter().map(merit).collect();
    if merits.len() > MAX_PLAYERS || merits.iter().all(|merit| *merit == (false, 0.0)) {
        return;
    }
    let longest = merits.iter().map(|(_, time)| *time).fold(0.0, f64::max);
    if merits.iter().any(|&(is_winner, time)| is_winner && time > 0.0 && time < longest) {
        findings.warn("winner/doubtful", "winnerClientNum decides, though another car lasted longer");
    }
    for (player, merit) in players.iter_mut().zip(&merits) {
        player.insert("position".into(), (1 + merits.iter().filter(|other| *other > merit).count()).into());
    }
}

/// A team race goes to the lowest time, whatever the kills in `teamScores` say. So a team's score is the number of
/// teams that it finished ahead of. Between teams that have no time, the best position of a player decides.
fn score_teams_by_time(report: &mut Object) {
    let positive = |value: &Value| Unit::Number.read_metric(value).ok()?.filter(|&value| value > 0.0);
    let list = |key: &str| report.get(key).and_then(Value::as_array).into_iter().flatten();
    let finish_of = |team: &Value| {
        let number = TEAMS.iter().position(|name| team["team"] == *name);
        let time = number.and_then(|number| positive(report.get("teamTimes")?.get(number)?));
        let members = list("players").filter(|player| player["team"] == team["team"]);
        let position = members.filter_map(|player| positive(&player["position"])).fold(f64::INFINITY, f64::min);
        time.map_or((f64::INFINITY, position), |time| (time, 0.0))
    };
    let finishes: Vec<(f64, f64)> = list("teams").take(TEAMS.len()).map(finish_of).collect();

    let teams = report.get_mut("teams").and_then(Value::as_array_mut).into_iter().flatten();
    for (team, finish) in teams.zip(&finishes).filter(|(team, _)| team.is_object()) {
        team["rawScore"] = finishes.iter().filter(|other| *other > finish).count().into();
    }
}

fn supply_identity(report: &mut Object, findings: &mut Findings) {
    if text(report, "matchId").is_none() {
        let digest = Sha256::digest(json!(report).to_string());
        report.insert("matchId".into(), format!("q3rally-{}", hex::encode(&digest[..10])).into());
        findings.warn("report/repaired", "matchId was missing, and was derived from the report");
    }
    if text(report, "mode").is_none() {
        report.insert("mode".into(), "GT_UNKNOWN".into());
        findings.warn("report/repaired", "mode was missing");
    }
}

/// The ISO times are the server's local time without an offset, so only the epochs can be placed.
fn translate_times(report: &mut Object) {
    for (key, epoch_key) in [("startTime", "startEpoch"), ("endTime", "endEpoch")] {
        if let Some(seconds) = quantity(report, epoch_key).filter(|&seconds| seconds > 0.0) {
            report.insert(key.into(), number(seconds * 1000.0));
        } else if report.get(key).is_some_and(|time| read_timestamp(time).is_err()) {
            report.remove(key);
        }
    }

    let has_duration = report.get("duration").is_some_and(|value| matches!(Unit::Time.read(value), Ok(Some(_))));
    if !has_duration && let Some(seconds) = quantity(report, "durationSeconds") {
        report.insert("duration".into(), number(seconds * 1000.0));
    }
}

fn translate_context(report: &mut Object) {
    if let Some(map) = text(report, "map")
        && let Value::Object(server) = report.entry("server").or_insert_with(|| json!({}))
    {
        server.insert("map".into(), map.into());
    }

    let Some(Value::Object(settings)) = report.get_mut("settings") else { return };
    copy(settings, "eliminationStartDelay", "g_eliminationStartDelay");
    copy(settings, "eliminationWarning", "g_eliminationWarning");
    if let Some(laps) = quantity(settings, "numberOfLaps").filter(|&laps| laps > 0.0) {
        report.entry("track").or_insert_with(|| json!({"totalLaps": number(laps)}));
    }
}

/// Returns the player's team number, if they are on a playing team.
fn translate_identity(player: &mut Object, index: usize) -> Option<usize> {
    let name = ["displayName", "cleanName", "name"].iter().find_map(|key| text(player, key));
    player.insert("displayName".into(), name.unwrap_or_else(|| format!("Player {}", index + 1)).into());

    if let Some(car) = text(player, "vehicle").or_else(|| text(player, "model")) {
        player.insert("car".into(), car.into());
    }

    // The reporter calls green and yellow "free".
    player.remove("teamName");
    let team = quantity(player, "team")? as usize;
    player.insert("team".into(), TEAMS.get(team).copied().unwrap_or_default().into());
    (1..=4).contains(&team).then_some(team)
}

fn translate_metrics(player: &mut Object, mode: &str) {
    // `kills` repeats the score, so it must not pass for frags.
    player.remove("kills");

    if RACES.contains(&mode) {
        copy(player, "lapCount", "completedLaps");
        copy(player, "bestLapMs", "bestLap");
        copy(player, "totalRaceMs", "totalTime");
        if quantity(player, "finishRaceTime").is_some_and(|finish| finish <= 0.0) {
            player.insert("totalTime".into(), 0.into());
        }
    }

    match mode {
        "GT_ELIMINATION" | "GT_LCS" => {
            copy(player, "survivalMs", "survivalTime");
            if mode == "GT_ELIMINATION" {
                copy(player, "lapCount", "lapsAtElim");
                copy(player, "bestLapMs", "bestLap");
            }
        }
        "GT_DERBY" => copy(player, "survivalMs", "survivalTime"),
        _ => {}
    }
}

/// Some releases of the game leave `eliminationRound` at zero for everyone.
fn translate_elimination(players: &mut [Value], mode: &str) {
    let field = players.iter().filter_map(|player| player["position"].as_f64()).fold(0.0, f64::max);
    let has_rounds = players.iter().any(|player| player["eliminationRound"].as_f64().is_some_and(|round| round > 0.0));

    for player in players.iter_mut().filter_map(Value::as_object_mut) {
        match mode {
            "GT_ELIMINATION" | "GT_LCS" if has_rounds => copy(player, "eliminationRound", "elimOrder"),
            "GT_ELIMINATION" | "GT_LCS" => {
                if let Some(position) = quantity(player, "position").filter(|&position| position >= 1.0) {
                    let order = if position == 1.0 { 0.0 } else { (field + 1.0 - position).max(1.0) };
                    player.entry("elimOrder").or_insert(number(order));
                }
            }
            _ => {}
        }
    }
}

fn translate_teams(report: &mut Object, fielded: &BTreeSet<usize>, mode: &str) {
    let Some(Value::Array(scores)) = report.get("teamScores") else { return };

    let score_of = |team: usize| scores.get(team).and_then(|score| Unit::Number.read(score).ok()?);
    let teams: Vec<Value> = (1..=4)
        .filter(|team| fielded.contains(team) || (!RACES.contains(&mode) && score_of(*team).is_some_and(|s| s != 0.0)))
        .map(|team| json!({"team": TEAMS[team], "rawScore": score_of(team)}))
        .collect();

    if !teams.is_empty() {
        report.entry("teams").or_insert(teams.into());
    }
}

fn copy(object: &mut Object, from: &str, to: &str) {
    if let Some(value) = object.get(from).cloned() {
        object.entry(to).or_insert(value);
    }
}

/// A stored report is not repaired, so nothing that could be refused may be copied into it.
fn copy_number(object: &mut Object, from: &str, to: &str) {
    if let Some(value) = quantity(object, from) {
        object.entry(to).or_insert(number(value));
    }
}

fn text(object: &Object, key: &str) -> Option<String> {
    read_text(object.get(key)?).ok()?
}

fn quantity(object: &Object, key: &str) -> Option<f64> {
    Unit::Number.read(object.get(key)?).ok()?
}
