//! Walking a thread's stack by the `.eh_frame` of the loaded modules, which stripped and optimized programs keep.
//!
//! It runs in signal handlers, so nothing here allocates, locks or recurses. It sees the process only through a
//! [`Memory`], whose content may be wrong in any way, and every loop has a bound.
#![cfg_attr(not(feature = "simulation"), allow(unreachable_pub))]
#![cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    allow(dead_code, unused_imports)
)]

mod memory;
mod modules;
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(not(target_arch = "aarch64"), path = "x86_64.rs")]
mod processor;
mod registers;
mod step;
mod trace;

use arrayvec::ArrayVec;
pub use memory::Memory;
use modules::LoadedModule;
pub use modules::Process;
pub use registers::Registers;
use step::{Step, Stepper};
pub use trace::Trace;
pub(crate) use trace::{Call, MAX_ENCODED_BYTES, ModuleIdentity};

/// The stack of the thread that has these registers, as far as it can be followed.
pub fn unwind(process: &Process, memory: &impl Memory, mut registers: Registers) -> Trace {
    let (mut trace, mut stepper) = (Trace::default(), Stepper::new());
    let mut modules = ArrayVec::<LoadedModule, { trace::MAX_MODULES }>::new();
    let (mut is_interrupted, mut lacks_a_call) = (false, false);
    while let Some(counter) = registers.program_counter() {
        // A return address is that of the instruction after the call, which can be on another line or in another function.
        let is_exact = is_interrupted || trace.calls.is_empty();
        let address = if is_exact { counter } else { counter.wrapping_sub(1) };

        let index = modules.iter().position(|module| module.contains(address)).or_else(|| {
            let (module, identity) = process.find_module(memory, address)?;
            modules.try_push(module).ok().zip(trace.modules.try_push(identity).ok())?;
            Some(modules.len() - 1)
        });
        let module = index.and_then(|index| modules.get(index));
        let step = stepper.step(memory, module, address, &registers, is_exact);

        let offset_of = |address: u64| module.map_or(0, |module| address.wrapping_sub(module.bias));
        let function = offset_of(step.function.unwrap_or(address));
        let call =
            Call { module: index.map(|index| index as u8), offset: offset_of(address), function, is_interrupted };
        if trace.calls.try_push(call).is_err() {
            trace.is_whole = true;
            break;
        }
        lacks_a_call |= step.skips_caller;
        match step {
            Step { caller: Some(caller), is_signal_return, .. } => {
                (registers, is_interrupted) = (caller, is_signal_return)
            }
            Step { is_outermost, .. } => {
                trace.is_whole = is_outermost && !lacks_a_call;
                break;
            }
        }
    }
    trace
}
