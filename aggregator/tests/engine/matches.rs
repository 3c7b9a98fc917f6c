//! Assembling matches, closing them, and choosing between two reports of one.

use matchspool_aggregator::Config;
use matchspool_proto::v1::{
    Crash, DropReason, Heartbeat, MatchRecord, MatchReport, MatchStart, MetricChange, PlayerJoin, PlayerLeave, Records,
    TeamChange, TeamScore, match_record::Change,
};
use matchspool_queue::MemoryDisk;
use serde_json::{Value, json};

use crate::{DAY, MINUTE, Rig, SMALLEST_STEPS, Source, changed, duel, id, log};

/// The status, the revision, and Ada's and Bo's raw scores.
fn gist(matches: &[Value]) -> Vec<Value> {
    let score = |scored: &Value, name: &str| {
        scored["players"].as_array().unwrap().iter().find(|player| player["displayName"] == name).unwrap()["rawScore"]
            .clone()
    };
    matches.iter().map(|it| json!([it["status"], it["revision"], score(it, "Ada"), score(it, "Bo")])).collect()
}

fn report(fields: Value) -> Records {
    let mut report = json!({"matchId": "m", "mode": "GT_DEATHMATCH", "players": [
        {"playerId": "Ada", "displayName": "Ada", "rawScore": 3},
        {"playerId": "Bo", "displayName": "Bo", "rawScore": 1},
    ]});
    report.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    Records { match_reports: vec![MatchReport { json: report.to_string(), time_us: 0 }], ..Records::default() }
}

#[test]
fn a_match_is_scored_when_its_last_record_comes_whichever_that_is() {
    for order in [[0, 1, 2], [2, 1, 0], [1, 2, 0], [2, 0, 1]] {
        let (rig, mut source) = (Rig::new(Config::default()), Source::new(1, "s"));
        let batches: Vec<_> = duel().chunks(3).map(|part| rig.batch(&mut source, &log("m", part))).collect();
        let outcomes = order.map(|index| gist(&rig.apply(&batches[index])));
        assert_eq!(outcomes, [vec![], vec![], vec![json!(["complete", 1, 3, 1])]]);
        assert!(batches.iter().all(|batch| rig.apply(batch).is_empty()));
        assert_eq!((rig.ledger("match_record").applied, rig.ledger("match_record").duplicates), (8, 8));
    }
}

#[test]
fn a_silent_server_gets_an_incomplete_score_and_late_records_revise_it() {
    let (mut rig, mut source) = (Rig::new(Config::default()), Source::new(1, "s"));
    rig.send(&mut source, &log("m", &duel()[..5]));
    let late = rig.batch(&mut source, &log("m", &duel()[5..]));

    assert!(rig.wait(4 * MINUTE).is_empty());
    assert_eq!(gist(&rig.wait(2 * MINUTE)), [json!(["incomplete", 1, 1, 1])]);
    assert!(rig.wait(60 * MINUTE).is_empty() && rig.items("players").is_empty());
    assert_eq!(gist(&rig.apply(&late)), [json!(["complete", 2, 3, 1])]);
    assert_eq!(gist(&rig.items("matches")), [json!(["complete", 2, 3, 1])]);
    assert_eq!(rig.items("builds")[0]["matches"], 1);
}

#[test]
fn heartbeats_keep_a_quiet_match_open_and_a_crash_closes_it_at_once() {
    let (mut rig, mut source) = (Rig::new(Config::default()), Source::new(1, "s"));
    rig.send(&mut source, &log("m", &duel()[..5]));
    for _ in 0..5 {
        assert!(rig.wait(4 * MINUTE).is_empty());
        rig.send(&mut source, &Records { heartbeats: vec![Heartbeat::default()], ..Records::default() });
    }

    let crash = Crash { session_id: "01".repeat(16), fatal: true, ..Crash::default() };
    let remains = Records { crashes: vec![crash], ..Records::default() };
    rig.send(&mut Source::new(2, "s"), &remains);
    assert_eq!(gist(&rig.wait(3000)), [json!(["incomplete", 1, 1, 1])]);

    rig.send(&mut Source::new(3, "s"), &remains);
    assert_eq!((rig.items("crashes").len(), rig.ledger("crash").duplicates), (1, 1));
}

