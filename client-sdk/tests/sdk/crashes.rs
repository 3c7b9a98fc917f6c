//! Real deaths of real processes.

use std::{fs, thread, time::Duration};

use matchspool_proto::v1::ring_row::Row;
use matchspool_sdk::{Config, CrashReport, RunSetup, Telemetry};

use crate::{
    PATIENCE,
    child::{PLAYED, after_child, after_child_with, after_restart, fault, frame_numbers, kill, play},
    collector::{Collector, KEY, file_names, recorded},
    wait_until,
};

fn dies_by(death: fn()) {
    let collector = after_child(|telemetry| {
        let _recorder = play(&telemetry, 1000);
        death();
    });
    let [crash] = after_restart(&collector).try_into().unwrap();
    assert_eq!((&*crash.reason, crash.fatal, &*crash.run_id), ("unclean_exit", true, "run-1"));
    assert_eq!((&*crash.server.as_ref().unwrap().build, crash.session_id.len()), ("old", 32));
    assert_eq!(frame_numbers(&crash), (401..=1000).collect::<Vec<_>>());
    let has = |wanted: fn(&Row) -> bool| crash.ring.iter().filter_map(|row| row.row.as_ref()).any(wanted);
    assert!(has(
        |row| matches!(row, Row::Breadcrumb(door) if door.name == "door" && door.attributes["name"] == "north".into())
    ));
    assert!(has(|row| matches!(row, Row::Frame(frame) if frame.pass_seconds["physics"] == 0.001)));
}

#[test]
fn the_ring_outlives_a_kill() {
    dies_by(kill);
}

#[test]
fn the_ring_outlives_a_fault() {
    dies_by(fault);
}

#[test]
fn the_ring_outlives_abort() {
    dies_by(|| std::process::abort());
}

#[test]
fn a_kill_in_the_middle_of_a_tick_leaves_only_whole_frames() {
    for _ in 0..5 {
        let collector = after_child(|telemetry| {
            let (mut recorder, physics) = (play(&telemetry, 1000), telemetry.pass("physics"));
            for frame in 1001..u32::MAX {
                recorder.pass(physics, f64::from(frame) * 1e-6);
                recorder.tick(0.001);
                if frame == 2000 {
                    thread::spawn(kill);
                }
            }
        });
        let [crash] = after_restart(&collector).try_into().unwrap();
        assert!((600..=601).contains(&(frame_numbers(&crash).len() + crash.torn_rows as usize)));
        for row in &crash.ring {
            if let Some(Row::Frame(frame)) = &row.row {
                assert_eq!(frame.pass_seconds["physics"], frame.number as f64 * 1e-6);
            }
        }
    }
}

#[test]
fn a_crash_handler_can_leave_a_note_and_a_moved_ring_is_found() {
    let collector = after_child(|telemetry| {
        telemetry.flush(PATIENCE).unwrap();
        telemetry.note_death("SIGSEGV", "#0 think", "/dumps/1.dmp");
        kill();
    });
    let config = collector.config().ring_dir(collector.folder.path().join("elsewhere"));
    let [crash] = collector.session(config, |_| ()).crashes.try_into().unwrap();
    assert_eq!((&*crash.reason, &*crash.backtrace, &*crash.minidump_path), ("SIGSEGV", "#0 think", "/dumps/1.dmp"));
}

#[test]
fn a_panic_and_the_abort_after_it_are_one_crash() {
    let collector = after_child(|telemetry| {
        telemetry.install_panic_hook();
        let _recorder = play(&telemetry, 10);
        let _ = std::panic::catch_unwind(|| panic!("out of ammo"));
        std::process::abort();
    });
    let crashes = after_restart(&collector);
    let reported = crashes.iter().find(|crash| !crash.fatal).unwrap();
    assert!(reported.message.starts_with("out of ammo at ") && !reported.backtrace.is_empty());
    assert!(crashes.iter().all(|crash| crash.index == 0 && crash.reason == "panic"));
}

#[test]
fn a_ring_whose_spool_is_gone_is_delivered_or_removed_by_a_neighbour() {
    for (key, delivered) in [(KEY, 1), ("the key of another project", 0)] {
        let collector = after_child(|telemetry| {
            let _recorder = play(&telemetry, 10);
            kill();
        });
        let neighbour = || {
            let config = Config::new(&collector.url, key).spool_dir(collector.folder.path().join("neighbour"));
            collector.session(config.ring_dir(collector.ring_dir()), |_| ()).crashes.len()
        };
        assert_eq!((neighbour(), file_names(collector.ring_dir()).len()), (0, 1));

        fs::remove_dir_all(collector.spool_dir()).unwrap();
        assert_eq!((neighbour(), file_names(collector.ring_dir()).len()), (delivered, 0));
    }
}

