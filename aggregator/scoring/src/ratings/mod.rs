//! Skill ratings across matches, by the Weng-Lin (OpenSkill) method.
//!
//! [`sides`] says who played against whom in a scored match, and a [`Contest`] is the arithmetic on that.

mod method;
mod sides;

use std::collections::HashMap;

use serde_json::Value;

pub use self::method::{Contest, Rating};
pub use self::sides::{Participant, Side, sides};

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
/// A match with fewer than two [`sides`] changes nothing, and the list is empty.
pub fn rate(scored: &Value, include_bots: bool, mut current: impl FnMut(&str) -> Option<Rating>) -> Vec<RatingChange> {
    let (mut contest, mut changes, mut numbers) = (Contest::default(), Vec::new(), HashMap::new());
    for side in sides(scored, include_bots) {
        let side_number = contest.add_side(side.result);
        for Participant { player_id, display_name, rank, normalized_score, share } in side.players {
            // A player who switched teams is on several sides, and has one rating.
            let number = *numbers.entry(player_id.clone()).or_insert_with(|| {
                let before = current(&player_id).unwrap_or_default();
                changes.push(RatingChange { player_id, display_name, rank, normalized_score, before, after: before });
                changes.len() - 1
            });
            contest.add_player(number, side_number, share);
        }
    }

    let before: Vec<Rating> = changes.iter().map(|change| change.before).collect();
    changes.iter_mut().zip(contest.rate(&before)).for_each(|(change, after)| change.after = after);
    changes
}

/// The ratings that players leave a match with, given each side's result and the ratings that its players came with.
/// Everyone played the whole match. Equal results are draws. With fewer than two sides, the ratings stay as they were.
pub fn after_match(sides: &[(f64, Vec<Rating>)]) -> Vec<Vec<Rating>> {
    let (mut contest, mut before) = (Contest::default(), Vec::new());
    for (result, ratings) in sides {
        let side = contest.add_side(*result);
        for rating in ratings {
            contest.add_player(before.len(), side, 1.0);
            before.push(*rating);
        }
    }
    let mut after = contest.rate(&before).into_iter();
    sides.iter().map(|(_, ratings)| after.by_ref().take(ratings.len()).collect()).collect()
}
