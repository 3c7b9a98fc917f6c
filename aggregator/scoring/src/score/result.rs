//! Who won, by the game's own result. That is apart from who played best, which `rank` says.

use std::collections::BTreeMap;

use serde_json::Value;

use super::lobby::Lobby;
use super::teams::{self, Standing};
use crate::quantity::{Unit, sum};
use crate::rules::{BY_TEAMS, Kind, Mode};

/// The merit of a side that has no result, and that of a survivor. Any other lies between, and higher is better.
const UNPLACED: f64 = f64::NEG_INFINITY;
const UNBEATEN: f64 = f64::MAX;

/// The places of a match's sides. The winner has 1, and sides that drew share a place.
pub(super) struct MatchResult<'a> {
    /// The fact that decided: `winner`, `teamPosition`, `teamScore`, a metric's name, or `rank` for want of any.
    pub(super) decided_by: &'a str,
    /// One for each player, in the lobby's order. A team's players have its place, and those without a team none.
    pub(super) players: Vec<Option<usize>>,
    /// It is empty unless the sides are teams.
    pub(super) teams: BTreeMap<&'a str, usize>,
}

/// Whether the sides are teams. In some modes that depends on whether the report has results of teams.
pub(super) fn is_between_teams(lobby: &Lobby<'_>, mode: &Mode) -> bool {
    let has_team_results = || {
        let standings = teams::standings(lobby).into_iter();
        let with_result = standings.filter(|(_, team)| team.states_score() || position(team).is_some());
        let fielded = lobby.team_names();
        with_result.filter(|(name, _)| fielded.contains(name)).count() >= 2
    };
    mode.team || (mode.decided_by.iter().any(|fact| fact == BY_TEAMS) && has_team_results())
}

/// `scores` has each player's `normalizedScore`.
pub(super) fn of_players<'a>(lobby: &Lobby<'a>, mode: &'a Mode, scores: &[f64]) -> MatchResult<'a> {
    let (mut decided_by, mut merits) = by_metric(lobby, mode).unwrap_or_else(|| ("rank", scores.to_vec()));
    if let Some(winner) = winning_player(lobby) {
        (decided_by, merits[winner]) = ("winner", f64::INFINITY);
    }
    MatchResult { decided_by, players: places(&merits).into_iter().map(Some).collect(), teams: BTreeMap::new() }
}

/// `scores` has each player's `normalizedScore`.
pub(super) fn of_teams<'a>(lobby: &Lobby<'a>, mode: &'a Mode, scores: &[f64]) -> MatchResult<'a> {
    let standings = teams::standings(lobby);
    let each_team = |merit: &dyn Fn(&Standing<'_>) -> f64| standings.values().map(merit).collect::<Vec<_>>();
    let from_players = |merits: &[f64], combine: fn(&[f64]) -> f64| {
        let mut members: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
        for (team, merit) in lobby.teams().zip(merits) {
            team.into_iter().for_each(|team| members.entry(team).or_default().push(*merit));
        }
        standings.keys().map(|name| members.get(name).map_or(UNPLACED, |merits| combine(merits))).collect::<Vec<_>>()
    };

    let (mut decided_by, mut merits) = if standings.values().any(|team| position(team).is_some()) {
        ("teamPosition", each_team(&|team| position(team).map_or(UNPLACED, |position| -position)))
    } else if standings.values().any(|team| team.states_score() || team.score != 0.0) {
        ("teamScore", each_team(&|team| team.score))
    } else if let Some((metric, merits)) = by_metric(lobby, mode) {
        (metric, from_players(&merits, |merits| merits.iter().copied().fold(UNPLACED, f64::max)))
    } else {
        ("rank", from_players(scores, |scores| sum(scores.iter().copied()) / scores.len() as f64))
    };

    let winners_team = winning_player(lobby).and_then(|winner| lobby.teams().nth(winner)?);
    let named = winners_team.or(named_winner(lobby));
    if let Some(winner) = standings.keys().position(|name| Some(*name) == named) {
        (decided_by, merits[winner]) = ("winner", f64::INFINITY);
    }

    let teams: BTreeMap<&str, usize> = standings.keys().copied().zip(places(&merits)).collect();
    let players = lobby.teams().map(|team| teams.get(team?).copied()).collect();
    MatchResult { decided_by, players, teams }
}

fn named_winner<'a>(lobby: &Lobby<'a>) -> Option<&'a str> {
    lobby.report.document().get("winner")?.as_str()
}

fn winning_player(lobby: &Lobby<'_>) -> Option<usize> {
    let winner = named_winner(lobby)?;
    lobby.players.iter().position(|player| player.get("playerId").is_some_and(|id| id == winner))
}

fn position(team: &Standing<'_>) -> Option<f64> {
    Unit::Number.read_metric(team.listed?.get("position")?).ok()?.filter(|&position| position >= 1.0)
}

/// The first of the mode's deciding metrics that tells anything, and each player's merit by it.
fn by_metric<'a>(lobby: &Lobby<'_>, mode: &'a Mode) -> Option<(&'a str, Vec<f64>)> {
    mode.decided_by.iter().find_map(|name| {
        let (metric, values) = (lobby.rules.metrics().get(name)?, lobby.values(name));
        let has_order = values.iter().flatten().any(|&value| value >= 1.0);
        let each = |merit: &dyn Fn(f64) -> f64| -> Vec<f64> {
            values.iter().map(|value| value.map_or(UNPLACED, merit)).collect()
        };
        let merits = match metric.kind {
            Kind::Place if has_order => each(&|place| if place >= 1.0 { -place } else { UNPLACED }),
            Kind::Elimination if has_order => by_elimination(lobby, &values),
            Kind::Place | Kind::Elimination => return None,
            Kind::Fastest => {
                let times = lobby.finishing_times(name, metric).into_iter();
                unless_all_equal(times.map(|time| time.filter(|&ms| ms > 0.0).map_or(UNPLACED, |ms| -ms)).collect())?
            }
            _ if metric.invert != metric.lower_is_better => unless_all_equal(each(&|value| -value))?,
            _ => unless_all_equal(each(&|value| value))?,
        };
        Some((name.as_str(), merits))
    })
}

/// Whoever left is not put out by anyone, and must not share the win of one who stayed.
fn by_elimination(lobby: &Lobby<'_>, orders: &[Option<f64>]) -> Vec<f64> {
    let has_left = lobby.players.iter().map(|player| player.get("leftEarly") == Some(&Value::Bool(true)));
    let fates: Vec<_> = orders.iter().map(|order| order.filter(|&order| order >= 1.0)).zip(has_left).collect();
    let has_survivor = fates.contains(&(None, false));
    let merit = |(order, has_left): (Option<f64>, bool)| {
        order.unwrap_or(if has_left && has_survivor { UNPLACED } else { UNBEATEN })
    };
    fates.into_iter().map(merit).collect()
}

/// Some games write 0 for everyone in a field that the mode does not use.
fn unless_all_equal(merits: Vec<f64>) -> Option<Vec<f64>> {
    merits.iter().any(|merit| *merit != merits[0]).then_some(merits)
}

fn places(merits: &[f64]) -> Vec<usize> {
    merits.iter().map(|merit| 1 + merits.iter().filter(|other| *other > merit).count()).collect()
}
