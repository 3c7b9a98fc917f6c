//! Bot matches recorded on a real server, one of each game type.

use serde_json::{Value, json};

use crate::{FFA, only_match, player, players, read};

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

    assert_eq!(only_match(bare.join("\n"))["players"], only_match(FFA)["players"]);
}

#[test]
fn flags_are_counted() {
    let scored = only_match(CTF);

    assert_eq!(total(&scored, "captures"), 4);
    assert_eq!(total(&scored, "returns"), count(CTF, " returned the "));
    assert_eq!(total(&scored, "carrierKills"), count(CTF, "flag carrier!"));
    assert_eq!(total(&scored, "assistCount"), 1);
    assert_eq!([&scored["teams"][0]["team"], &scored["teams"][0]["rawScore"]], [&json!("red"), &json!(3)]);
    assert_eq!(scored["teams"][0]["objectives"]["captures"], 3);
}

#[test]
fn control_ticks_add_up_to_the_team_scores() {
    let teams = &only_match(DOMINATION)["teams"];

    assert_eq!([&teams[0]["objectives"]["controlTicks"], &teams[1]["objectives"]["controlTicks"]], [100, 94]);
}

#[test]
fn survival_is_summed_over_rounds() {
    let scored = only_match(ELIMINATION);

    // Grism lives from 0:07 to 0:18, from 0:25 to 0:30, and from 0:45 to 0:58.
    assert_eq!(player(&scored, "Grism")["survivalTime"]["raw"], "PT29.000S");
    assert_eq!(
        ["Grism", "Merman", "Sarge", "Major"].map(|name| &player(&scored, name)["elimOrder"]["raw"]),
        [0, 4, 3, 1]
    );

    // Gargoyle's six rounds last 13, 20, 6, 28, 9 and 7 seconds.
    let scored = only_match(LMS);
    assert_eq!(player(&scored, "Gargoyle")["survivalTime"]["raw"], "PT1M23.000S");
    assert_eq!([&scored["players"][0]["displayName"], &scored["duration"]], ["Major", "PT4M28.000S"]);
}
