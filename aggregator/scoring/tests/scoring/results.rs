//! Who won, as apart from who played best.

use matchspool_scoring::{Rules, ratings::sides};
use serde_json::{Value, json};

use crate::{finish, player, read, score, warning_codes};

/// Ada plays best by far, and `ada`, `bo` and `top` add the game's own result.
fn duel(mode: &str, ada: Value, bo: Value, top: Value) -> Value {
    let extended = |mut base: Value, more: Value| {
        base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        base
    };
    let ada = extended(json!({"guid": "G-ADA", "displayName": "Ada", "frags": 30, "deaths": 0, "knockouts": 1}), ada);
    let bo = extended(json!({"guid": "G-BO", "displayName": "Bo", "frags": 1, "deaths": 30, "knockouts": 0}), bo);
    extended(json!({"matchId": "m", "mode": mode, "players": [ada, bo]}), top)
}

fn verdict(scored: &Value) -> (&str, &str) {
    (finish(scored)[0].1, scored["decidedBy"].as_str().unwrap())
}

#[test]
fn the_games_own_result_goes_before_rank() {
    let none = || json!({});
    for (mode, ada, bo, top, expected) in [
        ("GT_DEATHMATCH", none(), none(), none(), ("Ada", "rank")),
        ("GT_DEATHMATCH", json!({"rawScore": 0}), json!({"rawScore": 0}), none(), ("Ada", "rank")),
        ("GT_DEATHMATCH", json!({"rawScore": -5}), json!({"rawScore": -1}), none(), ("Bo", "score")),
        ("GT_DEATHMATCH", json!({"position": 2}), json!({"position": 1}), none(), ("Bo", "position")),
        ("GT_DERBY", json!({"elimOrder": 1}), none(), none(), ("Bo", "elimOrder")),
        ("GT_DERBY", json!({"survivalTime": 5000}), json!({"survivalTime": 6000}), none(), ("Bo", "survivalTime")),
        ("GT_DERBY", json!({"position": 1}), none(), json!({"winner": "Bo"}), ("Bo", "winner")),
        ("GT_DERBY", none(), none(), json!({"winner": "G-BO"}), ("Bo", "winner")),
    ] {
        let scored = score(&duel(mode, ada, bo, top));

        assert_eq!(verdict(&scored), expected, "{scored}");
        assert_eq!(player(&scored, "Ada")["rank"], 1);
        assert!(!scored.to_string().contains("G-BO"));
    }
}

#[test]
fn teams_go_by_a_named_winner_then_positions_then_scores() {
    let teams = |red: Value, blue: Value| json!({"teams": [red, blue]});
    let scores = teams(json!({"team": "red", "rawScore": 1}), json!({"team": "blue", "rawScore": 2}));
    let positions = teams(json!({"team": "red", "rawScore": 9, "position": 2}), json!({"team": "blue", "position": 1}));
    for (mode, top, expected) in [
        ("GT_TEAM", json!({}), ("Ada", "rank")),
        ("GT_TEAM", scores.clone(), ("Bo", "teamScore")),
        ("GT_TEAM", positions, ("Bo", "teamPosition")),
        ("GT_TEAM", json!({"winner": "BLUE"}), ("Bo", "winner")),
        ("GT_TEAM", json!({"winner": "Bo"}), ("Bo", "winner")),
        ("GT_ELIMINATION", scores.clone(), ("Bo", "teamScore")),
        ("GT_NEVER_SEEN", scores.clone(), ("Bo", "teamScore")),
        ("GT_DEATHMATCH", scores, ("Ada", "rank")),
    ] {
        let scored = score(&duel(mode, json!({"team": "red"}), json!({"team": "blue"}), top));

        assert_eq!(verdict(&scored), expected, "{scored}");
        assert_eq!(scored["teamMode"], mode != "GT_DEATHMATCH");
    }
}

#[test]
fn equal_scores_of_teams_are_a_draw() {
    let teams = json!({"teams": [{"team": "red", "rawScore": 0}, {"team": "blue", "rawScore": 0}], "winner": "draw"});
    let scored = score(&duel("GT_CTF", json!({"team": "red"}), json!({"team": "blue"}), teams));

    assert_eq!((finish(&scored), warning_codes(&scored)), (vec![(1, "Ada"), (1, "Bo")], vec![]));
}

#[test]
fn a_winner_who_is_not_in_the_match_earns_a_warning() {
    for winner in [json!("Cy"), json!({"name": "Bo"})] {
        let scored = score(&duel("GT_DERBY", json!({}), json!({}), json!({"winner": winner})));

        assert_eq!((verdict(&scored), warning_codes(&scored)), (("Ada", "rank"), vec!["winner/unknown"]));
    }
}

