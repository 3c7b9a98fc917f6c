//! Who won, as apart from who played best.

use matchspool_scoring::Rules;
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
