//! The time that one call takes on the game thread.
//!
//! The calls come in bursts that both SDKs' default queues can hold, so neither is timed while it drops. The two take
//! turns, and each has the same pause to empty its queue.

use std::{
    hint::black_box,
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use matchspool_sdk::{Config, Telemetry};
use serde_json::{Value, json};

use crate::{Shot, mute_collector, peer::Peer, spread};

const BURSTS: usize = 41;
const TICKS_IN_A_BURST: usize = 4000;
const EVENTS_IN_A_BURST: usize = 2000;
const PAUSE: Duration = Duration::from_millis(60);

pub fn measure() -> Result<Value> {
    let (folder, (_listener, url)) = (tempfile::tempdir()?, mute_collector()?);
    let telemetry = Telemetry::start(Config::new(url, "a key for the benchmark").spool_dir(folder.path()))?;
    let (mut recorder, shot, peer) = (telemetry.recorder(), telemetry.event_type("shot", &Shot::KEYS), Peer::start());

    let frames: Vec<_> = (0..TICKS_IN_A_BURST).map(|_| (0.9 + 0.2 * fastrand::f64()) / 128.0).collect();
    let shots: Vec<_> = (0..EVENTS_IN_A_BURST).map(|_| Shot::random()).collect();
    let [mut ticks, mut peer_ticks, mut events, mut peer_events] = [const { Vec::new() }; 4];
    let mut exported = 0;
    for _ in 0..BURSTS {
        ticks.push(burst(&frames, |&seconds| recorder.tick(seconds)));
        peer_ticks.push(burst(&frames, |&seconds| peer.tick(seconds)));
        events.push(burst(&shots, |each| recorder.event(shot, &each.values())));
        peer_events.push(burst(&shots, |each| peer.event(each)));
        exported = peer.flush()?;
    }

    telemetry.shutdown(Duration::from_millis(500));
    let dropped = [telemetry.status().dropped_records() as usize, BURSTS * EVENTS_IN_A_BURST - exported];
    ensure!(dropped == [0, 0], "ours and the peer dropped {dropped:?} records, so the times are void");
    Ok(json!({"tick": compare(ticks, peer_ticks), "event": compare(events, peer_events)}))
}

/// Nanoseconds per call.
fn burst<T>(inputs: &[T], mut call: impl FnMut(&T)) -> f64 {
    sleep(PAUSE);
    let started = Instant::now();
    inputs.iter().for_each(|input| call(black_box(input)));
    started.elapsed().as_nanos() as f64 / inputs.len() as f64
}

fn compare(ours: Vec<f64>, peers: Vec<f64>) -> Value {
    let ratios = ours.iter().zip(&peers).map(|(ours, peers)| ours / peers).collect();
    json!({"ours_ns": spread(ours), "peer_ns": spread(peers), "ratio": spread(ratios)})
}
