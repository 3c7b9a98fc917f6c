//! Playing a game in a process of its own. A test runs this binary again, and is the game in that child.
#![allow(unsafe_code)]

use std::{env, process::Command, thread};

use matchspool_proto::v1::{Crash, ring_row::Row};
use matchspool_sdk::{Config, Recorder, RunSetup, Telemetry, WATCHER_VARIABLE};

use crate::{
    PATIENCE,
    collector::{Collector, KEY, file_names},
};

/// What a child exits with once its game has returned.
pub(crate) const PLAYED: i32 = 42;

/// In the test's own process, runs `game` in a child and returns the collector. In that child, runs `game`.
pub(crate) fn after_child(game: impl FnOnce(Telemetry)) -> Collector {
    after_child_with(&[], PLAYED, game)
}

/// The child gets these `variables`, and must die or else exit with `code`.
pub(crate) fn after_child_with(variables: &[(&str, &str)], code: i32, game: impl FnOnce(Telemetry)) -> Collector {
    play_if_child(game);
    let collector = Collector::start();
    let output = child(&collector).envs(variables.iter().copied()).output().unwrap();
    // Windows tells of a death by a code that has the highest bit set.
    assert!(output.status.code().is_none_or(|ended_with| ended_with == code || ended_with < 0), "{output:?}");
    collector
}

/// In a child, runs `game` and exits.
pub(crate) fn play_if_child(game: impl FnOnce(Telemetry)) {
    if env::var_os(WATCHER_VARIABLE).is_none() {
        return;
    }
    #[cfg(unix)]
    // SAFETY: the limit is valid to read.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
    }
    game(Telemetry::start(Config::from_env().unwrap().build("old").shutdown_timeout(PATIENCE)).unwrap());
    std::process::exit(PLAYED);
}

/// The command that runs the current test again as a child.
pub(crate) fn child(collector: &Collector) -> Command {
    let program = env::current_exe().unwrap();
    let mut child = Command::new(emulator().unwrap_or(program.clone().into()));
    child.args(emulator().map(|_| program));
    child.args(["--exact", thread::current().name().unwrap()]).env(WATCHER_VARIABLE, "the watcher");
    child.env("MATCHSPOOL_STACKS", "off");
    child.env("MATCHSPOOL_ENDPOINT", &collector.url).env("MATCHSPOOL_API_KEY", KEY);
    child.env("MATCHSPOOL_SPOOL_DIR", collector.spool_dir()).env("MATCHSPOOL_RING_DIR", collector.ring_dir());
    child
}

/// The program by which Cargo runs these tests for another processor. The kernel cannot start a child without it.
pub(crate) fn emulator() -> Option<std::ffi::OsString> {
    env::var_os("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER").filter(|_| cfg!(target_arch = "aarch64"))
}

/// The crashes that are stored once the next start has come and gone.
pub(crate) fn after_restart(collector: &Collector) -> Vec<Crash> {
    let crashes = collector.session(collector.config(), |_| ()).crashes;
    assert_eq!([collector.ring_dir(), collector.spool_dir()].map(file_names).concat(), [""; 0]);
    crashes
}

pub(crate) fn play(telemetry: &Telemetry, frames: u32) -> Recorder {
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

/// Ends the process with no chance to do anything.
pub(crate) fn kill() {
    // SAFETY: ending the process is the point.
    unsafe {
        #[cfg(unix)]
        libc::raise(libc::SIGKILL);
        #[cfg(windows)]
        {
            use windows_sys::Win32::System::Threading::{GetCurrentProcess, TerminateProcess};
            TerminateProcess(GetCurrentProcess(), u32::MAX);
        }
    }
}

/// Writes to a field of a null pointer.
#[inline(never)]
pub(crate) fn fault() {
    // SAFETY: it is not, which is the point.
    unsafe { std::ptr::without_provenance_mut::<u64>(std::hint::black_box(16)).write_volatile(1) };
}

pub(crate) fn frame_numbers(crash: &Crash) -> Vec<u64> {
    let rows = crash.ring.iter().filter_map(|row| row.row.as_ref());
    rows.filter_map(|row| if let Row::Frame(frame) = row { Some(frame.number) } else { None }).collect()
}
