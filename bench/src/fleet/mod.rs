//! Many servers that each send 100 events a second, in one batch a second as the SDK does.

use std::{
    sync::mpsc,
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use matchspool_sdk::{Config, MatchSetup, Participant, Telemetry};

use super::{Options, Pipeline, figure, repeat};
use crate::{
    KEY, http,
    process::{Process, wait_until},
    table::{Samples, Target, row},
};

const RATE: usize = 100;
const SECONDS: usize = 20;
const ROUNDS: usize = 3;

struct Run {
    /// Of the collector and of the aggregator, connecting included.
    cores: [f64; 2],
    peak_mebibytes: [f64; 2],
    ack_p99_ms: f64,
    webhook_p99_ms: f64,
}

pub fn thousand() -> Result<()> {
    let targets = [0.3, 150.0, 25.0, 250.0].map(Target::AtMost);
    report("1,000 servers", &repeat(ROUNDS, || steady(1000))?, targets);
    Ok(())
}

pub fn ten_thousand() -> Result<()> {
    let targets = [Target::None, Target::AtMost(1024.0), Target::None, Target::None];
    report("10,000 servers", &repeat(ROUNDS, || steady(10_000))?, targets);
    let memory = Samples::from_iter(repeat(ROUNDS, || restarted(10_000))?);
    row(
        "10,000 servers: peak MiB of a collector that all return to after `kill -9`, with no record lost",
        &memory,
        targets[1],
    );
    Ok(())
}

fn report(fleet: &str, runs: &[Run], [cores, memory, ack, webhook]: [Target; 4]) {
    let show = |what: &str, figure: fn(&Run) -> f64, target| {
        row(&format!("{fleet}: {what}"), &Samples::of(runs, figure), target)
    };
    show("collector's cores", |it| it.cores[0], cores);
    show("collector's peak MiB", |it| it.peak_mebibytes[0], memory);
    show("aggregator's cores", |it| it.cores[1], Target::None);
    show("aggregator's peak MiB", |it| it.peak_mebibytes[1], Target::None);
    show("ack p99, ms", |it| it.ack_p99_ms, ack);
    show("a match's end to its webhook p99, ms", |it| it.webhook_p99_ms, webhook);
}

fn steady(servers: usize) -> Result<Run> {
    let (sender, arrivals) = mpsc::channel();
    let webhook = http::serve(move |_| _ = sender.send(Instant::now()))?;
    let pipeline = Pipeline::start(Options { webhook: Some(webhook), ..Options::default() })?;
    let (records, started) = (servers * RATE * SECONDS, Instant::now());
    let mut load = pipeline.load(records, RATE, servers, Some(RATE))?;
    let webhook_ms = end_matches(&pipeline, &mut load, &arrivals)?;
    let summary = load.json()?;
    let cores = pipeline.cpu_seconds()?.map(|seconds| seconds / started.elapsed().as_secs_f64());
    pipeline.await_applied("event", records)?;
    let (peak_mebibytes, ack_p99_ms) = (pipeline.peak_mebibytes()?, figure(&summary, "ackP99Ms")?);
    Ok(Run { cores, peak_mebibytes, ack_p99_ms, webhook_p99_ms: webhook_ms.quantile(0.99) })
}

/// Plays one match after another through the real SDK while the `load` lasts, and times each from `end_match`.
fn end_matches(pipeline: &Pipeline, load: &mut Process, arrivals: &mpsc::Receiver<Instant>) -> Result<Samples> {
    let telemetry = Telemetry::start(Config::new(pipeline.endpoint(), KEY).spool_dir(pipeline.setup.path("spool")))?;
    let (mut recorder, mut times) = (telemetry.recorder(), Vec::new());
    while load.is_running()? {
        let game = recorder.start_match(MatchSetup::new("GT_DEATHMATCH", "foundry"));
        for name in (0..16).map(|number| format!("player-{number}")) {
            let player = recorder.join(game, Participant::new(&name, &name));
            recorder.add_metric(game, player, "rawScore", fastrand::u8(..30).into());
        }
        sleep(Duration::from_millis(fastrand::u64(..60)));
        let ended = Instant::now();
        recorder.end_match(game);
        times.push((arrivals.recv_timeout(Duration::from_secs(60))? - ended).as_secs_f64() * 1000.0);
    }
    Ok(times.into_iter().collect())
}

/// Returns the peak memory of the collector that was started anew.
fn restarted(servers: usize) -> Result<f64> {
    let (mut pipeline, records) = (Pipeline::start(Options::default())?, servers * RATE * SECONDS);
    let load = pipeline.load(records, RATE, servers, Some(RATE))?;
    wait_until("all to connect", Duration::from_millis(500), || Ok(pipeline.applied("event")? >= records / 4))?;
    pipeline.collector.kill();
    pipeline.collector = pipeline.setup.collector()?;
    ensure!(figure(&load.json()?, "reconnects")? >= servers as f64, "some servers had not connected");
    pipeline.await_applied("event", records)?;
    pipeline.collector.peak_mebibytes()
}
