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

use super::peer::Peer;
use crate::{
    KEY, scratch,
    shot::Shot,
    table::{Samples, Target, row_beside},
};

const BURSTS: usize = 41;
const TICKS_IN_A_BURST: usize = 4000;
const EVENTS_IN_A_BURST: usize = 2000;
const PAUSE: Duration = Duration::from_millis(60);

pub fn measure() -> Result<()> {
    // It takes connections and never answers.
    let (folder, mute) = (scratch()?, std::net::TcpListener::bind("127.0.0.1:0")?);
    let telemetry =
        Telemetry::start(Config::new(format!("http://{}", mute.local_addr()?), KEY).spool_dir(folder.path()))?;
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
    let [ticks, peer_ticks, events, peer_events] = [ticks, peer_ticks, events, peer_events].map(Samples::from_iter);
    row_beside("`tick`, ns", &ticks, &peer_ticks, Target::AtMost(0.1));
    row_beside("An event, ns", &events, &peer_events, Target::AtMost(0.1));
    Ok(())
}

/// Nanoseconds per call.
fn burst<T>(inputs: &[T], mut call: impl FnMut(&T)) -> f64 {
    sleep(PAUSE);
    let started = Instant::now();
    inputs.iter().for_each(|input| call(black_box(input)));
    started.elapsed().as_nanos() as f64 / inputs.len() as f64
}
