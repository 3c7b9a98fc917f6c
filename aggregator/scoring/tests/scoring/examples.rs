//! Cases for every mode: a random report, and each player's values as a second implementation of the formulas gave them.

use matchspool_scoring::{Privacy, Report};
use serde_json::Value;

use crate::{player, read, score};

fn cases() -> Vec<Value> {
    serde_json::from_str(include_str!("examples.json")).unwrap()
}

#[test]
fn every_worked_case_gives_exactly_its_values() {
    assert_eq!(cases().len(), 30);

    for case in cases() {
        let scored = score(&case["report"]);
        for (name, expected) in case["expected"].as_object().unwrap() {
            let player = player(&scored, name);
            let at = format!("{} {name}", scored["matchId"]);

            for (metric, expected) in expected.as_object().unwrap() {
                let found = player[metric].get("normalized").unwrap_or(&player[metric]).as_f64();
                let close = found.is_some_and(|found| (found - expected.as_f64().unwrap()).abs() < 1e-6);
                assert!(close, "{at} {metric}: {found:?}, not {expected}");
            }
            for (metric, value) in player.as_object().unwrap() {
                assert!(value.get("normalized").is_none() || expected.get(metric).is_some(), "{at} has {metric}");
            }
        }
    }
}

#[test]
fn every_worked_case_survives_storage() {
    for case in cases() {
        let mut report = read(&case["report"]);
        report.warn("match/conflict", "seen before");

        assert_eq!(Report::parse(&report.to_json(), &Privacy::new("another")).unwrap(), report);
    }
}
