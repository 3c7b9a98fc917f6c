//! What release 0.1.0 imported or saved. Its ids and its state files are given here as that release made them.

use matchspool_gamelog::Checkpoint;
use serde::Deserialize;

use crate::{Read, case, line_of, only_match, player, players, read, reader, sort, team_scores, warnings};

/// A log, the place of a match in it, the match's id, and the number of ordinals that its kills took.
const IMPORTED: [(&str, usize, &str, u64); 19] = [
    ("cases/bots", 0, "log-56a25d30401470eee390", 1),
    ("cases/gametype-freeze", 0, "log-970f721a4039a2b41859", 2),
    ("cases/gametype", 0, "log-fc520c80cd8baf4b91f3", 3),
    ("cases/guid", 0, "log-5d193e0adc10f98531d7", 1),
    ("cases/guid", 1, "log-b6c1d3f51bd9ac1cccee", 1),
    ("cases/halves", 0, "log-027a44e0b2cd2e9d9158", 11),
    ("cases/npc", 0, "log-8d6e090a41364805eefc", 4),
    ("cases/switch", 0, "log-46f2eeae67a34a6f3079", 6),
    ("cases/teamchange", 0, "log-4fd164735ac454d32287", 2),
    ("cases/teamfallback", 0, "log-aa4afffad97348e34ef0", 1),
    ("cases/week", 0, "log-41124fadd46d574f5ba1", 3),
    ("jedi-academy", 0, "log-fae42d52e728b51e6f9a", 2),
    ("openarena-ctf", 0, "log-8c89734a595c2e4b0adf", 134),
    ("openarena-domination", 0, "log-bfc7b27a5bdc735c7b7a", 14),
    ("openarena-elimination", 0, "log-2c8c730bb5a131fa4ddb", 8),
    ("openarena-ffa", 0, "log-626535ef76f24f000a76", 69),
    ("openarena-lms", 0, "log-7765881902c5f1a7b887", 29),
    ("openarena-tdm", 0, "log-bb365ec5a8b3e8eb0a91", 31),
    ("padman", 0, "log-4624cfaf5095b4ecfe29", 0),
];

#[test]
fn a_log_keeps_the_ids_and_ordinals_that_it_was_imported_under() {
    for (name, place, id, ordinals) in IMPORTED {
        let read = read(std::fs::read(format!("{}/tests/logs/{name}.log", env!("CARGO_MANIFEST_DIR"))).unwrap());
        let last_kill = read.kills.iter().rfind(|kill| kill.match_id == id).unwrap();

        assert_eq!(read.matches[place]["matchId"], id, "{name}");
        assert!(ordinals == 0 || last_kill.ordinal + 1 == ordinals, "{name}");
    }
}

#[test]
fn a_kill_that_is_no_death_of_a_player_keeps_its_ordinal_to_itself() {
    let ordinals = |name| read(case(name)).kills.iter().map(|kill| kill.ordinal).collect::<Vec<_>>();

    assert_eq!(ordinals("npc"), [0, 3]);
    assert_eq!(ordinals("halves"), [0, 1, 2, 3, 4, 5, 8, 9, 10]);
}

#[test]
fn a_log_that_was_half_read_keeps_its_id() {
    // The first kill comes after minute 10,000, so the match was imported as incomplete and without kills.
    let moves = [
        ("9990:00", "9999:50"),
        ("9990:20", "10000:1"),
        ("9991:20", "10001:2"),
        ("9991:40", "10001:4"),
        ("9992:00", "10002:0"),
    ];
    let crossing = read(moves.iter().fold(case("week"), |log, (from, to)| log.replace(from, to)));
    assert_eq!(
        [&crossing.matches[0]["matchId"], &crossing.matches[0]["status"]],
        ["log-e148539326a523b5afc5", "complete"]
    );
    assert_eq!(line_of(&crossing.matches[0], "Bo"), [2, 2, 1]);

    // Only the first line has something before it, so it was taken for a torn one.
    assert_eq!(only_match(format!("[x] {}", case("teamchange")))["matchId"], "log-4fd164735ac454d32287");

    // The start follows the stump of a clock.
    let after_stump = read(format!("  0:00 ClientConnect: 0\n  0:{}", case("teamchange")));
    assert_eq!(after_stump.matches[0]["matchId"], only_match(case("teamchange"))["matchId"]);

    // The first kill is of an entity so high that its line was skipped.
    let creature_first = case("npc").replace("0 1 3: Ada killed Bo", "0 300 3: Ada killed rat");
    assert_eq!(only_match(creature_first)["matchId"], "log-7096cd2019d2b1e6dc8c");
}

/// Carries on in `log` from a state file of `import --follow`.
fn resume(state: &str, log: &str) -> Read {
    #[derive(Deserialize)]
    struct State {
        place: Place,
        reader: Checkpoint,
    }
    #[derive(Deserialize)]
    struct Place {
        offset: usize,
    }

    let state: State = serde_json::from_str(state).unwrap();
    let (mut reader, mut out) = (reader(), Vec::new());
    reader.restore(state.reader);
    reader.feed(&log.as_bytes()[state.place.offset..], &mut out);
    sort(out, &reader)
}

#[test]
fn a_checkpoint_from_mid_game_carries_on() {
    let log = include_str!("../logs/openarena-ctf.log");
    let (resumed, whole) = (resume(include_str!("../fixtures/state-1-ctf.json"), log), read(log));

    assert_eq!(resumed.matches, whole.matches);
    assert!(!resumed.kills.is_empty() && whole.kills.ends_with(&resumed.kills));
}

#[test]
fn a_checkpoint_from_a_second_half_carries_on_without_making_up_times() {
    let resumed = resume(include_str!("../fixtures/state-1-halves.json"), &case("halves"));
    let scored = &resumed.matches[0];

    assert_eq!(scored["matchId"], only_match(case("halves"))["matchId"]);
    assert_eq!((team_scores(scored), warnings(scored)), (vec![("blue", 6), ("red", 3)], vec![]));
    assert_eq!(player(scored, "Ada")["team"], "blue");
    assert!(players(scored).iter().all(|player| player.get("timePlayed").is_none()));
}
