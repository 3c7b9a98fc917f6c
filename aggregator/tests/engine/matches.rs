//! Assembling matches, closing them, and choosing between two reports of one.

use bytes::Bytes;
use matchspool_aggregator::Config;
use matchspool_proto::v1::{
    AdmittedBatch, Crash, DropReason, Heartbeat, MatchReport, MetricChange, Records, match_record::Change,
};
use prost::Message;
use serde_json::{Value, json};

use crate::{MINUTE, Rig, Source, duel, id, log};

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
fn open_matches_are_capped() {
    let (rig, mut source) = (Rig::new(Config { max_open_matches: 1, ..Config::default() }), Source::new(1, "s"));
    rig.send(&mut source, &log("first", &duel()[..3]));
    rig.send(&mut source, &log("second", &duel()[..3]));
    assert_eq!(rig.ledger("match_record").dropped_by_reason["capped"], 3);
    rig.send(&mut source, &log("first", &duel()[3..]));
    assert_eq!(rig.send(&mut source, &log("third", &duel())).len(), 1);
}

#[test]
fn of_two_reports_the_better_stands_and_only_the_first_complete_one_is_rated() {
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

fn changed(entry: &Bytes, change: impl FnOnce(&mut AdmittedBatch)) -> Bytes {
    let mut admitted = AdmittedBatch::decode(entry.clone()).unwrap();
    change(&mut admitted);
    admitted.encode_to_vec().into()
}

#[test]
fn a_backlog_of_matches_is_committed_in_parts_that_fit_in_memory() {
    let (rig, mut source) = (Rig::new(Config::default()), Source::new(1, "eu1"));
    let batches = Vec::from_iter((0..20).map(|number| rig.batch(&mut source, &log(&format!("m{number}"), &duel()))));

    let (mut left, mut parts) = (&batches[..], Vec::new());
    while !left.is_empty() {
        parts.push(rig.engine().apply_some(&mut left, 50_000, rig.now_ms).unwrap().len());
    }
    assert!(parts.len() > 1 && parts[0] > 1, "{parts:?}");
    assert_eq!((parts.iter().sum(), rig.items("matches").len()), (20, 20));
}
