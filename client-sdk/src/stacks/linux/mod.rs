//! Stacks on Linux. It uses nothing that a default Docker container forbids.
#![allow(unsafe_code, reason = "signals, and stacks for their handlers")]

mod guest;
mod memory;
mod on_fault;
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
mod processor;
mod sighting;
mod spare_stacks;
mod threads;
mod tracer;

pub(crate) use sighting::sight;
pub(super) use threads::{has_ended, is_blocked, prepare_thread, thread_id};
pub(super) use tracer::{prepare, with_own_trace};

pub(super) fn install_handlers() {
    on_fault::GUESTS.iter().for_each(|guest| guest.install(on_fault::handler));
    sighting::GUEST.install(sighting::handler);
}

/// Installs the handlers again that the default action has replaced.
pub(super) fn restore_handlers() {
    let replaced = on_fault::GUESTS.iter().filter(|guest| guest.current() == libc::SIG_DFL);
    replaced.for_each(|guest| guest.install(on_fault::handler));
}

pub(super) fn remove_handlers() {
    on_fault::GUESTS.iter().for_each(|guest| guest.remove(on_fault::handler));
    sighting::GUEST.remove(sighting::handler);
}
