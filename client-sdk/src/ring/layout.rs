//! The format of a ring file, in 64-bit words: a head, then one lane for each recorder.
//!
//! A process can die between any two stores. So a slot's first word, its sequence, is set to [`WRITING`] first and to
//! the row's number last, and a text's first word, its length in bytes, is cleared first and written last.
//!
//! The head of version 1 ends before the notes.

use std::ops::Range;

use matchspool_proto::v1::Server;

use super::memory::{Word, blob};
use crate::{
    lane::FRAME_WORDS,
    registry::{MAX_PASSES, Shape},
};

pub(super) const MAGIC: u64 = u64::from_le_bytes(*b"MSPLRING");
pub(super) const VERSION: u64 = 2;
pub(super) const WRITING: u64 = u64::MAX;

pub(super) mod head {
    use super::Range;

    pub(in crate::ring) const MAGIC: usize = 0;
    pub(in crate::ring) const VERSION: usize = 1;
    pub(in crate::ring) const FRAME_SLOTS: usize = 2;
    pub(in crate::ring) const STATE_SLOTS: usize = 3;
    /// 1 once shutdown has begun.
    pub(in crate::ring) const CLEAN: usize = 4;
    /// When the process was last known to live.
    pub(in crate::ring) const ALIVE_US: usize = 5;
    pub(in crate::ring) const DUMPS: usize = 6;
    /// 1 more than the number of frames so far when a dump last became safe, or 0.
    pub(in crate::ring) const DUMPED_AT: usize = 7;
    /// When the process last forked, unless it is known to have lived on, and its number of frames by then. Else 0.
    pub(in crate::ring) const FORKED_US: usize = 8;
    pub(in crate::ring) const FRAMES_AT_FORK: usize = 9;
    /// 1 once the process has called `exit`.
    pub(in crate::ring) const EXITED: usize = 10;
    pub(in crate::ring) const DUMP_REASON: Range<usize> = 16..49;
    pub(in crate::ring) const DEATH_REASON: Range<usize> = 49..82;
    pub(in crate::ring) const MINIDUMP_PATH: Range<usize> = 82..211;
    pub(in crate::ring) const STACK: Range<usize> = 211..1236;
    /// An encoded [`Identity`](super::Identity).
    pub(in crate::ring) const IDENTITY: Range<usize> = 1236..3796;
    /// Encoded [`Name`](super::Name)s, each a text, one after the other.
    pub(in crate::ring) const NAMES: Range<usize> = 3796..NOTES;
    /// Where the first [note](super::note) begins.
    pub(in crate::ring) const NOTES: usize = 8192;
    pub(in crate::ring) const WORDS: usize = 16384;
}

/// The places of the notes, and the parts of each.
pub(super) mod note {
    use super::Range;

    pub(in crate::ring) const FAULTS: Range<usize> = 0..7;
    pub(in crate::ring) const HANG: usize = 7;
    pub(in crate::ring) const PANIC: usize = 8;
    /// It has only a stack: that of the caller of `note_death`.
    pub(in crate::ring) const CALLER: usize = 9;

    /// The id of the thread that has the place, or 0.
    pub(in crate::ring) const THREAD: usize = 0;
    pub(in crate::ring) const IS_FINAL: usize = 1;
    /// An encoded [`Fault`](super::Fault), [`Hang`](super::Hang) or [`Panic`](super::Panic).
    pub(in crate::ring) const DETAILS: Range<usize> = 2..12;
    pub(in crate::ring) const MESSAGE: Range<usize> = 12..141;
    /// An encoded `Stack`.
    pub(in crate::ring) const STACK: Range<usize> = 141..WORDS;
    pub(in crate::ring) const WORDS: usize = 800;

    pub(in crate::ring) fn start(index: usize) -> usize {
        super::head::NOTES + index * WORDS
    }
}

pub(super) mod lane {
    use super::Range;

    pub(in crate::ring) const RECORDER: usize = 0;
    /// A frame's number and the time at which the sender saw it, since a tick reads no clock.
    pub(in crate::ring) const SEEN_FRAME: usize = 1;
    pub(in crate::ring) const SEEN_US: usize = 2;
    /// Frames up to this number, and other rows before this time, belong to a run that is over.
    pub(in crate::ring) const CLEARED_FRAME: usize = 3;
    pub(in crate::ring) const CLEARED_US: usize = 4;
    pub(in crate::ring) const RUN_ID: Range<usize> = 8..41;
    pub(in crate::ring) const SLOTS: usize = 64;
}

/// A sequence, then as much of the event's record as fits.
pub(super) const BREADCRUMB_SLOT: usize = 32;
pub(super) const BREADCRUMBS: usize = 64;
/// A sequence, a time, then an encoded `Snapshot` as a text.
pub(super) const STATE_SLOT: usize = 128;
/// A frame without its header, so that its number is the sequence.
pub(super) const FRAME_SLOT: usize = FRAME_WORDS + MAX_PASSES;

