//! Noticing that a game loop has stopped ticking, and finding where its thread is stuck.

use std::{sync::atomic::Ordering::Relaxed, time::Duration};

use matchspool_proto::v1::{self, FrameDetail, frame_detail::Detail};

use super::samples;
use crate::{Stacks, lane::Lane, ring::Hang, shared::Shared, stacks, unwind::Trace, value::micros};

/// A thread that is running is looked at several times, so that its loop can be told from what that calls.
const LOOKS: usize = 16;
const LOOK_EVERY: Duration = Duration::from_micros(500);

/// One game loop's present hang.
#[derive(Default)]
pub(super) struct HangWatch {
    /// The last time at which the loop owed no tick.
    excused_us: i64,
    reports: u32,
    /// What the flight recorder should say of it.
    note: Option<Box<(Hang, Trace)>>,
}

impl HangWatch {
    /// That of a loop which owes no tick at present. Its silence so far does not count against it later.
    pub(super) fn excused(now_us: i64) -> Self {
        Self { excused_us: now_us, ..Self::default() }
    }

    pub(super) fn note(&self) -> Option<(&Hang, &Trace)> {
        self.note.as_deref().map(|(hang, trace)| (hang, trace))
    }

    /// The next report, if one is due of a loop whose last tick was at `tick_us`.
    pub(super) fn report(&mut self, shared: &Shared, lane: &Lane, tick_us: i64, now_us: i64) -> Option<FrameDetail> {
        let since_us = tick_us.max(self.excused_us);
        let (after_us, silent_us) = (micros(shared.tuning.hang_after), now_us - since_us);
        if after_us == 0 || silent_us / after_us <= self.reports.into() {
            return None;
        }
        let trace = (shared.stacks != Stacks::Off).then(|| stuck_at(lane.thread_id.load(Relaxed))).flatten();
        let stack = trace.as_ref().map(Trace::to_wire);
        let hang = Hang {
            since_us,
            recorder: lane.ring.recorder(),
            frame: lane.ring.last_frame(),
            thread: lane.thread.load(Relaxed),
        };
        let earlier_trace = self.note.take().map(|note| note.1);
        self.note = Some(Box::new((hang, trace.or(earlier_trace).unwrap_or_default())));

        let detail = Detail::Hang(v1::Hang { seconds: silent_us as f64 / 1e6, report: self.reports });
        self.reports = self.reports.saturating_add(1);
        Some(FrameDetail { detail: Some(detail), stack, ..FrameDetail::default() })
    }
}

fn stuck_at(thread_id: u32) -> Option<Trace> {
    let (mut traces, mut misses) = (Vec::new(), 0);
    while traces.len() < LOOKS && misses < 3 {
        match stacks::sight(thread_id) {
            Some(sighting) if sighting.is_blocked => return Some(sighting.trace),
            Some(sighting) => traces.push(sighting.trace),
            None => misses += 1,
        }
        std::thread::sleep(LOOK_EVERY);
    }
    samples::common_part(&traces)
}
