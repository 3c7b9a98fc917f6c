//! Taking the stack of another thread.
//!
//! One that waits in the kernel is read from outside, so its sleep or `poll` is not cut short. Only one that is running
//! is sent a signal, or one whose stack cannot be followed that way and whose wait goes on afterwards.

use std::{
    cell::UnsafeCell,
    ffi::{c_int, c_void},
    sync::{
        Mutex,
        atomic::{AtomicU32, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

use super::{
    guest::Guest,
    memory::Copied,
    processor,
    threads::{self, Wait, thread_id},
    tracer,
};
use crate::{
    shared::lock,
    unwind::{Trace, unwind},
};

/// By default this signal is ignored, so one that arrives after the handler is gone harms nothing. Debuggers pass it on.
pub(super) static GUEST: Guest = Guest::new(libc::SIGURG);

/// How long a thread gets to answer, and how often that is looked for.
const PATIENCE: Duration = Duration::from_millis(50);
const LOOK_EVERY: Duration = Duration::from_micros(100);

/// The states of the mailbox, apart from the id of the thread that is asked.
const EMPTY: u32 = 0;
const BEING_FILLED: u32 = u32::MAX;
const FILLED: u32 = u32::MAX - 1;

static MAILBOX: Mailbox =
    Mailbox { state: AtomicU32::new(EMPTY), trace: UnsafeCell::new(None), askers: Mutex::new(()) };

/// Where a thread was found.
pub(crate) struct Sighting {
    pub(crate) trace: Trace,
    /// It was waiting in the kernel.
    pub(crate) is_blocked: bool,
}

struct Mailbox {
    state: AtomicU32,
    trace: UnsafeCell<Option<Trace>>,
    /// The SDK's threads ask one at a time. The handler never takes this.
    askers: Mutex<()>,
}

// SAFETY: the trace is written only by the thread that has made the state `BEING_FILLED`, and read only while that is
// `FILLED`, by the one asker.
unsafe impl Sync for Mailbox {}

/// The stack of the thread with this id, unless that is gone or does not answer.
pub(crate) fn sight(thread_id: u32) -> Option<Sighting> {
    let Some(wait) = Wait::of(thread_id) else { return Some(Sighting { trace: ask(thread_id)?, is_blocked: false }) };
    let from_outside = read_from_outside(&wait);
    if Wait::of(thread_id).as_ref() != Some(&wait) {
        // It has gone on, so what was read may be of no one moment.
        return None;
    }
    let trace = match from_outside {
        Some(trace) if trace.is_whole => trace,
        // Under an emulator such as qemu-user, the kernel tells where that waits, which is in none of the game's modules.
        Some(trace) if trace.calls.first().is_some_and(|call| call.module.is_none()) => ask(thread_id)?,
        partial => wait.outlasts_a_signal().then(|| ask(thread_id)).flatten().or(partial)?,
    };
    Some(Sighting { trace, is_blocked: true })
}

pub(super) extern "C" fn handler(_: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel's context is valid. A handler that passes a signal on without having one gives null.
    let interrupted = unsafe { context.cast::<libc::ucontext_t>().as_ref() };
    let is_asked = |_: &_| MAILBOX.state.compare_exchange(thread_id(), BEING_FILLED, SeqCst, SeqCst).is_ok();
    let Some(interrupted) = interrupted.filter(is_asked) else {
        // SAFETY: these are this handler's own arguments.
        return unsafe { GUEST.call_host(info, context) };
    };
    // SAFETY: see `Mailbox`.
    let post = |trace: &Trace| unsafe { *MAILBOX.trace.get() = Some(trace.clone()) };
    let is_posted = tracer::with_trace(&processor::interrupted_registers(interrupted), post).is_some();
    MAILBOX.state.store(if is_posted { FILLED } else { EMPTY }, SeqCst);
}

fn read_from_outside(wait: &Wait) -> Option<Trace> {
    Some(unwind(tracer::process()?, &Copied::open()?, wait.registers()?))
}

fn ask(thread_id: u32) -> Option<Trace> {
    let _turn = lock(&MAILBOX.askers);
    let is_heard = GUEST.current() == handler as *const () as libc::sighandler_t
        && threads::is_blocked(thread_id, GUEST.signal) != Some(true);
    if !is_heard || thread_id == EMPTY || MAILBOX.state.load(SeqCst) == BEING_FILLED {
        return None;
    }

    MAILBOX.state.store(thread_id, SeqCst);
    let [process, thread, signal] =
        [std::process::id().into(), thread_id.into(), GUEST.signal.into()] as [libc::c_long; 3];
    // SAFETY: the call takes no pointer.
    let is_sent = unsafe { libc::syscall(libc::SYS_tgkill, process, thread, signal) } == 0;
    let asked = Instant::now();
    while is_sent && !matches!(MAILBOX.state.load(SeqCst), FILLED | EMPTY) && asked.elapsed() < PATIENCE {
        std::thread::sleep(LOOK_EVERY);
    }
    match MAILBOX.state.compare_exchange(thread_id, EMPTY, SeqCst, SeqCst) {
        // SAFETY: see `Mailbox`.
        Err(FILLED) => unsafe { (*MAILBOX.trace.get()).take() },
        _ => None,
    }
}
