//! The whole SDK in a game at 128 Hz with 1,000 events a second, by the operating system's figures.

use std::{
    fs::File,
    io::{Seek, Write},
    path::Path,
    process::Command,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread::{self, sleep},
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use matchspool_sdk::{Config, Telemetry};
use rustix::time::{ClockId, clock_gettime};
use serde_json::{Value, json};

use crate::{
    KEY,
    pipeline::{Options, Pipeline},
    process::{Process, free_address, mebibytes},
    scratch,
    shot::Shot,
    table::{Samples, row},
};

/// The benchmark starts copies of itself with this, so that each game has its process's figures to itself.
pub const AS_GAME: &str = "--game";

const HERTZ: u32 = 128;
const EVENTS_PER_SECOND: u32 = 1000;
const SECONDS: u32 = 30;
/// The games that play side by side, each one sample.
const GAMES: usize = 5;

pub fn measure() -> Result<()> {
    let (folder, pipeline) = (scratch()?, Pipeline::start(Options::default())?);
    for (name, stacks) in [("128 Hz, 1,000 events a second", "crashes"), ("The same, with `stacks = all`", "all")] {
        let games = scenario(name, stacks, &pipeline.endpoint(), &folder.path().join(stacks))?;
        ensure!(games.iter().all(|game| game["unsent_batches"] == 0), "the collector did not store everything");
    }

    let (down, is_over) = (format!("http://{}", free_address()?), AtomicBool::new(false));
    thread::scope(|scope| {
        let disk = scope.spawn(|| keep_busy(&folder.path().join("busy"), &is_over));
        let games =
            scenario("With the collector down and the disk busy", "crashes", &down, &folder.path().join("down"));
        is_over.store(true, Relaxed);
        disk.join().expect("it does not panic").and(games.map(drop))
    })
}

/// Prints one game's figures. The variables say where it reports to, or that its SDK is switched off.
pub fn play() -> Result<()> {
    // Not zeros, so that its pages are mapped before memory is first looked at.
    let mut tick_us = vec![1.0; (SECONDS * HERTZ) as usize];
    let (memory_before, cpu_before, started) =
        (mebibytes(std::process::id(), "VmRSS:")?, cpu_seconds(), Instant::now());

    let telemetry = Telemetry::start(Config::from_env()?)?;
    let (mut recorder, shot) = (telemetry.recorder(), telemetry.event_type("shot", &Shot::KEYS));
    let (mut last_frame, mut events) = (Instant::now(), 0);
    let first_frame = last_frame;
    for (frame, took_us) in (1..).zip(&mut tick_us) {
        sleep((Duration::from_secs(frame) / HERTZ).saturating_sub(first_frame.elapsed()));
        while events < frame * u64::from(EVENTS_PER_SECOND) / u64::from(HERTZ) {
            recorder.event(shot, &Shot::random().values());
            events += 1;
        }
        let now = Instant::now();
        recorder.tick(now - std::mem::replace(&mut last_frame, now));
        *took_us = now.elapsed().as_secs_f64() * 1e6;
    }
    let cpu_percent = 100.0 * (cpu_seconds() - cpu_before) / started.elapsed().as_secs_f64();

    telemetry.shutdown(Duration::from_secs(10));
    let (status, added_mib) = (telemetry.status(), mebibytes(std::process::id(), "VmHWM:")? - memory_before);
    ensure!(status.dropped_records() == 0, "the SDK dropped records");
    let tick_p999_us = Samples::from_iter(tick_us).quantile(0.999);
    println!(
        "{}",
        json!({"cpu_percent": cpu_percent, "added_mib": added_mib, "tick_p999_us": tick_p999_us, "unsent_batches": status.queued_batches})
    );
    Ok(())
}

/// Plays with the SDK, and beside that without it, since merely waking 128 times a second costs CPU too.
fn scenario(name: &str, stacks: &str, endpoint: &str, folder: &Path) -> Result<Vec<Value>> {
    let start = |number: usize| {
        let mut game = Command::new(std::env::current_exe()?);
        game.arg(AS_GAME).env("MATCHSPOOL_API_KEY", KEY).env("MATCHSPOOL_SERVER_ID", format!("game-{number}"));
        game.env("MATCHSPOOL_ENDPOINT", endpoint).env("MATCHSPOOL_SPOOL_DIR", folder.join(number.to_string()));
        game.env("MATCHSPOOL_STACKS", stacks);
        sleep(Duration::from_millis(50));
        Process::start(game.env("MATCHSPOOL_ENABLED", (number < GAMES).to_string()))
    };
    let games = (0..2 * GAMES).map(start).collect::<Result<Vec<_>>>()?;
    let mut games = games.into_iter().map(Process::json).collect::<Result<Vec<_>>>()?;
    let without = games.split_off(GAMES);

    let figure = |game: &Value, name: &str| game[name].as_f64().unwrap_or(f64::NAN);
    let idle = Samples::of(&without, |game| figure(game, "cpu_percent")).quantile(0.5);
    for (what, field, less) in [
        ("added CPU, % of a core", "cpu_percent", idle),
        ("added memory, MiB", "added_mib", 0.0),
        ("`tick` p99.9, µs", "tick_p999_us", 0.0),
    ] {
        row(&format!("{name}: {what}"), &Samples::of(&games, |game| figure(game, field) - less));
    }
    Ok(games)
}

/// Writes and fsyncs the same 16 MiB over and over.
fn keep_busy(path: &Path, is_over: &AtomicBool) -> Result<()> {
    let (mut file, block) = (File::create(path)?, vec![0xa5; 16 << 20]);
    while !is_over.load(Relaxed) {
        file.rewind()?;
        file.write_all(&block)?;
        file.sync_all()?;
    }
    Ok(())
}

fn cpu_seconds() -> f64 {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}