#[test]
fn a_senseless_metric_does_not_cost_the_match() {
    let mut records = duel();
    let metric =
        |name: &str, value| Some(Change::Metric(MetricChange { player: 1, name: name.into(), value, add: false }));
    (records[4].change, records[5].change) = (metric("playerId", 7.0), metric("frags", f64::NAN));
    let scored = Rig::new(Config::default()).send(&mut Source::new(1, "s"), &log("m", &records));
    assert_eq!(gist(&scored), [json!(["complete", 1, 1, 1])]);
}

#[test]
fn a_counter_is_0_for_whoever_was_never_added_to() {
    let mut records = duel();
    let death = MetricChange { player: 2, name: "deaths".into(), value: 1.0, add: true };
    records[3].change = Some(Change::Metric(death));

    let scored = Rig::new(Config::default()).send(&mut Source::new(1, "s"), &log("m", &records)).remove(0);

    let [ada, bo] = [0, 1].map(|rank| &scored["players"][rank]);
    assert_eq!((&ada["deaths"], &bo["rawScore"]), (&json!({"raw": 0, "normalized": 1.0}), &json!(0)));
}

#[test]
fn switching_or_leaving_at_the_end_neither_earns_a_win_nor_dodges_a_loss() {
    let join = |player, name: &str, team: &str| {
        let (player_id, display_name, team) = (id(name), name.into(), team.into());
        Change::Join(PlayerJoin { player, player_id, display_name, team, ..Default::default() })
    };
    let changes = [
        (0, Change::Start(MatchStart { mode: "GT_CTF".into(), ..Default::default() })),
        (0, join(1, "Ada", "red")),
        (0, join(2, "Switcher", "blue")),
        (0, join(3, "Leaver", "blue")),
        (60, Change::TeamScore(TeamScore { team: "red".into(), value: 1.0, add: true, ..Default::default() })),
        // Blue's players have more points than red has captures, and blue was never given a score.
        (70, Change::Metric(MetricChange { player: 3, name: "rawScore".into(), value: 9.0, add: true })),
        (198, Change::TeamChange(TeamChange { player: 2, team: "red".into() })),
        (198, Change::Leave(PlayerLeave { player: 3 })),
        (200, Change::End(Default::default())),
    ];
    let record = |(index, (second, change)): (u64, (i64, Change))| MatchRecord {
        index,
        time_us: 1 + second * 1_000_000,
        change: Some(change),
    };
    let rig = Rig::new(Config::default());

    let scored =
        rig.send(&mut Source::new(1, "s"), &log("m", &Vec::from_iter((0..).zip(changes).map(record)))).remove(0);

    let mu = |name: &str| rig.api(&format!("players/{name}"))["ratings"][0]["mu"].as_f64().unwrap();
    assert!(mu("Ada") > 28.0 && mu("Switcher") < 22.0 && mu("Leaver") < 22.0, "{scored}");
    assert_eq!(scored["warnings"], json!([]));
}

#[test]
fn a_log_that_a_newer_reader_imports_again_is_revised_only_if_its_result_is_another() {
    let (rig, mut source) = (Rig::new(Config::default()), Source::new(1, "s"));
    rig.send(&mut source, &report(json!({})));

    assert!(rig.send(&mut source, &report(json!({"readerVersion": 2}))).is_empty());
    assert!(rig.send(&mut source, &report(json!({"winner": "Bo"}))).is_empty());
    assert_eq!(rig.send(&mut source, &report(json!({"readerVersion": 2, "winner": "Bo"})))[0]["revision"], 2);
    assert_eq!(rig.items("players")[0]["displayName"], "Bo");

    let mut cut_short = json!({"readerVersion": 3, "status": "incomplete"});
    assert!(rig.send(&mut source, &report(cut_short.clone())).is_empty());
    cut_short["warnings"] = json!([{"code": "log/no-winner", "detail": ""}]);
    assert_eq!((rig.send(&mut source, &report(cut_short)).len(), rig.items("players").len()), (1, 0));
}

