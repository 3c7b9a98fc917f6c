//! Ratings.

use matchspool_scoring::ratings::{Rating, RatingChange, rate};
use serde_json::{Value, json};

use crate::score;

fn rated(mode: &str, players: Vec<Value>, include_bots: bool) -> Vec<RatingChange> {
    rate(&score(&json!({"matchId": "m", "mode": mode, "players": players})), include_bots, |_| None)
}

fn ladder(scores: impl IntoIterator<Item = i32>) -> Vec<Value> {
    scores.into_iter().enumerate().map(|(id, score)| json!({"playerId": id, "rawScore": score})).collect()
}

#[test]
fn a_duel_between_newcomers_moves_both_by_the_published_amount() {
    let changes = rated("GT_DEATHMATCH", ladder([3, 1]), false);

    // σ² ÷ c × ½, with c = √(2σ² + 2β²), σ = 25/3 and β = 25/6.
    assert!((changes[0].after.mu - 27.635_231).abs() < 1e-6 && (changes[1].after.mu - 22.364_769).abs() < 1e-6);
    assert!(changes.iter().all(|change| change.after.sigma < change.before.sigma));
    assert_eq!([changes[0].rank, changes[1].rank], [1, 2]);
}

#[test]
fn a_draw_draws_ratings_together() {
    let scored = score(&json!({"matchId": "m", "mode": "GT_DEATHMATCH", "players": ladder([2, 2])}));
    let favourite = scored["players"][0]["playerId"].clone();

    let changes = rate(&scored, false, |id| (favourite == id).then_some(Rating { mu: 35.0, sigma: 4.0 }));

    assert!(changes[0].after.mu < 35.0 && changes[1].after.mu > 25.0);
}

#[test]
fn a_team_wins_and_loses_as_one() {
    let member = |name: &str, team: &str, score: i32| json!({"displayName": name, "team": team, "rawScore": score});
    let players = vec![member("star", "red", 9), member("r", "red", 0), member("b", "blue", 5), member("c", "blue", 5)];

    let changes = rated("GT_TEAM", players, false);

    assert_eq!(changes.len(), 4);
    for change in changes {
        let is_blue = matches!(change.display_name.as_deref(), Some("b" | "c"));
        assert_eq!(change.after.mu > 25.0, is_blue);
    }
}

#[test]
fn bots_are_left_out_unless_asked_for() {
    let mut players = ladder([3, 1]);
    players[1]["isBot"] = true.into();

    assert_eq!(rated("GT_DEATHMATCH", players.clone(), false), []);
    assert_eq!(rated("GT_DEATHMATCH", players, true).len(), 2);
}

#[test]
fn a_large_lobby_counts_like_one_of_eight() {
    let (small, large) = (rated("GT_DEATHMATCH", ladder(1..=8), false), rated("GT_DEATHMATCH", ladder(1..=100), false));

    assert!((large[0].after.mu - small[0].after.mu).abs() < 1e-9);
    assert!((large[0].after.sigma - small[0].after.sigma).abs() < 1e-9);
    assert!(large.is_sorted_by(|a, b| a.after.ordinal() > b.after.ordinal()));
}
