//! All that one recorder shares with the SDK's threads. The recorder alone writes it, apart from its `sampling`.

mod buffer;
mod record;
mod sampling;

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed},
};

pub(crate) use buffer::{Consumer, Producer, Room, buffer};
pub(crate) use record::{
    FRAME_WORDS, Head, Op, RawFrame, Record, Values, epoch_of, header, op_of, pack, size_in_words, write_record,
};
pub(crate) use sampling::{Sample, Sampling};

use crate::{
    registry::{MAX_COUNTERS, MAX_GAUGES},
    ring::LaneRing,
};

/// What a gauge holds until it is set.
const UNSET: u64 = f64::NAN.to_bits();

/// The values that are overwritten or added up in place, and so can never be dropped.
pub(crate) struct Lane {
    pub(crate) gauges: [AtomicU64; MAX_GAUGES],
    pub(crate) counters: [AtomicU64; MAX_COUNTERS],
    pub(crate) player_count: AtomicU64,
    pub(crate) invalid_frames: AtomicU64,
    pub(crate) overflow: Overflow,
    pub(crate) ring: Arc<LaneRing>,
    /// The [marker](crate::os::thread_marker) of the thread that ticked last, and its id if stacks are taken.
    pub(crate) thread: AtomicU64,
    pub(crate) thread_id: AtomicU32,
    /// The number of the last frame before the game said that it is loading or idle.
    pub(crate) paused_after: AtomicU64,
    pub(crate) sampling: Sampling,
    /// The recorder is gone.
    pub(crate) closed: AtomicBool,
}

/// A tally of the frames for which the buffer had no room, so that histograms still count every frame.
///
/// A cell is chosen by the exponent and the top 7 bits of the mantissa, so its middle is within 0.4% of its frames.
pub(crate) struct Overflow {
    cells: Box<[AtomicU32]>,
    frames: AtomicU64,
}

/// What the sender has already taken from an [`Overflow`].
#[derive(Default)]
pub(crate) struct OverflowCursor {
    cells: Vec<u32>,
    frames: u64,
}

impl Lane {
    pub(crate) fn new(ring: Arc<LaneRing>) -> Self {
        Self {
            gauges: [const { AtomicU64::new(UNSET) }; MAX_GAUGES],
            counters: [const { AtomicU64::new(0) }; MAX_COUNTERS],
            player_count: AtomicU64::new(u64::MAX),
            invalid_frames: AtomicU64::new(0),
            overflow: Overflow {
                cells: (0..Overflow::CELLS).map(|_| AtomicU32::new(0)).collect(),
                frames: AtomicU64::new(0),
            },
            ring,
            thread: AtomicU64::new(0),
            thread_id: AtomicU32::new(0),
            paused_after: AtomicU64::new(0),
            sampling: Sampling::default(),
            closed: AtomicBool::new(false),
        }
    }
}

/// Adds to a counter that only this thread writes, which needs no locked instruction.
#[inline]
pub(crate) fn raise(counter: &AtomicU64, amount: u64) {
    counter.store(counter.load(Relaxed).wrapping_add(amount), Relaxed);
}

impl Overflow {
    const SHIFT: u32 = 52 - 7;
    /// The first cell is at 2^-20 s, about a microsecond, and the last ends at 2^12 s.
    const FIRST: u64 = (1023 - 20) << 7;
    const CELLS: usize = 32 << 7;

    #[inline]
    pub(crate) fn add(&self, seconds: f64) {
        let index = (seconds.abs().to_bits() >> Self::SHIFT).saturating_sub(Self::FIRST);
        if let Some(cell) = self.cells.get(index as usize) {
            cell.store(cell.load(Relaxed).wrapping_add(1), Relaxed);
            self.frames.store(self.frames.load(Relaxed).wrapping_add(1), std::sync::atomic::Ordering::Release);
        }
    }

    /// Calls `found` with each frame time and how often it was added since the last call.
    pub(crate) fn take(&self, cursor: &mut OverflowCursor, mut found: impl FnMut(f64, u64)) {
        let frames = self.frames.load(std::sync::atomic::Ordering::Acquire);
        if std::mem::replace(&mut cursor.frames, frames) == frames {
            return;
        }
        cursor.cells.resize(Self::CELLS, 0);
        for ((cell, taken), index) in self.cells.iter().zip(&mut cursor.cells).zip(Self::FIRST..) {
            let now = cell.load(Relaxed);
            if now != *taken {
                found(f64::from_bits(index << Self::SHIFT | 1 << (Self::SHIFT - 1)), now.wrapping_sub(*taken).into());
                *taken = now;
            }
        }
    }
}
