//! Reports of the kinds that real servers write, each of which is easy to get wrong.

use matchspool_scoring::{Privacy, Report, ratings};
use serde_json::{Value, json};

use crate::{finish, player, read, score, warning_codes};

macro_rules! case {
    ($name:literal) => {
        serde_json::from_str::<Value>(include_str!(concat!("cases/", $name, ".json"))).unwrap()
    };
}

fn names_by_rank(scored: &Value) -> Vec<&str> {
    scored["players"].as_array().unwrap().iter().map(|player| player["displayName"].as_str().unwrap()).collect()
}

/// Those whose rating the match raises.
fn gainers(scored: &Value) -> Vec<String> {
    let changes = ratings::rate(scored, false, |_| None).into_iter().filter(|it| it.after.mu > it.before.mu + 1e-9);
    let mut names: Vec<String> = changes.filter_map(|change| change.display_name).collect();
    names.sort();
    names
}

#[test]
fn a_q3rally_derby_goes_to_its_winner_and_then_by_survival() {
    let mut derby = case!("q3rally-derby");
    assert_eq!(names_by_rank(&score(&derby)), ["Winner", "Second", "FirstOut"]);

    // The last two cars can be stopped in the same frame.
    derby["players"][1]["survivalMs"] = 170_000.into();
    for mode in ["GT_DERBY", "GT_LCS"] {
        derby["mode"] = mode.into();
        assert_eq!(finish(&score(&derby)), [(1, "Winner"), (2, "Second"), (3, "FirstOut")]);
    }
}

#[test]
fn a_q3rally_team_race_goes_to_the_lowest_time() {
    let mut race = case!("q3rally-team-race-dm");
    assert_eq!((&score(&race)["teams"][0]["team"], gainers(&score(&race))), (&json!("red"), vec!["RedWinner".into()]));

    race["teamTimes"] = json!([0, 0, 148_500, 0, 0, 0]);
    assert_eq!(gainers(&score(&race)), ["BlueLoser"]);
    race["teamTimes"] = json!([0, 0, 0, 0, 0, 0]);
    assert_eq!(gainers(&score(&race)), ["RedWinner"]);
}

#[test]
fn q3rally_plays_king_of_the_hill_and_autoball_in_teams() {
    for mode in ["GT_KOTH", "GT_AUTOBALL"] {
        let mut report = case!("q3rally-koth");
        report["mode"] = mode.into();
        let scored = score(&report);

        assert_eq!(gainers(&scored), ["RedMate", "RedStar"]);
        assert_eq!(warning_codes(&scored), [""; 0]);
    }
}

#[test]
fn a_q3rally_report_that_was_stored_without_its_result_gains_it() {
    let mut stored: Value = serde_json::from_slice(&read(&case!("q3rally-derby")).to_json()).unwrap();
    stored["players"].as_array_mut().unwrap().iter_mut().for_each(|player| player["position"] = 0.into());

    assert_eq!(finish(&score(&stored)), [(1, "Winner"), (2, "Second"), (3, "FirstOut")]);
}

#[test]
fn fewer_laps_do_not_make_the_best_time() {
    let scored = score(&case!("retired"));

    assert_eq!(names_by_rank(&scored), (1..=11).map(|place| format!("P{place}")).collect::<Vec<_>>());
    assert_eq!(player(&scored, "P11")["totalTime"], json!({"raw": "PT1M40.000S", "normalized": 0.0}));
}

#[test]
fn positions_from_0_never_put_the_winner_last_in_silence() {
    let with = |change: Value| {
        let mut report = case!("zerobased");
        report["players"][0].as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
        let scored = score(&report);
        (finish(&scored)[0].1.to_owned(), warning_codes(&scored).join(""))
    };

    assert_eq!(with(json!({})), ("Ada".into(), "position/zero-based".into()));
    assert_eq!(with(json!({"totalTime": 501_000})), ("Bo".into(), "position/zero-based".into()));
    for did_not_finish in [json!({"totalTime": 0}), json!({"completedLaps": 2}), json!({"leftEarly": true})] {
        assert_eq!(with(did_not_finish), ("Bo".into(), String::new()));
    }
}

#[test]
fn a_time_in_seconds_earns_a_warning_that_names_the_unit() {
    let warning = |change: Value| {
        let mut report = case!("seconds");
        report.as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
        read(&report).warnings().first().map(|warning| warning.detail.clone()).unwrap_or_default()
    };
    let all_day = json!({"duration": 86_400, "startTime": "2026-01-01T00:00:00Z", "endTime": "2026-01-02T00:00:00Z"});
    let with_lap = |lap: Value| json!({"duration": null, "players": [{"name": "Ada", "best_lap": lap}]});

    assert_eq!(warning(json!({})), "looks like seconds, but a number is read as milliseconds: duration");
    assert!(warning(all_day).ends_with(": duration"));
    assert!(warning(with_lap(json!(58.41))).ends_with(": players[].bestLap"));
    for clear in [json!({"duration": "PT0.6S"}), json!({"duration": 600_000}), with_lap(json!(58_410))] {
        assert_eq!(warning(clear), "");
    }
}

#[test]
fn an_id_under_a_platforms_name_outlasts_a_rename() {
    let id_of_first = |report: &Value| read(report).player_ids().next().unwrap().to_owned();
    let privacy = Privacy::new("default");
    for report in case!("nameid").as_array().unwrap() {
        assert_eq!(id_of_first(report), privacy.player_id("76561190000000001"));
    }

    let id_with = |field: &str, id: Value| {
        id_of_first(&json!({"matchId": "m", "mode": "M", "players": [{"name": "Ada", field: id}]}))
    };
    for field in ["xuid", "SteamID64", "account_id", "uuid", "auth", "eosId"] {
        assert_eq!(id_with(field, json!(2_533_274_790_395_904_u64)), privacy.player_id("2533274790395904"), "{field}");
    }
    for (field, id) in [("steamid", "BOT"), ("steamid", "0"), ("userid", "12"), ("killerId", "x1"), ("id", "row-51")] {
        assert_eq!(id_with(field, json!(id)), privacy.player_id("Ada"), "{field}");
    }
}

#[test]
fn other_marks_of_a_bot_are_read() {
    let players = json!([{"name": "A", "steamid": "BOT"}, {"name": "B", "bot": 1}, {"name": "C", "bot": false}]);
    let scored = score(&json!({"matchId": "m", "mode": "M", "players": players}));

    assert_eq!(["A", "B", "C"].map(|name| player(&scored, name)["isBot"] == true), [true, true, false]);
}

#[test]
fn no_raw_id_is_kept_under_another_name() {
    let report = Report::from_value(case!("rawid"), &Privacy::new("default")).unwrap();
    let kept = format!("{}{}", String::from_utf8(report.to_json()).unwrap(), score(&case!("rawid")));

    for raw in ["7656119", "STEAM_1", "p-ada"] {
        assert!(!kept.contains(raw), "{raw}");
    }
}
