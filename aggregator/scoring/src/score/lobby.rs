//! A match's participants, and the arithmetic that all of scoring shares.

use std::collections::{BTreeMap, BTreeSet};

use crate::quantity::sum;
use crate::report::TIME_ON_TEAMS;
use crate::rules::Metric;
use crate::{Object, Report, Rules};

/// A match's participants. Each list that it returns has one entry per player, in their order.
pub(super) struct Lobby<'a> {
    pub(super) rules: &'a Rules,
    pub(super) report: &'a Report,
    pub(super) players: Vec<&'a Object>,
}

impl<'a> Lobby<'a> {
    pub(super) fn new(rules: &'a Rules, report: &'a Report) -> Self {
        Self { rules, report, players: report.objects("players").collect() }
    }

    /// Each player's team.
    pub(super) fn teams(&self) -> impl Iterator<Item = Option<&'a str>> {
        self.players.iter().map(|player| player.get("team")?.as_str())
    }

    /// The teams that anyone was on, at the end or earlier.
    pub(super) fn team_names(&self) -> BTreeSet<&'a str> {
        let times = self.players.iter().filter_map(|player| player.get(TIME_ON_TEAMS)?.as_object());
        times.flat_map(|times| times.keys().map(String::as_str)).chain(self.teams().flatten()).collect()
    }

    /// A time's values, with 0 for those who stopped short. Their time would otherwise be the best.
    pub(super) fn finishing_times(&self, name: &str, metric: &Metric) -> Vec<Option<f64>> {
        let Some(distances) = metric.finished_by.as_ref().map(|name| self.values(name)) else {
            return self.values(name);
        };
        let longest = distances.iter().flatten().copied().fold(0.0, f64::max);
        let has_stopped_short = distances.into_iter().map(|distance| distance.is_some_and(|it| it < longest));
        let times = self.values(name).into_iter().zip(has_stopped_short);
        times.map(|(time, has_stopped_short)| time.map(|time| if has_stopped_short { 0.0 } else { time })).collect()
    }

    /// A metric's sum for each team in which somebody reports it.
    pub(super) fn team_totals(&self, name: &str) -> BTreeMap<&'a str, f64> {
        let mut values: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
        for (team, value) in self.teams().zip(self.values(name)) {
            if let (Some(team), Some(value)) = (team, value) {
                values.entry(team).or_default().push(value);
            }
        }
        values.into_iter().map(|(team, values)| (team, sum(values.into_iter()))).collect()
    }

    pub(super) fn values(&self, name: &str) -> Vec<Option<f64>> {
        let unit = self.rules.metrics().get(name).map(|metric| metric.unit).unwrap_or_default();
        let key = if name == "score" { "rawScore" } else { name };
        self.players.iter().map(|player| unit.read_metric(player.get(key)?).ok()?).collect()
    }
}

/// `a ÷ b` clamped to 0..1, and 0 when there is nothing to divide by.
pub(super) fn ratio(a: f64, b: f64) -> f64 {
    if b > 0.0 { (a / b).clamp(0.0, 1.0) } else { 0.0 }
}

/// Rounds to 12 places, so that scores that are equal on paper tie in floating point too.
pub(super) fn tidy(value: f64) -> f64 {
    (value * 1e12).round() / 1e12 + 0.0
}
