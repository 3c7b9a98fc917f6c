//! The threads of this process: their ids, their alternate stacks, and what `/proc` says of them.

use std::{fs, ptr};

use super::{guest::bit, spare_stacks::SpareStack};
use crate::unwind::Registers;

/// The game's own handlers run on it too, and were written for a whole stack.
const ALTERNATE_STACK_BYTES: usize = 1 << 20;

/// An alternate stack that has this much room is left in place. Rust's own have too little for two signals.
pub(super) const AMPLE_STACK_BYTES: usize = 32 << 10;

thread_local! {
    static PREPARED: PreparedThread = PreparedThread::new();
}

struct PreparedThread {
    id: u32,
    alternate_stack: Option<SpareStack>,
}

/// What a thread that is waiting in the kernel had called, and from where.
#[derive(PartialEq, Eq)]
pub(super) struct Wait(String);

/// Safe in a signal handler.
pub(in crate::stacks) fn thread_id() -> u32 {
    // SAFETY: the call takes nothing and cannot fail.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

/// Gives this thread a stack on which a handler can run when its own has overflowed, and returns its id.
pub(in crate::stacks) fn prepare_thread() -> u32 {
    // A forked child has a copy of what its parent's thread had prepared, under another id.
    let prepared_id = PREPARED.try_with(|thread| thread.id).ok().filter(|_| crate::os::forks() == 0);
    prepared_id.unwrap_or_else(thread_id)
}

/// Whether the thread blocks `signal`, as it does while it handles that. `None` if `/proc` does not say.
pub(in crate::stacks) fn is_blocked(thread_id: u32, signal: i32) -> Option<bool> {
    let status = fs::read_to_string(format!("/proc/self/task/{thread_id}/status")).ok()?;
    let mask = status.lines().find_map(|line| line.strip_prefix("SigBlk:"))?;
    Some(u64::from_str_radix(mask.trim(), 16).ok()? & bit(signal) != 0)
}

/// Whether this process has no thread with the id any more.
pub(in crate::stacks) fn has_ended(thread_id: u32) -> bool {
    let [process, thread] = [std::process::id(), thread_id].map(libc::c_long::from);
    // SAFETY: the call takes no pointer, and with signal 0 it sends nothing.
    let outcome = unsafe { libc::syscall(libc::SYS_tgkill, process, thread, 0 as libc::c_long) };
    outcome != 0 && std::io::Error::last_os_error().raw_os_error() == Some(libc::ESRCH)
}

/// This thread's alternate stack. Safe in a signal handler.
pub(super) fn alternate_stack() -> libc::stack_t {
    let mut current = libc::stack_t { ss_sp: ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };
    // SAFETY: `current` is valid to write.
    unsafe { libc::sigaltstack(ptr::null(), &mut current) };
    current
}

impl PreparedThread {
    fn new() -> Self {
        let is_wanted = alternate_stack().ss_size < AMPLE_STACK_BYTES;
        let alternate_stack = is_wanted.then(|| SpareStack::map(ALTERNATE_STACK_BYTES)).flatten().filter(|stack| {
            let new = libc::stack_t { ss_sp: stack.bottom(), ss_flags: 0, ss_size: ALTERNATE_STACK_BYTES };
            // SAFETY: the stack stays mapped until this thread has given it up.
            unsafe { libc::sigaltstack(&new, ptr::null_mut()) == 0 }
        });
        Self { id: thread_id(), alternate_stack }
    }
}

impl Drop for PreparedThread {
    fn drop(&mut self) {
        let Some(stack) = self.alternate_stack.take_if(|stack| stack.bottom() == alternate_stack().ss_sp) else {
            return;
        };
        let none = libc::stack_t { ss_sp: ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };
        // SAFETY: `none` is valid to read.
        if unsafe { libc::sigaltstack(&none, ptr::null_mut()) } != 0 {
            // A handler has called `exit`, and is still running on it.
            std::mem::forget(stack);
        }
    }
}

impl Wait {
    /// `None` if the thread is running, or `/proc` does not say.
    pub(super) fn of(thread_id: u32) -> Option<Self> {
        let line = fs::read_to_string(format!("/proc/self/task/{thread_id}/syscall")).ok()?;
        line.contains("0x").then_some(Self(line))
    }

    /// Locks and condition variables wait for a futex, and go back to that by themselves. The line begins with the call
    /// and its arguments, of which the fourth is a timeout.
    pub(super) fn outlasts_a_signal(&self) -> bool {
        let mut words = self.0.split_whitespace();
        words.next().and_then(|call| call.parse().ok()) == Some(libc::SYS_futex) && words.nth(3) == Some("0x0")
    }

    /// The line ends with the stack pointer and the program counter.
    pub(super) fn registers(&self) -> Option<Registers> {
        let mut numbers =
            self.0.split_whitespace().rev().map(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok());
        Some(Registers::at(numbers.next()??, numbers.next()??))
    }
}
