//! Who won, by the game's own result. That is apart from who played best, which `rank` says.

use std::collections::BTreeMap;

use serde_json::Value;

use super::lobby::Lobby;
use super::teams::{self, Standing};
use crate::quantity::{Unit, sum};
use crate::report::names_a_draw;
use crate::rules::{BY_TEAMS, Kind, Metric, Mode};

/// The merit of a side that has no result, and that of a survivor. Any other lies between, and higher is better.
const UNPLACED: f64 = f64::NEG_INFINITY;
const UNBEATEN: f64 = f64::MAX;

/// The places of a match's sides. The winner has 1, and sides that drew share a place.
pub(super) struct MatchResult<'a> {
    /// The fact that decided: `winner`, `teamPosition`, `teamScore`, a metric's name, or `rank` for want of any.
    pub(super) decided_by: &'a str,
    pub(super) is_between_teams: bool,
    /// One for each player, in the lobby's order. A team's players have its place, and those without a team none.
    pub(super) players: Vec<Option<usize>>,
    /// It is empty unless the sides are teams.
    pub(super) teams: BTreeMap<&'a str, usize>,
    /// Why this may not be the game's own result.
    pub(super) doubts: Vec<&'static str>,
}

/// What a match rests on, and each side's merit by that.
struct Verdict<'a> {
    fact: &'a str,
    merits: Vec<f64>,
    doubt: Option<&'static str>,
}

/// `scores` has each player's `normalizedScore`.
pub(super) fn decide<'a>(lobby: &Lobby<'a>, mode: &'a Mode, scores: &[f64]) -> MatchResult<'a> {
    if is_between_teams(lobby, mode) { of_teams(lobby, mode, scores) } else { of_players(lobby, mode, scores) }
}

/// In some modes that depends on whether the report has results of teams.
fn is_between_teams(lobby: &Lobby<'_>, mode: &Mode) -> bool {
    let has_team_results = || {
        let standings = teams::standings(lobby).into_iter();
        let with_result = standings.filter(|(_, team)| team.states_score() || position(team).is_some());
        let fielded = lobby.team_names();
        with_result.filter(|(name, _)| fielded.contains(name)).count() >= 2 || is_winner_a_team(lobby)
    };
    mode.team || (mode.decided_by.iter().any(|fact| fact == BY_TEAMS) && has_team_results())
}

fn of_players<'a>(lobby: &Lobby<'a>, mode: &'a Mode, scores: &[f64]) -> MatchResult<'a> {
    let by_metric = deciding_metrics(lobby, mode).find_map(|(name, metric)| by_metric(lobby, name, metric));
    let mut verdict = by_metric.unwrap_or_else(|| Verdict::new("rank", scores.to_vec()));
    if ["score", "rank"].contains(&verdict.fact) {
        put_leavers_behind_the_leader(lobby, &mut verdict.merits);
    }
    verdict.follow_named_winner(lobby, winning_player(lobby));

    let names_team = is_winner_a_team(lobby).then_some("`winner` is a team, but this mode has no teams");
    MatchResult {
        decided_by: verdict.fact,
        is_between_teams: false,
        players: places(&verdict.merits).into_iter().map(Some).collect(),
        teams: BTreeMap::new(),
        doubts: verdict.doubt.into_iter().chain(names_team).collect(),
    }
}

fn of_teams<'a>(lobby: &Lobby<'a>, mode: &'a Mode, scores: &[f64]) -> MatchResult<'a> {
    let standings = teams::standings(lobby);
    let mut verdict = by_teams_own_results(mode, &standings)
        .or_else(|| by_their_players(lobby, mode, &standings))
        .unwrap_or_else(|| {
            let mean = |scores: &[f64]| sum(scores.iter().copied()) / scores.len() as f64;
            Verdict::new("rank", from_players(lobby, &standings, scores, mean))
        });
    let named = winning_player(lobby).and_then(|winner| lobby.teams[winner]).or(named_winner(lobby));
    verdict.follow_named_winner(lobby, standings.keys().position(|name| Some(*name) == named));

    let teams: BTreeMap<&str, usize> = standings.keys().copied().zip(places(&verdict.merits)).collect();
    let lacks_team = lobby.teams.contains(&None).then_some("players without a `team` have no place, and are not rated");
    MatchResult {
        decided_by: verdict.fact,
        is_between_teams: true,
        players: lobby.teams.iter().map(|team| teams.get((*team)?).copied()).collect(),
        teams,
        doubts: verdict.doubt.into_iter().chain(lacks_team).collect(),
    }
}

