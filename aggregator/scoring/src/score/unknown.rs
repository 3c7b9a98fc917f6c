//! Warns about what a report has that the rules cannot use.

use std::collections::BTreeSet;

use serde_json::Value;

use super::normalize::find;
use crate::quantity::Unit;
use crate::report::{PLAYER_FIELDS, REPORT_FIELDS, TIME_ON_TEAMS, TIME_PLAYED};
use crate::text::quote;
use crate::{Report, Rules, Warning};

/// A warning names this many fields, and counts the rest.
const NAMED: usize = 16;

/// The codes that depend on the rules, and so are worked out afresh when a scored match is scored again.
const CODES: [&str; 3] = ["mode/unknown", "metrics/unknown", "metrics/invalid"];

pub(super) fn warnings(rules: &Rules, report: &Report) -> Vec<Warning> {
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

    let invalid = invalid_values(rules, report);
    if !invalid.is_empty() {
        warnings.push(Warning::new("metrics/invalid", format!("taken as not reported: {}", list(invalid, "; "))));
    }
    warnings
}

fn unknown_fields(rules: &Rules, report: &Report) -> BTreeSet<String> {
    let of_report = report.document().keys().filter(|key| !REPORT_FIELDS.contains(&key.as_str()));

    let of_players: BTreeSet<&String> = report.objects("players").flat_map(|player| player.keys()).collect();
    let of_players = of_players.into_iter().filter(|key| {
        !PLAYER_FIELDS.contains(&key.as_str())
            && ![TIME_PLAYED, TIME_ON_TEAMS].contains(&key.as_str())
            && !rules.metrics().contains_key(*key)
            && !rules.scales_in("player").any(|(scale, _)| scale.eq_ignore_ascii_case(key))
    });

    let short = |key: &String| key.chars().take(64).collect::<String>();
    of_report.map(short).chain(of_players.map(|key| format!("players[].{}", short(key)))).collect()
}

/// A report is checked against the built-in metrics when it is read. A rules file's own can only be checked here.
fn invalid_values(rules: &Rules, report: &Report) -> BTreeSet<String> {
    let mut invalid = BTreeSet::new();

    for (name, unit) in rules.reported_metrics().chain(rules.scales_in("player")) {
        let errors = report.objects("players").filter_map(|player| unit.read_metric(player.get(name)?).err());
        invalid.extend(errors.map(|detail| format!("players[].{name}: {detail}")));
    }
    for player in report.objects("players") {
        let on_teams =
            player.get(TIME_ON_TEAMS).and_then(Value::as_object).into_iter().flat_map(|times| times.values());
        let times =
            on_teams.map(|time| (TIME_ON_TEAMS, time)).chain(player.get(TIME_PLAYED).map(|time| (TIME_PLAYED, time)));
        for (name, time) in times {
            invalid.extend(Unit::Time.read_metric(time).err().map(|detail| format!("players[].{name}: {detail}")));
        }
        if player.get(TIME_ON_TEAMS).is_some_and(|times| !times.is_object() && !times.is_null()) {
            invalid.insert(format!("players[].{TIME_ON_TEAMS}: expected an object with a time for each team"));
        }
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

fn list(items: BTreeSet<String>, separator: &str) -> String {
    let more = items.len().saturating_sub(NAMED);
    let named = items.into_iter().take(NAMED).collect::<Vec<_>>().join(separator);
    if more == 0 { named } else { format!("{named} and {more} more") }
}
