//! The whole SDK in a game at 128 Hz with 1,000 events a second, by the operating system's figures.

use std::{
    fs::{self, File},
    io::{Seek, Write},
    path::Path,
    process::{Child, Command, Stdio},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread::{self, sleep},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use matchspool_sdk::{Config, Telemetry};
use rustix::time::{ClockId, clock_gettime};
use serde_json::{Value, json};

use crate::{Shot, mute_collector, quantile, spread};

const HERTZ: u32 = 128;
const EVENTS_PER_SECOND: u32 = 1000;
/// The games that play side by side, each one sample.
const GAMES: usize = 5;

pub fn measure(endpoint: &str, seconds: u32, dir: &Path) -> Result<Value> {
    let folder = tempfile::tempdir_in(dir)?;
    let connected = scenario(endpoint, seconds, &folder.path().join("connected"))?;
    ensure!(connected["unsent_batches"]["max"] == 0.0, "{endpoint} did not store everything");

    // Its listener is dropped here, so the port refuses connections.
    let (_, down) = mute_collector()?;
    let is_over = AtomicBool::new(false);
    let troubled = thread::scope(|scope| {
        let disk = scope.spawn(|| keep_busy(&folder.path().join("busy"), &is_over));
        let figures = scenario(&down, seconds, &folder.path().join("down"));
        is_over.store(true, Relaxed);
        disk.join().expect("it does not panic").and(figures)
    })?;
    Ok(json!({"seconds": seconds, "connected": connected, "collector_down_disk_busy": troubled}))
}

/// One game's figures. The variables say where it reports to, or that its SDK is switched off.
pub fn play(seconds: u32) -> Result<Value> {
    // Not zeros, so that its pages are mapped before memory is first looked at.
    let mut tick_us = vec![1.0; (seconds * HERTZ) as usize];
    let (memory_before, cpu_before, started) = (mebibytes("VmRSS:")?, cpu_seconds(), Instant::now());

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
    let (status, added_mib) = (telemetry.status(), mebibytes("VmHWM:")? - memory_before);
    tick_us.sort_by(f64::total_cmp);
    Ok(json!({
        "cpu_percent": cpu_percent,
        "added_mib": added_mib,
        "tick_p999_us": quantile(&tick_us, 0.999),
        "dropped_records": status.dropped_records(),
        "unsent_batches": status.queued_batches,
    }))
}

/// Plays with the SDK, and beside that without it, since merely waking 128 times a second costs CPU too.
fn scenario(endpoint: &str, seconds: u32, folder: &Path) -> Result<Value> {
    let start = |number: usize| -> Result<Child> {
        let mut game = Command::new(std::env::current_exe()?);
        game.args(["--game", "--seconds", &seconds.to_string()]).stdout(Stdio::piped());
        game.env("MATCHSPOOL_ENDPOINT", endpoint).env("MATCHSPOOL_SPOOL_DIR", folder.join(number.to_string()));
        game.env("MATCHSPOOL_SERVER_ID", format!("bench-sdk-{number}"));
        sleep(Duration::from_millis(50));
        Ok(game.env("MATCHSPOOL_ENABLED", (number < GAMES).to_string()).spawn()?)
    };
    let finish = |game: Result<Child>| -> Result<Value> {
        let output = game?.wait_with_output()?;
        ensure!(output.status.success(), "a game failed: {}", output.status);
        Ok(serde_json::from_slice(&output.stdout)?)
    };
    let games: Vec<_> = (0..2 * GAMES).map(start).collect();
    let outcomes: Vec<_> = games.into_iter().map(finish).collect();
    let games = outcomes.into_iter().collect::<Result<Vec<_>>>()?;

    let (with, without) = games.split_at(GAMES);
    let column = |games: &[Value], name: &str| games.iter().filter_map(|game| game[name].as_f64()).collect::<Vec<_>>();
    let idle = spread(column(without, "cpu_percent"));
    let idle_median = idle["median"].as_f64().context("no game ran")?;
    let added = spread(column(with, "cpu_percent").into_iter().map(|percent| percent - idle_median).collect());
    let mut figures = json!({"added_cpu_percent": added, "cpu_percent_without_sdk": idle});
    for name in ["cpu_percent", "added_mib", "tick_p999_us", "dropped_records", "unsent_batches"] {
        figures[name] = spread(column(with, name));
    }
    Ok(figures)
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

fn mebibytes(field: &str) -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let value = status.lines().find_map(|line| line.strip_prefix(field)).context("the kernel does not say")?;
    Ok(value.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}