/// Where the three kinds of slot are in a lane.
#[derive(Clone, Copy)]
pub(crate) struct Geometry {
    pub(crate) frame_slots: usize,
    pub(crate) state_slots: usize,
}

/// Whose ring it is.
#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct Identity {
    #[prost(string, tag = "1")]
    pub(crate) session_id: String,
    #[prost(int64, tag = "2")]
    pub(crate) anchor_unix_us: i64,
    #[prost(message, optional, tag = "3")]
    pub(crate) server: Option<Server>,
    #[prost(string, tag = "4")]
    pub(crate) watcher: String,
    /// The spool that it belongs to. It is empty in a ring of the first release, or if the path is not UTF-8.
    #[prost(string, tag = "5")]
    pub(crate) spool_dir: String,
    /// It is 0 in a ring of version 1.
    #[prost(uint32, tag = "6")]
    pub(crate) process_id: u32,
}

/// A signal that ends the process, unless a handler recovers from it.
#[derive(Clone, Copy, PartialEq, prost::Message)]
pub(crate) struct Fault {
    #[prost(int64, tag = "1")]
    pub(crate) time_us: i64,
    #[prost(int32, tag = "2")]
    pub(crate) signal: i32,
    /// Another process sent it.
    #[prost(bool, tag = "3")]
    pub(crate) is_from_outside: bool,
    #[prost(bool, tag = "4")]
    pub(crate) is_stack_overflow: bool,
    /// The address that was accessed, if that is a null pointer's field. Any other could be the game's data.
    #[prost(uint32, optional, tag = "5")]
    pub(crate) null_offset: Option<u32>,
    /// The game's handler runs with the signal unblocked, so the thread's mask does not tell whether it has left that.
    #[prost(bool, tag = "6")]
    pub(crate) is_unblocked: bool,
    /// It is in code that a runtime such as .NET has generated, and has a handler. So it is most likely an exception, and
    /// counts only if that handler gives up.
    #[prost(bool, tag = "7")]
    pub(crate) is_of_runtime: bool,
}

/// A game loop that has stopped ticking.
#[derive(Clone, Copy, PartialEq, prost::Message)]
pub(crate) struct Hang {
    #[prost(int64, tag = "1")]
    pub(crate) since_us: i64,
    #[prost(uint32, tag = "2")]
    pub(crate) recorder: u32,
    /// The number of its last frame. With another, the hang is over.
    #[prost(uint64, tag = "3")]
    pub(crate) frame: u64,
    /// The [marker](crate::os::thread_marker) of its thread.
    #[prost(uint64, tag = "4")]
    pub(crate) thread: u64,
}

/// A panic, which the game may yet catch.
#[derive(Clone, Copy, PartialEq, prost::Message)]
pub(crate) struct Panic {
    #[prost(int64, tag = "1")]
    pub(crate) time_us: i64,
    #[prost(uint32, tag = "2")]
    pub(crate) thread_id: u32,
}

/// The details of the note that begins with `words`, if it is whole.
pub(super) fn details<D: prost::Message + Default>(words: &[Word]) -> Option<D> {
    D::decode(Some(blob(words, note::DETAILS)).filter(|bytes| !bytes.is_empty())?).ok()
}

/// What the index of an event type, or else of a pass, stands for.
#[derive(Clone, PartialEq, prost::Message)]
pub(super) struct Name {
    #[prost(uint32, tag = "1")]
    pub(super) index: u32,
    #[prost(message, optional, tag = "2")]
    pub(super) event: Option<Shape>,
    #[prost(string, tag = "3")]
    pub(super) pass: String,
}

impl Geometry {
    pub(super) const BREADCRUMBS: Range<usize> = lane::SLOTS..lane::SLOTS + BREADCRUMBS * BREADCRUMB_SLOT;

    pub(super) fn states(self) -> Range<usize> {
        Self::BREADCRUMBS.end..Self::BREADCRUMBS.end + self.state_slots * STATE_SLOT
    }

    pub(super) fn frames(self) -> Range<usize> {
        self.states().end..self.states().end + self.frame_slots * FRAME_SLOT
    }

    pub(super) fn lane_words(self) -> usize {
        self.frames().end
    }

    /// The number of the latest whole frame in the lane that `word_at` reads.
    pub(super) fn last_frame(self, word_at: impl Fn(usize) -> u64) -> u64 {
        self.frames().step_by(FRAME_SLOT).map(word_at).filter(|&number| number != WRITING).max().unwrap_or(0)
    }

    /// The position of every slot's sequence.
    pub(super) fn sequences(self) -> impl Iterator<Item = usize> {
        let (states, frames) = (self.states().step_by(STATE_SLOT), self.frames().step_by(FRAME_SLOT));
        Self::BREADCRUMBS.step_by(BREADCRUMB_SLOT).chain(states).chain(frames)
    }
}
