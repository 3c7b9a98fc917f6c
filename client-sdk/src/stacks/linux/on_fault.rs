//! The handler of the signals that end a process. It takes a note, and then lets happen whatever would have without it.

use std::ffi::{c_int, c_void};

use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP, siginfo_t};

use super::{
    guest::{Guest, keeping_errno},
    memory::Probed,
    processor,
    threads::{AMPLE_STACK_BYTES, alternate_stack, thread_id},
    tracer,
};
use crate::{
    ring::Fault,
    shared::Shared,
    stacks::witness,
    unwind::{Memory, Registers, Trace},
};

/// An access below this address went through a null pointer.
const NULL_BYTES: u64 = 64 << 10;

/// How far a function reaches below the stack pointer, and the largest frame that it may have made above it.
const BELOW_STACK_BYTES: u64 = 64 << 10;
const LARGEST_FRAME_BYTES: u64 = 1 << 30;

pub(super) static GUESTS: [Guest; 7] = [
    Guest::new(SIGABRT),
    Guest::new(SIGSEGV),
    Guest::new(SIGBUS),
    Guest::new(SIGILL),
    Guest::new(SIGFPE),
    Guest::new(SIGTRAP),
    Guest::new(SIGSYS),
];

pub(super) extern "C" fn handler(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    let Some(guest) = GUESTS.iter().find(|guest| guest.signal == signal) else { return };
    // SAFETY: the kernel's are valid. A handler that passes a signal on without having them gives null.
    let described = unsafe { info.as_ref().zip(context.cast::<libc::ucontext_t>().as_ref()) };
    let is_overflow = described.is_some_and(|(info, context)| keeping_errno(|| note(guest, info, context)));

    // Without the SDK's alternate stack, the kernel could not have run a handler that asks for none.
    if !guest.has_host_handler() || (is_overflow && !guest.host_has_flag(libc::SA_ONSTACK)) {
        settle(Outcome::Final);
        guest.step_aside();
        // The instruction does a bad access again by itself. qemu-user would take a copy of that signal for its own fault.
        let will_recur = described.is_some_and(|(info, _)| is_bad_access(signal, info));
        if !will_recur {
            send_again(signal, info);
        }
        return;
    }

    let handler_before = guest.current();
    make_room_for_abort();
    // SAFETY: these are this handler's own arguments.
    unsafe { guest.call_host(info, context) };
    // A handler that wants the process to die puts another action in place. `abort` does that itself, afterwards.
    match guest.current() {
        current if current != handler_before => settle(Outcome::Final),
        _ if signal == SIGABRT => {}
        _ => settle(Outcome::Handled(signal)),
    }
}

enum Outcome {
    Final,
    Handled(c_int),
}

/// Notes the fault with its stack, and says whether that has overflowed.
#[inline(never)]
fn note(guest: &Guest, info: &siginfo_t, context: &libc::ucontext_t) -> bool {
    let registers = processor::interrupted_registers(context);
    let noted = tracer::with_trace(&registers, |trace| {
        let fault = describe(guest, info, &registers, trace);
        witness::visit(|shared: &Shared| {
            let (time_us, notes) = (shared.clock.now_us(), shared.ring.notes());
            // What goes wrong in the handler of a fault, such as its `abort`, is not the cause.
            let is_consequence = trace.is_in_handler() && notes.fault_of(thread_id()).is_some();
            if let Some(slot) = notes.claim_fault(thread_id()).filter(|_| !is_consequence) {
                let is_of_runtime = fault.is_of_runtime && shared.tuning.managed_runtime;
                slot.write(&Fault { time_us, is_of_runtime, ..fault }, "", trace);
                shared.ring.mark_alive(time_us);
            }
        });
        fault.is_stack_overflow
    });
    noted.unwrap_or(false)
}

fn describe(guest: &Guest, info: &siginfo_t, registers: &Registers, trace: &Trace) -> Fault {
    let is_access = is_bad_access(guest.signal, info);
    // SAFETY: a bad access comes with its address, and a signal that a process has sent with that one's id.
    let (address, sender) =
        unsafe { (is_access.then(|| info.si_addr() as u64), (info.si_code <= 0).then(|| info.si_pid())) };
    let is_past_stack = |(address, top): (u64, u64)| match address.checked_sub(top) {
        None => top - address <= BELOW_STACK_BYTES,
        Some(above) => above <= LARGEST_FRAME_BYTES && Probed::new().word(top).is_none(),
    };
    // A call through a bad pointer ends in no module either, but where there is no code.
    let is_in_generated_code = trace.calls.first().is_some_and(|call| call.module.is_none())
        && registers
            .program_counter()
            .is_some_and(|code| address != Some(code) && Probed::new().half_word(code).is_some());
    Fault {
        time_us: 0,
        signal: guest.signal,
        is_from_outside: sender.is_some_and(|sender| sender.cast_unsigned() != std::process::id()),
        is_stack_overflow: address.zip(registers.stack_pointer()).is_some_and(is_past_stack),
        null_offset: address.filter(|&address| address < NULL_BYTES).map(|address| address as u32),
        is_unblocked: guest.has_host_handler() && guest.host_has_flag(libc::SA_NODEFER),
        is_of_runtime: guest.has_host_handler() && is_in_generated_code,
    }
}

fn is_bad_access(signal: c_int, info: &siginfo_t) -> bool {
    const SEGV_MAPERR: c_int = 1;
    const SEGV_ACCERR: c_int = 2;

    signal == SIGSEGV && matches!(info.si_code, SEGV_MAPERR | SEGV_ACCERR)
}

fn settle(outcome: Outcome) {
    witness::visit(|shared| match (shared.ring.notes().fault_of(thread_id()), outcome) {
        (Some(slot), Outcome::Final) => slot.mark_final(),
        (Some(slot), Outcome::Handled(signal)) if slot.fault().is_some_and(|fault| fault.signal == signal) => {
            slot.clear()
        }
        _ => {}
    });
}

/// Rust reports a stack overflow by aborting, on an alternate stack that has no room for a second signal. The SDK's handler
/// would turn that abort into another fault, so it stands aside until the sender puts it back.
fn make_room_for_abort() {
    let ([abort, ..], stack) = (&GUESTS, alternate_stack());
    let is_cramped = stack.ss_flags & libc::SS_ONSTACK != 0 && stack.ss_size < AMPLE_STACK_BYTES / 2;
    if is_cramped && !abort.has_host_handler() && abort.current() == handler as *const () as libc::sighandler_t {
        abort.step_aside();
    }
}

/// The signal is blocked until the handler returns. It then finds the thread as the first one did, and so does a core dump.
fn send_again(signal: c_int, info: *mut siginfo_t) {
    // SAFETY: the kernel checks `info`, and lets a process send itself any.
    keeping_errno(|| unsafe {
        let (process, thread) = (libc::c_long::from(libc::getpid()), libc::c_long::from(thread_id()));
        if libc::syscall(libc::SYS_rt_tgsigqueueinfo, process, thread, libc::c_long::from(signal), info) != 0 {
            libc::raise(signal);
        }
    });
}
