//! Applies rules to a report.

mod lobby;
mod normalize;
mod result;
mod teams;
mod unknown;

use serde_json::{Value, json};

use self::lobby::{Lobby, tidy};
use self::normalize::Reading;
use self::unknown::warnings;
use crate::quantity::number;
use crate::rules::{Metric, Mode};
use crate::{Object, Report, Rules, Warning};

/// A match with its normalized metrics, scores and ranks.
#[derive(Clone, Debug, PartialEq)]
pub struct ScoredMatch {
    document: Value,
}

impl ScoredMatch {
    /// The scored match as the API serves it. Players are listed by rank, and teams with the winner first.
    pub fn to_value(&self) -> Value {
        self.document.clone()
    }

    /// [`ScoredMatch::to_value`] without the copy.
    pub fn into_value(self) -> Value {
        self.document
    }
}

/// One metric across the match: a reading for each player who has one.
struct Column<'a> {
    name: &'a str,
    metric: &'a Metric,
    readings: Vec<Option<Reading>>,
}

impl Rules {
    /// Scores a match. `revision` is the caller's count of how often it has scored this match.
    pub fn score(&self, report: &Report, revision: u64) -> ScoredMatch {
        score(self, report, revision)
    }

    /// The warnings that scoring would give a report: its own, those about fields and modes these rules lack, and doubts
    /// about its result.
    pub fn warnings(&self, report: &Report) -> Vec<Warning> {
        let lobby = Lobby::new(self, report);
        // No doubt about a result depends on who played best.
        let result = result::decide(&lobby, self.mode(report.mode()), &vec![0.0; lobby.players.len()]);
        warnings(&lobby, &result.doubts)
    }
}

fn score(rules: &Rules, report: &Report, revision: u64) -> ScoredMatch {
    let mode = rules.mode(report.mode());
    let lobby = Lobby::new(rules, report);

    let columns: Vec<Column<'_>> = rules
        .metrics()
        .iter()
        .map(|(name, metric)| Column { name, metric, readings: lobby.readings(name, metric, mode) })
        .collect();
    let weighted = weighted_columns(&columns, mode);

    let mut players: Vec<(f64, Object)> = Vec::with_capacity(lobby.players.len());
    for (index, &reported) in lobby.players.iter().enumerate() {
        let mut player = reported.clone();
        write_metrics(&mut player, index, &columns);

        let (score, parts) = weigh(index, &weighted);
        player.insert("normalizedScore".into(), score.into());
        player.insert("scoreParts".into(), parts.into());
        players.push((score, player));
    }

    let scores: Vec<f64> = players.iter().map(|(score, _)| *score).collect();
    let result = result::decide(&lobby, mode, &scores);
    for ((_, player), place) in players.iter_mut().zip(result.players) {
        player.extend(place.map(|place| ("resultPlace".into(), place.into())));
    }

    let mut document = report.document().clone();
    document.insert("mode".into(), rules.mode_name(report.mode()).unwrap_or(report.mode()).into());
    document.insert("players".into(), ranked(players).into());
    document.insert("teams".into(), teams::write(&lobby, &result.teams).into());
    document.insert("teamMode".into(), result.is_between_teams.into());
    document.insert("decidedBy".into(), result.decided_by.into());
    document.insert("revision".into(), revision.into());
    document.insert("rulesVersion".into(), rules.version().into());
    document.insert("warnings".into(), json!(warnings(&lobby, &result.doubts)));
    ScoredMatch { document: document.into() }
}

/// The mode's metrics that somebody has, heaviest first.
fn weighted_columns<'a>(columns: &'a [Column<'a>], mode: &Mode) -> Vec<(&'a Column<'a>, f64)> {
    let mut weighted: Vec<_> = columns
        .iter()
        .filter(|column| column.readings.iter().flatten().any(|reading| reading.normalized.is_some()))
        .filter_map(|column| Some((column, *mode.weights.get(column.name)?)))
        .collect();
    weighted.sort_by(|a, b| b.1.total_cmp(&a.1));
    weighted
}

fn write_metrics(player: &mut Object, index: usize, columns: &[Column<'_>]) {
    for Column { name, metric, readings } in columns {
        let Some(reading) = readings[index] else {
            if metric.kind.is_derived() {
                player.remove(*name);
            }
            continue;
        };

        let mut written = json!({"raw": metric.unit.write(reading.raw)});
        for (key, value) in [("normalized", reading.normalized), ("ratioToBest", reading.ratio_to_best)] {
            if let Some(value) = value {
                written[key] = tidy(value).into();
            }
        }
        player.insert((*name).to_owned(), written);
    }
}

/// A player's weighted mean, and its terms.
fn weigh(index: usize, weighted: &[(&Column<'_>, f64)]) -> (f64, Vec<Value>) {
    let total_weight: f64 = weighted.iter().map(|(_, weight)| weight).sum();

    let mut score = 0.0;
    let mut parts = Vec::with_capacity(weighted.len());
    for &(column, weight) in weighted {
        let value = match column.readings[index].and_then(|reading| reading.normalized) {
            Some(normalized) if column.metric.lower_is_better => 1.0 - normalized,
            Some(normalized) => normalized,
            None => 0.0,
        };
        let contribution = value * weight / total_weight;

        score += contribution;
        parts.push(json!({
            "metric": column.name,
            "weight": number(weight),
            "value": tidy(value),
            "contribution": tidy(contribution),
        }));
    }
    (tidy(score).clamp(0.0, 1.0), parts)
}

/// Sorts best first. Equal scores share a rank, and the next rank is skipped: 1, 2, 2, 4.
fn ranked(mut players: Vec<(f64, Object)>) -> Vec<Value> {
    fn id(player: &Object) -> Option<&str> {
        player.get("playerId")?.as_str()
    }
    players.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| id(&a.1).cmp(&id(&b.1))));

    let (mut rank, mut previous) = (0, None);
    let mut listed = Vec::with_capacity(players.len());
    for (score, mut player) in players {
        if previous.replace(score) != Some(score) {
            rank = listed.len() + 1;
        }
        player.insert("rank".into(), rank.into());
        listed.push(player.into());
    }
    listed
}
