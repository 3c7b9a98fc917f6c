//! Telling which frame a long interval belongs to.
//!
//! A game that measures from the start of one frame to the start of the next hands in a slow frame's length with the
//! passes of the frame after. One that measures from end to end hands in both together. Neither says which it does, so each
//! spike goes to whichever of the last two frames did about as much work as it took.

use matchspool_proto::v1::{Frame, FrameDetail, frame_detail::Detail};

use super::samples;
use crate::lane::{RawFrame, Sample, Sampling};

#[derive(Default)]
pub(super) struct Spikes {
    /// The frame before, as it was recorded, and whether a spike has been put down to it.
    previous: Vec<u8>,
    is_previous_blamed: bool,
    /// Those of the last two frames.
    samples: Vec<Sample>,
    /// Whether the last spike that left no doubt was the previous frame's.
    intervals_lag: bool,
}

impl Spikes {
    /// Call it for each frame that is no spike. `recorded` is what `frame` was read from.
    pub(super) fn pass_over(&mut self, recorded: &[u8]) {
        recorded.clone_into(&mut self.previous);
        self.is_previous_blamed = false;
    }

    /// Takes the samples up to the tick with this number, and gives up those that no spike can need any more.
    pub(super) fn take_samples(&mut self, sampling: &Sampling, last_frame: u64) {
        self.samples.extend(sampling.take_up_to(last_frame));
        self.samples.retain(|sample| sample.frame + 1 >= last_frame);
    }

    /// The spike whose interval came with `frame`.
    pub(super) fn blame(
        &mut self,
        frame: &RawFrame<'_>,
        recorded: &[u8],
        budget_seconds: f64,
        pass_names: &[String],
    ) -> FrameDetail {
        let previous =
            RawFrame::read(&self.previous).filter(|it| it.number + 1 == frame.number && !self.is_previous_blamed);
        if let Some(previous) = &previous {
            self.intervals_lag = self.is_previous_slow(previous, frame, budget_seconds).unwrap_or(self.intervals_lag);
        }
        let slow = previous.as_ref().filter(|_| self.intervals_lag).unwrap_or(frame);
        let (spike, is_own) =
            (Frame { interval_seconds: frame.interval, ..slow.to_wire(pass_names) }, slow.number == frame.number);

        let samples: Vec<_> = self.samples.extract_if(.., |sample| sample.frame == spike.number).collect();
        self.pass_over(recorded);
        self.is_previous_blamed = is_own;
        let (stack, samples) = (samples::heaviest(&samples), samples::merged(&samples));
        FrameDetail { detail: Some(Detail::Spike(spike)), stack, samples, ..FrameDetail::default() }
    }

    /// `None` if nothing tells the two apart.
    fn is_previous_slow(&self, previous: &RawFrame<'_>, frame: &RawFrame<'_>, budget_seconds: f64) -> Option<bool> {
        let unexplained = |it: &RawFrame<'_>| {
            (frame.interval - it.busy.unwrap_or_else(|| it.passes().map(|(_, seconds)| seconds).sum())).abs()
        };
        let lead_seconds = unexplained(frame) - unexplained(previous);
        if lead_seconds.abs() > budget_seconds / 2.0 {
            return Some(lead_seconds > 0.0);
        }
        let was_overdue = |it: &RawFrame<'_>| self.samples.iter().any(|sample| sample.frame == it.number);
        (was_overdue(previous) != was_overdue(frame)).then(|| was_overdue(previous))
    }
}
