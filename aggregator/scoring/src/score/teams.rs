//! Scores teams.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::lobby::{Lobby, ratio, tidy};
use crate::Object;
use crate::quantity::{number, sum};

/// A team's result.
#[derive(Default)]
pub(super) struct Standing<'a> {
    /// The team's entry in the report's `teams`.
    pub(super) listed: Option<&'a Object>,
    pub(super) score: f64,
    /// Its share of all teams' scores.
    pub(super) fraction: f64,
}

impl Standing<'_> {
    /// Whether the report gives its score, which is otherwise the sum of its players'.
    pub(super) fn states_score(&self) -> bool {
        self.listed.is_some_and(|listed| listed.contains_key("rawScore"))
    }
}

/// Every team that is listed or has a player.
pub(super) fn standings<'a>(lobby: &Lobby<'a>) -> BTreeMap<&'a str, Standing<'a>> {
    let mut teams: BTreeMap<&str, Standing<'_>> =
        lobby.team_names().into_iter().map(|name| (name, Standing::default())).collect();
    for listed in lobby.report.objects("teams") {
        if let Some(name) = listed.get("team").and_then(Value::as_str) {
            teams.entry(name).or_default().listed = Some(listed);
        }
    }

    let players_scores = lobby.team_totals("score");
    for (name, team) in &mut teams {
        let reported = team.listed.and_then(|listed| listed.get("rawScore")?.as_f64());
        team.score = reported.or(players_scores.get(name).copied()).unwrap_or(0.0);
    }

    let total = sum(teams.values().map(|team| team.score.max(0.0)));
    let equal_share = 1.0 / teams.len().max(1) as f64;
    for team in teams.values_mut() {
        team.fraction = if total > 0.0 { ratio(team.score, total) } else { equal_share };
    }
    teams
}

/// The scored match's `teams`, the winner first. What the report says of a team wins over the sum of its players.
pub(super) fn write(lobby: &Lobby<'_>, places: &BTreeMap<&str, usize>) -> Vec<Value> {
    let damage = lobby.team_totals("damageDealt");
    let objectives = lobby.rules.metrics().iter().filter(|(_, metric)| metric.objective);
    let objectives: Vec<_> = objectives.map(|(name, metric)| (name, metric.unit, lobby.team_totals(name))).collect();

    let mut standings: Vec<_> = standings(lobby).into_iter().collect();
    standings.sort_by(|a, b| places.get(a.0).cmp(&places.get(b.0)).then(b.1.score.total_cmp(&a.1.score)));

    let write_team = |(name, standing): (&str, Standing<'_>)| {
        let mut team = standing.listed.cloned().unwrap_or_default();
        team.insert("team".into(), name.into());
        team.insert("rawScore".into(), number(standing.score));
        team.insert("normalizedScore".into(), tidy(standing.fraction).into());
        team.extend(places.get(name).map(|&place| ("resultPlace".into(), place.into())));
        team.entry("damageDealt").or_insert_with(|| damage.get(name).map_or(Value::Null, |&total| number(total)));

        if let Value::Object(counts) = team.entry("objectives").or_insert_with(|| json!({})) {
            for (objective, unit, totals) in &objectives {
                if let Some(&total) = totals.get(name) {
                    counts.entry(*objective).or_insert_with(|| unit.write(total));
                }
            }
        }
        Value::Object(team)
    };
    standings.into_iter().map(write_team).collect()
}
