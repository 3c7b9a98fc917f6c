//! The arithmetic of ratings: Weng and Lin's update under the Bradley-Terry model, in which every side meets every other.
//!
//! It uses only operations that give the same bits on every platform, so that the replicas of a cluster agree.

use serde::{Deserialize, Serialize};

/// OpenSkill's defaults. `BETA` is how far a performance strays from a skill, and `TAU` how far a skill may have
/// drifted since the match before. `KAPPA` is the least part of a variance that one match leaves.
const MU: f64 = 25.0;
const SIGMA: f64 = MU / 3.0;
const BETA: f64 = MU / 6.0;
const TAU: f64 = MU / 300.0;
const KAPPA: f64 = 0.0001;

/// The method counts a match as a duel with every other side, so a lobby of 100 would move a rating 99 duels' worth
/// and leave no uncertainty to learn with. A match with more opponents than this counts as this many duels.
const MAX_DUELS: f64 = 7.0;

/// A belief about a player's skill.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub struct Rating {
    /// The most likely skill.
    pub mu: f64,
    /// The standard deviation around it.
    pub sigma: f64,
}

/// One match as the method sees it: sides with results, and players who count for them by their share of the time.
#[derive(Clone, Debug, Default)]
pub struct Contest {
    results: Vec<f64>,
    stakes: Vec<Stake>,
}

/// A player's part in a side.
#[derive(Clone, Copy, Debug)]
struct Stake {
    player: usize,
    side: usize,
    share: f64,
}

/// A side's strength, and what its duels have told of that.
#[derive(Clone, Copy, Default)]
struct Lineup {
    /// For how much of the match the side had anyone on it, from 0 to 1.
    presence: f64,
    mu: f64,
    variance: f64,
    /// The change of `mu` and the shrinking of `variance`, each as a multiple of `variance`.
    shift: f64,
    shrinkage: f64,
}

impl Rating {
    /// The skill that the player very likely has at least, `mu − 3 sigma`. Sort a leaderboard by this.
    pub fn ordinal(&self) -> f64 {
        self.mu - 3.0 * self.sigma
    }
}

impl Default for Rating {
    fn default() -> Self {
        Self { mu: MU, sigma: SIGMA }
    }
}

impl Contest {
    /// Adds a side, and returns its number. A higher `result` is better, and equal ones are a draw.
    pub fn add_side(&mut self, result: f64) -> usize {
        self.results.push(result);
        self.results.len() - 1
    }

    /// Has a player count for a side by a `share` of the match, from 0 to 1. `player` is their index in the ratings
    /// that [`rate`](Self::rate) is given. One player can count for several sides.
    pub fn add_player(&mut self, player: usize, side: usize, share: f64) {
        if side < self.results.len() && share > 0.0 {
            self.stakes.push(Stake { player, side, share: share.min(1.0) });
        }
    }

    /// The ratings that players leave the match with. Unless two sides have players, they stay as they were.
    pub fn rate(&self, before: &[Rating]) -> Vec<Rating> {
        self.rate_with_tau(before, TAU)
    }

    /// Like [`rate`](Self::rate), with another `tau`: the uncertainty that each player gains before the match.
    pub fn rate_with_tau(&self, before: &[Rating], tau: f64) -> Vec<Rating> {
        let variance_of = |rating: &Rating| rating.sigma * rating.sigma + tau * tau;
        let stakes = || self.stakes.iter().filter_map(|stake| Some((stake, before.get(stake.player)?)));

        let mut lineups = vec![Lineup::default(); self.results.len()];
        for (stake, _) in stakes() {
            let presence = &mut lineups[stake.side].presence;
            *presence = (*presence + stake.share).min(1.0);
        }
        // A side that was there for half of the match was as strong as ever in that half, and its duels count half.
        for (stake, rating) in stakes() {
            let lineup = &mut lineups[stake.side];
            let weight = stake.share / lineup.presence;
            lineup.mu += weight * rating.mu;
            lineup.variance += weight * weight * variance_of(rating);
        }
        if !self.hold_duels(&mut lineups) {
            return before.to_vec();
        }

        let mut changes: Vec<Option<(f64, f64)>> = vec![None; before.len()];
        for (stake, _) in stakes() {
            let lineup = &lineups[stake.side];
            let weight = stake.share / lineup.presence;
            let (shift, shrinkage) = changes[stake.player].get_or_insert_default();
            *shift += weight * lineup.shift;
            *shrinkage += weight * weight * lineup.shrinkage;
        }
        let after = before.iter().zip(changes).map(|(rating, change)| {
            let Some((shift, shrinkage)) = change else { return *rating };
            let variance = variance_of(rating);
            let remaining = (1.0 - variance * shrinkage).max(KAPPA);
            Rating { mu: rating.mu + variance * shift, sigma: (variance * remaining).sqrt() }
        });
        after.collect()
    }

    /// Has every side meet every other, and says whether there were two to meet.
    fn hold_duels(&self, lineups: &mut [Lineup]) -> bool {
        let fielded: Vec<usize> = (0..lineups.len()).filter(|&side| lineups[side].presence > 0.0).collect();
        let deviations: Vec<f64> = lineups.iter().map(|lineup| lineup.variance.sqrt()).collect();
        let opponents = fielded.len().saturating_sub(1);
        let lobby_weight = (MAX_DUELS / opponents as f64).min(1.0);

        for (count, &first) in fielded.iter().enumerate() {
            for &second in &fielded[count + 1..] {
                let (one, other) = (lineups[first], lineups[second]);
                let per_spread = 1.0 / (one.variance + other.variance + 2.0 * BETA * BETA).sqrt();
                let expected = 1.0 / (1.0 + libm::exp((other.mu - one.mu) * per_spread));
                let actual = match self.results[first].partial_cmp(&self.results[second]) {
                    Some(std::cmp::Ordering::Greater) => 1.0,
                    Some(std::cmp::Ordering::Less) => 0.0,
                    _ => 0.5,
                };

                let weight = lobby_weight * one.presence.min(other.presence);
                let surprise = weight * (actual - expected) * per_spread;
                let information = weight * expected * (1.0 - expected) * per_spread * per_spread * per_spread;
                for (side, shift) in [(first, surprise), (second, -surprise)] {
                    lineups[side].shift += shift;
                    lineups[side].shrinkage += deviations[side] * information;
                }
            }
        }
        opponents > 0
    }
}
