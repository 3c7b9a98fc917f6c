//! The thread that looks out for overdue ticks, and takes the stacks of the threads that owe them.

use std::sync::{Weak, atomic::Ordering::Relaxed};

use super::pacing::{Allowance, LOOK_AT_LEAST_EVERY_US, Pace, Progress};
use crate::{
    lane::{Lane, Sample},
    shared::{Shared, lock},
    stacks,
    value::duration,
};

struct Watched {
    lane: Weak<Lane>,
    pace: Pace,
}

/// Works until the session shuts down.
pub(super) fn run(shared: &Shared) {
    let (mut watched, mut allowance) = (Vec::new(), Allowance::default());
    while shared.is_running() {
        let new_lanes = std::mem::take(&mut *lock(&shared.new_sampled_lanes));
        watched.extend(new_lanes.into_iter().map(|lane| Watched { lane, pace: Pace::default() }));
        watched.retain_mut(|Watched { lane, pace }| {
            let Some(lane) = lane.upgrade().filter(|lane| !lane.closed.load(Relaxed)) else { return false };
            if shared.clock.now_us() >= pace.next_look_us {
                look(shared, &lane, pace, &mut allowance);
            }
            true
        });

        let next_look_us = watched.iter().map(|each| each.pace.next_look_us).min().unwrap_or(i64::MAX);
        let pause_us = (next_look_us - shared.clock.now_us()).clamp(0, LOOK_AT_LEAST_EVERY_US);
        std::thread::park_timeout(duration(pause_us));
    }
}

fn look(shared: &Shared, lane: &Lane, pace: &mut Pace, allowance: &mut Allowance) {
    let frame = lane.ring.last_frame_since(pace.frame);
    let is_expected = || frame > lane.paused_after.load(Relaxed);
    let progress = Progress {
        frame,
        budget_us: lane.sampling.budget_us().filter(|_| is_expected()),
        busy_us: lane.ring.busy_seconds(frame).map(|seconds| (seconds * 1e6) as i64),
    };
    let now_us = shared.clock.now_us();
    if let Some(span_us) = pace.look(now_us, &progress, shared.tuning.spike_factor, allowance)
        && let Some(sighting) = stacks::sight(lane.thread_id.load(Relaxed))
        && lane.ring.last_frame_since(frame) == frame
        && is_expected()
    {
        lane.sampling.add(Sample { frame: frame + 1, span_us, trace: sighting.trace });
    }
}
