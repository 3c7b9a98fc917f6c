//! The games that a start script leaves behind when a signal ends it. A shell passes no signal on, so they were never told.
#![allow(unsafe_code, reason = "the standard library cannot send a signal")]

use std::{
    fs,
    thread::sleep,
    time::{Duration, Instant},
};

use matchspool_sdk::WATCHER_VARIABLE;

/// How long they get to end. One that takes longer has its flight recorder delivered by the next start.
const PATIENCE: Duration = Duration::from_secs(5);
const LOOK_EVERY: Duration = Duration::from_millis(10);

/// Sends `signal` to the games that were started under `watcher` and still run, and waits for them. It needs `/proc`.
pub(super) fn stop(watcher: &str, signal: i32) {
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = processes.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let games: Vec<libc::pid_t> = ids.filter(|&id| is_game_of(id, watcher)).collect();
    for &id in &games {
        // SAFETY: `kill` takes no pointers.
        unsafe { libc::kill(id, signal) };
    }
    let asked = Instant::now();
    while games.iter().any(|&id| is_running(id)) && asked.elapsed() < PATIENCE {
        sleep(LOOK_EVERY);
    }
}

/// A game has a flight recorder, which the script's other programs do not.
fn is_game_of(id: libc::pid_t, watcher: &str) -> bool {
    let (read, variable) =
        (|name| fs::read(format!("/proc/{id}/{name}")).unwrap_or_default(), format!("{WATCHER_VARIABLE}={watcher}"));
    read("environ").split(|&byte| byte == 0).any(|entry| entry == variable.as_bytes())
        && String::from_utf8_lossy(&read("maps"))
            .lines()
            .any(|line| line.contains("/matchspool-") && line.ends_with(".ring"))
}

/// A process holds its flight recorder until its last thread has closed its files.
fn is_running(id: libc::pid_t) -> bool {
    let mut threads = fs::read_dir(format!("/proc/{id}/task")).into_iter().flatten().flatten();
    threads.any(|thread| {
        let status = fs::read_to_string(thread.path().join("status")).unwrap_or_default();
        status.lines().any(|line| line.starts_with("State:") && !line.contains("zombie"))
    })
}
