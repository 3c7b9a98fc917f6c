//! Walking a thread's own stack from anywhere, a signal handler included.
//!
//! A handler may find itself with a few KiB of stack, so the walk is done on a spare one.

use std::sync::{
    OnceLock,
    atomic::{
        AtomicBool,
        Ordering::{Acquire, Release},
    },
};

use super::{
    guest::{keeping_errno, set_mask},
    memory::Probed,
    processor,
    spare_stacks::SpareStack,
};
use crate::unwind::{Process, Registers, Trace, unwind};

/// So many threads can walk their stacks at once. A further one goes without.
const WALKERS: usize = 8;

/// A walk takes under a quarter of this when it is optimized, and under half otherwise.
const STACK_BYTES: usize = 512 << 10;

static TRACER: OnceLock<Option<Tracer>> = OnceLock::new();

struct Tracer {
    process: Process,
    /// Each with whether it is in use.
    stacks: Vec<(SpareStack, AtomicBool)>,
}

/// Does all that allocates, once. Returns false if there is no room for it.
pub(in crate::stacks) fn prepare() -> bool {
    let tracer = TRACER.get_or_init(|| {
        let stacks = (0..WALKERS).map(|_| Some((SpareStack::map(STACK_BYTES)?, AtomicBool::new(false))));
        Some(Tracer { process: this_process(), stacks: stacks.collect::<Option<_>>()? })
    });
    if tracer.is_none() {
        tracing::warn!("no stacks are taken, since there is no memory to walk them in");
    }
    tracer.is_some()
}

pub(super) fn process() -> Option<&'static Process> {
    Some(&TRACER.get()?.as_ref()?.process)
}

/// Shows `look` the stack of the caller. Safe in a signal handler, if `look` is.
#[inline(never)]
pub(in crate::stacks) fn with_own_trace<T>(look: impl FnOnce(&Trace) -> T) -> Option<T> {
    let registers = processor::own_registers();
    // The frame that the registers describe must outlast the walk, so this cannot be the last call here.
    std::hint::black_box(with_trace(&registers, look))
}

/// Shows `look` the stack of this thread, from the frame that has these `registers`.
pub(super) fn with_trace<T>(registers: &Registers, look: impl FnOnce(&Trace) -> T) -> Option<T> {
    let Tracer { process, stacks } = TRACER.get()?.as_ref()?;
    let (mut look, mut outcome) = (Some(look), None);
    let mut walk = || outcome = look.take().map(|look| look(&unwind(process, &Probed::new(), registers.clone())));
    keeping_errno(|| {
        let mask_before = set_mask(u64::MAX);
        if let Some((stack, is_in_use)) = stacks.iter().find(|(_, is_in_use)| !is_in_use.swap(true, Acquire)) {
            // SAFETY: the stack ends at a page's end, and this thread has it to itself. No signal can come meanwhile.
            unsafe { processor::call_on_stack(stack.top(), &mut walk) };
            is_in_use.store(false, Release);
        }
        set_mask(mask_before);
    });
    outcome
}

fn this_process() -> Process {
    // SAFETY: these calls take no pointer.
    let [headers, page_bytes, vdso] =
        [libc::AT_PHDR, libc::AT_PAGESZ, libc::AT_SYSINFO_EHDR].map(|key| unsafe { libc::getauxval(key) });
    let path = std::env::current_exe().unwrap_or_default();
    // The kernel marks the name of a program that a deployment has replaced.
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    let name = name.strip_suffix(b" (deleted)").unwrap_or(name);
    // The program's headers follow its ELF header, on the same page.
    Process::new(&Probed::new(), headers - headers % page_bytes.max(1), name, vdso)
}
