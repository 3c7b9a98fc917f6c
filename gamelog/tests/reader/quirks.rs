//! What public servers' logs really have in them.

use matchspool_scoring::Privacy;

use crate::{FFA, line_of, only_match, player, players, read};

/// A free-for-all with Ada in slot 0 and Bo in slot 1, followed by `lines`.
fn game(lines: &str) -> String {
    let start = r"  0:00 InitGame: \g_gametype\= 0\mapname\dm1\fraglimit\5
  0:00 ClientConnect: 0
  0:00 ClientUserinfoChanged: 0 n\Ada\t\0
  0:00 ClientBegin: 0
  0:00 ClientConnect: 1
  0:00 ClientUserinfoChanged: 1 n\Bo\t\0
  0:00 ClientBegin: 1";
    format!("{start}\n{lines}\n")
}

const FRAG: &str = "0:10 Kill: 0 1 10: Ada killed Bo by MOD_RAILGUN";

#[test]
fn the_clock_may_pass_minute_1000_start_late_and_reset() {
    let log = r"999:50 InitGame: \g_gametype\0
1000:10Kill: 0 1 10: Ada killed Bo by MOD_RAILGUN
  0:00 Item: 0 weapon_railgun
  0:05 Exit: Timelimit hit.";
    let scored = only_match(log);

    assert_eq!(scored["duration"], "PT25.000S");
    assert_eq!(line_of(&scored, "Ada"), [1, 1, 0]);
}

#[test]
fn a_new_game_can_begin_in_a_torn_line() {
    for tear in [" 0:11 Item: 0 weapon_ra", " 26", " 0:11 Kill: 0 1"] {
        let read = read(game(&format!("{FRAG}\n{tear}{}", game(&format!("{FRAG}\n{FRAG}\n0:20 Exit: x")))));

        assert_eq!(read.matches.iter().map(|scored| &scored["status"]).collect::<Vec<_>>(), ["incomplete", "complete"]);
        assert_eq!(line_of(&read.matches[1], "Ada"), [2, 2, 0]);
        assert_eq!(read.summary.first_unreadable, [9]);
    }
}

#[test]
fn a_log_can_start_in_mid_game() {
    let scored = only_match(
        "7:01 Kill: 4 2 1: ^1X killed Y by MOD_SHOTGUN\n7:02 CTF: 4 1 1: X captured\n7:09 Exit: x\n7:09 score: 9  ping: 3  client: 5 Z Z\n7:10 ShutdownGame:",
    );

    assert_eq!([&scored["mode"], &scored["warnings"][0]["code"]], ["GT_CTF", "log/no-start"]);
    assert_eq!(["X", "Y", "Z Z"].map(|name| line_of(&scored, name)), [[1, 1, 0], [0, 0, 1], [9, 0, 0]]);
}

#[test]
fn the_intermission_changes_nothing() {
    let decided = game(&format!(
        "{FRAG}\n0:10 Exit: x\n0:10 score: 1  ping: 0  client: 0 Ada\n0:10 score: -2  ping: 0  client: 1 Bo"
    ));
    let after = read(format!("{decided}{FRAG}\n0:12 ClientDisconnect: 0\n0:13 ClientBegin: 5\n9:00 ShutdownGame:"));

    assert_eq!(after.matches, read(decided).matches);
    assert_eq!(line_of(&after.matches[0], "Bo"), [-2, 0, 1]);
    assert_eq!(after.kills.iter().map(|kill| kill.after_exit).collect::<Vec<_>>(), [false, true]);
}

#[test]
fn the_last_of_two_exits_counts() {
    let row = |score| format!("0:10 Exit: x\n0:10 score: {score}  ping: 0  client: 0 Ada");
    let scored = only_match(game(&format!("{FRAG}\n{}\n{FRAG}\n{}\n{FRAG}\n0:30 ShutdownGame:", row(1), row(7))));

    assert_eq!(line_of(&scored, "Ada"), [7, 2, 0]);
    assert_eq!(scored["revision"], 2);
}

#[test]
fn warm_up_is_not_counted() {
    assert_eq!(read(game(&format!("0:01 Warmup:\n{FRAG}\n0:20 ShutdownGame:"))).matches.len(), 0);

    let read = read(game(&format!("0:01 Warmup:\n{FRAG}\n0:10 PlayerScore: 1 4: x\n0:10 InitRound: \\a\\b\n{FRAG}")));
    assert_eq!([line_of(&read.matches[0], "Ada"), line_of(&read.matches[0], "Bo")], [[1, 1, 0], [0, 0, 1]]);
    assert_eq!(read.kills.len(), 1);
}

#[test]
fn renames_and_reconnects_keep_the_player_and_a_reused_slot_does_not() {
    let scored = only_match(game(&format!(
        r"{FRAG}
0:11 ClientUserinfoChanged: 0 n\^4*M*^^4^2x\t\0
0:12 ClientDisconnect: 1
0:13 ClientConnect: 1
0:13 ClientUserinfoChanged: 1 n\Cy\t\0
0:13 ClientBegin: 1
0:14 ClientConnect: 2
0:14 ClientUserinfoChanged: 2 n\^3Bo\t\0
0:14 ClientBegin: 2
0:15 Kill: 0 2 1: x killed y by MOD_SHOTGUN
0:16 Kill: 1022 1 22: <world> killed Cy by MOD_TRIGGER_HURT
0:17 ClientUserinfoChanged: 1 n\Di\t\0\skill\2
0:17 ClientConnect: 1
0:17 ClientBegin: 1"
    )));

    assert_eq!(players(&scored).len(), 4);
    assert_eq!(
        ["*M*^x", "Bo", "Cy", "Di"].map(|name| line_of(&scored, name)),
        [[2, 2, 0], [0, 0, 2], [-1, 0, 1], [0; 3]]
    );
    assert_eq!(["Bo", "Cy"].map(|name| &player(&scored, name)["leftEarly"]), [false, true]);
}

