//! The games other than OpenArena, and games and types that are not known.

use matchspool_gamelog::KillKind;
use matchspool_scoring::Privacy;
use serde_json::{Value, json};

use crate::{case, gainers, line_of, only_match, player, players, read, team_scores, warnings};

const JEDI_ACADEMY: &str = include_str!("../logs/jedi-academy.log");
const ENEMY_TERRITORY: &str = include_str!("../logs/enemy-territory.log");
const PADMAN: &str = include_str!("../logs/padman.log");

/// A match that blue wins with the lower personal scores, under other settings.
fn team_match(settings: &str) -> String {
    case("teamfallback").replace(r"\g_gametype\5\mapname\oa_bases\gamename\baseoa", settings)
}

fn id_of(raw: &str) -> Value {
    Privacy::new("default").player_id(raw).into()
}

#[test]
fn a_type_means_what_it_does_in_its_own_game() {
    let types = [
        ("baseoa", 7, "GT_HARVESTER"),
        ("baseoa", 8, "GT_ELIMINATION"),
        ("baseoa", 11, "GT_DOUBLE_D"),
        ("baseq3", 6, "GT_OBELISK"),
        ("osp", 4, "GT_CTF"),
        ("q3ut4", 4, "GT_TEAM_SURVIVOR"),
        ("q3urt42", 8, "GT_BOMB"),
        ("basejka", 6, "GT_TEAM"),
        ("OPENJK", 8, "GT_CTF"),
        ("wop", 7, "GT_TEAM_SPRAY"),
    ];

    for (game, number, mode) in types {
        let scored = only_match(team_match(&format!(r"\g_gametype\{number}\gamename\{game}")));
        assert_eq!((&scored["mode"], warnings(&scored)), (&json!(mode), vec![]), "{game} {number}");
        assert_eq!(gainers(&scored), ["Cy", "Dee"], "{game} {number}");
    }
}

#[test]
fn what_is_not_known_is_a_team_mode_if_it_has_team_scores_and_gets_a_warning() {
    let unknowns = [
        (r"\g_gametype\10\gamename\mystery", "log/unknown-game"),
        (r"\g_gametype\10", "log/unknown-game"),
        (r"\g_gametype\10\gamename\baseq3", "log/unknown-type"),
        (r"\g_gametype\6\gamename\wop\g_ft_numRounds\3", "log/unknown-type"),
    ];

    for (settings, warning) in unknowns {
        let log = team_match(settings);
        let with_teams = only_match(&log);
        assert_eq!((&with_teams["mode"], warnings(&with_teams)), (&json!("GT_TEAM"), vec![warning]), "{settings}");
        assert_eq!(gainers(&with_teams), ["Cy", "Dee"]);

        let without_scores = log.replace("  5:00 red:0  blue:3\n", "");
        let in_doubt = only_match(&without_scores);
        assert_eq!((&in_doubt["status"], warnings(&in_doubt)), (&json!("incomplete"), vec![warning, "log/no-winner"]));

        let alone = only_match(without_scores.replace(r"\t\2", r"\t\1"));
        assert_eq!([&alone["mode"], &alone["status"]], ["GT_DEATHMATCH", "complete"]);
        assert_eq!(line_of(&alone, "Ada"), [30, 1, 0]);
    }
}

#[test]
fn a_mod_is_read_like_its_game_with_a_warning() {
    let cut_short = only_match(team_match(r"\g_gametype\8\g_cahtime\60"));
    let wolf_mod = only_match(ENEMY_TERRITORY.replace(r"\legacy", r"\jaymod\version\ET 2.60b linux-i386"));

    assert_eq!((&cut_short["mode"], warnings(&cut_short)), (&json!("GT_BOMB"), vec!["log/unknown-game"]));
    assert_eq!(warnings(&wolf_mod), ["log/unknown-game", "log/no-winner"]);
    assert_eq!(wolf_mod["duration"], "PT5M0.000S");
}

#[test]
fn a_match_whose_winner_is_not_logged_does_not_pass_for_decided() {
    let siege = JEDI_ACADEMY.replace(r"\g_gametype\8", r"\g_gametype\7");
    let without_start = ENEMY_TERRITORY.split_once('\n').unwrap().1;
    let without_team_scores = case("teamfallback").replace("  5:00 red:0  blue:3\n", "");

    for log in [ENEMY_TERRITORY, &siege, without_start, &without_team_scores] {
        let scored = only_match(log);
        assert_eq!((&scored["status"], warnings(&scored).last()), (&json!("incomplete"), Some(&"log/no-winner")));
    }
}

#[test]
fn team_deathmatch_without_team_scores_adds_up_its_players() {
    let scored = only_match(case("switch").replace(" 10:00 red:5  blue:-1\n", ""));

    assert_eq!((&scored["status"], warnings(&scored)), (&json!("complete"), vec!["log/no-team-scores"]));
}

