//! What the ring is told about a death that may be coming: faults, a panic and a hang, each with its stack.
//!
//! Writing a note is safe in a signal handler. A note's details are written last and cleared first, so one that has them is whole.

use std::sync::atomic::Ordering::{AcqRel, Acquire};

use matchspool_proto::v1::Stack;
use prost::Message;

use super::{
    layout::{Fault, Hang, Panic, note},
    memory::{Words, blob, text},
};
use crate::{
    unwind::{MAX_ENCODED_BYTES, Trace},
    value::cut,
};

const MAX_DETAIL_BYTES: usize = (note::DETAILS.end - note::DETAILS.start - 1) * 8;
const MAX_MESSAGE_BYTES: usize = (note::MESSAGE.end - note::MESSAGE.start - 1) * 8;
const _: () = assert!(MAX_ENCODED_BYTES <= (note::STACK.end - note::STACK.start - 1) * 8);

/// The notes of a live ring.
#[derive(Clone, Copy)]
pub(crate) struct Notes<'a>(pub(super) &'a Words);

/// The place of one note.
#[derive(Clone, Copy)]
pub(crate) struct Slot<'a> {
    words: &'a Words,
    start: usize,
}

impl<'a> Notes<'a> {
    /// The places for faults. A thread has one from when it faults until it is known to have lived on.
    pub(crate) fn faults(self) -> impl Iterator<Item = Slot<'a>> {
        note::FAULTS.map(move |index| self.slot(index))
    }

    /// The place of this thread's fault, if it has one.
    pub(crate) fn fault_of(self, thread_id: u32) -> Option<Slot<'a>> {
        self.faults().find(|slot| slot.thread_id() == thread_id)
    }

    /// Takes a place for a fault of this thread, unless all are taken.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux has a handler for faults"))]
    pub(crate) fn claim_fault(self, thread_id: u32) -> Option<Slot<'a>> {
        self.fault_of(thread_id).or_else(|| self.faults().find(|slot| slot.claim(thread_id)))
    }

    /// Of two threads that panic at once, one is noted.
    pub(crate) fn note_panic(self, panic: &Panic, message: &str, trace: &Trace) {
        let slot = self.slot(note::PANIC);
        if slot.claim(panic.thread_id) {
            slot.write(panic, message, trace);
            slot.set_word(note::THREAD, 0);
        }
    }

    /// The message and the stack of the latest panic, if it was this thread's.
    pub(crate) fn panic_of(self, thread_id: u32) -> Option<(String, Option<Stack>)> {
        let slot = self.slot(note::PANIC);
        let words = self.0.bytes_of(slot.start..slot.start + note::WORDS);
        let is_own = slot.details::<Panic>()?.thread_id == thread_id;
        is_own.then(|| (text(&words, note::MESSAGE), Stack::decode(blob(&words, note::STACK)).ok()))
    }

    /// The stack at which the game called `note_death`.
    pub(crate) fn note_callers_stack(self, trace: &Trace) {
        self.slot(note::CALLER).write(&(), "", trace);
    }

    pub(crate) fn hang(self) -> Option<Hang> {
        self.slot(note::HANG).details()
    }

    /// Replaces what is noted of a hang, unless that has been [kept](Self::keep_hang).
    pub(crate) fn set_hang(self, hang: Option<(&Hang, &Trace)>) {
        let slot = self.slot(note::HANG);
        match hang {
            _ if slot.is_final() => {}
            Some((hang, trace)) => slot.write(hang, "", trace),
            None => slot.clear(),
        }
    }

    /// Has what is noted of a hang stand, whatever becomes of its recorder.
    pub(crate) fn keep_hang(self) {
        self.slot(note::HANG).mark_final();
    }

    fn slot(self, index: usize) -> Slot<'a> {
        Slot { words: self.0, start: note::start(index) }
    }
}

impl Slot<'_> {
    pub(crate) fn thread_id(self) -> u32 {
        self.words.get_word(self.start + note::THREAD) as u32
    }

    pub(crate) fn fault(self) -> Option<Fault> {
        self.details()
    }

    pub(crate) fn write(self, details: &impl Message, message: &str, trace: &Trace) {
        self.set_word(note::DETAILS.start, 0);
        self.set_word(note::IS_FINAL, 0);
        self.set_text(note::MESSAGE, cut(message, MAX_MESSAGE_BYTES).as_bytes());
        self.set_text(note::STACK, trace.encode(&mut [0; _]));

        let mut buffer = [0; MAX_DETAIL_BYTES];
        if details.encode(&mut &mut buffer[..]).is_ok() {
            self.set_text(note::DETAILS, buffer.get(..details.encoded_len()).unwrap_or_default());
        }
    }

    /// Says of a fault that no handler is left to recover from it.
    pub(crate) fn mark_final(self) {
        self.set_word(note::IS_FINAL, 1);
    }

    pub(crate) fn clear(self) {
        self.set_word(note::DETAILS.start, 0);
        self.set_word(note::THREAD, 0);
    }

    fn is_final(self) -> bool {
        self.words.get_word(self.start + note::IS_FINAL) != 0
    }

    fn claim(self, thread_id: u32) -> bool {
        let owner = self.words.get(self.start + note::THREAD);
        owner.is_some_and(|owner| owner.compare_exchange(0, thread_id.into(), AcqRel, Acquire).is_ok())
    }

    fn details<D: Message + Default>(self) -> Option<D> {
        let words: [_; note::DETAILS.end] =
            std::array::from_fn(|index| self.words.get_word(self.start + index).to_le_bytes());
        super::layout::details(&words)
    }

    fn set_word(self, index: usize, value: u64) {
        self.words.set_word(self.start + index, value);
    }

    fn set_text(self, place: std::ops::Range<usize>, bytes: &[u8]) {
        self.words.set_text(self.start + place.start..self.start + place.end, bytes);
    }
}
