//! Taking stacks: of a thread that faults or panics, of the caller, and of a thread that is late.
//!
//! A stack is walked where it is, by the thread itself or while that is blocked, and only its module offsets are kept.
//! `native` has all that depends on the system.

mod faults;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
#[path = "linux/mod.rs"]
mod native;
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
#[path = "unsupported.rs"]
mod native;
mod panics;
mod witness;

use std::sync::Arc;

pub(crate) use faults::FaultWatch;
use matchspool_proto::v1::Stack;
pub(crate) use native::sight;
pub(crate) use panics::{describe_panic, own_panic};

use crate::{Stacks, os, shared::Shared, unwind::Trace};

/// Sets up what it takes to have the `wanted` stacks, and returns which there will be.
pub(crate) fn prepare(wanted: Stacks) -> Stacks {
    if wanted == Stacks::Off || native::prepare() { wanted } else { Stacks::Off }
}

/// Has faults and panics noted from now on.
pub(crate) fn begin(shared: &Arc<Shared>) {
    if shared.stacks != Stacks::Off {
        native::prepare_thread();
        panics::install_hook();
        witness::enlist(shared, native::install_handlers);
    }
}

/// Makes this thread one whose stack can be taken even when that has overflowed, and returns its id.
pub(crate) fn prepare_thread(shared: &Shared) -> u32 {
    if shared.stacks == Stacks::Off { 0 } else { native::prepare_thread() }
}

pub(crate) fn of_caller(shared: &Shared) -> Option<Stack> {
    with_own_trace(shared, Trace::to_wire)
}

/// Safe in a signal handler.
pub(crate) fn note_caller(shared: &Shared) {
    with_own_trace(shared, |trace| shared.ring.notes().note_callers_stack(trace));
}

/// A recorder is being dropped. That ends its hang, unless a signal handler does it on top of whatever is stuck.
pub(crate) fn end_recorder(shared: &Shared, recorder: u32) {
    let notes = shared.ring.notes();
    if notes.hang().is_some_and(|hang| hang.recorder == recorder) {
        if is_in_handler(shared) { notes.keep_hang() } else { notes.set_hang(None) }
    }
}

/// This thread is calling `exit`. Unless a signal handler does that, the thread is not stuck, and has lived through any fault.
pub(crate) fn note_exit(shared: &Shared) {
    let notes = shared.ring.notes();
    let fault = (shared.stacks != Stacks::Off).then(|| notes.fault_of(native::thread_id())).flatten();
    let was_hung = notes.hang().is_some_and(|hang| hang.thread == os::thread_marker());
    if (fault.is_some() || was_hung) && !is_in_handler(shared) {
        fault.into_iter().for_each(|fault| fault.clear());
        if was_hung {
            notes.set_hang(None);
            notes.keep_hang();
        }
    }
}

/// Removes the handlers of a session that shuts down. Returns whether that is part of a death: a fault is being
/// handled, or a game loop is stuck.
pub(crate) fn end(shared: &Shared) -> bool {
    let has_faulted = faults::is_any_being_handled(shared, || is_in_handler(shared));
    witness::dismiss(shared, native::remove_handlers);
    if has_faulted {
        // The game's handler may yet return into the SDK's.
        os::pin_module();
    }
    let is_hung =
        shared.ring.lasting_hang().is_some_and(|hang| hang.thread != os::thread_marker() || is_in_handler(shared));
    if is_hung {
        shared.ring.notes().keep_hang();
    }
    has_faulted || is_hung
}

fn is_in_handler(shared: &Shared) -> bool {
    with_own_trace(shared, Trace::is_in_handler).unwrap_or(false)
}

fn with_own_trace<T>(shared: &Shared, look: impl FnOnce(&Trace) -> T) -> Option<T> {
    if shared.stacks == Stacks::Off { None } else { native::with_own_trace(look) }
}
