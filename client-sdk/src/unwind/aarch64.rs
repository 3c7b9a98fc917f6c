//! What a walk must know of ARM64, where a call leaves its return address in the link register.
//!
//! A function that makes calls saves that in a **frame record**, behind its caller's frame pointer, and points its own
//! frame pointer at the record. The record can be anywhere in the frame, so it does not tell the stack pointer.

use std::ops::Range;

use gimli::{AArch64, Register, Vendor};

use super::{memory::Memory, registers::Registers};

pub(super) const REGISTERS: usize = 33;
pub(super) const FRAME_POINTER: Register = AArch64::X29;
pub(super) const STACK_POINTER: Register = AArch64::SP;
pub(super) const PROGRAM_COUNTER: Register = AArch64::PC;
pub(super) const RETURN_ADDRESS: Register = AArch64::X30;
pub(super) const VENDOR: Vendor = Vendor::AArch64;

/// How far a frame record is looked for, and how far it may be from its caller's.
const MAX_SEARCHED_BYTES: u64 = 4 << 10;
const MAX_FRAME_BYTES: u64 = 1 << 20;

/// Does what a return does. The call has overwritten what the caller had in the link register.
pub(super) fn take_return(caller: Registers) -> Registers {
    let address = caller.get(RETURN_ADDRESS).map(without_signature);
    caller.with(PROGRAM_COUNTER, address).with(RETURN_ADDRESS, None)
}

/// The registers of the code that a signal interrupted, if this frame is the kernel's way back from its handler. That has no
/// rules, and is known by its two instructions.
pub(super) fn before_signal(memory: &impl Memory, registers: &Registers) -> Option<Registers> {
    /// `mov x8, #139` and `svc #0`, which call `rt_sigreturn`.
    const WAY_BACK: u64 = 0xd400_0001_d280_1168;
    /// The kernel has put a `siginfo_t` on the stack, and then a `ucontext_t` with the registers in DWARF's order.
    const SAVED_REGISTERS: u64 = 128 + 184;

    memory.word(registers.program_counter()?).filter(|&code| code == WAY_BACK)?;
    let start = registers.stack_pointer()?.checked_add(SAVED_REGISTERS)?;
    Some(Registers(std::array::from_fn(|index| memory.word(start.wrapping_add(8 * index as u64)))))
}

/// The kernel does not show the link register of a thread that waits, and a function that makes no call has not saved it.
/// So its caller cannot be told, and the walk goes on with the one before that.
pub(super) fn past_leaf(memory: &impl Memory, registers: &Registers) -> Option<Registers> {
    let top = registers.stack_pointer().filter(|_| registers.get(RETURN_ADDRESS).is_none())?;
    by_frame_pointer(memory, &registers.clone().with(FRAME_POINTER, find_frame_record(memory, top)))
}

/// After a call through a bad pointer, and in a linker's stub, the return address is still in the link register.
pub(super) fn before_bad_call(_: &impl Memory, registers: &Registers) -> Option<Registers> {
    registers.get(RETURN_ADDRESS).map(|_| take_return(registers.clone()))
}

/// Code without rules, such as a JIT compiler's, mostly keeps the chain of frame records.
pub(super) fn by_frame_pointer(memory: &impl Memory, registers: &Registers) -> Option<Registers> {
    let record = registers.get(FRAME_POINTER)?;
    let callers_record = memory.word(record).filter(|&callers| callers > record);
    let caller = Registers::default().with(FRAME_POINTER, callers_record);
    Some(take_return(caller.with(RETURN_ADDRESS, Some(memory.word(record.checked_add(8)?)?))))
}

/// The frame pointer of a thread that waits, which the kernel does not show either.
pub(super) fn find_frame_pointer(memory: &impl Memory, _: Range<u64>, _: u64, top: u64) -> Option<u64> {
    find_frame_record(memory, top)
}

/// The first two words from `top` on that can be a frame record.
fn find_frame_record(memory: &impl Memory, top: u64) -> Option<u64> {
    let is_record = |&place: &u64| {
        let leads_outward =
            memory.word(place).is_some_and(|next| (16..MAX_FRAME_BYTES).contains(&next.wrapping_sub(place)));
        leads_outward && memory.word(place.wrapping_add(8)).is_some_and(|address| follows_a_call(memory, address))
    };
    (top..top.saturating_add(MAX_SEARCHED_BYTES)).step_by(8).find(is_record)
}

/// Whether the instruction before `address` is a `bl` or a `blr`.
fn follows_a_call(memory: &impl Memory, address: u64) -> bool {
    let before = memory.half_word(without_signature(address).wrapping_sub(4));
    before.is_some_and(|code| code >> 26 == 0b10_0101 || code & 0xffff_fc1f == 0xd63f_0000)
}

/// Code that is built with `-mbranch-protection` signs a return address in its upper bits before it saves it.
#[allow(unsafe_code, reason = "only the processor knows which bits those are")]
fn without_signature(mut address: u64) -> u64 {
    // SAFETY: this is `xpaclri`, which changes only the link register. A processor that cannot sign takes it for a `nop`.
    unsafe { std::arch::asm!("hint #7", inout("lr") address, options(nomem, nostack, pure, preserves_flags)) };
    address
}
