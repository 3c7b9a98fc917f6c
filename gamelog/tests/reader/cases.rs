//! Small logs that each stand for a way in which real servers' logs differ from OpenArena's.

use matchspool_gamelog::{KillKind, Recognition};
use matchspool_scoring::{Privacy, ratings};
use serde_json::json;

use crate::{case, gainers, line_of, only_match, player, players, read, reader, sort, team_scores, warnings};

#[test]
fn one_flag_ctf_goes_to_the_team_with_the_captures() {
    let scored = only_match(case("teamfallback"));

    assert_eq!(team_scores(&scored), [("blue", 3), ("red", 0)]);
    assert_eq!(gainers(&scored), ["Cy", "Dee"]);
}

#[test]
fn urban_terrors_type_7_is_ctf() {
    let scored = only_match(case("gametype"));
    let bo = player(&scored, "Bo");

    assert_eq!([&scored["mode"], &bo["captures"]["raw"]], [&json!("GT_CTF"), &json!(2)]);
    assert!(bo.get("carrierKills").is_none(), "the log cannot tell them");
    assert_eq!(gainers(&scored), ["Bo"]);
}

#[test]
fn urban_terrors_type_10_is_a_team_mode() {
    let scored = only_match(case("gametype-freeze"));

    assert_eq!(team_scores(&scored), [("blue", 1), ("red", 0)]);
    assert_eq!(line_of(&scored, "Ada"), [-1, 0, 1]);
    assert_eq!(gainers(&scored), ["Cy"]);
}

#[test]
fn two_halves_are_one_match_by_the_final_sides() {
    let read = read(case("halves"));
    let [scored] = &read.matches[..] else { unreachable!("{read:?}") };

    assert_eq!(team_scores(scored), [("blue", 6), ("red", 3)]);
    assert_eq!([line_of(scored, "Ada"), line_of(scored, "Bo")], [[6, 6, 3], [3, 3, 6]]);
    assert_eq!(gainers(scored), ["Ada"]);
    assert!(read.kills.len() == 9 && read.kills.iter().all(|kill| !kill.after_exit));
}

#[test]
fn a_follower_is_not_given_the_first_half_as_a_result() {
    let (mut reader, mut out) = (reader(), Vec::new());
    for line in case("halves").split_inclusive('\n') {
        reader.feed(line.as_bytes(), &mut out);
        reader.report_result(&mut out);
    }

    assert_eq!(sort(out, &reader), read(case("halves")));
}

#[test]
fn a_change_of_team_is_no_death() {
    let read = read(case("teamchange"));

    assert_eq!(line_of(&read.matches[0], "Bo"), [1, 1, 0]);
    assert_eq!(read.kills.iter().map(|kill| (kill.ordinal, kill.kind)).collect::<Vec<_>>(), [(1, KillKind::Frag)]);
}

#[test]
fn a_late_switch_to_the_winners_earns_no_win() {
    let scored = only_match(case("switch"));
    let cy = player(&scored, "Cy");

    assert_eq!([&cy["team"], &cy["timeOnTeams"]], [&json!("red"), &json!({"red": 2000, "blue": 598_000})]);
    assert_eq!(gainers(&scored), ["Ada"]);
}

#[test]
fn an_id_on_another_line_keeps_the_player_and_the_address_beside_it_goes_nowhere() {
    let read = read(case("guid"));
    let id = Privacy::new("default").player_id(&"A".repeat(32));

    assert_eq!(player(&read.matches[0], "Ada")["playerId"], id);
    assert_eq!(player(&read.matches[1], "[X]Ada")["playerId"], id);
    assert_eq!(read.kills[1].killer_id, Some(id));

    let (mut reader, mut seen) = (reader(), format!("{read:?}"));
    for line in case("guid").split_inclusive('\n') {
        reader.feed(line.as_bytes(), &mut Vec::new());
        seen += &serde_json::to_string(&reader.checkpoint()).unwrap();
    }
    assert!(!seen.contains("192.0.2") && !seen.contains("AAAAAAAA"));
}

#[test]
fn a_bot_marked_on_another_line_is_not_rated() {
    let scored = only_match(case("bots"));

    assert_eq!(["Ada", "Fox"].map(|name| &player(&scored, name)["isBot"]), [false, true]);
    assert_eq!(ratings::rate(&scored, false, |_| None), []);
}

#[test]
fn creatures_are_not_players() {
    let read = read(case("npc"));
    let scored = &read.matches[0];

    assert_eq!(players(scored).len(), 2);
    assert_eq!([line_of(scored, "Ada"), line_of(scored, "Bo")], [[1, 1, 1], [0, 0, 1]]);
    assert_eq!(read.kills.iter().map(|kill| kill.kind).collect::<Vec<_>>(), [KillKind::Frag, KillKind::World]);
}

#[test]
fn clocks_can_count_seconds_or_milliseconds() {
    for name in ["clock", "clock-milliseconds"] {
        let read = read(case(name));
        let [scored] = &read.matches[..] else { unreachable!("{read:?}") };

        assert_eq!([&scored["duration"], &scored["status"]], ["PT1M0.000S", "complete"]);
        assert_eq!([line_of(scored, "Ada"), line_of(scored, "Bo")], [[2, 2, 0], [0, 0, 2]]);
        assert_eq!((&*read.kills[0].weapon, read.kills[0].match_seconds), ("MOD_RAILGUN", Some(21)));
        assert_eq!(read.summary.unreadable, 0);
    }
}

#[test]
fn the_clock_may_be_cut_short_and_may_have_a_prefix() {
    for (name, count) in [("week", 2), ("prefix", 1)] {
        let read = read(case(name));

        assert_eq!((read.matches.len(), read.summary.unreadable), (count, 0));
        for scored in &read.matches {
            assert_eq!([line_of(scored, "Bo"), line_of(scored, "Ada")], [[2, 2, 1], [1, 1, 2]]);
            assert_eq!((&scored["duration"], warnings(scored)), (&json!("PT2M0.000S"), vec![]));
        }
    }
}

#[test]
fn another_games_log_is_recognized_as_that() {
    let read = read(case("nothing"));

    assert_eq!((read.matches.len(), read.summary.recognition()), (0, Recognition::AnotherGame));
}

#[test]
fn every_report_has_the_readers_version() {
    assert_eq!(only_match(case("switch"))["readerVersion"], 2);
}
