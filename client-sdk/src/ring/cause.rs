//! What a dead process's notes say that it died of.

use matchspool_proto::v1::{Crash, Stack};
use prost::Message;

use super::{
    layout::{Fault, Hang, Panic, details, note},
    memory::{Word, blob, text, word},
};
use crate::os;

/// An abort so soon after a panic of the same thread is that panic's end.
const PANIC_TO_ABORT_US: i64 = 2_000_000;

/// A panic that leaves `main` runs the program's destructors before the process exits.
const PANIC_TO_EXIT_US: i64 = 10_000_000;

/// Where the reason of a dump comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(feature = "simulation"), allow(unreachable_pub))]
pub enum Cause {
    /// Nothing tells.
    Unknown,
    /// The game gave it.
    Given,
    /// A signal that the SDK's handler saw.
    Fault,
    /// A game loop was hung when the process ended.
    Hang,
    /// The process exited soon after a panic, which it may have caught.
    PanicThenExit,
}

/// A whole note.
struct Noted<'a, D> {
    details: D,
    words: &'a [Word],
}

/// Gives `crash` its stack, and its reason unless it has one. `last_frame` finds the number of a recorder's last frame.
pub(super) fn explain(head: &[Word], has_exited: bool, last_frame: impl Fn(u32) -> u64, crash: &mut Crash) -> Cause {
    let hang =
        Noted::<Hang>::at(head, note::HANG).filter(|hang| last_frame(hang.details.recorder) == hang.details.frame);
    // A watchdog aborts a process that hangs, and the thread that happens to take its signal is not to blame.
    let fault = deadly_fault(head).filter(|fault| !(fault.details.is_from_outside && hang.is_some()));
    let panic = Noted::<Panic>::at(head, note::PANIC);
    let is_given = !crash.reason.is_empty();

    let (cause, reason, message, stack) = if let Some(fault) = fault {
        (crash.signal, crash.stack_overflow) = (Some(fault.details.signal), fault.details.is_stack_overflow);
        match panic.filter(|panic| fault.ends(&panic.details)) {
            Some(panic) => (Cause::Fault, "panic".into(), panic.message(), panic.stack()),
            None => (Cause::Fault, os::signal_name(fault.details.signal), fault.describe(), fault.stack()),
        }
    } else if is_given {
        (Cause::Given, String::new(), String::new(), stack(slot(head, note::CALLER)))
    } else if let Some(hang) = hang {
        let seconds = crash.time_us.saturating_sub(hang.details.since_us) as f64 / 1e6;
        (Cause::Hang, "hang".into(), format!("the process ended after {seconds:.1} s without a tick"), hang.stack())
    } else if let Some(panic) = panic.filter(|panic| has_exited && panic.is_within(PANIC_TO_EXIT_US, crash.time_us)) {
        (Cause::PanicThenExit, "panic".into(), panic.message(), panic.stack())
    } else {
        return Cause::Unknown;
    };

    (crash.message, crash.stack) = (message, stack);
    if !is_given {
        crash.reason = reason;
    }
    cause
}

/// The first fault that no handler could recover from, or else the latest whose handler was still running.
fn deadly_fault(head: &[Word]) -> Option<Noted<'_, Fault>> {
    let faults = || note::FAULTS.filter_map(|index| Noted::<Fault>::at(head, index));
    let first_final =
        faults().filter(|fault| word(fault.words, note::IS_FINAL) != 0).min_by_key(|it| it.details.time_us);
    first_final
        .or_else(|| faults().filter(|fault| !fault.details.is_of_runtime).max_by_key(|fault| fault.details.time_us))
}

fn slot(head: &[Word], index: usize) -> &[Word] {
    head.get(note::start(index)..note::start(index + 1)).unwrap_or_default()
}

fn stack(slot: &[Word]) -> Option<Stack> {
    Stack::decode(blob(slot, note::STACK)).ok().filter(|stack| !stack.frames.is_empty())
}

impl<'a, D: Message + Default> Noted<'a, D> {
    fn at(head: &'a [Word], index: usize) -> Option<Self> {
        let words = slot(head, index);
        Some(Self { details: details(words)?, words })
    }

    fn message(&self) -> String {
        text(self.words, note::MESSAGE)
    }

    fn stack(&self) -> Option<Stack> {
        stack(self.words)
    }
}

impl Noted<'_, Panic> {
    fn is_within(&self, span_us: i64, time_us: i64) -> bool {
        time_us.saturating_sub(self.details.time_us) < span_us
    }
}

impl Noted<'_, Fault> {
    /// Whether it is the abort with which `panic` ended.
    fn ends(&self, panic: &Panic) -> bool {
        os::signal_name(self.details.signal) == "SIGABRT"
            && word(self.words, note::THREAD) == u64::from(panic.thread_id)
            && self.details.time_us.saturating_sub(panic.time_us) < PANIC_TO_ABORT_US
    }

    fn describe(&self) -> String {
        match self.details {
            Fault { is_stack_overflow: true, .. } => "stack overflow".into(),
            Fault { is_from_outside: true, .. } => "sent by another process".into(),
            Fault { null_offset: Some(offset), .. } => format!("null pointer, at offset {offset:#x}"),
            _ => String::new(),
        }
    }
}
