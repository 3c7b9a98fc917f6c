//! Reading a log again, in other pieces or after it has grown, gives the same ids.

use matchspool_gamelog::Reader;
use matchspool_scoring::Privacy;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{FFA, only_match, read, reader, sort};

#[test]
fn a_log_cut_anywhere_gives_the_same_id_and_ordinals_or_nothing() {
    let whole = read(FFA);
    let (first_kill, exit) = (FFA.find("Kill:").unwrap(), FFA.find("Exit:").unwrap());

    for cut in (first_kill - 20..first_kill + 70).chain((0..FFA.len()).step_by(211)).chain(exit..exit + 300) {
        let part = read(&FFA[..cut]);

        assert_eq!(part.matches.is_empty(), part.kills.is_empty());
        for (kill, expected) in part.kills.iter().zip(&whole.kills) {
            assert_eq!((&kill.match_id, kill.ordinal), (&expected.match_id, expected.ordinal));
        }
        for scored in part.matches {
            assert_eq!(scored["matchId"], whole.matches[0]["matchId"]);
            assert!(scored["status"] == "incomplete" || scored == whole.matches[0], "cut at {cut}");
        }
    }
    assert!(read(&FFA[..first_kill]).summary.held_back);
}

#[test]
fn ids_are_fixed_for_good_and_differ_between_servers() {
    let (mut other, mut out) = (Reader::new("other", Privacy::new("default")), Vec::new());
    other.feed(FFA.as_bytes(), &mut out);

    // A release that changed this would import every known log a second time.
    assert_eq!(only_match(FFA)["matchId"], "log-626535ef76f24f000a76");
    assert_ne!(sort(out, &other).matches[0]["matchId"], only_match(FFA)["matchId"]);
}

#[test]
fn a_game_that_opens_like_another_is_the_same_only_if_it_goes_on_the_same() {
    let rematch = FFA.replace("1:53 Kill: 3 1", "1:53 Kill: 3 2");
    let read = read([FFA, &rematch, FFA].concat());
    let ids: Vec<_> = read.matches.iter().map(|scored| scored["matchId"].as_str().unwrap()).collect();

    assert_ne!(ids[0], ids[1]);
    assert_eq!(ids[0], ids[2]);
    assert_eq!(read.kills.iter().filter(|kill| kill.match_id == ids[1]).count() * 3, read.kills.len());
}

#[test]
fn a_result_is_reported_once_whether_early_or_not() {
    let (decided, rest) = FFA.split_at(FFA.find("  2:09 ShutdownGame").unwrap());
    let (mut reader, mut out) = (reader(), Vec::new());

    let (before, last_rows) = decided.split_at(decided.find("  1:53 score: 4 ").unwrap());
    reader.feed(before.as_bytes(), &mut out);
    assert!(!reader.has_result());
    reader.feed(last_rows.as_bytes(), &mut out);
    assert!(reader.has_result());
    reader.report_result(&mut out);
    let early = out.len();
    reader.feed(rest.as_bytes(), &mut out);

    assert_eq!(out.len(), early);
    assert_eq!(sort(out, &reader), read(FFA));
}

#[test]
fn a_checkpoint_after_any_line_carries_on_exactly() {
    let (mut current, mut out) = (reader(), Vec::new());
    for line in FFA.split_inclusive('\n') {
        current.feed(line.as_bytes(), &mut out);
        let saved = serde_json::to_string(&current.checkpoint().unwrap()).unwrap();
        current = reader();
        current.restore(serde_json::from_str(&saved).unwrap());
    }

    let (resumed, whole) = (sort(out, &current), read(FFA));
    assert_eq!((resumed.matches, resumed.kills), (whole.matches, whole.kills));
}

fn any_line() -> impl Strategy<Value = String> {
    let body = prop_oneof![
        r"InitGame: \\g_gametype\\(0|3|4|8|10|12|-7|99)\\mapname\\\PC{0,4}\\g_timestamp\\[0-9]{4}-01-01 00:00:00",
        "(Exit|Warmup|InitRound|ShutdownGame):",
        "Client(Connect|Begin|Disconnect): [0-3]",
        r"ClientUserinfoChanged: [0-3] n\\(a|b|a#2|\^1|\PC{0,3})\\t\\-?[0-4](\\id\\[xy]?)?",
        "Kill: ([0-3]|1022) [0-3] 1: (a|b|é) killed (a|b|é) by MOD",
        "(PlayerScore|TeamScore|Award): [0-3] (-?2147483647|5): x",
        "(CTF|LMS|ELIMINATION): -?[0-3] -?[0-3] [0-3]: x",
        "DOM: -?[0-3] [01] [01] [1-3]: x",
        r"score: -?[0-9]  ping: 0  client: [0-3] \PC{0,3}",
        r"Init(Game|Round): \\g_gametype\\[0-9]\\mapname\\m\\gamename\\(q3ut4|legacy|basejka|wop|osp|x)\\g_swaproles\\[01]",
        r"(Client)?Userinfo: ([0-3] )?\\name\\[ab]\\(cl_guid|skill|steamid)\\[xy0]",
        "Kill: ([0-3] MOD_X [0-3]|[0-3] ([0-3]|40) 1: a killed a by MOD_CHANGE_TEAM)",
        "(red:-?2147483647  blue:2147483647|axis:1  allies:2|Exit: Axis Surrender|Score: [0-3] 5|Flag: [0-3] 2: x)",
        r"\PC{0,30}",
    ];
    (r"([0-9]:00 |[0-9]:00 |4294967295:59|10000:0|[0-9]\.0 |18446744073709551615 |é \| )", body)
        .prop_map(|(clock, body)| format!("{clock}{body}\n"))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(150) })]

    #[test]
    fn any_lines_in_any_pieces_read_the_same(lines in prop::collection::vec(any_line(), 0..90), piece in 1..40usize) {
        let log = lines.concat();
        let (mut reader, mut out) = (reader(), Vec::new());
        log.as_bytes().chunks(piece).for_each(|piece| reader.feed(piece, &mut out));
        reader.suspend(&mut out);

        prop_assert_eq!(sort(out, &reader), read(&log));
    }
}
