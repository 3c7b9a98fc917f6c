//! The dialect of Q3Rally's ladder reporter.

use matchspool_scoring::{Privacy, Report};
use serde_json::{Value, json};

use crate::{player, read, score, warning_codes};

fn team_race() -> Value {
    serde_json::from_str(include_str!("../../../../examples/reports/q3rally.json")).unwrap()
}

#[test]
fn a_race_is_translated() {
    let scored = score(&team_race());
    let (ada, crash) = (player(&scored, "Ada"), player(&scored, "Crash"));

    assert_eq!([&scored["startTime"], &scored["server"]["map"]], ["2026-03-02T20:00:00Z", "q3r_valley"]);
    assert_eq!([&ada["team"], &ada["car"], &crash["team"]], ["red", "sidepipe/red", "green"]);
    assert_eq!([&ada["totalTime"]["normalized"], &ada["completedLaps"]["normalized"]], [1.0, 1.0]);
    assert_eq!([&crash["totalTime"]["normalized"], &crash["bestLap"]["normalized"]], [0.0, 0.0]);
    assert_eq!(scored["players"].as_array().unwrap().len(), 3);
    assert_eq!(warning_codes(&scored), [""; 0]);

    for secret in ["203.0.113", "198.51.100", "A1B2C3D4", "5b1d6c0e"] {
        assert!(!scored.to_string().contains(secret), "{secret}");
    }
}

#[test]
fn it_is_translated_only_once() {
    let report = read(&team_race());

    assert!(report.is_q3rally());
    assert_eq!(Report::parse(&report.to_json(), &Privacy::new("default")).unwrap(), report);
}

#[test]
fn a_field_is_a_metric_only_in_modes_that_fill_it() {
    let in_mode = |mode: &str| {
        let mut report = team_race();
        report["mode"] = mode.into();
        report["players"][0]["kills"] = 9.into();
        score(&report)
    };

    for (mode, absent) in [("GT_DEATHMATCH", "frags"), ("GT_DEATHMATCH", "bestLap"), ("GT_DOMINATION", "controlTicks")]
    {
        assert_eq!(player(&in_mode(mode), "Ada").get(absent), None);
    }
    let last_car = in_mode("GT_LCS");
    assert_eq!(["Ada", "Bo", "Crash"].map(|name| &player(&last_car, name)["rank"]), [1, 2, 3]);
}

#[test]
fn what_would_be_refused_is_repaired() {
    let mut report = team_race();
    report["matchId"] = "".into();
    report["duration"] = "PT-5S".into();
    report["players"][0]["position"] = "first".into();
    report["players"][2]["playerId"] = report["players"][1]["playerId"].clone();
    report["players"][3] = json!({"playerId": "", "guid": "", "name": "", "team": 77});
    let latin1: Vec<u8> = report.to_string().replace("Ada", "Zoë").chars().map(|c| c as u8).collect();

    let report = Report::parse(&latin1, &Privacy::new("default")).unwrap();

    assert_eq!(report.player_ids().collect::<std::collections::HashSet<_>>().len(), 4);
    assert_eq!(report.duration_ms(), Some(200_000));
    assert!(report.match_id().starts_with("q3rally-") && String::from_utf8(report.to_json()).unwrap().contains("Zoë"));
    assert_eq!(report.warnings().len(), 3, "{:?}", report.warnings());
    assert_eq!(Report::parse(&report.to_json(), &Privacy::new("default")).unwrap(), report);
}

#[test]
fn what_was_repaired_needs_no_repair_when_it_is_read_again() {
    let changes = [
        json!({"endEpoch": 1_772_481_000, "duration": "PT-5S", "durationSeconds": -5}),
        json!({"endEpoch": 1_872_481_000, "duration": null, "durationSeconds": 99_999_999}),
        json!({"players": [{"cleanName": "Ada", "score": 1, "sCore": 2}]}),
    ];
    for change in changes {
        let mut report = team_race();
        report.as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
        let report = read(&report);
        assert_eq!(Report::parse(&report.to_json(), &Privacy::new("default")).unwrap(), report);
        assert!(!report.warnings().is_empty(), "{change}");
    }
}
