//! Telling a log in which nobody played from one whose play cannot be read.

use matchspool_gamelog::Recognition;

use crate::{FFA, case, read, reader};

fn recognition(log: impl AsRef<[u8]>) -> Recognition {
    read(log).summary.recognition()
}

#[test]
fn a_log_in_which_nobody_played_is_recognized() {
    let idle = |name| {
        format!("0:00 ---\n0:00 InitGame: \\g_gametype\\0\\gamename\\{name}\n0:00 Info: x\n9:00 ShutdownGame:\n")
    };

    assert_eq!(recognition(idle("baseq3") + "0:00 Item"), Recognition::Recognized);
    assert_eq!(recognition(idle("some-mod").repeat(50)), Recognition::Recognized);
    assert_eq!(
        recognition(idle("baseq3").replace("0:00 ", "arena-1 | ").replace("9:00 ", "arena-1 | ")),
        Recognition::Recognized
    );
    assert_eq!([recognition(""), recognition(" \r\n\n")], [Recognition::Empty; 2]);
}

#[test]
fn play_that_cannot_be_read_is_not_taken_for_none() {
    let numbered_type = case("nothing").replace("\\dm\\", "\\0\\");
    let bare_start = "0:00 InitGame\n0:20 K;aaaa;0;;Ada;bbbb;1;;Bo\n1:00 ShutdownGame:\n";
    let other_keywords = format!("0:00 InitGame: \\gamename\\x\n{}", "0:20 Frag: Ada Bo\n".repeat(11));
    let changing_prefix: String = FFA.lines().enumerate().map(|(n, line)| format!("id=a{n} {line}\n")).collect();
    let source_engine = "L 03/02/2026 - 20:00:00: \"Ada<2><BOT><CT>\" killed \"Bo<3><BOT><T>\" with \"ak47\"\n";

    let short_games = format!("0:00 InitGame: \\gamename\\x\n{}", "0:20 Frag: Ada Bo\n".repeat(9)).repeat(2);
    let known_name = format!("0:00 InitGame: \\gamename\\baseq3\n{}", "0:20 K;a;0;axis;Ada;b;1;allies;Bo\n".repeat(50));

    let csv = "name,score\nAda,3\n";
    for log in
        [&numbered_type, bare_start, &other_keywords, &changing_prefix, source_engine, &short_games, &known_name, csv]
    {
        assert_eq!(recognition(log), Recognition::Unrecognized, "{log}");
    }
}

#[test]
fn kills_in_a_warm_up_that_never_ends_are_summed_up() {
    let read = read(case("switch").replace("  1:30 Kill", "  0:01 Warmup:\n  1:30 Kill"));

    assert_eq!((read.matches.len(), read.summary.warm_up_kills), (0, 6));
}

#[test]
fn a_live_server_that_has_only_begun_a_game_behind_a_prefix_is_recognized() {
    let mut reader = reader();
    reader.feed(case("prefix").split_inclusive('\n').next().unwrap().as_bytes(), &mut Vec::new());

    assert_eq!(reader.summary().recognition(), Recognition::Recognized);
}
