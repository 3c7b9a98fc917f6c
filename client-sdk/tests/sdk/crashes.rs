//! Real deaths of real processes. Each test runs this binary again, and plays the game in that child.
#![allow(unsafe_code)]

use std::{env, fs, path::Path, process::Command, thread, time::Duration};

use matchspool_proto::v1::{Crash, ring_row::Row};
use matchspool_sdk::{Config, Exit, Recorder, RunSetup, Telemetry, WATCHER_VARIABLE, deliver_remains};

use crate::{
    PATIENCE,
    collector::{Collector, KEY, file_names, recorded},
    wait_until,
};

/// In the test's own process, runs `game` in a child and returns the collector. In that child, runs `game`.
fn after_child(game: impl FnOnce(Telemetry)) -> Collector {
    after_child_that_exits_with(42, game)
}

/// The child must end by a signal, or with `code`.
fn after_child_that_exits_with(code: i32, game: impl FnOnce(Telemetry)) -> Collector {
    if env::var_os(WATCHER_VARIABLE).is_some() {
        let no_core = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: the limit is valid to read.
        unsafe { libc::setrlimit(libc::RLIMIT_CORE, &no_core) };
        game(Telemetry::start(Config::from_env().unwrap().build("old").shutdown_timeout(PATIENCE)).unwrap());
        std::process::exit(42);
    }

    let collector = Collector::start();
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--exact", thread::current().name().unwrap()]).env(WATCHER_VARIABLE, "the watcher");
    child.env("MATCHSPOOL_STACKS", "off");
    child.env("MATCHSPOOL_ENDPOINT", &collector.url).env("MATCHSPOOL_API_KEY", KEY);
    child.env("MATCHSPOOL_SPOOL_DIR", collector.spool_dir()).env("MATCHSPOOL_RING_DIR", collector.ring_dir());
    let output = child.output().unwrap();
    assert!(output.status.code().is_none_or(|ended_with| ended_with == code), "{output:?}");
    collector
}

/// The crashes that are stored once the next start has come and gone.
fn after_restart(collector: &Collector) -> Vec<Crash> {
    let crashes = collector.session(collector.config(), |_| ()).crashes;
    assert_eq!([collector.ring_dir(), collector.spool_dir()].map(file_names).concat(), [""; 0]);
    crashes
}

fn play(telemetry: &Telemetry, frames: u32) -> Recorder {
    let (mut recorder, physics) = (telemetry.recorder(), telemetry.pass("physics"));
    recorder.begin_run(RunSetup::new().id("run-1"));
    telemetry.flush(PATIENCE).unwrap();
    for frame in 1..=frames {
        recorder.pass(physics, f64::from(frame) * 1e-6);
        recorder.tick(0.001);
    }
    recorder.event(telemetry.event_type("door", &["name"]), &["north".into()]);
    recorder
}

