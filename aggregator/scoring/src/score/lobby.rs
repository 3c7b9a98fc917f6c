//! A match's participants, and the arithmetic that all of scoring shares.

use std::collections::{BTreeMap, BTreeSet};

use crate::quantity::{Unit, sum};
use crate::report::TIME_ON_TEAMS;
use crate::rules::Metric;
use crate::{Object, Report, Rules};

/// A match's participants. Each list that it returns has one entry per player, in their order.
pub(super) struct Lobby<'a> {
    pub(super) rules: &'a Rules,
    pub(super) report: &'a Report,
    pub(super) players: Vec<&'a Object>,
    /// Each player's team. For one who switched, that is where they spent longest, so that their points stay there.
    pub(super) teams: Vec<Option<&'a str>>,
    /// The teams that are listed, or that anyone was on at the end.
    named_teams: BTreeSet<&'a str>,
}

impl<'a> Lobby<'a> {
    pub(super) fn new(rules: &'a Rules, report: &'a Report) -> Self {
        let players: Vec<&Object> = report.objects("players").collect();
        let named_teams = report.objects("teams").chain(players.iter().copied()).filter_map(stated_team).collect();
        let mut lobby = Self { rules, report, players, teams: Vec::new(), named_teams };
        lobby.teams = lobby.players.iter().map(|player| lobby.main_team(player)).collect();
        lobby
    }

    /// The teams that anyone was on, at the end or earlier.
    pub(super) fn team_names(&self) -> BTreeSet<&'a str> {
        let earlier = self.players.iter().flat_map(|player| self.times_on_teams(player)).map(|(team, _)| team);
        earlier.chain(self.players.iter().copied().filter_map(stated_team)).collect()
    }

    /// Whether a key of `timeOnTeams` is a team. One that is named nowhere else is so only if everyone has left it, and
    /// the match would otherwise have a single side.
    pub(super) fn is_team(&self, name: &str) -> bool {
        self.named_teams.len() < 2 || self.named_teams.contains(name)
    }

    fn times_on_teams(&self, player: &'a Object) -> impl Iterator<Item = (&'a str, f64)> {
        let times = player.get(TIME_ON_TEAMS).and_then(|times| times.as_object()).into_iter().flatten();
        let times = times.filter(|(team, _)| self.is_team(team));
        times.map(|(team, time)| (team.as_str(), Unit::Time.read_metric(time).ok().flatten().unwrap_or(0.0)))
    }

    fn main_team(&self, player: &'a Object) -> Option<&'a str> {
        let last = stated_team(player);
        let stints = self.times_on_teams(player).filter(|(_, time)| *time > 0.0);
        let longest = stints.max_by(|a, b| a.1.total_cmp(&b.1).then((Some(a.0) == last).cmp(&(Some(b.0) == last))));
        longest.map(|(team, _)| team).or(last)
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
        for (team, value) in self.teams.iter().copied().zip(self.values(name)) {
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

fn stated_team(player_or_team: &Object) -> Option<&str> {
    player_or_team.get("team")?.as_str()
}

/// `a ÷ b` clamped to 0..1, and 0 when there is nothing to divide by.
pub(super) fn ratio(a: f64, b: f64) -> f64 {
    if b > 0.0 { (a / b).clamp(0.0, 1.0) } else { 0.0 }
}

/// Rounds to 12 places, so that scores that are equal on paper tie in floating point too.
pub(super) fn tidy(value: f64) -> f64 {
    (value * 1e12).round() / 1e12 + 0.0
}
