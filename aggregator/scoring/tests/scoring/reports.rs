//! Reading reports, and the shape of a scored match.

use matchspool_scoring::{Privacy, Report};
use serde_json::{Value, json};

use crate::{player, race, read, score, warning_codes};

fn error_paths(report: Value) -> Vec<String> {
    let error = Report::from_value(report, &Privacy::new("default")).unwrap_err();
    error.errors().iter().map(|error| error.path.clone()).collect()
}

#[test]
fn the_manuals_worked_race_scores_as_it_says() {
    let scored = score(&race());
    let points = |name| (player(&scored, name)["normalizedScore"].as_f64().unwrap() * 19.0 * 1000.0).round() / 1000.0;

    assert_eq!(["Ada", "Bo", "Cy"].map(points), [18.645, 14.74, 3.8]);
    assert_eq!(
        player(&scored, "Cy")["bestLap"],
        json!({"raw": "PT1M0.000S", "normalized": 0.9, "ratioToBest": 1.111111111111})
    );
    assert_eq!(scored["duration"], "PT4M30.000S");
    assert_eq!(warning_codes(&scored), [""; 0]);
}

#[test]
fn every_error_is_reported_at_once() {
    let report = json!({"mode": [], "status": "over", "startTime": "2026-03-02T20:00:00", "duration": "P31D", "server": 5,
        "settings": {"fraglimit": "1,5"},
        "players": [{"playerId": "a", "frags": "PT5S"}, {"rawScore": 1e300}, {"playerId": "a", "bestLap": "1:02"}, 7],
        "teams": [{"rawScore": 1}], "events": [{"timestamp": "soon"}]});

    assert_eq!(
        error_paths(report),
        [
            "matchId",
            "mode",
            "status",
            "startTime",
            "duration",
            "server",
            "settings.fraglimit",
            "players[0].frags",
            "players[1].rawScore",
            "players[1].playerId",
            "players[2].bestLap",
            "players[2].playerId",
            "players[3]",
            "teams[0].team",
            "events[0].timestamp",
        ]
    );
}

#[test]
fn the_limits_are_1024_players_and_30_days() {
    let lobby = |size: usize| {
        json!({"matchId": "m", "mode": "x", "duration": "P30D",
        "players": (0..size).map(|id| json!({"playerId": id})).collect::<Vec<_>>()})
    };

    assert_eq!(read(&lobby(1024)).player_ids().count(), 1024);
    assert_eq!(error_paths(lobby(1025)), ["players"]);
    assert_eq!(error_paths(json!([])), ["$"]);
}

#[test]
fn a_report_as_people_save_it_reads_like_a_clean_one() {
    let mut clean = race();
    clean["players"][0]["team"] = "red".into();
    clean["players"][1]["displayName"] = "Zoë".into();
    let text = serde_json::to_string_pretty(&clean).unwrap();

    let saved = [
        format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(),
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        text.chars().map(|c| c as u8).collect(),
        text.replace("GT_RACING", " gt_Racing").replace("\"red\"", "\"RED\"").into_bytes(),
        text.replace(": 4", ": \"4\"").replace(": 500", ": \" 500 \"").replace("true", "\"True\"").into_bytes(),
        text.replace("playerId", "PlayerID").replace("bestLap", "best_lap").into_bytes(),
        text.replace("20:00:00Z", "21:00:00+01:00")
            .replace("\"PT57S\"", "{\"raw\": 57000, \"normalized\": 9}")
            .into_bytes(),
    ];
    for bytes in saved {
        assert_eq!(Report::parse(&bytes, &Privacy::new("default")).unwrap(), read(&clean));
    }
}

#[test]
fn ties_share_a_rank_and_spectators_have_none() {
    let scored = score(&json!({"matchId": "m", "mode": "GT_DEATHMATCH", "players": [
        {"displayName": "a", "rawScore": 1}, {"displayName": "b", "rawScore": 5}, {"displayName": "c", "rawScore": 5},
        {"displayName": "d", "rawScore": 9}, {"displayName": "e", "rawScore": 99, "team": "Spectator"}]}));

    let ranks: Vec<_> = scored["players"].as_array().unwrap().iter().map(|player| &player["rank"]).collect();
    assert_eq!(ranks, [1, 2, 2, 4]);
    assert_eq!(player(&scored, "d")["score"], json!({"raw": 9, "normalized": 1.0}));
}

#[test]
fn unknown_fields_and_modes_are_kept_with_a_warning() {
    let scored =
        score(&json!({"matchId": "m", "mode": "Tag", "players": [{"displayName": "a", "rawScore": 2, "tags": 7}]}));

    assert_eq!(warning_codes(&scored), ["mode/unknown", "metrics/unknown"]);
    assert_eq!([&scored["players"][0]["tags"], &scored["players"][0]["normalizedScore"]], [&json!(7), &json!(1.0)]);
}

#[test]
fn teams_sum_their_players_unless_the_report_says_otherwise() {
    let scored =
        score(&json!({"matchId": "m", "mode": "GT_CTF", "teams": [{"team": "Wolves", "rawScore": 9}], "players": [
        {"displayName": "a", "team": "WOLVES", "rawScore": 1, "captures": 2, "damageDealt": 10},
        {"displayName": "b", "team": "wolves", "rawScore": 1, "captures": 1, "damageDealt": 30},
        {"displayName": "c", "team": "Bears", "rawScore": 3}]}));

    assert_eq!(
        scored["teams"],
        json!([
        {"team": "Wolves", "resultPlace": 1, "rawScore": 9, "normalizedScore": 0.75, "damageDealt": 40, "objectives": {"captures": 3}},
        {"team": "Bears", "resultPlace": 2, "rawScore": 3, "normalizedScore": 0.25, "damageDealt": null, "objectives": {}}])
    );
}

#[test]
fn a_derby_derives_damage_efficiency() {
    let scored = score(&json!({"matchId": "m", "mode": "GT_DERBY", "players": [
        {"displayName": "a", "damageDealt": 50, "damageTaken": 100}, {"displayName": "b", "damageDealt": 5, "damageTaken": 0},
        {"displayName": "c", "damageDealt": 0, "damageTaken": 0}, {"displayName": "d", "damageEfficiency": 1}]}));

    let found = ["a", "b", "c", "d"].map(|name| player(&scored, name)["damageEfficiency"]["normalized"].as_f64());
    assert_eq!(found, [Some(0.46211715726), Some(1.0), Some(0.0), None]);
}

#[test]
fn a_time_in_seconds_is_warned_of() {
    let mut report = race();
    (report["startTime"], report["endTime"]) = (1_772_481_600.into(), 1_772_481_870.into());

    assert_eq!(warning_codes(&score(&report)), ["times/seconds"]);
}

#[test]
fn a_newer_stored_format_is_refused() {
    let error = Report::parse(br#"{"matchspoolFormat": 2}"#, &Privacy::new("default")).unwrap_err();

    assert!(error.to_string().contains("newer matchspool"), "{error}");
}