#[test]
fn leaving_is_not_surviving() {
    let players = json!([{"name": "Out", "elimOrder": 1}, {"name": "Gone", "leftEarly": true}, {"name": "Last"}]);
    let scored = score(&json!({"matchId": "m", "mode": "GT_LCS", "players": players}));

    assert_eq!(finish(&scored), [(1, "Last"), (2, "Out"), (3, "Gone")]);
}

#[test]
fn a_rules_file_says_what_decides_its_modes() {
    let golf =
        "[metrics.strokes]\nlower_is_better = true\n[modes.GOLF]\ndecided_by = [\"strokes\"]\nweights = { frags = 1 }";
    let report = read(&duel("GOLF", json!({"strokes": 80}), json!({"strokes": 71}), json!({})));

    assert_eq!(verdict(&Rules::with_overrides(golf).unwrap().score(&report, 1).into_value()), ("Bo", "strokes"));
    let mistake = Rules::with_overrides(&golf.replace("[\"strokes", "[\"stroke")).unwrap_err().to_string();
    assert!(mistake.starts_with("line 4: `decided_by`"), "{mistake}");
}

fn of(mode: &str, players: Value, mut top: Value) -> Value {
    (top["matchId"], top["mode"], top["players"]) = ("m".into(), mode.into(), players);
    let scored = score(&top);
    assert_eq!(json!(Rules::builtin().warnings(&read(&top))), scored["warnings"]);
    scored
}

#[test]
fn equal_scores_and_a_named_draw_are_a_draw_whoever_played_best() {
    let ten = || json!({"rawScore": 10});
    let [red, blue] = [("red", 9), ("blue", 3)].map(|(team, score)| json!({"team": team, "rawScore": score}));
    for report in [
        duel("GT_TOURNAMENT", ten(), ten(), json!({})),
        duel("GT_DERBY", json!({}), json!({}), json!({"winner": "Draw"})),
        duel("GT_TEAM", red, blue, json!({"winner": "tie"})),
    ] {
        let scored = score(&report);

        assert_eq!((finish(&scored), warning_codes(&scored)), (vec![(1, "Ada"), (1, "Bo")], vec![]));
    }
}

#[test]
fn players_points_decide_between_teams_only_where_they_win_the_mode_or_with_a_warning() {
    let doubtful = || vec!["result/doubtful"];
    for (mode, ada, top, expected, warnings) in [
        ("GT_TEAM", json!({}), json!({}), ("Bo", "teamScore"), vec![]),
        ("GT_CTF", json!({"captures": 3}), json!({}), ("Ada", "captures"), vec![]),
        ("GT_AUTOBALL", json!({"autoballGoals": 1}), json!({}), ("Ada", "autoballGoals"), vec![]),
        ("GT_TEAM_RACING", json!({"position": 1}), json!({}), ("Ada", "position"), vec![]),
        ("GT_BOMB", json!({}), json!({}), ("Bo", "teamScore"), doubtful()),
        ("GT_CTF", json!({}), json!({"teams": [{"team": "red", "rawScore": 3}]}), ("Ada", "teamScore"), doubtful()),
        (
            "GT_CTF",
            json!({}),
            json!({"teams": [{"team": "red", "score": 3}, {"team": "blue", "score": 0, "won": false}]}),
            ("Ada", "teamScore"),
            vec!["metrics/unknown"],
        ),
        ("GT_ELIMINATION", json!({}), json!({"winner": "red"}), ("Ada", "winner"), vec![]),
        ("GT_DEATHMATCH", json!({}), json!({"winner": "red"}), ("Bo", "score"), doubtful()),
    ] {
        let mut ada: Value = ada;
        (ada["name"], ada["team"], ada["rawScore"]) = ("Ada".into(), "red".into(), 10.into());
        let scored = of(mode, json!([ada, {"name": "Bo", "team": "blue", "rawScore": 12}]), top);

        assert_eq!((verdict(&scored), warning_codes(&scored)), (expected, warnings), "{scored}");
    }
}

#[test]
fn a_last_second_switch_takes_no_points_along() {
    let players = json!([
        {"name": "Ada", "team": "red", "rawScore": 5},
        {"name": "Bo", "team": "blue", "rawScore": 3},
        {"name": "Cy", "team": "red", "rawScore": 10, "timeOnTeams": {"blue": 598_000, "red": 2000}},
    ]);
    let scored = of("GT_TEAM", players, json!({"duration": 600_000}));

    assert_eq!([&scored["teams"][0]["team"], &scored["teams"][0]["rawScore"]], [&json!("blue"), &json!(13)]);
    assert_eq!(["Ada", "Bo", "Cy"].map(|name| &player(&scored, name)["resultPlace"]), [2, 1, 1]);
}