#[test]
fn open_matches_are_capped() {
    let (rig, mut source) = (Rig::new(Config { max_open_matches: 1, ..Config::default() }), Source::new(1, "s"));
    rig.send(&mut source, &log("first", &duel()[..3]));
    rig.send(&mut source, &log("second", &duel()[..3]));
    assert_eq!(rig.ledger("match_record").dropped_by_reason["capped"], 3);
    rig.send(&mut source, &log("first", &duel()[3..]));
    assert_eq!(rig.send(&mut source, &log("third", &duel())).len(), 1);
}

#[test]
fn of_two_reports_the_better_stands_and_the_match_is_rated_once() {
    let (rig, mut source) = (Rig::new(Config::default()), Source::new(1, "s"));
    let offers = [
        (json!({"status": "incomplete", "duration": "PT2M"}), Some(1)),
        (json!({"status": "incomplete", "duration": "PT1M"}), None),
        (json!({"status": "incomplete", "duration": "PT3M"}), Some(2)),
        (json!({"duration": "PT1M"}), Some(3)),
        (json!({"duration": "PT9M"}), None),
        (json!({"status": "incomplete", "revision": 50}), None),
        (json!({"revision": 2}), Some(4)),
        (json!({"revision": 9}), Some(9)),
    ];
    for (fields, revision) in offers {
        let scored = rig.send(&mut source, &report(fields.clone()));
        assert_eq!(scored.first().and_then(|scored| scored["revision"].as_u64()), revision, "{fields}");
    }

    let board = rig.items("players?mode=GT_DEATHMATCH");
    assert_eq!(
        Vec::from_iter(board.iter().map(|it| json!([it["displayName"], it["matches"]]))),
        [json!(["Ada", 1]), json!(["Bo", 1])]
    );
    let step = &rig.api(&format!("players/{}", id("Ada")))["history"][0];
    assert!(step["matchId"] == "m" && step["rating"].as_f64() > step["ratingBefore"].as_f64(), "{step}");
}

#[test]
fn another_servers_match_under_a_taken_id_is_kept_beside_it() {
    let rig = Rig::new(Config::default());
    rig.send(&mut Source::new(1, "a"), &report(json!({})));
    let second = &rig.send(&mut Source::new(2, "b"), &report(json!({})))[0];
    assert!(second["matchId"].as_str().unwrap().starts_with("m~"));
    assert_eq!(second["warnings"][0]["code"], "match/id-taken");
    assert!(rig.send(&mut Source::new(3, "b"), &report(json!({}))).is_empty());
    assert_eq!(rig.api("matches/m")["serverId"], "a");
}

#[test]
fn a_clock_correction_during_a_match_does_not_change_its_length() {
    let (rig, mut source) = (Rig::new(Config::default()), Source::new(1, "s"));
    let first = rig.batch(&mut source, &log("m", &duel()[..4]));
    let second = rig.batch(&mut source, &log("m", &duel()[4..]));
    rig.apply(&changed(&second, |admitted| admitted.clock_offset_ms = -60 * MINUTE));

    let scored = rig.apply(&first).remove(0);
    assert_eq!([&scored["startTime"], &scored["endTime"]], ["2027-01-15T07:00:01Z", "2027-01-15T07:00:08Z"]);
}

#[test]
fn a_batch_counts_although_its_tombstone_came_first() {
    let (rig, mut source) = (Rig::new(Config::default()), Source::new(1, "s"));
    let batch = rig.batch(&mut source, &log("m", &duel()));
    let tombstone = changed(&batch, |admitted| {
        admitted.batch = admitted.batch.take().map(|it| it.tombstone(it.read_header().unwrap(), DropReason::SpoolFull));
    });
    rig.apply(&tombstone);
    assert_eq!(rig.ledger("match_record").dropped, 8);

    assert_eq!([&batch, &tombstone, &batch].map(|it| rig.apply(it).len()), [1, 0, 0]);
    let line = rig.ledger("match_record");
    assert_eq!((line.recorded, line.applied, line.dropped), (8, 8, 0));
}

