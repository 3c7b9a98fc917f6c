//! What Docker, journald and the like put before the game's lines.

use matchspool_gamelog::is_json_log;
use serde_json::json;

use crate::{FFA, case, line_of, only_match, read, warnings};

/// `{t}` stands for a time of day, `MM:SS` past 20:00, and `{n}` for the line's number.
const PREFIXES: [&str; 17] = [
    "2026-03-02T20:{t}.123456789Z ",
    "2026-03-02T20:{t}.5Z stdout F ",
    "arena-1  | ",
    "arena-1  | 2026-03-02T20:{t}.000000001Z ",
    "\x1b[36marena_1  |\x1b[0m",
    "[pod/arena-7d9f/server] ",
    "[open-1]2026-03-02T20:{t}.770948861Z ",
    "Mar  2 20:{t} host ioq3ded[812]: ",
    "Mar 02 20:{t}.123456 192.0.2.7 arena: ",
    "Mon 2026-03-02 20:{t} UTC host ioq3ded[812]: ",
    "2026-03-02T21:{t}+0100 host ioq3ded[812]: ",
    "2026-03-02T21:{t}.123456+01:00 host ioq3ded[812]: ",
    "<30>1 2026-03-02T20:{t}Z host arena 812 - - ",
    "[2026/03/02 20:{t}] [INFO] ",
    "20:{t} ",
    "[ {n}.000123] host ioq3ded[812]: ",
    "]\x08 \x08",
];

/// `log` with `prefix` before each line. A console's lines lack the game's clock.
fn behind(prefix: &str, log: &str, is_console: bool) -> String {
    let line = |(number, line): (usize, &str)| {
        let time = line[1..6].replace(' ', "0");
        let prefix = prefix.replace("{t}", &time).replace("{n}", &number.to_string());
        format!("{prefix}{}\n", if is_console { &line[7..] } else { line })
    };
    log.lines().enumerate().map(line).collect()
}

#[test]
fn a_prefix_changes_no_result() {
    let plain = read(FFA);

    for (prefix, is_console) in PREFIXES.into_iter().flat_map(|prefix| [(prefix, false), (prefix, true)]) {
        let read = read(behind(prefix, FFA, is_console));
        let [scored] = &read.matches[..] else { unreachable!("{prefix:?}: {:?}", read.summary) };

        assert_eq!(scored["players"], plain.matches[0]["players"], "{prefix:?}");
        assert_eq!((read.kills.len(), read.summary.unreadable), (plain.kills.len(), 0), "{prefix:?}");
        if !is_console || prefix.contains("{t}") {
            assert_eq!(scored["duration"], plain.matches[0]["duration"], "{prefix:?}");
        }
        if prefix.contains("2026") {
            assert_eq!(scored["startTime"], "2026-03-02T20:00:00Z", "{prefix:?}");
        }
        assert!(!format!("{read:?}").contains("192.0.2"));
    }
}

#[test]
fn a_prefix_without_a_time_changes_no_id() {
    assert_eq!(read(behind("arena-1  | ", FFA, false)).kills, read(FFA).kills);
}

#[test]
fn every_games_forms_and_clocks_are_read_behind_a_prefix() {
    let logs = [include_str!("../logs/jedi-academy.log"), include_str!("../logs/enemy-territory.log")];

    for log in logs.map(String::from).into_iter().chain(["clock", "week", "halves"].map(case)) {
        let prefixed: String = log.lines().map(|line| format!("arena-1 | {line}\n")).collect();
        let (prefixed, plain) = (read(prefixed), read(log));
        assert_eq!((prefixed.matches, prefixed.kills), (plain.matches, plain.kills));
    }
}

