//! What a walk must know of x86-64, where a call leaves its return address on the stack.

use std::ops::Range;

use gimli::{Register, Vendor, X86_64};

use super::{
    memory::{Memory, field},
    registers::Registers,
};

pub(super) const REGISTERS: usize = 17;
pub(super) const FRAME_POINTER: Register = X86_64::RBP;
pub(super) const STACK_POINTER: Register = X86_64::RSP;
pub(super) const PROGRAM_COUNTER: Register = X86_64::RA;
pub(super) const RETURN_ADDRESS: Register = X86_64::RA;
pub(super) const VENDOR: Vendor = Vendor::Default;

/// How much of a function's beginning is read, and the largest frame that is searched.
const PROLOGUE_BYTES: usize = 256;
const MAX_SEARCHED_BYTES: u64 = 128 << 10;

/// The rules restore the program counter itself.
pub(super) fn take_return(caller: Registers) -> Registers {
    caller
}

/// The C library's way back from a handler has rules, like any function.
pub(super) fn before_signal(_: &impl Memory, _: &Registers) -> Option<Registers> {
    None
}

/// Every function's return address is on the stack.
pub(super) fn past_leaf(_: &impl Memory, _: &Registers) -> Option<Registers> {
    None
}

/// After a call through a bad pointer, the return address is still on top of the stack.
pub(super) fn before_bad_call(memory: &impl Memory, registers: &Registers) -> Option<Registers> {
    let top = registers.stack_pointer()?;
    Some(
        registers.clone().with(PROGRAM_COUNTER, Some(memory.word(top)?)).with(STACK_POINTER, Some(top.checked_add(8)?)),
    )
}

/// Code without rules, such as a JIT compiler's, often keeps a chain of frame pointers.
pub(super) fn by_frame_pointer(memory: &impl Memory, registers: &Registers) -> Option<Registers> {
    let frame = registers.get(FRAME_POINTER)?;
    let caller = Registers::at(memory.word(frame.checked_add(8)?)?, frame.checked_add(16)?);
    Some(caller.with(FRAME_POINTER, memory.word(frame)))
}

/// The frame pointer of a thread that waits, which the kernel does not show. Rust's standard library and many systems' C
/// libraries keep one, and their rules go by it. It points just below the return address, so that is what is looked for.
///
/// `code` is the function up to where it stands, and `top` its stack pointer. Its return address and the registers that it
/// has saved take `saved_bytes`.
pub(super) fn find_frame_pointer(memory: &impl Memory, code: Range<u64>, saved_bytes: u64, top: u64) -> Option<u64> {
    let by_size = || {
        let place = top.checked_add(local_bytes(memory, &code)?)?.checked_add(saved_bytes)?.checked_sub(8)?;
        // A compiler may push one more word, only to align the stack.
        let has_return_address = |&place: &u64| memory.word(place).is_some_and(|word| follows_a_call(memory, word));
        [place, place.wrapping_add(8)].into_iter().filter(|place| place % 16 == 8).find(has_return_address)
    };
    // A frame whose size varies can be found only if its function was called by name.
    let by_search = || {
        let is_return_address = |&(_, word): &(u64, u64)| called_before(memory, word, code.start) == Some(code.start);
        words_from(memory, top).find(is_return_address).map(|(place, _)| place)
    };
    by_size().or_else(by_search).map(|place| place.wrapping_sub(8))
}

/// What the first `sub rsp` in `code` takes, if there is one.
fn local_bytes(memory: &impl Memory, code: &Range<u64>) -> Option<u64> {
    let mut buffer = [0; PROLOGUE_BYTES];
    let prologue = buffer.get_mut(..code.end.saturating_sub(code.start).min(PROLOGUE_BYTES as u64) as usize)?;
    memory.read(code.start, prologue)?;
    let taken_at = |start: usize| match prologue.get(start..)? {
        [0x48, 0x83, 0xec, bytes, ..] => Some(u64::from(*bytes)),
        [0x48, 0x81, 0xec, bytes @ ..] => Some(field(bytes, 0, 4)),
        _ => None,
    };
    Some((0..prologue.len()).find_map(taken_at).unwrap_or(0))
}

/// Whether the bytes before `address` can be a call, by name or through a pointer.
fn follows_a_call(memory: &impl Memory, address: u64) -> bool {
    memory.array::<7>(address.wrapping_sub(7)).is_some_and(|bytes| {
        matches!(bytes, [_, _, 0xe8, ..])
            || bytes.windows(2).any(|pair| matches!(pair, [0xff, mode] if mode & 0x38 == 0x10))
    })
}

/// The function that the instruction before `address` calls by name. Only code within reach of `near` is read.
fn called_before(memory: &impl Memory, address: u64, near: u64) -> Option<u64> {
    i32::try_from(near.wrapping_sub(address).cast_signed()).ok()?;
    let [first, second, distance @ ..] = memory.array::<6>(address.wrapping_sub(6))?;
    let target = address.wrapping_add_signed(i32::from_le_bytes(distance).into());
    match [first, second] {
        [0xff, 0x15] => memory.word(target),
        [_, 0xe8] => Some(target),
        _ => None,
    }
}

/// The stack's words from `top` on, each after its address.
fn words_from(memory: &impl Memory, top: u64) -> impl Iterator<Item = (u64, u64)> {
    // An aligned piece never reaches into the next page.
    const PIECE_BYTES: u64 = 256;

    let starts = (0..MAX_SEARCHED_BYTES / PIECE_BYTES)
        .map_while(move |index| (top / PIECE_BYTES + index).checked_mul(PIECE_BYTES));
    let pieces = starts.map_while(|start| Some((start, memory.array::<{ PIECE_BYTES as usize }>(start)?)));
    let words = pieces.flat_map(|(start, piece)| {
        (0..PIECE_BYTES).step_by(8).map(move |offset| (start + offset, field(&piece, offset as usize, 8)))
    });
    words.filter(move |&(place, _)| place > top)
}
