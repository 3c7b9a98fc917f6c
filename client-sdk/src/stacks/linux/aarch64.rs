//! Reading the registers and switching stacks, on ARM64.

use std::{arch::asm, ffi::c_void};

use crate::unwind::Registers;

/// Those of the code that a signal has interrupted.
pub(super) fn interrupted_registers(context: &libc::ucontext_t) -> Registers {
    let saved = &context.uc_mcontext;
    let mut registers = Registers::at(saved.pc, saved.sp);
    registers.0.iter_mut().zip(saved.regs).for_each(|(register, value)| *register = Some(value));
    registers
}

/// Those of the function that this is written in, as far as its callers can depend on them. They hold until it returns.
#[inline(always)]
pub(super) fn own_registers() -> Registers {
    const X29: usize = 29;
    const X30: usize = 30;

    let (counter, stack, frame, link): (u64, u64, u64, u64);
    // SAFETY: it only copies registers.
    unsafe {
        asm!(
            "adr x0, .", "mov x1, sp", "mov x2, x29", "mov x3, x30",
            out("x0") counter, out("x1") stack, out("x2") frame, out("x3") link,
            options(nomem, nostack, preserves_flags),
        );
    }
    let mut registers = Registers::at(counter, stack);
    (registers.0[X29], registers.0[X30]) = (Some(frame), Some(link));
    registers
}

/// Calls `work` on the stack that ends at `top`, which must be aligned, large enough and used by nothing else.
pub(super) unsafe fn call_on_stack(top: *mut c_void, mut work: &mut dyn FnMut()) {
    extern "C" fn enter(work: &mut &mut dyn FnMut()) {
        work();
    }
    // SAFETY: the caller vouches for the stack. The call keeps x20, so the old stack pointer is restored, and cannot unwind.
    unsafe {
        asm!(
            "mov x20, sp", "mov sp, {top}", "bl {enter}", "mov sp, x20",
            top = in(reg) top, enter = sym enter, in("x0") &raw mut work, out("x20") _, clobber_abi("C"),
        );
    }
}