#[test]
fn a_backlog_of_matches_is_committed_in_parts_that_fit_in_memory() {
    let (rig, mut source) = (Rig::new(Config::default()), Source::new(1, "eu1"));
    let batches = Vec::from_iter((0..20).map(|number| rig.batch(&mut source, &log(&format!("m{number}"), &duel()))));

    let (mut left, mut parts) = (&batches[..], Vec::new());
    while !left.is_empty() {
        parts.push(rig.engine().apply_some(&mut left, 2000, rig.now_ms).unwrap().len());
    }
    assert!(parts.len() > 1 && parts[0] > 1, "{parts:?}");
    assert_eq!((parts.iter().sum(), rig.items("matches").len()), (20, 20));
}

#[test]
fn matches_that_expire_together_are_closed_a_few_at_a_time_across_restarts() {
    let disk = MemoryDisk::default();
    let start =
        || Rig { now_ms: crate::START_MS + 6 * MINUTE, ..Rig::on(disk.clone(), Config::default(), SMALLEST_STEPS) };
    let rig = Rig::on(disk.clone(), Config::default(), SMALLEST_STEPS);
    for number in 0..10 {
        rig.send(&mut Source::new(number, "s"), &log(&format!("m{number}"), &duel()[..5]));
    }
    drop(rig);

    for _ in 0..10 {
        assert_eq!(gist(&start().step().unwrap()), [json!(["incomplete", 1, 1, 1])]);
    }
    assert!(start().wait(0).is_empty());
    assert_eq!(start().items("matches").len(), 10);
}

#[test]
fn matches_are_scored_in_the_order_in_which_their_ends_come() {
    let (rig, mut source) = (Rig::new(Config::default()), Source::new(1, "s"));
    let batches = ["m9", "m10", "m1"].map(|match_id| rig.batch(&mut source, &log(match_id, &duel())));
    let items = rig.engine().apply(&batches, rig.now_ms).unwrap();
    assert_eq!(Vec::from_iter(items.iter().map(|item| &item.key)), ["m9", "m10", "m1"]);
}

#[test]
fn a_match_that_is_sent_again_after_retention_removed_it_is_rated_once() {
    let mut rig = Rig::new(Config::default());
    assert_eq!(rig.send(&mut Source::new(1, "s"), &report(json!({}))).len(), 1);
    rig.wait(1000 * DAY);
    assert!(rig.items("matches").is_empty());

    assert!(rig.send(&mut Source::new(2, "s"), &report(json!({}))).is_empty());
    // A correction is still shown, under the next revision.
    assert_eq!(rig.send(&mut Source::new(3, "s"), &report(json!({"revision": 2})))[0]["revision"], 2);

    assert_eq!(Vec::from_iter(rig.items("players").iter().map(|player| player["matches"].clone())), [1, 1]);
    assert_eq!(rig.ledger("match_report").duplicates, 1);
}

#[test]
fn a_players_history_follows_a_corrected_match() {
    let (mut rig, mut source) = (Rig::new(Config::default()), Source::new(1, "s"));
    let history = |rig: &Rig, name| rig.api(&format!("players/{}", id(name)))["history"].as_array().unwrap().clone();
    rig.send(&mut source, &report(json!({"endTime": "2027-01-01T10:00:00Z"})));
    let players = json!([{"playerId": "Ada", "rawScore": 3}, {"playerId": "Cy", "rawScore": 1}]);
    rig.send(&mut source, &report(json!({"revision": 2, "endTime": "2027-01-01T11:00:00Z", "players": players})));

    assert_eq!(history(&rig, "Ada")[0]["matchId"], "m");
    assert!(rig.api("players/Bo")["error"].is_string());
    rig.wait(366 * DAY);
    assert!(history(&rig, "Ada").is_empty());
}