#[test]
fn enemy_territory_goes_to_the_team_that_its_exit_names_whatever_the_experience() {
    let read = read(ENEMY_TERRITORY.replace("Wolf EndRound.", "Axis Surrender"));
    let scored = &read.matches[0];

    assert_eq!([&scored["status"], &scored["winner"]], ["complete", "allies"]);
    assert_eq!(gainers(scored), ["Bo"]);
    assert_eq!(["Ada", "Bo"].map(|name| player(scored, name)["playerId"].clone()), [&"A".repeat(32), "Bo"].map(id_of));
    assert_eq!((&player(scored, "[BOT]Cy")["isBot"], line_of(scored, "[BOT]Cy")), (&json!(true), [10, 0, 0]));
    assert!(read.summary.unreadable == 0 && !format!("{read:?}").contains("192.0.2"));
}

#[test]
fn jedi_academy_needs_no_userinfo() {
    let read = read(JEDI_ACADEMY);
    let scored = &read.matches[0];

    assert_eq!(team_scores(scored), [("red", 1), ("blue", 0)]);
    assert_eq!((players(scored).len(), line_of(scored, "Ada")), (3, [100, 0, 1]));
    assert_eq!(["Ada", "Bo"].map(|name| player(scored, name)["playerId"].clone()), [&"A".repeat(32), "Bo"].map(id_of));
    assert_eq!((&player(scored, "Kyle")["isBot"], gainers(scored)), (&json!(true), vec!["Ada".to_owned()]));
    assert!(read.summary.unreadable == 0 && !format!("{read:?}").contains("192.0.2"));
}

#[test]
fn world_of_padman_has_its_own_kills_and_scoreboard() {
    let read = read(PADMAN);
    let scored = &read.matches[0];

    assert_eq!((&scored["mode"], team_scores(scored)), (&json!("GT_BALLOON"), vec![("blue", 20), ("red", 12)]));
    assert_eq!([line_of(scored, "Ada"), line_of(scored, "Bo")], [[4, 1, 1], [9, 0, 1]]);
    assert_eq!(player(scored, "Ada")["playerId"], id_of(&"A".repeat(32)));
    assert_eq!(read.kills.iter().map(|kill| &kill.weapon).collect::<Vec<_>>(), ["MOD_BETTY", "MOD_LAVA"]);
    assert!(read.summary.unreadable == 0 && !format!("{read:?}").contains("192.0.2"));
}

#[test]
fn kills_that_wait_for_an_id_are_bounded_and_still_counted() {
    let read = read(PADMAN.replace("  0:10 Kill: 0 MOD_BETTY 1\n", &"  0:10 Kill: 0 MOD_BETTY 1\n".repeat(5000)));

    assert_eq!((read.kills.len(), warnings(&read.matches[0])), (4096, vec!["log/too-many-kills"]));
    assert_eq!(line_of(&read.matches[0], "Ada"), [4, 5000, 1]);
}

#[test]
fn osp_tells_when_a_game_began() {
    let log = case("clock")
        .replace("10.0 ClientConnect: 0", "10.0 ServerTime:\t20260302200000\t20:00:00\n10.0 ClientConnect: 0");

    assert_eq!(only_match(log)["startTime"], "2026-03-02T20:00:00Z");
}

#[test]
fn ids_come_under_any_platforms_key_but_a_placeholder_is_none() {
    let id_with = |pair: &str| {
        let log = case("bots").replace(&format!(r"cl_guid\{}", "A".repeat(32)), pair);
        player(&only_match(log), "Ada")["playerId"].clone()
    };

    assert_eq!(id_with(r"steamid\76561198000000001"), id_of("76561198000000001"));
    assert_eq!(id_with(r"xuid\2535\cl_guid\AB12"), id_of("AB12"));
    for placeholder in ["", "unknown", "00000000", "NO_GUID"] {
        assert_eq!(id_with(&format!(r"cl_guid\{placeholder}")), id_of("Ada"));
    }
}

#[test]
fn a_player_cannot_pass_for_a_bot_or_inherit_the_mark_with_a_slot() {
    let log = case("bots").replace(r"\name\Ada", r"\name\Ada\skill\5").replace(
        "  1:00 Exit",
        "  0:40 ClientConnect: 1\n  0:40 ClientUserinfoChanged: 1 n\\Bo\\t\\0\n  0:40 ClientBegin: 1\n  1:00 Exit",
    );
    let scored = only_match(log);

    assert_eq!(["Ada", "Fox", "Bo"].map(|name| &player(&scored, name)["isBot"]), [false, true, false]);
}

#[test]
fn a_death_by_the_map_under_number_0_is_nobodys_frag() {
    let read = read(
        case("bots").replace("1 0 19: Fox killed Ada by UT_MOD_M4", "0 1 6: <non-client> killed Fox by MOD_FALLING"),
    );

    assert_eq!((read.kills[0].kind, line_of(&read.matches[0], "Ada")), (KillKind::World, [0; 3]));
}

#[test]
fn a_fork_with_more_slots_keeps_its_players() {
    let log = case("npc").replace("  0:20 Kill", "  0:15 ClientUserinfoChanged: 140 n\\Cy\\t\\0\n  0:20 Kill");

    assert_eq!(line_of(&only_match(log), "Cy"), [0, 0, 1]);
}

#[test]
fn kills_in_a_form_that_is_not_known_earn_a_warning() {
    let scored = only_match(case("npc").replace("Kill: 0 1 3:", "Kill: 0 1 3 0:"));

    assert_eq!(warnings(&scored), ["log/unreadable-kills"]);
}