#[test]
fn times_that_cannot_be_used_and_players_without_a_team_earn_a_warning() {
    for (cy, code, cause) in [
        (json!({"team": "red", "timeOnTeams": {"2": 598_000, "1": 2000}}), "metrics/invalid", "none of the match's"),
        (json!({"team": "red", "timePlayed": 2000}), "metrics/invalid", "needs the match's `duration`"),
        (json!({}), "result/doubtful", "without a `team`"),
        (json!({"team": "red", "rank": 1}), "rank/ignored", "call it `position`"),
    ] {
        let mut cy: Value = cy;
        cy["name"] = "Cy".into();
        let scored =
            of("GT_TEAM", json!([{"name": "Ada", "team": "red"}, {"name": "Bo", "team": "blue"}, cy]), json!({}));

        assert_eq!((warning_codes(&scored), scored["teams"].as_array().unwrap().len()), (vec![code], 2));
        assert!(scored["warnings"][0]["detail"].as_str().unwrap().contains(cause), "{scored}");
    }
}

#[test]
fn leaving_earns_no_win() {
    let by_points = json!([{"name": "Gone", "rawScore": 6, "leftEarly": true}, {"name": "Ada", "rawScore": 5}, {"name": "Bo", "rawScore": 4}]);
    assert_eq!(finish(&of("GT_DEATHMATCH", by_points, json!({}))), [(1, "Ada"), (2, "Gone"), (3, "Bo")]);

    let all_out = json!([
        {"name": "Ada", "elimOrder": 2, "survivalTime": 60_000},
        {"name": "Gone", "leftEarly": true, "survivalTime": 5000},
        {"name": "Bo", "elimOrder": 1, "survivalTime": 50_000},
    ]);
    assert_eq!(finish(&of("GT_LCS", all_out, json!({}))), [(1, "Ada"), (2, "Bo"), (3, "Gone")]);

    let untimed = of("GT_LCS", json!([{"name": "Bo", "elimOrder": 1}, {"name": "Gone", "leftEarly": true}]), json!({}));
    assert_eq!((finish(&untimed)[0], warning_codes(&untimed)), ((1, "Gone"), vec!["result/doubtful"]));
}

#[test]
fn a_race_without_positions_goes_by_time_and_positions_from_0_are_told_despite_gaps_and_ties() {
    let zero_based = || vec!["position/zero-based"];
    for (positions, expected, warnings) in [
        (json!([]), [1, 2, 3], vec![]),
        (json!([0, 1, 3]), [1, 2, 3], zero_based()),
        (json!([0, 1, 255]), [1, 2, 3], zero_based()),
        (json!([0, 0, 2]), [1, 1, 3], zero_based()),
        (json!([0, 2, 3]), [3, 1, 2], zero_based()),
    ] {
        let racer = |number: usize| {
            let (time, best_lap) = (240_000 + number * 1000, 59_000 - number * 2000);
            json!({"name": number.to_string(), "position": positions[number], "completedLaps": 4, "totalTime": time, "bestLap": best_lap})
        };
        let scored = of("GT_RACING", (0..3).map(racer).collect(), json!({}));

        assert_eq!(["0", "1", "2"].map(|name| &player(&scored, name)["resultPlace"]), expected, "{positions}");
        assert_eq!(warning_codes(&scored), warnings, "{positions}");
    }
}

#[test]
fn a_named_winner_leaves_a_short_stay_its_small_share() {
    let players = json!([{"name": "Ada", "rawScore": 5}, {"name": "Late", "rawScore": 0, "timePlayed": 6000}]);
    let scored = of("GT_DEATHMATCH", players, json!({"winner": "Ada", "duration": 600_000}));

    assert_eq!(Vec::from_iter(sides(&scored, false).iter().map(|side| side.players[0].share)), [1.0, 0.01]);
}

#[test]
fn voided_is_a_flag_however_it_is_typed() {
    for (typed, read, warnings) in
        [(json!("true"), json!(true), vec![]), (json!("maybe"), Value::Null, vec!["report/repaired"])]
    {
        let scored = of("GT_DEATHMATCH", json!([{"name": "Ada"}]), json!({"voided": typed}));

        assert_eq!((&scored["voided"], warning_codes(&scored)), (&read, warnings));
    }
}