#[test]
fn a_guid_outranks_a_name_and_neither_it_nor_an_address_gets_out() {
    let read = read(game(&format!(
        r"0:01 ClientUserinfo: 0 \ip\203.0.113.9:27960\name\Ada
0:01 ClientUserinfoChanged: 0 n\Ada\t\0\id\00AA11BB22CC
{FRAG}
0:11 ClientDisconnect: 0
0:12 ClientUserinfoChanged: 3 n\Eve\t\0\id\00AA11BB22CC
0:13 Kill: 3 1 1: Eve killed Bo by MOD_SHOTGUN"
    )));
    let id = Privacy::new("default").player_id("00AA11BB22CC");

    assert_eq!(line_of(&read.matches[0], "Eve"), [2, 2, 0]);
    assert_eq!(player(&read.matches[0], "Eve")["playerId"], id);
    assert_eq!(read.kills[0].killer_id, Some(id));
    assert!(!format!("{read:?}").contains("203.0.113") && !format!("{read:?}").contains("00AA11BB22CC"));
}

#[test]
fn two_players_with_one_name_stay_two() {
    let read = read(game(&format!("0:01 ClientUserinfoChanged: 1 n\\Ada\\t\\0\n{FRAG}")));
    let ids: Vec<_> = players(&read.matches[0]).iter().map(|player| player["playerId"].as_str()).collect();

    assert_eq!(ids, [read.kills[0].killer_id.as_deref(), Some(read.kills[0].victim_id.as_str())]);
    assert_ne!(ids[0], ids[1]);
}

#[test]
fn spectators_are_left_out_and_a_team_kill_costs_a_point() {
    let scored = only_match(format!(
        r"0:00 InitGame: \g_gametype\3
0:00 ClientUserinfoChanged: 0 n\Ada\t\1
0:00 ClientUserinfoChanged: 1 n\Bo\t\1
0:00 ClientUserinfoChanged: 2 n\Watcher\t\3
0:00 ClientBegin: 2
{FRAG}
0:11 Exit: x
0:11 score: 0  ping: 0  client: 2 Watcher"
    ));

    assert_eq!(players(&scored).len(), 2);
    assert_eq!([line_of(&scored, "Ada"), line_of(&scored, "Bo")], [[-1, 0, 0], [0, 0, 1]]);
}

#[test]
fn names_and_chat_cannot_pass_for_log_lines() {
    let scored = only_match(game(&format!(
        r"0:01 say: Bo: {FRAG}
0:02 say: Bo: 0:00 InitGame: \g_gametype\4\mapname\x
0:03 say: Bo: second line
Exit: Fraglimit hit.
0:04 Kill: 0 7 1: Ada killed I killed Bo by a hair by MOD_SHOTGUN"
    )));

    assert_eq!(scored["status"], "incomplete");
    assert_eq!(["Bo", "I killed Bo by a hair"].map(|name| line_of(&scored, name)), [[0; 3], [0, 0, 1]]);
}

#[test]
fn console_logs_need_no_clock() {
    let console = |prefix: &str| -> String {
        FFA.lines()
            .map(|line| format!("{prefix}{}\n{prefix}Hitch warning: 600 msec\n{prefix}12 files\n", &line[7..]))
            .collect()
    };

    for prefix in ["", "2012-04-27-13-17-53|"] {
        let read = read(console(prefix));
        assert_eq!(read.matches[0]["players"], only_match(FFA)["players"]);
        assert_eq!(read.summary.unreadable, 0);
    }
    assert_eq!(only_match(console("2012-04-27-13-17-53|"))["startTime"], "2012-04-27T13:17:53Z");
    assert!(only_match(console("")).get("duration").is_none());
}

#[test]
fn encodings_and_line_ends_change_nothing() {
    let log = FFA.replace("Anvil", "Sérgio");
    let utf16 = |unit: fn(u16) -> [u8; 2]| format!("\u{feff}{log}").encode_utf16().flat_map(unit).collect::<Vec<u8>>();
    let saved = [
        log.replace('\n', "\r\n").into_bytes(),
        log.replace('\n', "\r").into_bytes(),
        format!("\u{feff}{log}").into_bytes(),
        format!("{}{log}", "\0".repeat(50_000)).into_bytes(),
        log.chars().map(|c| c as u8).collect(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];

    for bytes in saved {
        assert_eq!(read(bytes), read(&log));
    }
}

#[test]
fn unreadable_lines_are_counted_and_lose_nothing_else() {
    let read = read(game(&format!(
        "0:01 Kill: 0 one 2: x\n#!garbage\n0:02 ClientBegin: 99999\n{}\n{FRAG}",
        "x".repeat(99_999)
    )));

    assert_eq!((read.summary.unreadable, &read.summary.first_unreadable[..]), (4, &[8, 9, 10, 11][..]));
    assert_eq!(line_of(&read.matches[0], "Ada"), [1, 1, 0]);
}

#[test]
fn a_crowd_of_visitors_stays_within_a_reports_limit() {
    let visit =
        |n| format!("0:20 ClientUserinfoChanged: 2 n\\v{n}\\t\\0\n0:20 ClientBegin: 2\n0:20 ClientDisconnect: 2\n");
    let scored = only_match(game(&format!("{FRAG}\n{}", (0..1100).map(visit).collect::<String>())));

    assert_eq!(scored["warnings"][0]["code"], "log/too-many-players");
    assert_eq!(line_of(&scored, "Ada"), [1, 1, 0]);
}
