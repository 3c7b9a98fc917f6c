//! Applying other rules to the stored matches.

use matchspool_aggregator::{Config, simulation::Budget};
use matchspool_queue::MemoryDisk;
use matchspool_scoring::Rules;
use serde_json::Value;

use crate::{
    DAY, SMALLEST_STEPS,
    ratings::{League, any_matches},
};

/// Under these rules the lowest score wins a deathmatch.
fn upside_down() -> Config {
    let rules = "[metrics.score]\nlower_is_better = true\n[modes.GT_TEAM.weights]\nscore = 0";
    Config { rules: Rules::with_overrides(rules).unwrap(), ..Config::default() }
}

fn dry_run(league: &League) -> Value {
    let mut dry_run = league.rig.request("POST", "rescore?dryRun=true");
    while dry_run["state"] == "scoring" {
        std::thread::yield_now();
        dry_run = league.rig.api("rescore?dryRun=true");
    }
    dry_run
}

#[test]
fn a_rescore_gives_what_a_clean_run_would_and_what_its_dry_run_said_across_restarts() {
    let (disk, reports) = (MemoryDisk::default(), any_matches(1, 24, 8));
    let mut league = League::on(disk.clone(), Config::default(), Budget::default());
    league.send_all(&reports);
    league.void("m3", true);
    let before = league.board();
    drop(league);
    let start = || League::on(disk.clone(), upside_down(), SMALLEST_STEPS);

    let mut league = start();
    let dry_run = dry_run(&league);
    assert_eq!(league.board(), before);
    league.begin_rescore();
    let (mut revised, mut progress) = (Vec::new(), Vec::new());
    while let Some(matches) = league.rig.step() {
        revised.extend(matches);
        progress.push(league.rig.api("rescore")["examined"].as_u64().unwrap());
        drop(league);
        league = start();
    }

    let clean = League::after(upside_down(), reports[..3].iter().chain(&reports[4..]));
    assert_eq!(league.board(), clean.board());
    assert!(progress.is_sorted() && progress.contains(&12) && progress.ends_with(&[24]), "{progress:?}");
    assert_eq!([&dry_run["changed"], &league.rig.api("rescore")["changed"]], [revised.len(); 2]);
    assert_eq!(league.rig.api("matches/m3")["voided"], true);
    assert_eq!(league.rig.api("matches/m9")["players"], clean.rig.api("matches/m9")["players"]);

    let rating_in = |board: &[Value], of: &Value| {
        board.iter().find(|it| it["playerId"] == of["playerId"] && it["mode"] == of["mode"]).unwrap()["rating"].clone()
    };
    let change = |of: &Value| rating_in(&clean.board(), of).as_f64().unwrap() - of["rating"].as_f64().unwrap();
    let moved = before.iter().filter(|standing| change(standing).abs() > 1e-9).count();
    assert!(moved > 0 && dry_run["moved"] == moved, "{dry_run}");
    for moved in dry_run["moves"].as_array().unwrap() {
        assert_eq!(
            [&moved["ratingBefore"], &moved["rating"]],
            [&rating_in(&before, moved), &rating_in(&clean.board(), moved)]
        );
    }
}

#[test]
fn a_rescore_by_the_same_rules_changes_nothing_and_keeps_no_match_longer() {
    let mut league = League::after(Config::default(), &any_matches(2, 10, 8));
    league.rig.wait(300 * DAY);
    let before = [league.board(), league.rig.items("matches")];

    assert_eq!(dry_run(&league)["moved"], 0);
    league.begin_rescore();

    assert!(league.rig.wait(0).is_empty());
    assert_eq!([league.board(), league.rig.items("matches")], before);
    league.void("m1", true);
    league.rig.wait(70 * DAY);
    assert!(league.rig.items("matches").is_empty());
}