fn by_teams_own_results(mode: &Mode, standings: &BTreeMap<&str, Standing<'_>>) -> Option<Verdict<'static>> {
    let teams = || standings.values();
    if teams().any(|team| position(team).is_some()) {
        let merits = teams().map(|team| position(team).map_or(UNPLACED, |position| -position));
        return Some(Verdict::new("teamPosition", merits.collect()));
    }
    if !teams().any(Standing::states_score) {
        return None;
    }
    // The points of one team's players cannot be compared with another team's captures or rounds.
    let is_won_by_points = mode.decided_by.iter().any(|fact| fact == "score");
    let merits = teams().map(|team| if team.states_score() || is_won_by_points { team.score } else { 0.0 });
    let doubt = if is_won_by_points {
        "only some teams have a `rawScore`, and the others are given the sums of their players'"
    } else {
        "only some teams have a `rawScore`, and the others count as 0"
    };
    let doubt = teams().any(|team| !team.states_score()).then_some(doubt);
    Some(Verdict { doubt, ..Verdict::new("teamScore", merits.collect()) })
}

/// Counts add up to a team's. Of places and times, its best player's decides.
fn by_their_players<'a>(
    lobby: &Lobby<'a>,
    mode: &'a Mode,
    standings: &BTreeMap<&str, Standing<'_>>,
) -> Option<Verdict<'a>> {
    let by_points = || {
        let merits: Vec<f64> = standings.values().map(|team| team.score).collect();
        is_in_use(&merits).then(|| Verdict::new("teamScore", merits))
    };
    let by_deciding_metric = deciding_metrics(lobby, mode).find_map(|(name, metric)| {
        if name == "score" {
            return by_points();
        }
        let best: fn(&[f64]) -> f64 = |merits| merits.iter().copied().fold(UNPLACED, f64::max);
        let total: fn(&[f64]) -> f64 = |merits| sum(merits.iter().copied().filter(|merit| *merit != UNPLACED));
        let combine = if matches!(metric.kind, Kind::Ratio | Kind::Raw) { total } else { best };
        let verdict = by_metric(lobby, name, metric)?;
        Some(Verdict { merits: from_players(lobby, standings, &verdict.merits, combine), ..verdict })
    });
    let doubt = "no team has a `rawScore`, so their players' points decide, though this mode is not won by those";
    by_deciding_metric.or_else(|| Some(Verdict { doubt: Some(doubt), ..by_points()? }))
}

/// Each team's merit, as `combine` makes it of its players' `merits`.
fn from_players(
    lobby: &Lobby<'_>,
    standings: &BTreeMap<&str, Standing<'_>>,
    merits: &[f64],
    combine: fn(&[f64]) -> f64,
) -> Vec<f64> {
    let mut members: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
    for (team, merit) in lobby.teams.iter().zip(merits) {
        team.iter().for_each(|team| members.entry(team).or_default().push(*merit));
    }
    standings.keys().map(|name| members.get(name).map_or(UNPLACED, |merits| combine(merits))).collect()
}

impl<'a> Verdict<'a> {
    fn new(fact: &'a str, merits: Vec<f64>) -> Self {
        Self { fact, merits, doubt: None }
    }

    /// Puts the side `winner` first. If the report names a draw instead, the best two sides share the win.
    fn follow_named_winner(&mut self, lobby: &Lobby<'_>, winner: Option<usize>) {
        if let Some(winner) = winner {
            self.merits[winner] = f64::INFINITY;
        } else if named_winner(lobby).is_some_and(names_a_draw) {
            let mut sorted = self.merits.clone();
            sorted.sort_by(|a, b| b.total_cmp(a));
            let Some(&second) = sorted.get(1) else { return };
            self.merits.iter_mut().for_each(|merit| *merit = merit.min(second));
        } else {
            return;
        }
        (self.fact, self.doubt) = ("winner", None);
    }
}

fn named_winner<'a>(lobby: &Lobby<'a>) -> Option<&'a str> {
    lobby.report.document().get("winner")?.as_str()
}

fn is_winner_a_team(lobby: &Lobby<'_>) -> bool {
    named_winner(lobby).is_some_and(|winner| lobby.team_names().contains(winner))
}

