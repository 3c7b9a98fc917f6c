//! A fleet's real traffic. Each server sends 20 events a second, a heartbeat every 5 s, a spike a minute, and a match of 16
//! every ten minutes.

mod connection;
pub mod generator;
mod server;

use std::{
    sync::mpsc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use matchspool_proto::v1::RecordKind;
use rustix::time::{ClockId, clock_gettime};
use serde_json::Value;

use self::generator::{Generator, Observed};
use crate::{
    http,
    pipeline::{Options, Pipeline, figure},
    process::wait_until,
    repeat,
    table::{Samples, row, single_row},
};

/// The servers connect, and their first matches start.
pub const WARM_UP_SECONDS: usize = 20;
const SECONDS: usize = 120;
const ROUNDS: usize = 3;

/// 10,000 servers reach each of these limits within a minute, so that retention is at work for most of the run.
const RETENTION: &str = r#"
retention.events.max_size = "128MiB"
retention.heartbeats.max_size = "32MiB"
retention.frames.max_size = "2MiB"
retention.matches.max_size = "4MiB"
"#;

/// The kinds that the fleet sends, with their names in the ledger.
pub const KINDS: [(RecordKind, &str); 4] = [
    (RecordKind::Event, "event"),
    (RecordKind::Heartbeat, "heartbeat"),
    (RecordKind::FrameDetail, "frame_detail"),
    (RecordKind::MatchRecord, "match_record"),
];

struct Run {
    /// Of the collector and of the aggregator.
    cores: [f64; 2],
    peak_mebibytes: [f64; 2],
    generator_cores: f64,
    ack_ms: Samples,
    /// From each match's end.
    webhook_ms: Samples,
    /// From the last ack until the aggregator had applied everything.
    lag_seconds: f64,
    /// The share of the events that retention had removed by the end.
    removed_share: f64,
}

pub fn small() -> Result<()> {
    for (servers, name) in [(1, "1 server"), (100, "100 servers"), (1000, "1,000 servers")] {
        let run = play(servers)?;
        for (index, service) in ["collector", "aggregator"].into_iter().enumerate() {
            single_row(&format!("{name}: {service}'s cores"), run.cores[index]);
            single_row(&format!("{name}: {service}'s peak MiB"), run.peak_mebibytes[index]);
        }
        single_row(&format!("{name}: ack p99, ms"), run.ack_ms.quantile(0.99));
    }
    Ok(())
}

pub fn ten_thousand() -> Result<()> {
    let runs = repeat(ROUNDS, || play(10_000))?;
    ensure!(runs.iter().all(|it| it.removed_share > 0.0), "retention was not at work");
    let show =
        |what: &str, figure: fn(&Run) -> f64| row(&format!("10,000 servers: {what}"), &Samples::of(&runs, figure));
    show("ack p99, ms", |it| it.ack_ms.quantile(0.99));
    show("a match's end to its webhook p99, ms", |it| it.webhook_ms.quantile(0.99));
    show("from the last ack until all is applied, s", |it| it.lag_seconds);
    show("collector's cores", |it| it.cores[0]);
    show("collector's peak MiB", |it| it.peak_mebibytes[0]);
    show("aggregator's cores", |it| it.cores[1]);
    show("aggregator's peak MiB", |it| it.peak_mebibytes[1]);
    show("generator's cores", |it| it.generator_cores);
    show("share of the events that retention removed", |it| it.removed_share);
    single_row("10,000 servers: peak MiB of a collector that all return to after `kill -9`", restarted(10_000)?);
    Ok(())
}

fn play(servers: usize) -> Result<Run> {
    let (sender, deliveries) = mpsc::channel();
    let webhook = Some(http::serve(move |body| _ = sender.send((Instant::now(), body)))?);
    let pipeline = Pipeline::start(Options { webhook, settings: Some(RETENTION), ..Options::default() })?;
    let mut generator = Generator::new(pipeline.grpc_address(), servers)?;
    generator.play(WARM_UP_SECONDS)?;

    let (started, cpu_before, own_cpu_before) = (Instant::now(), pipeline.cpu_seconds()?, own_cpu_seconds());
    let observed = generator.play(SECONDS)?;
    let (ended, cpu_after, own_cpu_after) = (Instant::now(), pipeline.cpu_seconds()?, own_cpu_seconds());
    KINDS.iter().try_for_each(|(kind, name)| pipeline.await_applied(name, generator.sent(*kind)))?;
    let (lag_seconds, seconds) = (ended.elapsed().as_secs_f64(), (ended - started).as_secs_f64());

    let peak_mebibytes = pipeline.peak_mebibytes()?;
    let (_, counted) = pipeline.ask("select count(*) from event.shot")?;
    let kept = counted[0][0].as_f64().context("SQL did not count the events")?;
    Ok(Run {
        cores: [0, 1].map(|service| (cpu_after[service] - cpu_before[service]) / seconds),
        peak_mebibytes,
        generator_cores: (own_cpu_after - own_cpu_before) / seconds,
        webhook_ms: webhook_ms(&observed, &deliveries)?,
        ack_ms: observed.ack_ms.into_iter().collect(),
        lag_seconds,
        removed_share: 1.0 - kept / generator.sent(RecordKind::Event) as f64,
    })
}

/// Waits for every match that has ended.
fn webhook_ms(observed: &Observed, deliveries: &mpsc::Receiver<(Instant, Bytes)>) -> Result<Samples> {
    let (mut awaited, mut times_ms) = (observed.match_ends.clone(), Vec::new());
    while !awaited.is_empty() {
        let (arrived, body) = deliveries.recv_timeout(Duration::from_secs(60)).context("a match was not delivered")?;
        let delivery: Value = serde_json::from_slice(&body)?;
        let ended = delivery["data"]["matchId"].as_str().and_then(|id| awaited.remove(id));
        times_ms.extend(ended.map(|ended| (arrived - ended).as_secs_f64() * 1000.0));
    }
    Ok(times_ms.into_iter().collect())
}

/// Returns the peak memory of the collector that was started anew. Its servers send only events, and send them again.
fn restarted(servers: usize) -> Result<f64> {
    const RATE: usize = 20;
    let (mut pipeline, events) = (Pipeline::start(Options::default())?, servers * RATE * WARM_UP_SECONDS);
    let load = pipeline.load(events, RATE, servers, Some(RATE))?;
    wait_until("all to connect", Duration::from_millis(500), || Ok(pipeline.applied("event")? >= events / 4))?;
    pipeline.restart_collector()?;
    ensure!(figure(&load.json()?, "reconnects")? >= servers as f64, "some servers had not connected");
    pipeline.await_applied("event", events)?;
    pipeline.collector.peak_mebibytes()
}

/// Of the thread that plays the fleet.
fn own_cpu_seconds() -> f64 {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}
