//! The heartbeats of the last hours, in which the servers filled up and emptied.

use fastrand::Rng;
use matchspool_proto::v1::{FrameHistogram, Heartbeat};

use crate::simulated_game::design;

const HEARTBEATS: i64 = 120;
const INTERVAL_US: i64 = 120_000_000;
const TICK_RATE_HZ: f64 = 60.0;

/// So many frames are made up for a heartbeat, and each stands for as many of its others.
const SAMPLES: u64 = 60;

/// Every player is tested against every other, so the work of a frame grows with the square of their number.
pub(super) fn heartbeats(build: &str, end_us: i64, random: &mut Rng) -> Vec<Heartbeat> {
    let frames = (INTERVAL_US as f64 / 1e6 * TICK_RATE_HZ) as u64;
    let heartbeat = |age: i64| {
        let tide = 1.0 - (age as f64 / HEARTBEATS as f64 * std::f64::consts::TAU).cos();
        let players = (3.0 + 10.0 * tide + design::bell(random)).clamp(2.0, 24.0) as u32;
        let usual_seconds = 0.0015 + 0.001 * design::cost_of(build) + 0.000_019 * f64::from(players * players);

        let (mut frame_time, mut busy_time, mut late) = (FrameHistogram::default(), FrameHistogram::default(), 0);
        for _ in 0..SAMPLES {
            let busy_seconds = usual_seconds * (0.16 * design::bell(random)).exp();
            busy_time.record(busy_seconds);
            frame_time.record(busy_seconds.max(1.0 / TICK_RATE_HZ));
            late += u64::from(busy_seconds > 1.25 / TICK_RATE_HZ);
        }
        Heartbeat {
            time_us: end_us - age * INTERVAL_US,
            interval_us: INTERVAL_US.unsigned_abs(),
            fps: SAMPLES as f64 / frame_time.sum_seconds,
            tick_rate_hz: TICK_RATE_HZ,
            frame_time: Some(repeated(frame_time, frames / SAMPLES)),
            busy_time: Some(repeated(busy_time, frames / SAMPLES)),
            frames_over_budget: late * (frames / SAMPLES),
            player_count: Some(players),
            ..Heartbeat::default()
        }
    };
    (0..HEARTBEATS).rev().map(heartbeat).collect()
}

fn repeated(mut frames: FrameHistogram, times: u64) -> FrameHistogram {
    frames.counts.iter_mut().for_each(|count| *count *= times);
    FrameHistogram { sum_seconds: frames.sum_seconds * times as f64, ..frames }
}
