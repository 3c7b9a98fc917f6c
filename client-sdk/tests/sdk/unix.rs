//! What only Unix has: signals, forks, a supervisor, and files that are deleted while they are mapped.
#![allow(unsafe_code)]

use std::{env, fs, path::Path};

use matchspool_sdk::{Exit, deliver_remains};

use crate::{
    PATIENCE,
    child::{after_child, after_child_with, after_restart, frame_numbers, kill, play},
    collector::file_names,
    wait_until,
};

#[test]
fn a_supervisor_adds_what_it_saw() {
    let collector = after_child(|telemetry| {
        let _recorder = play(&telemetry, 10);
        kill();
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
        kill();
    });
    let [crash] = after_restart(&collector).try_into().unwrap();
    assert_eq!((&*crash.reason, frame_numbers(&crash).len()), ("unclean_exit", 10));
}

#[cfg(target_os = "linux")]
#[test]
fn a_game_that_makes_itself_a_daemon_has_not_crashed() {
    let collector = after_child_with(&[], 0, |telemetry| {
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
        kill();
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
        kill();
    });
    let [crash] = after_restart(&collector).try_into().unwrap();
    assert_eq!(frame_numbers(&crash), Vec::from_iter(1..=15));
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
