//! Forgetting the faults that a process has lived through.
//!
//! Mono, .NET and the JVM fault in normal work. A handler that returns tells the SDK's own that all is well, but one may
//! also jump out. So the sender looks at each fault that stays noted.

use std::collections::BTreeMap;

use super::{native, witness};
use crate::{Stacks, ring::Fault, shared::Shared};

/// A thread that has been out of its handler for this long is not about to die of the fault.
const RECOVERY_US: i64 = 100_000;

/// How long a handler is taken to run if the thread's mask does not tell, and the longest for any.
const UNTOLD_HANDLER_US: i64 = 10_000_000;
const LONGEST_HANDLER_US: i64 = 60_000_000;

const REPAIR_EVERY_US: i64 = 1_000_000;

#[derive(Default)]
pub(crate) struct FaultWatch {
    /// By the time of a fault: when its thread was first seen to be out of the handler.
    recovering: BTreeMap<i64, i64>,
    next_repair_us: i64,
}

impl FaultWatch {
    pub(crate) fn review(&mut self, shared: &Shared, now_us: i64) {
        if shared.stacks == Stacks::Off {
            return;
        }
        let earlier = std::mem::take(&mut self.recovering);
        for slot in shared.ring.notes().faults() {
            let Some(fault) = slot.fault().filter(|fault| !is_being_handled(fault, slot.thread_id(), now_us)) else {
                continue;
            };
            let since_us = earlier.get(&fault.time_us).copied().unwrap_or(now_us);
            if now_us - since_us < RECOVERY_US {
                self.recovering.insert(fault.time_us, since_us);
            } else if slot.fault() == Some(fault) {
                slot.clear();
            }
        }
        // A handler that is meant to run once puts the default action back, in place of the SDK's.
        if now_us >= self.next_repair_us {
            self.next_repair_us = now_us + REPAIR_EVERY_US;
            witness::while_enlisted(native::restore_handlers);
        }
    }
}

/// Whether a thread is handling a fault. `is_in_handler` answers for the caller's own.
pub(super) fn is_any_being_handled(shared: &Shared, is_in_handler: impl Fn() -> bool) -> bool {
    shared.ring.notes().faults().any(|slot| match slot.fault() {
        Some(fault) if fault.is_of_runtime => false,
        Some(_) if slot.thread_id() == native::thread_id() => is_in_handler(),
        Some(fault) => !fault.is_unblocked && is_being_handled(&fault, slot.thread_id(), shared.clock.now_us()),
        None => false,
    })
}

fn is_being_handled(fault: &Fault, thread_id: u32, now_us: i64) -> bool {
    let age_us = now_us - fault.time_us;
    if native::has_ended(thread_id) {
        return false;
    }
    match native::is_blocked(thread_id, fault.signal).filter(|_| !fault.is_unblocked) {
        Some(is_blocked) => is_blocked && age_us < LONGEST_HANDLER_US,
        None => age_us < UNTOLD_HANDLER_US,
    }
}
