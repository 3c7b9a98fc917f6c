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

/// A team, or a player on their own.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Side {
    /// Higher is better.
    pub result: f64,
    /// Those of its players who are rated. There is at least one.
    pub players: Vec<Participant>,
}

/// A player who is rated for a match.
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
}

type Lineup<'a> = (&'a [WengLinRating], MultiTeamOutcome);

/// Rates a scored match. `current` gives a player's rating by id, or `None` for a newcomer.
///
/// It is [`sides`] and then [`after_match`]. A match with fewer than two sides changes nothing, and the list is empty.
pub fn rate(scored: &Value, include_bots: bool, mut current: impl FnMut(&str) -> Option<Rating>) -> Vec<RatingChange> {
    let sides = sides(scored, include_bots);
    let mut before = Vec::with_capacity(sides.len());
    for side in &sides {
        let ratings = side.players.iter().map(|player| current(&player.player_id).unwrap_or_default());
        before.push((side.result, ratings.collect::<Vec<_>>()));
    }

    let after = after_match(&before).into_iter().flatten();
    let before = before.into_iter().flat_map(|(_, ratings)| ratings);
    let players = sides.into_iter().flat_map(|side| side.players);
    let changes = players.zip(before.zip(after)).map(|(player, (before, after))| {
        let Participant { player_id, display_name, rank, normalized_score } = player;
        RatingChange { player_id, display_name, rank, normalized_score, before, after }
    });
    changes.collect()
}

/// Who played against whom in a scored match, or nobody if there were fewer than two sides.
///
/// In a team mode, teams are placed by their score and players without a team are left out. Otherwise players are
/// placed by rank.
pub fn sides(scored: &Value, include_bots: bool) -> Vec<Side> {
    let list = |key: &str| scored[key].as_array().into_iter().flatten();
    let players = list("players").filter(|player| player["playerId"].is_string());
    let players = players.filter(|player| include_bots || player["isBot"] != true);

    let sides: Vec<Side> = if scored["teamMode"] == true {
        let without_players = |team| Side { result: number(team, "rawScore"), players: Vec::new() };
        let mut teams: BTreeMap<&str, Side> =
            list("teams").filter_map(|team| Some((team["team"].as_str()?, without_players(team)))).collect();
        for player in players {
            if let Some(team) = player["team"].as_str().and_then(|name| teams.get_mut(name)) {
                team.players.push(participant(player));
            }
        }
        teams.into_values().filter(|team| !team.players.is_empty()).collect()
    } else {
        let alone = |player| Side { result: number(player, "normalizedScore"), players: vec![participant(player)] };
        players.map(alone).collect()
    };
    if sides.len() < 2 { Vec::new() } else { sides }
}

/// The ratings that players leave a match with, given each side's result and the ratings that its players came with.
/// Equal results are draws. With fewer than two sides, the ratings stay as they were.
pub fn after_match(sides: &[(f64, Vec<Rating>)]) -> Vec<Vec<Rating>> {
    if sides.len() < 2 {
        return sides.iter().map(|(_, ratings)| ratings.clone()).collect();
    }

    let mut lineups = Vec::with_capacity(sides.len());
    for (result, ratings) in sides {
        let place = 1 + sides.iter().filter(|(other, _)| other > result).count();
        let ratings = ratings.iter().map(|rating| WengLinRating { rating: rating.mu, uncertainty: rating.sigma });
        lineups.push((ratings.collect::<Vec<_>>(), MultiTeamOutcome::new(place)));
    }

    let lineups: Vec<Lineup<'_>> = lineups.iter().map(|(ratings, place)| (ratings.as_slice(), *place)).collect();
    let rating = |after: WengLinRating| Rating { mu: after.rating, sigma: after.uncertainty };
    update(&lineups).into_iter().map(|side| side.into_iter().map(rating).collect()).collect()
}

fn participant(player: &Value) -> Participant {
    Participant {
        player_id: player["playerId"].as_str().unwrap_or_default().to_owned(),
        display_name: player["displayName"].as_str().map(str::to_owned),
        rank: number(player, "rank") as u32,
        normalized_score: number(player, "normalizedScore"),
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
