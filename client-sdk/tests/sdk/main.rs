//! The SDK as a game uses it, against a mock collector on a real socket.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod child;
mod collector;
mod crashes;
mod delivery;
mod encounters;
mod formats;
mod frames;
mod harmless;
mod matches;
mod outbox;
mod records;
mod sharing;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod stacks;
#[cfg(unix)]
mod unix;

use std::time::{Duration, Instant};

/// Longer than anything should take, even on a machine that is very busy.
const PATIENCE: Duration = Duration::from_secs(60);

#[track_caller]
fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
