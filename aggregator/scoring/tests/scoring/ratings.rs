//! Ratings.

use matchspool_scoring::ratings::{Rating, RatingChange, after_match, rate};
use serde_json::{Value, json};

use crate::score;

fn rated(mode: &str, players: Vec<Value>, include_bots: bool) -> Vec<RatingChange> {
    rate(&score(&json!({"matchId": "m", "mode": mode, "players": players})), include_bots, |_| None)
}

fn ladder(scores: impl IntoIterator<Item = i32>) -> Vec<Value> {
    scores.into_iter().enumerate().map(|(id, score)| json!({"playerId": id, "rawScore": score})).collect()
}

/// A side's place, and each of its players' `mu` and `sigma` before and after.
type Case = (f64, &'static [[f64; 4]]);

/// The figures are those of openskill.py 6.2.0, by `BradleyTerryFull` with its defaults.
#[test]
fn ratings_move_as_in_openskill() {
    const NEW: f64 = 25.0 / 3.0;
    #[rustfmt::skip]
    let matches: [&[Case]; 4] = [
        &[(1.0, &[[25.0, NEW, 27.635_389_493, 8.065_901_414]]), (2.0, &[[25.0, NEW, 22.364_610_507, 8.065_901_414]])],
        &[(2.0, &[[30.0, 0.5, 29.963_487_691, 0.506_876_045]]), (1.0, &[[20.0, 0.5, 20.036_512_309, 0.506_876_045]])],
        &[
            (1.0, &[[28.0, 4.0, 28.929_781_641, 3.989_391_969], [22.0, 7.0, 24.846_624_313, 6.938_835_434]]),
            (2.0, &[
                [31.0, 2.0, 30.767_252_058, 1.999_872_149],
                [25.0, NEW, 20.965_836_792, 8.198_260_497],
                [18.0, 6.0, 15.908_495_527, 5.950_200_116],
            ]),
        ],
        &[
            (1.0, &[[25.0, NEW, 35.173_943_426, 6.853_476_107]]),
            (2.0, &[[33.0, 3.0, 32.385_771_974, 2.964_953_281]]),
            (2.0, &[[27.0, 5.0, 27.170_638_454, 4.692_685_230]]),
            (4.0, &[[19.0, 1.5, 18.807_891_507, 1.499_943_205]]),
        ],
    ];

    for sides in matches {
        let before = |&[mu, sigma, ..]: &[f64; 4]| Rating { mu, sigma };
        let lineups: Vec<_> =
            sides.iter().map(|(place, players)| (-place, players.iter().map(before).collect())).collect();
        let after = after_match(&lineups).into_iter().flatten();
        for (found, [.., mu, sigma]) in after.zip(sides.iter().flat_map(|(_, players)| *players)) {
            assert!((found.mu - mu).abs() < 1e-8 && (found.sigma - sigma).abs() < 1e-8, "{found:?} in {sides:?}");
        }
    }
}

#[test]
fn a_veteran_can_still_move() {
    let duel = |[one, other]: [Rating; 2], result: f64| {
        let after = after_match(&[(result, vec![one]), (0.0, vec![other])]);
        [after[0][0], after[1][0]]
    };
    let veterans = (0..20_000).fold([Rating::default(); 2], |ratings, _| duel(ratings, 0.0));

    let after_a_streak = (0..20).fold(veterans, |ratings, _| duel(ratings, 1.0));

    assert!(veterans[0].sigma > 1.0 && after_a_streak[0].mu > veterans[0].mu + 2.0, "{after_a_streak:?}");
}

#[test]
fn a_player_counts_for_a_side_by_their_share_of_the_time() {
    let gain = |mut third: Value| {
        third["displayName"] = "Cy".into();
        let players =
            [json!({"displayName": "Ada", "team": "red"}), json!({"displayName": "Bo", "team": "blue"}), third];
        let teams = json!([{"team": "red", "rawScore": 5}, {"team": "blue", "rawScore": 0}]);
        let report =
            json!({"matchId": "m", "mode": "GT_TEAM", "duration": "PT10M", "teams": teams, "players": players});
        let changes = rate(&score(&report), false, |_| None);
        assert_eq!(changes.len(), 3);
        changes.iter().find(|change| change.display_name.as_deref() == Some("Cy")).unwrap().after.mu - 25.0
    };
    let (win, loss) = (gain(json!({"team": "red"})), gain(json!({"team": "blue"})));

    for last_minute_move in [
        json!({"team": "red", "timeOnTeams": {"BLUE": 598_000, "red": "PT2S"}}),
        json!({"team": "spectator", "timeOnTeams": {"blue": 598_000, "spectator": 2000}}),
        json!({"team": "blue", "leftEarly": true, "timePlayed": 598_000}),
    ] {
        assert!((gain(last_minute_move) - loss).abs() < 0.05);
    }
    assert!((0.0..0.05).contains(&gain(json!({"team": "red", "timePlayed": "PT2S"}))));
    assert!(gain(json!({"team": "red", "timeOnTeams": {"red": 300_000, "blue": 300_000}})).abs() < 1e-9);
    assert!(win > 0.0 && loss < -3.0);
}

#[test]
fn time_lessens_a_score_and_never_a_place() {
    let loss = |mode: &str, field: &str, [first, second]: [i32; 2], time_played: i32| {
        let players = [
            json!({"playerId": "a", field: first}),
            json!({"playerId": "b", field: second, "timePlayed": time_played}),
        ];
        let scored = score(&json!({"matchId": "m", "mode": mode, "duration": 600_000, "players": players}));
        25.0 - rate(&scored, false, |_| None)[1].after.mu
    };
    let whole = loss("GT_DEATHMATCH", "rawScore", [9, 0], 600_000);

    assert!((loss("GT_DEATHMATCH", "rawScore", [9, 0], 60_000) - whole / 10.0).abs() < 1e-9);
    assert_eq!(loss("GT_RACING", "position", [1, 2], 60_000), whole);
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
