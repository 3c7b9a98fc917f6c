//! Who played against whom in a scored match, and for how much of it.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::quantity::{Unit, sum};
use crate::report::{TIME_ON_TEAMS, TIME_PLAYED};

/// What a result can rest on that builds up with time. A place, unlike these, is not lessened by an early end.
const GROWS_WITH_TIME: [&str; 2] = ["score", "rank"];

/// What may place the players behind a named winner, other than those.
const PLACES: [&str; 4] = ["position", "elimOrder", "survivalTime", "totalTime"];

/// A team, or a player on their own.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Side {
    /// Higher is better.
    pub result: f64,
    /// Those of its players who are rated. There is at least one.
    pub players: Vec<Participant>,
}

/// A player who is rated for a side. One who switched teams is on several.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Participant {
    /// The hashed id.
    pub player_id: String,
    /// The name in this match.
    pub display_name: Option<String>,
    /// The player's own rank in the match.
    pub rank: u32,
    /// The player's score in the match.
    pub normalized_score: f64,
    /// For how much of the match they were on this side: above 0, and at most 1.
    pub share: f64,
}

/// Who played against whom in a scored match, or nobody if there were fewer than two sides.
///
/// Sides are placed by their `resultPlace`. A match without `decidedBy`, as earlier releases scored it, goes by its
/// teams' scores or its players' ranks. In a team mode, players without a team are left out.
pub fn sides(scored: &Value, include_bots: bool) -> Vec<Side> {
    let list = |key: &str| scored[key].as_array().into_iter().flatten();
    let players = list("players").filter(|player| player["playerId"].is_string());
    let players = players.filter(|player| include_bots || player["isBot"] != true);
    let has_result = scored["decidedBy"].is_string() && list("players").any(|it| it["resultPlace"].is_number());
    let clock = if has_result { Clock::of(scored) } else { Clock { whole_ms: 0.0 } };
    let result = |side: &Value, earlier_field| {
        if has_result { -number(side, "resultPlace") } else { number(side, earlier_field) }
    };

    let mut sides: Vec<Side> = if scored["teamMode"] == true {
        let without_players = |team| Side { result: result(team, "rawScore"), players: Vec::new() };
        let mut teams: BTreeMap<&str, Side> =
            list("teams").filter_map(|team| Some((team["team"].as_str()?, without_players(team)))).collect();
        for player in players {
            for (name, share) in clock.team_shares(player, |name| teams.contains_key(name)) {
                teams.entry(name).and_modify(|team| team.players.push(participant(player, share)));
            }
        }
        teams.into_values().collect()
    } else {
        let has_places = || list("players").any(|player| PLACES.iter().any(|name| !player[name].is_null()));
        let fact = scored["decidedBy"].as_str().unwrap_or_default();
        let grows_with_time = GROWS_WITH_TIME.contains(&fact) || (fact == "winner" && !has_places());
        let alone = |player| {
            let share = if grows_with_time { clock.share(time_played(player)) } else { 1.0 };
            Side { result: result(player, "normalizedScore"), players: vec![participant(player, share)] }
        };
        players.map(alone).collect()
    };

    sides.iter_mut().for_each(|side| side.players.retain(|player| player.share > 0.0));
    sides.retain(|side| !side.players.is_empty());
    if sides.len() < 2 { Vec::new() } else { sides }
}

/// Turns times into shares of a match.
struct Clock {
    /// The longest time that anyone played, since a match's own duration can include a lobby. 0 if nothing is timed.
    whole_ms: f64,
}

impl Clock {
    fn of(scored: &Value) -> Self {
        let players = scored["players"].as_array();
        let times = players.into_iter().flatten().map(|player| time_played(player).or(time(&scored["duration"])));
        Self { whole_ms: times.flatten().fold(0.0, f64::max) }
    }

    /// A player whose time is not known played the whole match.
    fn share(&self, time_ms: Option<f64>) -> f64 {
        time_ms.filter(|_| self.whole_ms > 0.0).map_or(1.0, |time_ms| time_ms / self.whole_ms)
    }

    fn team_shares<'a>(&self, player: &'a Value, is_team: impl Fn(&str) -> bool) -> Vec<(&'a str, f64)> {
        let times = times_on_teams(player).filter(|(team, _)| self.whole_ms > 0.0 && is_team(team));
        let shares: Vec<_> = times.map(|(team, time_ms)| (team, self.share(Some(time_ms)))).collect();
        match player["team"].as_str() {
            Some(team) if shares.is_empty() => vec![(team, self.share(time_played(player)))],
            _ => shares,
        }
    }
}

fn time_played(player: &Value) -> Option<f64> {
    let on_teams = sum(times_on_teams(player).map(|(_, time_ms)| time_ms));
    if on_teams > 0.0 { Some(on_teams) } else { time(&player[TIME_PLAYED]) }
}

fn times_on_teams(player: &Value) -> impl Iterator<Item = (&str, f64)> {
    let entries = player[TIME_ON_TEAMS].as_object().into_iter().flatten();
    entries.filter_map(|(team, value)| Some((team.as_str(), time(value).filter(|&time_ms| time_ms > 0.0)?)))
}

fn time(value: &Value) -> Option<f64> {
    Unit::Time.read_metric(value).ok()?.filter(|&time_ms| time_ms >= 0.0)
}

fn participant(player: &Value, share: f64) -> Participant {
    Participant {
        player_id: player["playerId"].as_str().unwrap_or_default().to_owned(),
        display_name: player["displayName"].as_str().map(str::to_owned),
        rank: number(player, "rank") as u32,
        normalized_score: number(player, "normalizedScore"),
        share,
    }
}

fn number(object: &Value, key: &str) -> f64 {
    object[key].as_f64().unwrap_or(0.0)
}