#[test]
fn lines_can_be_wrapped_in_json() {
    let docker = |line: &str| {
        format!(r#"{{"log":{},"stream":"stdout","time":"2026-03-02T20:00:00.5Z"}}"#, json!(format!("{line}\r\n")))
    };
    let journal =
        |line: &str| json!({"MESSAGE": line, "_PID": "812", "__REALTIME_TIMESTAMP": "1772481600000000"}).to_string();

    for wrap in [docker, journal] {
        let log: String = FFA.lines().map(|line| wrap(line) + "\n").collect();
        let scored = only_match(&log);

        assert!(is_json_log(&log));
        assert_eq!(scored["players"], only_match(FFA)["players"]);
        assert_eq!(scored["startTime"], "2026-03-02T20:00:00Z");
    }
    assert!(!is_json_log(r#"{"matchId": "m", "log": "x"}"#));
}

#[test]
fn chat_cannot_pass_for_a_line_behind_any_prefix() {
    const KILL: &str = "Kill: 1 0 10: Bo killed Ada by MOD_RAILGUN";
    const START: &str = r"0:00 InitGame: \g_gametype\4\mapname\x";

    let honest = case("switch");
    let (opening, rest) = honest.split_at(honest.find("  1:30 Kill").unwrap());
    for prefix in PREFIXES.into_iter().chain([""]) {
        let own = prefix.replace("{t}", "00:00").replace("{n}", "1");
        let speakers = ["say: Bo: ", "Say: 1 ", "sayteam: 1 Bo: ", "Radio: 1 - \"", "Bo^7: ", "123: ", "say: "];
        let typed = [KILL.to_owned(), START.to_owned(), format!("{own}0:01 {KILL}"), format!("other-1 | 0:01 {KILL}")];
        let chat = |clock: &str| -> String {
            let lines = speakers.iter().flat_map(|who| typed.iter().map(move |text| format!("{who}{text}")));
            // Without a keyword of chat, a start that follows a clock cannot be told from a torn line.
            let lines = lines.filter(|line| line.starts_with("say") || !line.contains("InitGame"));
            lines.map(|line| format!("{own}{clock}{line}\n").repeat(9)).collect()
        };

        for (is_console, clock) in [(false, "  0:00 "), (true, "")] {
            let [opening, rest] = [opening, rest].map(|part| behind(prefix, part, is_console));
            let expected = read(format!("{opening}{rest}"));
            for log in [format!("{opening}{}{rest}", chat(clock)), format!("{}{opening}{rest}", chat(clock))] {
                let read = read(log);
                assert_eq!((&read.matches, &read.kills), (&expected.matches, &expected.kills), "{prefix:?} {clock:?}");
            }
        }
    }
}

#[test]
fn the_second_line_of_a_message_cannot_bring_a_prefix_of_its_own() {
    let forged = "arena-1 | InitGame: \\mapname\\x\n".to_owned()
        + &"arena-1 | 0:01 Kill: 1 0 10: Bo killed Ada by MOD_RAILGUN\n".repeat(20);
    let log = case("switch").replace("  1:30 Kill", &format!("  0:01 say: Bo: look\n{forged}  1:30 Kill"));

    assert_eq!(read(log).matches, read(case("switch")).matches);
}

#[test]
fn two_servers_in_one_log_are_not_mixed_up() {
    let [first, second] = [("arena-1 | ", "switch"), ("arena-2 | ", "teamfallback")];
    let [first, second] = [first, second].map(|(prefix, name)| behind(prefix, &case(name), false));
    let others = second.lines().chain(std::iter::repeat("db-1 | LOG: checkpoint complete"));
    let (head, tail) = first.split_at(first.find("arena-1 |   1:30").unwrap());
    let mixed: String = tail.lines().zip(others).map(|(own, other)| format!("{other}\n{own}\n")).collect();
    let read = read(format!("{head}{mixed}"));

    assert_eq!(read.matches, [only_match(case("switch"))]);
    assert_eq!((read.summary.with_other_prefix, read.summary.unreadable), (13, 13));
}

#[test]
fn the_prefix_may_change_when_the_server_restarts() {
    let crashed = &FFA[..FFA.find("  1:53 Exit").unwrap()];
    let runs = [("Mar  2 20:{t} host q3[1]: ", crashed), ("Mar  3 20:{t} host q3[2]: ", FFA), ("", FFA)];
    let read = read(runs.map(|(prefix, log)| behind(prefix, log, false)).concat());

    let statuses: Vec<_> = read.matches.iter().map(|scored| &scored["status"]).collect();
    assert_eq!(statuses, ["incomplete", "complete", "complete"]);
    assert_eq!(read.summary.unreadable, 0);
}

#[test]
fn a_prefixed_log_can_start_in_mid_game_and_a_cut_clock_is_no_prefix() {
    let log = case("switch");
    let tail = &log[log.find("  1:30 Kill").unwrap()..];

    let scored = only_match(behind("2026-03-02T20:{t}.1Z ", tail, false));
    assert_eq!((line_of(&scored, "Ada"), warnings(&scored)), ([5, 5, 0], vec!["log/no-start", "result/doubtful"]));
    assert_eq!(line_of(&only_match(&tail[4..]), "Ada"), [5, 4, 0]);
}

#[test]
fn colour_codes_and_no_break_spaces_lose_no_line() {
    const KILL: &str = "  2:30 Kill: 0 2 10: Ada killed Cy by MOD_RAILGUN";
    let marks: [fn(&str) -> String; 2] =
        [|line| format!("\x1b[1;32m{line}\x1b[0m"), |line| line.replace(' ', "\u{a0}")];
    let (log, plain) = (case("switch"), only_match(case("switch")));

    for mark in marks {
        let throughout: String = log.lines().map(|line| mark(line) + "\n").collect();
        assert_eq!(only_match(throughout)["players"], plain["players"]);

        let prefixed = behind("arena-1 | ", &log, false);
        let line = format!("arena-1 | {KILL}");
        assert_eq!(only_match(prefixed.replace(&line, &mark(&line))), plain);

        // Among plain lines, the other kills keep the ordinals that they have if this line is skipped.
        let read = read(log.replace(KILL, &mark(KILL)));
        assert_eq!(read.matches, std::slice::from_ref(&plain));
        assert_eq!(read.kills.iter().map(|kill| kill.ordinal).collect::<Vec<_>>(), [0, 1 << 32, 1, 2, 3, 4]);
    }
}

#[test]
fn a_match_says_so_when_its_kills_were_skipped_for_their_prefix() {
    let level = |line: &str| if line.contains("Kill:") { "WARN" } else { "INFO" };
    let log: String =
        case("switch").lines().map(|line| format!("2026-03-02T20:00:00Z {} {line}\n", level(line))).collect();

    assert_eq!(warnings(&only_match(log)), ["log/unreadable-kills"]);
}
