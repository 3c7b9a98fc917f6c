//! What holds for every report: any mode, one player or several, ties, zeros, negatives, leavers and gaps.

use matchspool_scoring::{Privacy, Report, ratings};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::{read, score};

const MODES: &[&str] = &[
    "GT_RACING",
    "GT_SPRINT",
    "GT_SINGLE_PLAYER",
    "GT_RACING_DM",
    "GT_TEAM_RACING",
    "GT_TEAM_RACING_DM",
    "GT_ELIMINATION",
    "GT_LCS",
    "GT_DERBY",
    "GT_DEATHMATCH",
    "GT_TEAM",
    "GT_CTF",
    "GT_CTF4",
    "GT_DOMINATION",
    "GT_KOTH",
    "GT_OTHER",
];
const METRICS: &[&str] = &[
    "rawScore",
    "damageDealt",
    "damageTaken",
    "frags",
    "returns",
    "carrierKills",
    "assistCount",
    "contestedEvents",
    "objectiveDamage",
    "relaySegments",
    "survivalTime",
    "completedLaps",
    "lapsAtElim",
    "bestLap",
    "totalTime",
    "position",
    "elimOrder",
    "startReaction",
    "boostUsage",
    "warningResponses",
    "knockouts",
    "ringOuts",
    "armorIntegrity",
    "deaths",
    "accuracy",
    "streaks",
    "powerupUptime",
    "escortTime",
    "captures",
    "controlTicks",
    "maxHealth",
    "timePlayed",
];
const SETTINGS: &[&str] = &["fraglimit", "capturelimit", "maxOpponents", "g_maxBoostMs", "totalControlTicks"];

fn numbers(keys: &'static [&'static str]) -> impl Strategy<Value = Value> {
    let number =
        prop_oneof![4 => (-2..4).prop_map(f64::from), 2 => -1e3..1e6, 1 => select(&[1e15, -1e15, 5e-324, -0.0][..])];
    prop::collection::btree_map(select(keys), number, 0..keys.len()).prop_map(|numbers| json!(numbers))
}

fn report() -> impl Strategy<Value = Value> {
    let team = prop::option::of(select(&["red", "RED", "blue", "Owls", "owls"][..]));
    let players = prop::collection::vec((numbers(METRICS), team, any::<bool>()), 1..7);

    (select(MODES), players, numbers(SETTINGS), prop::option::of(0..9_999)).prop_map(|(mode, players, settings, duration)| {
        let players = players.into_iter().enumerate().map(|(id, (mut player, team, left))| {
            (player["playerId"], player["team"], player["leftEarly"]) = (json!(id), json!(team), json!(left));
            player
        });
        json!({"matchId": "m", "mode": mode, "settings": settings, "duration": duration, "players": players.collect::<Vec<_>>()})
    })
}

/// JSON has no NaN or infinity, so either would show as a null.
fn assert_in_range(key: &str, value: &Value) {
    match value {
        Value::Object(fields) => fields.iter().for_each(|(key, value)| assert_in_range(key, value)),
        Value::Array(items) => items.iter().for_each(|item| assert_in_range(key, item)),
        _ if ["normalized", "normalizedScore", "value", "contribution"].contains(&key) => {
            assert!(value.as_f64().is_some_and(|value| (0.0..=1.0).contains(&value)), "{key} is {value}");
        }
        _ => assert!(!value.is_null() || key == "damageDealt", "{key} is null"),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(200) })]

    #[test]
    fn scores_stay_between_0_and_1_and_are_the_sum_of_their_parts(report in report()) {
        let scored = score(&report);
        assert_in_range("", &scored);

        for player in scored["players"].as_array().unwrap() {
            let parts = player["scoreParts"].as_array().unwrap().iter().map(|part| part["contribution"].as_f64().unwrap());
            prop_assert!((parts.sum::<f64>() - player["normalizedScore"].as_f64().unwrap()).abs() < 1e-9);
        }
        prop_assert!(ratings::rate(&scored, true, |_| None).iter().all(|change| change.after.ordinal().is_finite()));
    }

    #[test]
    fn the_order_of_players_changes_nothing(report in report(), turn in 0..7usize) {
        let mut shuffled = report.clone();
        let players = shuffled["players"].as_array_mut().unwrap();
        let turn = turn % players.len();
        players.reverse();
        players.rotate_left(turn);

        prop_assert_eq!(score(&shuffled), score(&report));
    }

    #[test]
    fn storing_a_report_changes_nothing(report in report()) {
        let report = read(&report);
        prop_assert_eq!(Report::parse(&report.to_json(), &Privacy::new("default")).unwrap(), report);
    }

    #[test]
    fn a_damaged_report_is_read_or_refused(at in any::<prop::sample::Index>(), damage in "[-0-9ePT\"{}\\[\\],é]{0,6}") {
        let mut bytes = include_bytes!("../../../../examples/reports/q3rally.json").to_vec();
        let at = at.index(bytes.len());
        bytes.splice(at..=at, damage.bytes());

        match Report::parse(&bytes, &Privacy::new("default")) {
            Ok(report) => prop_assert_eq!(Report::parse(&report.to_json(), &Privacy::new("default")), Ok(report)),
            Err(error) => prop_assert!(!error.errors().is_empty()),
        }
    }
}
