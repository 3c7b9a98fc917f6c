//! Each player's time in the match and on each team, and matches of two halves.

use serde_json::{Value, json};

use crate::{case, gainers, only_match, player, players, read, team_scores, warnings};

/// A team match of 100 seconds that Ada on red and Bo on blue play from the start, with `lines` in it.
fn team_match(lines: &str) -> Value {
    only_match(format!(
        r"0:00 InitGame: \g_gametype\3\gamename\baseq3
0:00 ClientUserinfoChanged: 0 n\Ada\t\1
0:00 ClientBegin: 0
0:00 ClientUserinfoChanged: 1 n\Bo\t\2
0:00 ClientBegin: 1
{lines}
1:40 Exit: Timelimit hit.
1:40 red:1  blue:0
1:50 ClientDisconnect: 0
9:00 ShutdownGame:"
    ))
}

fn times(scored: &Value, name: &str) -> Value {
    let player = player(scored, name);
    json!([player["team"], player["timePlayed"], player["timeOnTeams"]])
}

#[test]
fn only_the_time_as_a_player_counts() {
    let scored = team_match(
        r"0:10 ClientUserinfoChanged: 1 n\Bo\t\3
0:10 ClientBegin: 1
0:20 ClientConnect: 2
0:20 ClientUserinfoChanged: 2 n\Cy\t\2
0:30 ClientBegin: 2
0:40 ClientUserinfoChanged: 1 n\Bo\t\2
0:40 ClientBegin: 1
0:50 ClientDisconnect: 2
1:00 ClientUserinfoChanged: 5 n\Cy\t\1
1:00 ClientBegin: 5",
    );

    assert_eq!(times(&scored, "Ada"), json!(["red", null, null]));
    assert_eq!(times(&scored, "Bo"), json!(["blue", 70_000, null]));
    assert_eq!(times(&scored, "Cy"), json!(["red", 60_000, {"red": 40_000, "blue": 20_000}]));
}

#[test]
fn leaving_or_switching_in_the_last_second_dodges_no_loss() {
    let switched = team_match(r"1:40 ClientUserinfoChanged: 1 n\Bo\t\1");
    let left = team_match("1:39 ClientDisconnect: 1");

    assert_eq!(times(&switched, "Bo"), json!(["red", 100_000, {"red": 0, "blue": 100_000}]));
    assert_eq!(times(&left, "Bo"), json!(["blue", 99_000, null]));
    assert_eq!([gainers(&switched), gainers(&left)], [["Ada"]; 2]);
}

#[test]
fn a_log_without_a_clock_has_no_times() {
    let console: String = case("switch").lines().map(|line| format!("{}\n", &line[7..])).collect();

    assert_eq!(times(&only_match(console), "Cy"), json!(["red", null, null]));
}

#[test]
fn the_swap_between_halves_is_no_switch_even_if_it_takes_a_while() {
    let log = case("halves").replace("1:15 Kill: 1", "1:17 Kill: 1").replace("1:15 Client", "1:17 Client");
    let scored = only_match(log);

    assert_eq!(
        [times(&scored, "Ada"), times(&scored, "Bo")],
        [json!(["blue", null, null]), json!(["red", null, null])]
    );
}

#[test]
fn whoever_played_only_the_first_half_counts_for_the_side_that_their_team_ended_on() {
    let joins =
        |slot, name| format!("  0:00 ClientUserinfoChanged: {slot} n\\{name}\\t\\1\n  0:00 ClientBegin: {slot}\n");
    let log = case("halves")
        .replace("  0:10 Kill", &format!("{}{}{}  0:10 Kill", joins(2, "Cy"), joins(3, "Dee"), joins(4, "Eve")))
        .replace("  0:30 Kill", "  0:20 ClientDisconnect: 2\n  0:30 Kill")
        .replace("  1:15 InitRound", "  1:10 ClientDisconnect: 3\n  1:15 InitRound");
    let scored = only_match(log);

    assert_eq!(team_scores(&scored), [("blue", 6), ("red", 3)]);
    assert_eq!(times(&scored, "Cy"), json!(["blue", 20_000, null]));
    assert_eq!(times(&scored, "Dee"), json!(["blue", 60_000, null]));
    // Eve stays on red when her team moves to blue, which is a switch.
    assert_eq!(times(&scored, "Eve"), json!(["red", 180_000, {"red": 120_000, "blue": 60_000}]));
}

#[test]
fn the_players_show_a_swap_that_the_settings_do_not() {
    let scored = only_match(case("halves").replace(r"\g_swaproles\1", ""));

    assert_eq!(team_scores(&scored), [("blue", 6), ("red", 3)]);
}

#[test]
fn a_match_is_not_decided_before_its_second_half_ends() {
    let log = case("halves");
    let before = |line| &log[..log.find(line).unwrap()];

    let at_half_time = only_match(before("  1:15 InitRound"));
    let in_second_half = only_match(format!("{}  2:40 ShutdownGame:\n", before("  3:00 Exit")));
    assert_eq!([&at_half_time["status"], &in_second_half["status"]], ["incomplete"; 2]);
    assert_eq!(players(&in_second_half).iter().map(|it| it["deaths"]["raw"].as_u64().unwrap()).sum::<u64>(), 9);

    let moved_on = read(format!("{}  1:15 ShutdownGame:\n", before("  1:15 InitRound"))).matches.remove(0);
    assert_eq!((&moved_on["status"], warnings(&moved_on)), (&json!("complete"), vec!["log/one-half"]));
}

#[test]
fn a_log_that_starts_in_the_first_half_takes_its_settings_from_the_second() {
    let log = case("halves");
    let scored = only_match(log.split_once('\n').unwrap().1);

    assert_eq!((&scored["server"]["map"], warnings(&scored)), (&json!("ut4_yard"), vec!["log/no-start"]));
    assert_eq!(team_scores(&scored), [("blue", 6), ("red", 3)]);
}

#[test]
fn a_switch_in_a_log_without_a_clock_earns_a_warning() {
    let without_clock: String = crate::case("switch").lines().map(|line| format!("{}\n", &line[7..])).collect();

    assert_eq!(crate::warnings(&only_match(without_clock)), ["log/no-times"]);
}

#[test]
fn the_leader_who_quits_has_not_won() {
    for game_type in [0, 10] {
        let log = format!(
            "0:00 InitGame: \\g_gametype\\{game_type}\\gamename\\baseoa
            0:00 ClientUserinfoChanged: 0 n\\Ada\\t\\0
            0:00 ClientBegin: 0
            0:00 ClientUserinfoChanged: 1 n\\Cy\\t\\0
            0:00 ClientBegin: 1
            1:00 PlayerScore: 1 6: Cy now has 6 points
            2:00 ClientDisconnect: 1
            9:00 Exit: Timelimit hit.
            9:00 score: 5  ping: 2  client: 0 Ada
            9:00 ShutdownGame:\n"
        );
        let scored = only_match(log);

        assert_eq!(["Ada", "Cy"].map(|name| &player(&scored, name)["resultPlace"]), [1, 2], "{scored}");
    }
}
