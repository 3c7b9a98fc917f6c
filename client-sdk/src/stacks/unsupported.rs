//! A system on which no stack is taken. Nothing but `prepare` is ever called there.

use crate::unwind::Trace;

pub(crate) struct Sighting {
    pub(crate) trace: Trace,
    pub(crate) is_blocked: bool,
}

pub(crate) fn sight(_: u32) -> Option<Sighting> {
    None
}

pub(super) fn prepare() -> bool {
    tracing::warn!("no stacks are taken, since that works only on Linux, on x86-64 and ARM64");
    false
}

pub(super) fn prepare_thread() -> u32 {
    0
}

pub(super) fn thread_id() -> u32 {
    0
}

pub(super) fn install_handlers() {}

pub(super) fn restore_handlers() {}

pub(super) fn remove_handlers() {}

pub(super) fn has_ended(_: u32) -> bool {
    false
}

pub(super) fn is_blocked(_: u32, _: i32) -> Option<bool> {
    None
}

pub(super) fn with_own_trace<T>(_: impl FnOnce(&Trace) -> T) -> Option<T> {
    None
}
