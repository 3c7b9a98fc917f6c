//! Several processes with one spool folder and one folder of rings.

use std::{collections::BTreeMap, process::Stdio, thread};

use matchspool_sdk::Telemetry;

use crate::{
    PATIENCE,
    child::{after_restart, child, frame_numbers, play, play_if_child},
    collector::{Behaviour, Collector, file_names},
    delivery::REPORT,
    wait_until,
};

#[test]
fn a_process_keeps_its_ring_while_it_lives_and_leaves_it_when_another_kills_it() {
    play_if_child(|telemetry| {
        let _recorder = play(&telemetry, 10);
        telemetry.send_report(REPORT).unwrap();
        thread::sleep(PATIENCE);
    });
    let collector = Collector::start();
    let mut game = child(&collector).stdout(Stdio::null()).spawn().unwrap();
    wait_until("it has played", || !collector.records().match_reports.is_empty());
    assert_eq!(collector.session(collector.config(), |_| ()).crashes, []);
    assert_eq!(file_names(collector.ring_dir()).len(), 1);

    // This is `TerminateProcess` on Windows.
    game.kill().unwrap();
    game.wait().unwrap();
    let [crash] = after_restart(&collector).try_into().unwrap();
    assert_eq!((&*crash.reason, frame_numbers(&crash).len()), ("unclean_exit", 10));
}

#[test]
fn each_file_of_an_ended_session_is_adopted_by_one_of_those_that_start_together() {
    const SESSIONS: usize = 12;
    play_if_child(|telemetry| {
        telemetry.flush(PATIENCE).unwrap();
        assert_eq!(telemetry.status().unreadable_files, 0);
    });
    let collector = Collector::behaving(Behaviour::Down);
    let ended: Vec<_> = (0..SESSIONS).map(|_| Telemetry::start(collector.config()).unwrap()).collect();
    ended.iter().for_each(|telemetry| telemetry.send_report(REPORT).unwrap());
    drop(ended);

    collector.state().behaviour = Behaviour::Store;
    let games: Vec<_> = (0..4).map(|_| child(&collector).stdout(Stdio::null()).spawn().unwrap()).collect();
    for mut game in games {
        assert_eq!(game.wait().unwrap().code(), Some(crate::child::PLAYED));
    }

    assert_eq!(collector.records().match_reports.len(), SESSIONS);
    let mut times_sent = BTreeMap::<_, u32>::new();
    for batch in collector.state().received.iter().flat_map(|request| &request.batch) {
        *times_sent.entry((batch.source.clone(), batch.sequence)).or_default() += 1;
    }
    assert_eq!(times_sent.into_values().max(), Some(1));
}

#[test]
fn a_ring_goes_with_the_last_recorder_of_a_session_that_has_ended_well() {
    let collector = Collector::start();
    let telemetry = Telemetry::start(collector.config()).unwrap();
    let mut recorder = telemetry.recorder();
    drop(telemetry);
    recorder.tick(0.01);
    drop(recorder);
    assert_eq!([collector.ring_dir(), collector.spool_dir()].map(file_names).concat(), [""; 0]);
}
