//! Skill ratings across matches, by the Weng-Lin (OpenSkill) method.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use skillratings::MultiTeamOutcome;
use skillratings::weng_lin::{WengLinConfig, WengLinRating, weng_lin_multi_team};

/// The method counts a match as a duel with every other side, so a lobby of 100 would move a rating 99 duels' worth
/// and leave no uncertainty to learn with. A match with more opponents than this counts as this many duels.
const MAX_DUELS: usize = 7;

/// A belief about a player's skill.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub struct Rating {
    /// The most likely skill.
    pub mu: f64,
    /// The standard deviation around it.
    pub sigma: f64,
}

impl Rating {
    /// The skill that the player very likely has at least, `mu − 3 sigma`. Sort a leaderboard by this.
    pub fn ordinal(&self) -> f64 {
        self.mu - 3.0 * self.sigma
    }
}

impl Default for Rating {
    fn default() -> Self {
        Self { mu: 25.0, sigma: 25.0 / 3.0 }
    }
}

/// What one match did to one player's rating.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RatingChange {
    /// The hashed id.
    pub player_id: String,
    /// The name in this match.
    pub display_name: Option<String>,
    /// The player's own rank in the match.
    pub rank: u32,
    /// The player's score in the match.
    pub normalized_score: f64,
    /// The rating that they came with.
    pub before: Rating,
    /// The rating that they leave with.
    pub after: Rating,
}

/// Rates a scored match. `current` gives a player's rating by id, or `None` for a newcomer.
///
/// In a team mode, teams are placed by their score and players without a team are left out. Otherwise players are
/// placed by rank. Equal places are draws. A match with fewer than two sides changes nothing, and the list is empty.
pub fn rate(scored: &Value, include_bots: bool, mut current: impl FnMut(&str) -> Option<Rating>) -> Vec<RatingChange> {
    let sides = sides(scored, include_bots);
    if sides.len() < 2 {
        return Vec::new();
    }

    let mut changes = Vec::new();
    let mut lineups = Vec::with_capacity(sides.len());
    for side in &sides {
        let members: Vec<RatingChange> = side.players.iter().map(|player| unchanged(player, &mut current)).collect();
        let ratings =
            members.iter().map(|member| WengLinRating { rating: member.before.mu, uncertainty: member.before.sigma });
        let place = 1 + sides.iter().filter(|other| other.result > side.result).count();

        lineups.push((ratings.collect::<Vec<_>>(), MultiTeamOutcome::new(place)));
        changes.extend(members);
    }

    let lineups: Vec<Lineup<'_>> = lineups.iter().map(|(ratings, place)| (ratings.as_slice(), *place)).collect();
    for (change, after) in changes.iter_mut().zip(update(&lineups).into_iter().flatten()) {
        change.after = Rating { mu: after.rating, sigma: after.uncertainty };
    }
    changes
}

type Lineup<'a> = (&'a [WengLinRating], MultiTeamOutcome);

/// A team, or a player on their own.
struct Side<'a> {
    /// Higher is better.
    result: f64,
    players: Vec<&'a Value>,
}

fn sides(scored: &Value, include_bots: bool) -> Vec<Side<'_>> {
    let list = |key: &str| scored[key].as_array().into_iter().flatten();
    let players = list("players").filter(|player| player["playerId"].is_string());
    let players = players.filter(|player| include_bots || player["isBot"] != true);

    if scored["teamMode"] != true {
        let alone = |player| Side { result: number(player, "normalizedScore"), players: vec![player] };
        return players.map(alone).collect();
    }

    let mut teams: BTreeMap<&str, Side<'_>> = list("teams")
        .filter_map(|team| Some((team["team"].as_str()?, Side { result: number(team, "rawScore"), players: vec![] })))
        .collect();
    for player in players {
        if let Some(team) = player["team"].as_str().and_then(|name| teams.get_mut(name)) {
            team.players.push(player);
        }
    }
    teams.into_values().filter(|team| !team.players.is_empty()).collect()
}

fn unchanged(player: &Value, current: &mut impl FnMut(&str) -> Option<Rating>) -> RatingChange {
    let player_id = player["playerId"].as_str().unwrap_or_default();
    let before = current(player_id).unwrap_or_default();

    RatingChange {
        player_id: player_id.to_owned(),
        display_name: player["displayName"].as_str().map(str::to_owned),
        rank: number(player, "rank") as u32,
        normalized_score: number(player, "normalizedScore"),
        before,
        after: before,
    }
}

fn number(object: &Value, key: &str) -> f64 {
    object[key].as_f64().unwrap_or(0.0)
}

fn update(lineups: &[Lineup<'_>]) -> Vec<Vec<WengLinRating>> {
    let config = WengLinConfig::new();
    let opponents = lineups.len() - 1;
    if opponents <= MAX_DUELS {
        return weng_lin_multi_team(lineups, &config);
    }

    // The method's changes of mean and of variance are sums over duels, so each duel can be given a share.
    let share = MAX_DUELS as f64 / opponents as f64;
    let mut moments: Vec<Vec<(f64, f64)>> = lineups
        .iter()
        .map(|(ratings, _)| ratings.iter().map(|before| (before.rating, before.uncertainty.powi(2))).collect())
        .collect();

    for first in 0..lineups.len() {
        for second in first + 1..lineups.len() {
            let duel = weng_lin_multi_team(&[lineups[first], lineups[second]], &config);
            for (side, ratings) in [first, second].into_iter().zip(duel) {
                for ((mean, variance), (before, after)) in
                    moments[side].iter_mut().zip(lineups[side].0.iter().zip(ratings))
                {
                    *mean += share * (after.rating - before.rating);
                    *variance += share * (after.uncertainty.powi(2) - before.uncertainty.powi(2));
                }
            }
        }
    }

    let rating = |(rating, variance): (f64, f64)| WengLinRating {
        rating,
        uncertainty: variance.max(config.uncertainty_tolerance).sqrt(),
    };
    moments.into_iter().map(|side| side.into_iter().map(rating).collect()).collect()
}
