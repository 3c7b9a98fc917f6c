//! Writing one recorder's lane: the game thread writes frames and breadcrumbs, and the sender the rest.

use std::sync::{
    Arc,
    atomic::{
        AtomicU64,
        Ordering::{Relaxed, Release},
        fence,
    },
};

use matchspool_proto::v1::Snapshot;
use prost::Message;

use super::{
    layout::{BREADCRUMB_SLOT, BREADCRUMBS, FRAME_SLOT, Geometry, STATE_SLOT, WRITING, lane},
    memory::Words,
};
use crate::lane::{FRAME_WORDS, RawFrame};

pub(crate) struct LaneRing {
    words: Words,
    geometry: Geometry,
}

/// The game thread's position in its lane.
pub(crate) struct RingWriter {
    ring: Arc<LaneRing>,
    first_frame_word: usize,
    next_frame_word: usize,
    breadcrumbs: u64,
}

impl RingWriter {
    pub(crate) fn new(ring: &Arc<LaneRing>) -> Self {
        let first_frame_word = ring.geometry.frames().start;
        Self { ring: ring.clone(), first_frame_word, next_frame_word: first_frame_word, breadcrumbs: 0 }
    }

    #[inline(always)]
    pub(crate) fn frame(&mut self, number: u64, fill: impl FnOnce(&[AtomicU64])) {
        let (words, start) = (&*self.ring.words, self.next_frame_word);
        write_slot(words.get(start..start + FRAME_SLOT), number, fill);
        // The frames are the last thing in a lane.
        self.next_frame_word =
            if start + FRAME_SLOT < words.len() { start + FRAME_SLOT } else { self.first_frame_word };
    }

    #[inline(always)]
    pub(crate) fn breadcrumb(&mut self, record: &[AtomicU64]) {
        let start = Geometry::BREADCRUMBS.start + self.breadcrumbs as usize % BREADCRUMBS * BREADCRUMB_SLOT;
        self.breadcrumbs += 1;
        write_slot(self.ring.words.get(start..start + BREADCRUMB_SLOT), self.breadcrumbs, |words| {
            words.iter().zip(record).for_each(|(to, from)| to.store(from.load(Relaxed), Relaxed));
        });
    }
}

impl LaneRing {
    pub(super) fn words(&self) -> &Words {
        &self.words
    }

    pub(super) fn new(words: Words, geometry: Geometry) -> Self {
        Self { words, geometry }
    }

    pub(super) fn reset(&self, recorder: u32, now_us: i64) {
        self.words.clear();
        self.words.set_word(lane::RECORDER, recorder.into());
        self.mark_seen(0, now_us);
    }

    /// The number of the recorder that writes this lane.
    pub(crate) fn recorder(&self) -> u32 {
        self.words.get_word(lane::RECORDER) as u32
    }

    pub(crate) fn mark_seen(&self, frame: u64, now_us: i64) {
        self.words.set_word(lane::SEEN_FRAME, frame);
        self.words.set_word(lane::SEEN_US, now_us as u64);
    }

    pub(crate) fn set_run_id(&self, id: &str) {
        self.words.set_text(lane::RUN_ID, id.as_bytes());
    }

    /// Keeps what came up to `frame` and before `time_us` out of later dumps.
    pub(crate) fn clear_up_to(&self, frame: u64, time_us: i64) {
        self.words.set_word(lane::CLEARED_FRAME, frame);
        self.words.set_word(lane::CLEARED_US, time_us as u64);
    }

    /// Writes the state row with this number, from 1, leaving out what a slot cannot hold.
    pub(crate) fn state(&self, number: u64, time_us: i64, mut state: Snapshot) {
        while state.encoded_len() > (STATE_SLOT - 3) * 8 {
            state.pass_seconds.pop_last().or_else(|| state.gauges.pop_last());
        }
        let start = self.geometry.states().start + (number % self.geometry.state_slots as u64) as usize * STATE_SLOT;
        write_slot(self.words.get(start..start + STATE_SLOT), number, |_| {
            self.words.set_word(start + 1, time_us as u64);
            self.words.set_text(start + 2..start + STATE_SLOT, &state.encode_to_vec());
        });
    }

    pub(crate) fn last_frame(&self) -> u64 {
        self.geometry.last_frame(|index| self.words.get_word(index))
    }

    /// The number of the latest frame, given that of an earlier one. It looks only at the frames since.
    pub(crate) fn last_frame_since(&self, mut number: u64) -> u64 {
        // A game that ticks as fast as this follows it is not overdue.
        for _ in 0..2 * self.geometry.frame_slots {
            match self.words.get_word(self.frame_start(number + 1)) {
                next if next > number && next != WRITING => number = next,
                _ => break,
            }
        }
        number
    }

    /// The busy time of a recent frame, if the game gave one.
    pub(crate) fn busy_seconds(&self, number: u64) -> Option<f64> {
        let words: [_; FRAME_WORDS] =
            std::array::from_fn(|index| self.words.get_word(self.frame_start(number) + index));
        RawFrame::read(words.map(u64::to_le_bytes).as_flattened())?.busy
    }

    /// Frames are numbered from 1.
    fn frame_start(&self, number: u64) -> usize {
        let slot = number.saturating_sub(1) % self.geometry.frame_slots as u64;
        self.geometry.frames().start + slot as usize * FRAME_SLOT
    }

    /// The lane as it is now, with the slots that changed during the copy marked as being written.
    pub(super) fn copy(&self) -> Vec<[u8; 8]> {
        let mut copy = self.words.to_bytes();
        for position in self.geometry.sequences() {
            if let Some(copied) = copy.get_mut(position)
                && *copied != self.words.get_word(position).to_le_bytes()
            {
                *copied = WRITING.to_le_bytes();
            }
        }
        copy
    }
}

#[inline(always)]
fn write_slot(slot: Option<&[AtomicU64]>, number: u64, fill: impl FnOnce(&[AtomicU64])) {
    let Some([sequence, body @ ..]) = slot else { return };
    sequence.store(WRITING, Relaxed);
    fence(Release);
    fill(body);
    sequence.store(number, Release);
}