fn raise(signal: i32) {
    // SAFETY: the default action ends the process, which is the point.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

fn frame_numbers(crash: &Crash) -> Vec<u64> {
    let rows = crash.ring.iter().filter_map(|row| row.row.as_ref());
    rows.filter_map(|row| if let Row::Frame(frame) = row { Some(frame.number) } else { None }).collect()
}

fn dies_of(signal: i32) {
    let collector = after_child(|telemetry| {
        let _recorder = play(&telemetry, 1000);
        raise(signal);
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
fn the_ring_outlives_sigkill() {
    dies_of(libc::SIGKILL);
}

#[test]
fn the_ring_outlives_sigsegv() {
    dies_of(libc::SIGSEGV);
}

#[test]
fn the_ring_outlives_abort() {
    dies_of(libc::SIGABRT);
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
                    thread::spawn(|| raise(libc::SIGKILL));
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
        raise(libc::SIGKILL);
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
fn a_supervisor_adds_what_it_saw() {
    let collector = after_child(|telemetry| {
        let _recorder = play(&telemetry, 10);
        raise(libc::SIGKILL);
    });
    let sessions = collector.records().sessions.len();
    let exit = Exit::new("the watcher").signal(libc::SIGKILL).stderr_tail("last words");
    assert_eq!(deliver_remains(collector.config(), exit, PATIENCE).unwrap().queued_batches, 0);

    let records = collector.records();
    let [crash] = &records.crashes[..] else { panic!() };
    assert_eq!((&*crash.reason, crash.signal, &*crash.stderr_tail), ("SIGKILL", Some(9), "last words"));
    assert_eq!((frame_numbers(crash).len(), records.sessions.len()), (10, sessions));
}

#[test]
fn a_forked_child_does_nothing() {
    let collector = after_child(|telemetry| {
        let mut recorder = play(&telemetry, 10);
        // SAFETY: the child makes only calls that must be safe there, and leaves through `_exit`.
        unsafe {
            if libc::fork() == 0 {
                (0..100).for_each(|_| recorder.tick(0.5));
                telemetry.crash("in the child");
                drop(telemetry);
                libc::_exit(0);
            }
            libc::wait(std::ptr::null_mut());
        }
        raise(libc::SIGKILL);
    });
    let [crash] = after_restart(&collector).try_into().unwrap();
    assert_eq!((&*crash.reason, frame_numbers(&crash).len()), ("unclean_exit", 10));
}

#[cfg(target_os = "linux")]
#[test]
fn a_game_that_makes_itself_a_daemon_has_not_crashed() {
    let collector = after_child_that_exits_with(0, |telemetry| {
        let mut recorder = play(&telemetry, 10);
        // SAFETY: the child makes only calls that must be safe there, and leaves through `_exit`. It keeps the pipes of
        // its output, so the test goes on only once it has.
        unsafe {
            libc::daemon(1, 1);
            recorder.tick(0.5);
            drop(telemetry);
            libc::_exit(0);
        }
    });
    assert_eq!(after_restart(&collector), []);
}

#[test]
fn a_supervisor_that_saw_a_signal_reports_the_frames_of_a_game_that_had_just_forked() {
    let collector = after_child(|telemetry| {
        let _recorder = play(&telemetry, 10);
        // SAFETY: the child leaves at once, and the parent waits for that.
        unsafe {
            if libc::fork() == 0 {
                libc::_exit(0);
            }
            libc::wait(std::ptr::null_mut());
        }
        raise(libc::SIGKILL);
    });
    deliver_remains(collector.config(), Exit::new("the watcher").signal(libc::SIGKILL), PATIENCE).unwrap();

    let [crash] = after_restart(&collector).try_into().unwrap();
    assert_eq!((&*crash.reason, frame_numbers(&crash).len()), ("SIGKILL", 10));
}

#[test]
fn a_ring_whose_file_is_deleted_gets_another() {
    let collector = after_child(|telemetry| {
        let (mut recorder, rings) = (play(&telemetry, 10), env::var_os("MATCHSPOOL_RING_DIR").unwrap());
        let [ring] = file_names(rings.clone().into()).try_into().unwrap();
        let (path, mapped) =
            (Path::new(&rings).join(&ring), || fs::read_to_string("/proc/self/maps").unwrap_or_default());
        fs::remove_dir_all(&rings).unwrap();
        wait_until("a new file", || path.exists() && !mapped().contains(&format!("{ring} (deleted)")));
        (0..5).for_each(|_| recorder.tick(0.001));
        raise(libc::SIGKILL);
    });
    let [crash] = after_restart(&collector).try_into().unwrap();
    assert_eq!(frame_numbers(&crash), Vec::from_iter(1..=15));
}

#[test]
fn a_ring_whose_spool_is_gone_is_delivered_or_removed_by_a_neighbour() {
    for (key, delivered) in [(KEY, 1), ("the key of another project", 0)] {
        let collector = after_child(|telemetry| {
            let _recorder = play(&telemetry, 10);
            raise(libc::SIGKILL);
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

#[cfg(target_os = "linux")]
#[test]
fn five_thousand_recorders_that_come_and_go_take_little_memory() {
    let collector = after_child(|telemetry| {
        let peak_kib = || {
            let status = fs::read_to_string("/proc/self/status").unwrap();
            let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
            peak.trim().trim_end_matches(" kB").parse::<u64>().unwrap()
        };
        let cap = libc::rlimit { rlim_cur: 256 << 20, rlim_max: 256 << 20 };
        // SAFETY: the limit is valid to read.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_DATA, &cap) }, 0);
        let (before_kib, task) = (peak_kib(), telemetry.event_type("task", &[]));
        (0..5000).for_each(|_| telemetry.recorder().event(task, &[]));
        telemetry.shutdown(PATIENCE);
        assert!(peak_kib() - before_kib < 64 << 10, "{} MiB", (peak_kib() - before_kib) >> 10);
    });
    assert_eq!(collector.records().event_blocks.iter().map(|block| block.time_deltas_us.len()).sum::<usize>(), 5000);
}

#[cfg(target_os = "linux")]
#[test]
fn the_threads_block_signals_and_are_gone_after_a_clean_exit() {
    let own_threads = || {
        let statuses = fs::read_dir("/proc/self/task").unwrap().flatten().map(|task| task.path().join("status"));
        let statuses = statuses.filter_map(|status| fs::read_to_string(status).ok());
        statuses.filter(|status| status.starts_with("Name:\tmatchspool")).collect::<Vec<_>>()
    };
    let collector = after_child(|telemetry| {
        let _recorder = play(&telemetry, 10);
        assert_eq!(own_threads().len(), 2);
        for status in own_threads() {
            let blocked = status.lines().find_map(|line| line.strip_prefix("SigBlk:\t")).unwrap();
            assert_eq!(u64::from_str_radix(blocked, 16).unwrap() >> (libc::SIGTERM - 1) & 1, 1);
        }
        telemetry.shutdown(PATIENCE);
        wait_until("the kernel has cleared the threads away", || own_threads().is_empty());
    });
    // A game that has shut the SDK down may exit as it likes.
    deliver_remains(collector.config(), Exit::new("the watcher").code(42), PATIENCE).unwrap();
    assert_eq!(after_restart(&collector), []);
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
fn the_largest_ring_still_fits_in_a_batch() {
    let records = recorded(
        |config| config.ring_frames(20_000),
        |telemetry| {
            let (mut recorder, pass) = (telemetry.recorder(), telemetry.pass(&"p".repeat(200)));
            for _ in 0..20_000 {
                recorder.pass(pass, fastrand::f64());
                recorder.tick(0.001);
            }
            telemetry.crash("desync");
        },
    );
    assert_eq!(frame_numbers(&records.crashes[0]).last(), Some(&20_000));
}
