//! The unwinder, in a process whose memory may be wrong in any way.

use matchspool_sdk::simulation::{Memory, Process, Registers, unwind};

/// All the memory there is, from address 0.
struct Image<'a>(&'a [u8]);

impl Memory for Image<'_> {
    fn read(&self, address: u64, bytes: &mut [u8]) -> Option<()> {
        bytes.copy_from_slice(self.0.get(usize::try_from(address).ok()?..)?.get(..bytes.len())?);
        Some(())
    }
}

/// `input` is that memory, with a program at its start. Its last bytes are also the registers, two for each, so that
/// they point into it.
pub fn check(input: &[u8]) {
    let (memory, mut registers) = (Image(input), Registers::default());
    for (register, value) in registers.0.iter_mut().rev().zip(input.as_rchunks::<2>().1.iter().rev()) {
        *register = Some(u16::from_le_bytes(*value)).filter(|&value| value != u16::MAX).map(u64::from);
    }
    let process = Process::new(&memory, 0, b"game", 0x1000);

    let stack = unwind(&process, &memory, registers.clone()).to_wire();

    // A trace that did not read back would have no frame.
    assert_eq!(stack.frames.is_empty(), registers.0.last() == Some(&None));
    assert!(stack.frames.iter().all(|frame| frame.module as usize <= stack.modules.len()));
}
