//! Warns about what a report has that the rules cannot use.

use std::collections::BTreeSet;
use std::fmt::Display;

use serde_json::Value;

use super::lobby::Lobby;
use super::normalize::find;
use crate::quantity::Unit;
use crate::report::{PICKS, PLAYER_FIELDS, REPORT_FIELDS, TEAM_FIELDS, TIME_ON_TEAMS, TIME_PLAYED};
use crate::text::quote;
use crate::{Object, Report, Rules, Warning};

/// A warning names this many fields, and counts the rest.
const NAMED: usize = 16;

/// The codes that depend on the rules, and so are worked out afresh when a scored match is scored again.
const CODES: [&str; 4] = ["mode/unknown", "metrics/unknown", "metrics/invalid", "result/doubtful"];

/// `doubts` are those about the match's result.
pub(super) fn warnings(lobby: &Lobby<'_>, doubts: &[&str]) -> Vec<Warning> {
    let Lobby { rules, report, .. } = *lobby;
    let mut warnings = report.warnings().to_vec();
    warnings.retain(|warning| !CODES.contains(&warning.code.as_str()));

    if rules.mode_name(report.mode()).is_none() {
        let detail = format!("no rules for the mode {}; scored by the fallback weights", quote(report.mode()));
        warnings.push(Warning::new("mode/unknown", detail));
    }

    // Q3Rally always sends dozens of fields of its own, and its operator can do nothing about that.
    let unknown = unknown_fields(rules, report);
    if !unknown.is_empty() && !report.is_q3rally() {
        warnings.push(Warning::new("metrics/unknown", format!("kept, but not scored: {}", list(unknown, ", "))));
    }

    let mut invalid = invalid_values(rules, report);
    invalid.extend(invalid_times(lobby));
    if !invalid.is_empty() {
        warnings.push(Warning::new("metrics/invalid", format!("taken as not reported: {}", list(invalid, "; "))));
    }

    if report.is_complete() && !doubts.is_empty() {
        warnings.push(Warning::new("result/doubtful", doubts.join("; ")));
    }
    warnings
}

fn unknown_fields(rules: &Rules, report: &Report) -> BTreeSet<String> {
    let of_report = report.document().keys().filter(|key| !REPORT_FIELDS.contains(&key.as_str()));

    let of_players: BTreeSet<&String> = report.objects("players").flat_map(|player| player.keys()).collect();
    let of_players = of_players.into_iter().filter(|key| {
        !PLAYER_FIELDS.contains(&key.as_str())
            && !PICKS.contains(&key.as_str())
            && ![TIME_PLAYED, TIME_ON_TEAMS].contains(&key.as_str())
            && !rules.metrics().contains_key(*key)
            && !rules.scales_in("player").any(|(scale, _)| scale.eq_ignore_ascii_case(key))
    });

    let of_teams = report.objects("teams").flat_map(|team| team.keys());
    let of_teams = of_teams.filter(|key| !TEAM_FIELDS.contains(&key.as_str()));

    let short = |key: &String| key.chars().take(64).collect::<String>();
    let of_players = of_players.map(|key| format!("players[].{}", short(key)));
    of_report.map(short).chain(of_players).chain(of_teams.map(|key| format!("teams[].{}", short(key)))).collect()
}

/// A report is checked against the built-in metrics when it is read. A rules file's own can only be checked here.
fn invalid_values(rules: &Rules, report: &Report) -> BTreeSet<String> {
    let mut invalid = BTreeSet::new();

    for (name, unit) in rules.reported_metrics().chain(rules.scales_in("player")) {
        let errors = report.objects("players").filter_map(|player| unit.read_metric(player.get(name)?).err());
        invalid.extend(errors.map(|detail| format!("players[].{name}: {detail}")));
    }
    for section in ["settings", "track"] {
        let Some(fields) = report.document().get(section).and_then(|fields| fields.as_object()) else { continue };
        for (key, unit) in rules.scales_in(section) {
            let error = find(fields, key).and_then(|value| unit.read_metric(value).err());
            invalid.extend(error.map(|detail| format!("{section}.{key}: {detail}")));
        }
    }
    invalid
}

fn invalid_times(lobby: &Lobby<'_>) -> BTreeSet<String> {
    let mut invalid = BTreeSet::new();
    let mut note = |field: &str, detail: &dyn Display| invalid.insert(format!("players[].{field}: {detail}"));
    let has = |player: &Object, field: &str| player.get(field).is_some_and(|value| !value.is_null());

    for player in &lobby.players {
        let on_teams = player.get(TIME_ON_TEAMS).and_then(Value::as_object);
        if on_teams.is_none() && has(player, TIME_ON_TEAMS) {
            note(TIME_ON_TEAMS, &"expected an object with a time for each team");
        }
        for (team, _) in on_teams.into_iter().flatten().filter(|(team, _)| !lobby.is_team(team)) {
            note(TIME_ON_TEAMS, &format!("{} is none of the match's teams", quote(team)));
        }
        let times = on_teams.into_iter().flat_map(|times| times.values()).map(|time| (TIME_ON_TEAMS, time));
        for (field, time) in times.chain(player.get(TIME_PLAYED).map(|time| (TIME_PLAYED, time))) {
            Unit::Time.read_metric(time).err().map(|detail| note(field, &detail));
        }
    }

    let is_timed = |player: &&Object| has(player, TIME_PLAYED) || has(player, TIME_ON_TEAMS);
    let has_part_timer = lobby.players.iter().any(|player| has(player, TIME_PLAYED) && !has(player, TIME_ON_TEAMS));
    if has_part_timer && lobby.report.duration_ms().is_none() && !lobby.players.iter().all(is_timed) {
        note(TIME_PLAYED, &"needs the match's `duration`, unless every player has it");
    }
    invalid
}

fn list(items: BTreeSet<String>, separator: &str) -> String {
    let more = items.len().saturating_sub(NAMED);
    let named = items.into_iter().take(NAMED).collect::<Vec<_>>().join(separator);
    if more == 0 { named } else { format!("{named} and {more} more") }
}
