//! Reading the registers and switching stacks, on x86-64.

use std::{arch::asm, ffi::c_void};

use libc::{
    REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RAX, REG_RBP, REG_RBX, REG_RCX, REG_RDI,
    REG_RDX, REG_RIP, REG_RSI, REG_RSP,
};

use crate::unwind::Registers;

/// Those of the code that a signal has interrupted.
pub(super) fn interrupted_registers(context: &libc::ucontext_t) -> Registers {
    let in_dwarfs_order = [
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8, REG_R9, REG_R10, REG_R11,
        REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
    ];
    Registers(in_dwarfs_order.map(|index| context.uc_mcontext.gregs.get(index as usize).map(|it| it.cast_unsigned())))
}

/// Those of the function that this is written in, as far as its callers can depend on them. They hold until it returns.
#[inline(always)]
pub(super) fn own_registers() -> Registers {
    const RBX: usize = 3;
    const RBP: usize = 6;

    let (counter, stack, base, frame): (u64, u64, u64, u64);
    // SAFETY: it only copies registers.
    unsafe {
        asm!(
            "lea rax, [rip]", "mov rcx, rsp", "mov rdx, rbx", "mov rsi, rbp",
            out("rax") counter, out("rcx") stack, out("rdx") base, out("rsi") frame,
            options(nomem, nostack, preserves_flags),
        );
    }
    let mut registers = Registers::at(counter, stack);
    (registers.0[RBX], registers.0[RBP]) = (Some(base), Some(frame));
    registers
}

/// Calls `work` on the stack that ends at `top`, which must be aligned, large enough and used by nothing else.
pub(super) unsafe fn call_on_stack(top: *mut c_void, mut work: &mut dyn FnMut()) {
    extern "C" fn enter(work: &mut &mut dyn FnMut()) {
        work();
    }
    // SAFETY: the caller vouches for the stack. The call keeps r12, so the old stack pointer is restored, and cannot unwind.
    unsafe {
        asm!(
            "mov r12, rsp", "mov rsp, {top}", "call {enter}", "mov rsp, r12",
            top = in(reg) top, enter = sym enter, in("rdi") &raw mut work, out("r12") _, clobber_abi("C"),
        );
    }
}
