//! The registers of x86-64, by their numbers in DWARF.

use gimli::{Register, X86_64};

pub(super) const FRAME_POINTER: Register = X86_64::RBP;
pub(super) const STACK_POINTER: Register = X86_64::RSP;
pub(super) const PROGRAM_COUNTER: Register = X86_64::RA;

/// A thread's general registers and then its program counter, as far as they are known.
#[derive(Debug, Clone, Default)]
pub struct Registers(pub [Option<u64>; 17]);

impl Registers {
    /// Those of a thread of which nothing else is known.
    pub fn at(program_counter: u64, stack_pointer: u64) -> Self {
        Self::default().with(PROGRAM_COUNTER, Some(program_counter)).with(STACK_POINTER, Some(stack_pointer))
    }

    pub(crate) fn program_counter(&self) -> Option<u64> {
        self.get(PROGRAM_COUNTER)
    }

    pub(crate) fn stack_pointer(&self) -> Option<u64> {
        self.get(STACK_POINTER)
    }

    pub(super) fn get(&self, register: Register) -> Option<u64> {
        *self.0.get(usize::from(register.0))?
    }

    /// The vector registers are left out, since no frame's address depends on one.
    pub(super) fn with(mut self, register: Register, value: Option<u64>) -> Self {
        if let Some(slot) = self.0.get_mut(usize::from(register.0)) {
            *slot = value;
        }
        self
    }
}
