//! Translates what Q3Rally's ladder reporter sends into a report.
//!
//! The reporter writes every field in every mode, zero where it has no meaning, so a field becomes a metric only in
//! the modes that fill it. It deletes a match that is refused, so whatever can be repaired is.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::fields::Findings;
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
        translate_rarely_filled(players, &mode);
    }

    translate_teams(report, &teams, &mode);
    report.insert("dialect".into(), DIALECT.into());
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

/// Fields that the game leaves at zero for everyone even in some modes where they would have a meaning.
fn translate_rarely_filled(players: &mut [Value], mode: &str) {
    let field = players.iter().filter_map(|player| player["position"].as_f64()).fold(0.0, f64::max);
    let anyone_has = |key: &str| players.iter().any(|player| player[key].as_f64().is_some_and(|value| value > 0.0));
    let (has_rounds, has_zones) = (anyone_has("eliminationRound"), anyone_has("zoneHoldMs"));

    for player in players.iter_mut().filter_map(Value::as_object_mut) {
        match mode {
            "GT_ELIMINATION" | "GT_LCS" if has_rounds => copy(player, "eliminationRound", "elimOrder"),
            "GT_ELIMINATION" | "GT_LCS" => {
                if let Some(position) = quantity(player, "position").filter(|&position| position >= 1.0) {
                    let order = if position == 1.0 { 0.0 } else { (field + 1.0 - position).max(1.0) };
                    player.entry("elimOrder").or_insert(number(order));
                }
            }
            // Control is normalized as a share of the total, so milliseconds serve as ticks.
            "GT_DOMINATION" if has_zones => copy(player, "zoneHoldMs", "controlTicks"),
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

fn text(object: &Object, key: &str) -> Option<String> {
    read_text(object.get(key)?).ok()?
}

fn quantity(object: &Object, key: &str) -> Option<f64> {
    Unit::Number.read(object.get(key)?).ok()?
}
