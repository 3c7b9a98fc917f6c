//! Ratings across matches, at `/api/v1/players`.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{Pipeline, matchspool, run};

/// A match of players who are each a name, a team and a score. A name that starts with `bot` is a bot's.
fn report(day: u8, mode: &str, players: &[(&str, &str, i32)]) -> Value {
    let players = players.iter().map(
        |(name, team, score)| json!({"displayName": name, "team": team, "rawScore": score, "isBot": name.starts_with("bot")}),
    );
    let (id, ended) = (format!("day-{day}"), format!("2026-03-{day:02}T20:00:00Z"));
    json!({"matchId": id, "mode": mode, "endTime": ended, "players": players.collect::<Value>()})
}

fn play(pipeline: &Pipeline, reports: &[Value]) {
    fs::write(pipeline.path("reports.json"), json!(reports).to_string()).unwrap();
    let output = run(matchspool(&["import", "--endpoint", &pipeline.grpc]).arg(pipeline.path("reports.json")));
    assert_eq!(output.code, Some(0), "{output:?}");
    pipeline.await_items("matches", reports.len());
}

/// A mode's leaderboard as names and means, with equal ratings in the order of their names.
fn board(pipeline: &Pipeline, mode: &str) -> Vec<String> {
    let mut rows = pipeline.items(&format!("players?mode={mode}"));
    let rating = |row: &Value| (-row["rating"].as_f64().unwrap() * 1e6) as i64;
    assert!(rows.is_sorted_by_key(rating));
    rows.sort_by_key(|row| (rating(row), row["displayName"].to_string()));
    rows.iter()
        .map(|row| format!("{} {:.3}", row["displayName"].as_str().unwrap(), row["mu"].as_f64().unwrap()))
        .collect()
}

/// Between newcomers a win moves each mean by σ² ÷ 2c, where c² is the sum of all players' σ² and 2β², σ = 25/3 and
/// β = 25/6. That is 2.635 in a duel, and 1.964 between pairs.
#[test]
fn each_mode_has_its_board_with_teams_and_ties_and_without_bots() {
    let pipeline = Pipeline::start();
    play(
        &pipeline,
        &[
            report(1, "GT_DEATHMATCH", &[("bot1", "", 20), ("Ada", "", 9), ("Bo", "", 4)]),
            report(2, "GT_DEATHMATCH", &[("Cy", "", 5), ("Di", "", 5)]),
            report(3, "GT_TEAM", &[("Ada", "red", 9), ("Bo", "blue", 6), ("Cy", "red", 0), ("Di", "blue", 6)]),
        ],
    );

    assert_eq!(board(&pipeline, "GT_DEATHMATCH"), ["Ada 27.635", "Cy 25.000", "Di 25.000", "Bo 22.365"]);
    assert_eq!(board(&pipeline, "GT_TEAM"), ["Bo 26.964", "Di 26.964", "Ada 23.036", "Cy 23.036"]);
}

#[test]
fn a_history_is_paged_newest_first_and_each_match_starts_where_the_last_ended() {
    let pipeline = Pipeline::start();
    play(&pipeline, &[1, 2, 3].map(|day| report(day, "GT_DEATHMATCH", &[("Ada", "", 9), ("Bo", "", 4)])));

    let leader = pipeline.items("players?limit=1").remove(0);
    let path = format!("players/{}?limit=2", leader["playerId"].as_str().unwrap());
    let first = pipeline.api(&path);
    let second = pipeline.api(&format!("{path}&cursor={}", first["next"].as_str().unwrap()));
    let history: Vec<&Value> = [&first, &second].iter().flat_map(|page| page["history"].as_array().unwrap()).collect();

    assert_eq!((&leader["displayName"], &leader["matches"]), (&json!("Ada"), &json!(3)));
    assert_eq!(Vec::from_iter(history.iter().map(|step| &step["matchId"])), ["day-3", "day-2", "day-1"]);
    assert!(history.windows(2).all(|steps| steps[0]["ratingBefore"] == steps[1]["rating"]));
    assert_eq!((&history[0]["rating"], &second["next"]), (&leader["rating"], &Value::Null));
}

#[test]
fn a_project_can_ask_for_its_bots_to_be_rated() {
    let config = tempfile::NamedTempFile::new().unwrap();
    fs::write(&config, "[[projects]]\nname = 'default'\nrate_bots = true").unwrap();
    let pipeline = Pipeline::start_with(|_| {}, |command| _ = command.arg("--config").arg(config.path()));
    play(&pipeline, &[report(1, "GT_DEATHMATCH", &[("bot1", "", 20), ("Ada", "", 9)])]);

    assert_eq!(board(&pipeline, "GT_DEATHMATCH"), ["bot1 27.635", "Ada 22.365"]);
}
