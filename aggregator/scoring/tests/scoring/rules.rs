//! Rules files.

use matchspool_scoring::Rules;
use serde_json::{Value, json};

use crate::{player, race, read, warning_codes};

const BATTLE_ROYALE: &str = include_str!("../../../../examples/rules/battle-royale.toml");

fn squads() -> Value {
    serde_json::from_str(include_str!("../../../../examples/reports/battle-royale.json")).unwrap()
}

fn score_by(rules: &str, report: &Value) -> Value {
    Rules::with_overrides(rules).unwrap().score(&read(report), 1).into_value()
}

#[test]
fn the_battle_royale_example_scores_another_game() {
    let scored = score_by(BATTLE_ROYALE, &squads());

    // 8 + 4 + 3 + 2 + 1 for the solo metrics, then 4 × 0.75 + 2 × 0.25 + 1 × 0.75, out of 25.
    assert_eq!(player(&scored, "Ada")["normalizedScore"], 0.89);
    assert_eq!(player(&scored, "Bo")["timeSurvived"], json!({"raw": "PT15M0.000S", "normalized": 0.75}));
    assert_eq!(player(&scored, "Bo")["metresTravelled"], json!({"raw": 3300}));
    assert_eq!(scored["teams"][0]["objectives"], json!({"revives": 3}));
    assert_eq!(warning_codes(&scored), [""; 0]);
}

#[test]
fn a_changed_weight_reaches_the_modes_that_extend_it() {
    let mut sprint = race();
    sprint["mode"] = "GT_SPRINT".into();
    let scored = score_by("[modes.gt_racing.weights]\nposition = 0\ntotalTime = 0\nbestLap = \"50\"", &sprint);

    assert_eq!(scored["players"][0]["displayName"], "Bo");
    assert_eq!(scored["players"][0]["scoreParts"].as_array().unwrap().len(), 3);
}

#[test]
fn the_version_follows_the_meaning_and_not_the_spelling() {
    let version = |text: &str| Rules::with_overrides(text).unwrap().version().to_owned();

    assert_eq!(version("# nothing"), Rules::builtin().version());
    assert_ne!(version(BATTLE_ROYALE), Rules::builtin().version());
    assert_eq!(version(BATTLE_ROYALE), version(&format!("\u{feff}\n{}", BATTLE_ROYALE.replace('\n', "\r\n"))));
}

#[test]
fn a_bad_value_of_a_files_own_metric_is_warned_of() {
    let mut report = squads();
    report["players"][0]["revives"] = "many".into();

    assert_eq!(warning_codes(&score_by(BATTLE_ROYALE, &report)), ["metrics/invalid"]);
}

#[test]
fn a_mistake_is_reported_with_its_line() {
    let cases = [
        ("\n[metrics.a\n", 2, "]"),
        ("[metrics.a]\nkind = \"ratoi\"", 2, "ratoi"),
        ("[metrics.a]\n\nlower = true", 3, "lower"),
        ("[metrics.a]\nof = [\"maximum\"]", 2, "maximum"),
        ("\n[metrics.a]\nkind = \"place\"\nof = [3]", 2, "only for the kind ratio"),
        ("\n[metrics.a]\nkind = \"team_share\"\nfrom = [\"b\"]", 2, "`b` is not a metric"),
        ("\n[metrics.rank]", 2, "field of every player"),
        ("[modes.A.weights]\nscore = 1\nfrgs = 1", 3, "`frgs`"),
        ("[modes.A.weights]\nFrags = 1", 2, "did you mean `frags`"),
        ("[modes.GT_TEAM.weights]\n\nscore = -1", 3, "from 0"),
        ("[modes.A.weights]\nscore = nan", 2, "from 0"),
        ("\n[modes.A]\nextends = \"B\"", 2, "`B`"),
        ("\n\n[modes.GT_RACING]\nextends = \"GT_SPRINT\"", 3, "circle"),
        ("\n[modes.A]\nweights = { teamScoreFraction = 1 }", 2, "team = true"),
        ("\nversion = 2", 2, "version 1"),
    ];

    for (text, line, hint) in cases {
        let error = Rules::with_overrides(text).unwrap_err();
        assert_eq!(error.mistakes()[0].line, line, "{text}: {error}");
        assert!(error.to_string().contains(hint), "{text}: {error}");
    }
}
