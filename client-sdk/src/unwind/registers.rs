//! A thread's registers, by their numbers in DWARF.

use gimli::Register;

use super::processor::{PROGRAM_COUNTER, REGISTERS, STACK_POINTER};

/// A thread's general registers and then its program counter, as far as they are known.
#[derive(Debug, Clone)]
pub struct Registers(pub [Option<u64>; REGISTERS]);

impl Default for Registers {
    fn default() -> Self {
        Self([None; _])
    }
}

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
