//! Makes one match of two halves between which the teams swapped sides. It is told by the sides of the second half.
//!
//! A player's score runs on through both halves, and a team's starts again from 0.

use crate::game::{Play, Player};

/// Restates what `players` did in `first` by the final sides, and adds its team scores to `team_scores`.
///
/// It changes nothing unless the sides were swapped. Where the players do not show whether they were, as when all
/// of them left, `has_halves` decides.
pub(super) fn join(first: &Play, has_halves: bool, players: &mut [Player], team_scores: &mut [Option<i64>; 2]) {
    let earlier_players = first.roster.participants();
    let as_of_first_half = |player: &Player| earlier_players.iter().find(|it| it.joined_at == player.joined_at);
    let played_on = |player: &Player, earlier: &Player| {
        let is_still_playing = player.left_at.is_none() && !player.profile.spectating;
        is_still_playing || player.tally.seconds_played > earlier.tally.seconds_played
    };

    let in_both = players.iter().filter_map(|it| as_of_first_half(it).filter(|then| played_on(it, then)).zip(Some(it)));
    let sides = in_both.filter_map(|(earlier, player)| first.title.side(earlier.profile.team).zip(player.side));
    let lead_of_swapped: i64 = sides.map(|(before, after)| if before == after { -1 } else { 1 }).sum();
    if lead_of_swapped < 0 || (lead_of_swapped == 0 && !has_halves) {
        return;
    }

    for player in players {
        let Some(earlier) = as_of_first_half(player) else { continue };
        if !played_on(player, earlier) {
            player.side = first.title.side(earlier.profile.team).map(other);
        }
        let (first_half, both) = (earlier.tally.seconds_on_side, player.tally.seconds_on_side);
        let second_half = |side: usize| both[side].saturating_sub(first_half[side]);
        player.tally.seconds_on_side = [0, 1].map(|side| second_half(side).saturating_add(first_half[other(side)]));
    }

    for (side, score) in team_scores.iter_mut().enumerate() {
        if let Some(earlier) = first.team_scores[other(side)] {
            *score = Some(score.unwrap_or(0) + i64::from(earlier));
        }
    }
}

fn other(side: usize) -> usize {
    usize::from(side == 0)
}
