//! Frames, passes, gauges and counters.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use matchspool_proto::v1::{Activity, DropReason, RecordKind};

use super::{Live, Recorder};
use crate::{
    Counter, Gauge, Pass, Player, Seconds,
    lane::{FRAME_WORDS, Op, Room, header, raise},
    os,
    registry::MAX_PASSES,
};

impl Recorder {
    /// Ends a frame. `interval` is the time since the frame before, as a `Duration` or in seconds.
    ///
    /// It reads no clock. An interval that is NaN, negative or over an hour is only counted as invalid.
    #[inline]
    pub fn tick(&mut self, interval: impl Into<Seconds>) {
        if let Some(live) = self.live() {
            live.tick(interval.into(), f64::NAN);
        }
    }

    /// Like [`tick`](Self::tick), with the part of the frame that was spent working rather than sleeping.
    #[inline]
    pub fn tick_busy(&mut self, interval: impl Into<Seconds>, busy: impl Into<Seconds>) {
        if let Some(live) = self.live() {
            let busy = busy.into();
            live.tick(interval.into(), if busy.is_plausible() { busy.0 } else { f64::NAN });
        }
    }

    /// Adds to the time spent in `pass` during the frame that the next tick ends.
    #[inline]
    pub fn pass(&mut self, pass: Pass, time: impl Into<Seconds>) {
        let time = time.into();
        if let Some(live) = self.live()
            && let Some(total) = live.pass_seconds.get_mut(pass.0 as usize)
            && time.is_plausible()
        {
            let bit = 1 << pass.0;
            *total = if live.pass_mask & bit == 0 { time.0 } else { *total + time.0 };
            live.pass_mask |= bit;
        }
    }

    /// Sets a gauge. Heartbeats, snapshots and the flight recorder carry its latest value.
    #[inline]
    pub fn set_gauge(&mut self, gauge: Gauge, value: f64) {
        if let Some(cell) = self.live().and_then(|live| live.lane.gauges.get(gauge.0 as usize)) {
            cell.store(value.to_bits(), Relaxed);
        }
    }

    /// Raises a counter. Each heartbeat carries how much it rose.
    #[inline]
    pub fn count(&mut self, counter: Counter, amount: u64) {
        if let Some(cell) = self.live().and_then(|live| live.lane.counters.get(counter.0 as usize)) {
            raise(cell, amount);
        }
    }

    /// Sets the number of players that heartbeats report for as long as this recorder lives.
    pub fn set_player_count(&mut self, players: u32) {
        if let Some(live) = self.live() {
            live.lane.player_count.store(players.into(), Relaxed);
        }
    }

    /// Says that the game is loading until its next tick, so that the wait is neither a hang nor a slow frame.
    /// The next two ticks are left out of the frame times, since either may be the one that measures it.
    pub fn loading(&mut self) {
        self.pause(Activity::Loading);
    }

    /// Like [`loading`](Self::loading), for a game that waits for something to do, such as for its first player.
    pub fn idle(&mut self) {
        self.pause(Activity::Idle);
    }

    /// Reports blocking work that has just ended, such as loading a map.
    pub fn long_task(&mut self, name: &str, time: impl Into<Seconds>) {
        let (Some(live), time) = (self.live(), time.into()) else { return };
        if !time.is_plausible() {
            return live.reject(RecordKind::FrameDetail, DropReason::Invalid);
        }
        let head = live.head(Op::LongTask, 0, Player::default());
        live.write(RecordKind::FrameDetail, Room::Events, head, [name.into(), time.0.into()]);
    }

    fn pause(&mut self, activity: Activity) {
        let Some(live) = self.live() else { return };
        live.lane.paused_after.store(live.frames, Relaxed);
        let head = live.head(Op::Pause, activity as u32, Player::default());
        live.write(RecordKind::FrameDetail, Room::MatchChanges, head, []);
    }
}

impl Live {
    /// A frame without passes has a fixed length, and takes a few instructions in the caller's own code.
    #[inline(always)]
    fn tick(&mut self, interval: Seconds, busy: f64) {
        if self.thread == os::thread_marker() && self.pass_mask == 0 && interval.is_plausible() {
            self.write_frame(interval, busy, 0);
        } else {
            self.tick_in_full(interval, busy);
        }
    }

    #[inline(never)]
    fn tick_in_full(&mut self, interval: Seconds, busy: f64) {
        if self.thread != os::thread_marker() {
            self.move_to_this_thread();
        }
        let mask = std::mem::take(&mut self.pass_mask);
        if interval.is_plausible() {
            self.write_frame(interval, busy, mask)
        } else {
            raise(&self.lane.invalid_frames, 1)
        }
    }

    /// `mask` has the passes that the frame reported.
    #[inline(always)]
    fn write_frame(&mut self, interval: Seconds, busy: f64, mask: u64) {
        self.frames += 1;
        let (number, passes) = (self.frames, &self.pass_seconds);

        // Everything after the frame's number, which the flight recorder has to write last.
        let fill = |words: &[AtomicU64]| {
            let [interval_word, busy_word, mask_word, pass_words @ ..] = words else { return };
            interval_word.store(interval.0.to_bits(), Relaxed);
            busy_word.store(busy.to_bits(), Relaxed);
            mask_word.store(mask, Relaxed);
            if mask == 0 {
                return;
            }
            let mut left = mask;
            for word in pass_words {
                let Some(seconds) = passes.get(left.trailing_zeros() as usize) else { break };
                word.store(seconds.to_bits(), Relaxed);
                left &= left - 1;
            }
        };
        self.ring.frame(number, fill);

        // Counting the bits of half a word is quicker, where the processor is not known to do it by itself.
        const { assert!(MAX_PASSES <= 32) };
        let length = 1 + FRAME_WORDS + if mask == 0 { 0 } else { (mask as u32).count_ones() as usize };
        let written = self.producer.write(Room::Frames, length, |words| {
            let [header_word, number_word, rest @ ..] = words else { return };
            header_word.store(header(Op::Frame, length, self.shared.epoch.load(Relaxed)), Relaxed);
            number_word.store(number, Relaxed);
            fill(rest);
        });
        if !written {
            self.lane.overflow.add(interval.0);
        }
    }
}