#[test]
fn live_dumps_are_capped_have_state_rows_and_begin_where_the_last_run_ended() {
    let collector = Collector::start();
    let config = collector.config().max_dumps(2).snapshot_interval(Duration::from_millis(1100));
    let records = collector.session(config, |telemetry| {
        let mut recorder = telemetry.recorder();
        let run = recorder.begin_run(RunSetup::new());
        (0..5).for_each(|_| recorder.tick(0.01));
        recorder.finish_run(run, "won", None);
        (0..2).for_each(|_| recorder.tick(0.01));
        wait_until("over a second has passed", || !collector.records().frame_details.is_empty());
        (0..3).for_each(|_| telemetry.crash("desync"));
    });
    let dumps = records.crashes.iter().map(|crash| (crash.index, crash.fatal, frame_numbers(crash)));
    assert_eq!(dumps.collect::<Vec<_>>(), [(0, false, vec![6, 7]), (1, false, vec![6, 7])]);
    assert!(records.crashes[0].ring.iter().any(|row| matches!(row.row, Some(Row::State(_)))));
}

#[test]
fn a_fatal_report_arrives_at_once_past_the_cap_and_is_the_death_that_follows() {
    let collector = after_child_with(&[("MATCHSPOOL_MAX_DUMPS", "1")], PLAYED, |telemetry| {
        let mut recorder = play(&telemetry, 10);
        telemetry.crash("desync");
        let report =
            CrashReport::new("System.Exception").message("no map").call("Game.dll", "World.Load", "World.cs", 7);
        telemetry.report_crash(report.call("", "", "", 0).call("Game.dll", "Program.Main", "", 0).fatal(true));
        recorder.tick(0.001);
        kill();
    });
    let [_, fatal] = collector.records().crashes.try_into().unwrap();
    assert_eq!(
        (&*fatal.reason, fatal.index, fatal.fatal, frame_numbers(&fatal).len()),
        ("System.Exception", 1, true, 10)
    );
    let stack = fatal.stack.unwrap();
    let calls = stack.frames.iter().map(|frame| (frame.module, frame.function.as_str(), frame.line));
    assert!(calls.eq([(1, "World.Load", 7), (0, "", 0), (1, "Program.Main", 0)]) && stack.modules.len() == 1);
    assert_eq!(after_restart(&collector).iter().map(|crash| crash.index).max(), Some(1));
}

#[test]
fn the_largest_report_still_fits_in_a_batch_with_the_largest_ring() {
    let noise = |length| String::from_iter(std::iter::repeat_with(fastrand::alphanumeric).take(length));
    let report = CrashReport::new(&noise(70_000)).message(&noise(70_000)).backtrace(&noise(70_000));
    let report = (0..300).fold(report, |report, line| report.call(&noise(300), &noise(2000), &noise(2000), line));
    let records = recorded(
        |config| config.ring_frames(20_000),
        |telemetry| {
            let (mut recorder, pass) = (telemetry.recorder(), telemetry.pass(&"p".repeat(200)));
            for _ in 0..20_000 {
                recorder.pass(pass, fastrand::f64());
                recorder.tick(0.001);
            }
            telemetry.report_crash(report);
        },
    );
    assert_eq!(frame_numbers(&records.crashes[0]).last(), Some(&20_000));
}

#[test]
fn only_a_fatal_report_is_sent_after_the_shutdown_and_it_has_the_sessions_frames() {
    let collector = Collector::start();
    let telemetry = Telemetry::start(collector.config()).unwrap();
    drop(play(&telemetry, 10));
    telemetry.close();
    telemetry.report_crash(CrashReport::new("too late"));
    telemetry.report_crash(CrashReport::new("System.Exception").fatal(true));

    let records = collector.records();
    let [crash] = records.crashes.try_into().unwrap();
    assert_eq!(
        (&*crash.reason, &*crash.session_id, &*crash.run_id),
        ("System.Exception", telemetry.session_id(), "run-1")
    );
    assert_eq!((frame_numbers(&crash).len(), records.sessions.last().unwrap().ended), (10, true));
}
