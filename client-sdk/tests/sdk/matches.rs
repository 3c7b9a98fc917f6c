//! Matches, on one thread and across several.

use std::{collections::BTreeMap, thread, time::Duration};

use matchspool_proto::{
    hash_player_id,
    v1::{MatchEnd, Records, match_record::Change},
};
use matchspool_sdk::{MatchSetup, Participant};

use crate::{
    collector::{Collector, recorded},
    wait_until,
};

/// Each match's changes, which must be numbered without gaps.
pub(crate) fn matches(records: &Records) -> BTreeMap<String, Vec<Change>> {
    let mut matches = BTreeMap::<_, Vec<_>>::new();
    for log in &records.match_logs {
        let changes = matches.entry(log.match_id.clone()).or_default();
        for record in &log.records {
            assert_eq!(record.index, changes.len() as u64);
            changes.push(record.change.clone().unwrap());
        }
    }
    matches
}

pub(crate) fn end_of(changes: &[Change]) -> MatchEnd {
    let Some(Change::End(end)) = changes.last() else { panic!("it has no end: {:?}", changes.last()) };
    *end
}

#[test]
fn a_match_is_sent_when_it_ends_without_waiting_for_the_timer() {
    let collector = Collector::start();
    let config = collector.config().batch_interval(Duration::from_secs(3600)).max_boost_ms(9000);
    let records = collector.session(config, |telemetry| {
        let mut recorder = telemetry.recorder();
        let game =
            recorder.start_match(MatchSetup::new("GT_TEAM", "pit").id("m1").settings(&[("fraglimit", 20.into())]));
        let ada = recorder.join(game, Participant::new("guid-7", "Ada").team("red"));
        recorder.add_metric(game, ada, "frags", 1.0);
        recorder.set_metric(game, ada, "frags", f64::NAN);
        recorder.match_event(game, ada, "switched off", &[]);
        recorder.leave(game, ada);
        assert_eq!(recorder.join(game, Participant::new("guid-7", "Ada L.")), ada);
        recorder.add_team_objective(game, "red", "captures", 1.0);
        recorder.end_match(game);
        wait_until("the match has come", || !collector.records().match_logs.is_empty());
    });

    let changes = &matches(&records)["m1"];
    let [
        Change::Start(start),
        Change::Join(join),
        Change::Metric(frag),
        Change::Leave(_),
        Change::Join(back),
        Change::TeamScore(capture),
        _,
    ] = &changes[..]
    else {
        panic!("{changes:?}")
    };
    assert_eq!((&start.settings["fraglimit"], &start.settings["sv_telemetryMaxBoostMs"]), (&20.into(), &9000.into()));
    assert_eq!((&join.player_id, &*join.team), (&hash_player_id("default", "guid-7"), "red"));
    assert_eq!((join.player, frag.player, back.player, frag.add, &*capture.objective), (1, 1, 1, true, "captures"));
    assert_eq!(end_of(changes), MatchEnd::default());
}

#[test]
fn a_match_that_is_open_at_shutdown_is_abandoned() {
    let records = recorded(
        |config| config.match_events(true),
        |telemetry| {
            let mut recorder = telemetry.recorder();
            let game = recorder.start_match(MatchSetup::new("GT_RACING", "harbour"));
            recorder.match_event(game, Default::default(), "green_light", &[("lap", 1.into())]);
        },
    );
    let (id, changes) = matches(&records).pop_first().unwrap();
    assert!(matches!(&changes[1], Change::Event(event) if event.attributes["lap"] == 1.into()));
    assert!(end_of(&changes).abandoned && id.len() > 16);
}

#[test]
fn several_threads_record_several_matches_in_order() {
    const MATCHES: usize = 200;
    let records = recorded(
        |config| config,
        |telemetry| {
            // The workers come first, so the sender reads their buffers before the one that starts the matches.
            let mut workers = [telemetry.recorder(), telemetry.recorder()];
            let (mut referee, mut latecomer) = (telemetry.recorder(), telemetry.recorder());
            for _ in 0..MATCHES {
                let game = referee.start_match(MatchSetup::new("GT_DEATHMATCH", "pit"));
                let ada = referee.join(game, Participant::new("ada", "Ada"));
                thread::scope(|scope| {
                    for worker in workers.iter_mut().chain([&mut latecomer]) {
                        scope.spawn(move || (0..10).for_each(|_| worker.add_metric(game, ada, "frags", 1.0)));
                    }
                });
                referee.end_match(game);
            }
        },
    );
    let matches = matches(&records);
    assert_eq!(matches.len(), MATCHES);
    assert!(matches.values().all(|changes| changes.len() == 33 && end_of(changes) == MatchEnd::default()));
}

#[test]
fn a_match_that_lost_changes_says_how_many() {
    const CHANGES: u64 = 100_000;
    let records = recorded(
        |config| config.buffer_bytes(0),
        |telemetry| {
            let mut recorder = telemetry.recorder();
            let game = recorder.start_match(MatchSetup::new("GT_TEAM", "pit").id("m1"));
            (0..CHANGES).for_each(|_| recorder.add_team_score(game, "red", 1.0));
            recorder.end_match(game);
        },
    );
    let changes = &matches(&records)["m1"];
    assert_eq!(changes.len() as u64 - 2 + end_of(changes).dropped_records, CHANGES);
}
