//! Bot matches recorded on a real server, one of each game type.

use serde_json::{Value, json};

use crate::{FFA, line_of, only_match, player, players, read};

const TDM: &str = include_str!("../logs/openarena-tdm.log");
const CTF: &str = include_str!("../logs/openarena-ctf.log");
const ELIMINATION: &str = include_str!("../logs/openarena-elimination.log");
const LMS: &str = include_str!("../logs/openarena-lms.log");
const DOMINATION: &str = include_str!("../logs/openarena-domination.log");

fn total(scored: &Value, metric: &str) -> usize {
    players(scored).iter().map(|player| player[metric]["raw"].as_u64().unwrap() as usize).sum()
}

fn count(log: &str, needle: &str) -> usize {
    log.matches(needle).count()
}

#[test]
fn every_game_type_gives_the_games_own_scoreboard() {
    let logs = [FFA, TDM, CTF, ELIMINATION, LMS, DOMINATION];
    let modes = ["GT_DEATHMATCH", "GT_TEAM", "GT_CTF", "GT_ELIMINATION", "GT_LCS", "GT_DOMINATION"];

    for (log, mode) in logs.into_iter().zip(modes) {
        let scored = only_match(log);
        assert_eq!(
            [&scored["mode"], &scored["status"], &scored["warnings"]],
            [&json!(mode), &json!("complete"), &json!([])]
        );

        let rows: Vec<Vec<&str>> = log
            .lines()
            .filter(|line| line.contains(" score: "))
            .map(|line| line.split_whitespace().collect())
            .collect();
        assert_eq!((rows.len(), players(&scored).len()), (6, 6));
        for row in rows {
            let player = player(&scored, row[7]);
            assert_eq!(player["rawScore"].to_string(), row[2], "{mode} {}", row[7]);
            assert_eq!(player["isBot"], true);
            assert!(player.get("damageDealt").is_none() && player.get("accuracy").is_none());
        }

        assert_eq!(total(&scored, "deaths"), count(log.split("Exit:").next().unwrap(), " Kill: "));
        assert_eq!((read(log).kills.len(), read(log).summary.unreadable), (count(log, " Kill: "), 0));
    }
}

#[test]
fn counting_kills_agrees_with_the_game() {
    let bare: Vec<&str> = FFA.lines().filter(|line| !line.to_lowercase().contains("score:")).collect();

    // The others fell into lava with no points, and OpenArena lets that pass.
    let (counted, logged) = (only_match(bare.join("\n")), only_match(FFA));
    for name in ["Anvil", "Cobalt"] {
        assert_eq!(line_of(&counted, name), line_of(&logged, name));
    }
}

#[test]
fn flags_are_counted() {
    let scored = only_match(CTF);

    assert_eq!(total(&scored, "captures"), 3);
    assert_eq!(total(&scored, "returns"), count(CTF, " returned the "));
    assert_eq!(total(&scored, "carrierKills"), count(CTF, "flag carrier!"));
    assert_eq!([&scored["teams"][0]["team"], &scored["teams"][0]["rawScore"]], [&json!("blue"), &json!(2)]);
    assert_eq!(scored["teams"][0]["objectives"]["captures"], 2);

    let assisted = CTF.replace("  8:00 Exit:", "  8:00 Award: 2 5: Cobalt gained the ASSIST award!\n  8:00 Exit:");
    assert_eq!([total(&scored, "assistCount"), total(&only_match(assisted), "assistCount")], [0, 1]);
}

#[test]
fn control_ticks_add_up_to_the_team_scores() {
    let teams = &only_match(DOMINATION)["teams"];

    assert_eq!([&teams[0]["objectives"]["controlTicks"], &teams[1]["objectives"]["controlTicks"]], [31, 28]);
}

#[test]
fn survival_is_summed_over_rounds() {
    let scored = only_match(ELIMINATION);

    // Birch lives from 0:07 to 0:22, and from 0:29 to 0:50.
    assert_eq!(player(&scored, "Birch")["survivalTime"]["raw"], "PT36.000S");
    assert_eq!(
        ["Cobalt", "Anvil", "Birch", "Dune"].map(|name| &player(&scored, name)["elimOrder"]["raw"]),
        [0, 3, 3, 1]
    );

    // Ember's five rounds last 14, 27, 5, 9 and 15 seconds.
    let scored = only_match(LMS);
    assert_eq!(player(&scored, "Ember")["survivalTime"]["raw"], "PT1M10.000S");
    assert_eq!([&scored["players"][0]["displayName"], &scored["duration"]], ["Dune", "PT2M11.000S"]);
}
