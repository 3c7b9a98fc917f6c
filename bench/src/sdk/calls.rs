//! The time that one call takes on the game thread.
//!
//! The calls come in bursts that both SDKs' default queues can hold, so neither is timed while it drops. The two take
//! turns, and each has the same pause to empty its queue. The released SDK is timed in the same way, by the benchmark that was
//! released with it.

use std::{
    hint::black_box,
    process::Command,
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use matchspool_sdk::{Config, Telemetry};

use super::peer::Peer;
use crate::{
    KEY,
    process::Process,
    repeat, scratch,
    shot::Shot,
    table::{Samples, row_beside},
};

const BURSTS: usize = 41;
const TICKS_IN_A_BURST: usize = 4000;
const EVENTS_IN_A_BURST: usize = 2000;
const PAUSE: Duration = Duration::from_millis(60);

const ROUNDS: usize = 5;

/// The rows of the released benchmark.
const CALLS: [&str; 2] = ["`tick`, ns", "An event, ns"];

pub fn measure() -> Result<()> {
    let rounds = repeat(ROUNDS, || Ok((beside_the_peer()?, released()?)))?;
    for (index, call) in CALLS.into_iter().enumerate() {
        let [ours, peers] = [0, 1].map(|side| Samples::of(&rounds, |round| round.0[index][side]));
        row_beside(&format!("{call}, beside `opentelemetry_sdk`"), &ours, &peers);
        row_beside(&format!("{call}, beside the release"), &ours, &Samples::of(&rounds, |round| round.1[index]));
    }
    Ok(())
}

/// The median of each of [`CALLS`].
fn released() -> Result<Vec<f64>> {
    let table = Process::start(Command::new("matchspool-bench-released").arg("calls"))?.succeed()?;
    let median = |call| {
        let cells = table.lines().find_map(|line| line.strip_prefix(&format!("| {call} | ")));
        Ok(cells.and_then(|it| it.split(' ').next()).context("the released benchmark has other rows")?.parse()?)
    };
    CALLS.into_iter().map(median).collect()
}

/// For each of [`CALLS`], our median and the peer's.
fn beside_the_peer() -> Result<[[f64; 2]; 2]> {
    // It takes connections and never answers.
    let (folder, mute) = (scratch()?, std::net::TcpListener::bind("127.0.0.1:0")?);
    let telemetry =
        Telemetry::start(Config::new(format!("http://{}", mute.local_addr()?), KEY).spool_dir(folder.path()))?;
    let (mut recorder, shot, peer) = (telemetry.recorder(), telemetry.event_type("shot", &Shot::KEYS), Peer::start());

    let frames: Vec<_> = (0..TICKS_IN_A_BURST).map(|_| (0.9 + 0.2 * fastrand::f64()) / 128.0).collect();
    let shots: Vec<_> = (0..EVENTS_IN_A_BURST).map(|_| Shot::random()).collect();
    let [mut ticks, mut peer_ticks, mut events, mut peer_events] = [const { Vec::new() }; 4];
    let (exported_before, mut exported) = (peer.flush()?, 0);
    for _ in 0..BURSTS {
        ticks.push(burst(&frames, |&seconds| recorder.tick(seconds)));
        peer_ticks.push(burst(&frames, |&seconds| peer.tick(seconds)));
        events.push(burst(&shots, |each| recorder.event(shot, &each.values())));
        peer_events.push(burst(&shots, |each| peer.event(each)));
        exported = peer.flush()? - exported_before;
    }

    telemetry.shutdown(Duration::from_millis(500));
    let dropped = [telemetry.status().dropped_records() as usize, BURSTS * EVENTS_IN_A_BURST - exported];
    ensure!(dropped == [0, 0], "ours and the peer dropped {dropped:?} records, so the times are void");
    Ok([[ticks, peer_ticks], [events, peer_events]].map(|both| both.map(|it| Samples::from_iter(it).quantile(0.5))))
}

/// Nanoseconds per call.
fn burst<T>(inputs: &[T], mut call: impl FnMut(&T)) -> f64 {
    sleep(PAUSE);
    let started = Instant::now();
    inputs.iter().for_each(|input| call(black_box(input)));
    started.elapsed().as_nanos() as f64 / inputs.len() as f64
}