fn winning_player(lobby: &Lobby<'_>) -> Option<usize> {
    let winner = named_winner(lobby)?;
    lobby.players.iter().position(|player| player.get("playerId").is_some_and(|id| id == winner))
}

fn position(team: &Standing<'_>) -> Option<f64> {
    Unit::Number.read_metric(team.listed?.get("position")?).ok()?.filter(|&position| position >= 1.0)
}

fn deciding_metrics<'a>(lobby: &Lobby<'a>, mode: &'a Mode) -> impl Iterator<Item = (&'a str, &'a Metric)> {
    let metrics = lobby.rules.metrics();
    mode.decided_by.iter().filter_map(|name| Some((name.as_str(), metrics.get(name)?)))
}

/// Each player's merit by one metric, if it tells anything.
fn by_metric<'a>(lobby: &Lobby<'_>, name: &'a str, metric: &Metric) -> Option<Verdict<'a>> {
    let values = lobby.values(name);
    let has_order = values.iter().flatten().any(|&value| value >= 1.0);
    let each = |merit: fn(f64) -> f64| values.iter().map(|value| value.map_or(UNPLACED, merit)).collect();
    let merits: Vec<f64> = match metric.kind {
        Kind::Place if has_order => each(|place| if place >= 1.0 { -place } else { UNPLACED }),
        Kind::Elimination if has_order => return Some(by_elimination(lobby, name, &values)),
        Kind::Place | Kind::Elimination => return None,
        Kind::Fastest => {
            let times = lobby.finishing_times(name, metric).into_iter();
            times.map(|time| time.filter(|&ms| ms > 0.0).map_or(UNPLACED, |ms| -ms)).collect()
        }
        _ if metric.invert != metric.lower_is_better => each(|value| -value),
        _ => each(|value| value),
    };
    is_in_use(&merits).then(|| Verdict::new(name, merits))
}

/// Whoever left was not put out by anyone, and yet has not survived. The exception is a winner who left before the
/// match was closed: nobody else survived, and nobody is known to have lasted longer.
fn by_elimination<'a>(lobby: &Lobby<'_>, name: &'a str, orders: &[Option<f64>]) -> Verdict<'a> {
    let orders = orders.iter().map(|order| order.filter(|&order| order >= 1.0));
    let fates: Vec<_> = orders.zip(has_left(lobby)).collect();
    let (has_survivor, times) = (fates.contains(&(None, false)), lobby.values("survivalTime"));
    let longest = times.iter().flatten().copied().fold(0.0, f64::max);

    let mut verdict = Verdict::new(name, Vec::new());
    for ((order, has_left), time) in fates.into_iter().zip(times) {
        let is_out = has_left && (has_survivor || time.is_some_and(|time| time < longest));
        if order.is_none() && has_left && !is_out && time.is_none() {
            verdict.doubt = Some("everyone who stayed was put out, so a player who left has won");
        }
        verdict.merits.push(order.unwrap_or(if is_out { UNPLACED } else { UNBEATEN }));
    }
    verdict
}

/// A match that goes by points is won by the best of those who are there at its end.
fn put_leavers_behind_the_leader(lobby: &Lobby<'_>, merits: &mut [f64]) {
    let of_stayers = merits.iter().zip(has_left(lobby)).filter(|(_, has_left)| !has_left).map(|(merit, _)| *merit);
    let Some(leading) = of_stayers.reduce(f64::max).filter(|merit| *merit != UNPLACED) else { return };
    for (merit, _) in merits.iter_mut().zip(has_left(lobby)).filter(|(_, has_left)| *has_left) {
        *merit = merit.min(leading.next_down());
    }
}

fn has_left(lobby: &Lobby<'_>) -> impl Iterator<Item = bool> {
    lobby.players.iter().map(|player| player.get("leftEarly") == Some(&Value::Bool(true)))
}

/// Some games write 0 for everyone in a field that the mode does not use. Any other value that all share is a draw.
fn is_in_use(merits: &[f64]) -> bool {
    merits.iter().any(|merit| *merit != 0.0 && *merit != UNPLACED)
}

fn places(merits: &[f64]) -> Vec<usize> {
    merits.iter().map(|merit| 1 + merits.iter().filter(|other| *other > merit).count()).collect()
}
