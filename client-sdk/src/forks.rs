//! Telling a process that has made itself a daemon, or has simply exited, from one that has crashed.
//!
//! `daemon()` forks, and ends the parent at once without a word. The child has no sender thread, so nobody ever shuts the
//! session down. Each fork is therefore noted in the ring, and the sender takes the note back when the process has
//! lived on. A ring that still has it belongs to a process that ended with its fork.

use std::sync::{Arc, Mutex, Weak};

use crate::{os, shared::Shared, stacks};

/// The running sessions, of which a process seldom has more than one. Nothing waits for these locks, since in a forked
/// child one may be held for ever.
static SESSIONS: [Mutex<Weak<Shared>>; 8] = [const { Mutex::new(Weak::new()) }; _];

pub(crate) fn watch(shared: &Arc<Shared>) {
    let mut slots = SESSIONS.iter().filter_map(|slot| slot.try_lock().ok());
    if let Some(mut slot) = slots.find(|slot| !slot.upgrade().is_some_and(|other| other.is_running())) {
        *slot = Arc::downgrade(shared);
    }
}

pub(crate) fn stop_watching(shared: &Arc<Shared>) {
    let slots = SESSIONS.iter().filter_map(|slot| slot.try_lock().ok());
    slots.filter(|slot| slot.as_ptr() == Arc::as_ptr(shared)).for_each(|mut slot| *slot = Weak::new());
}

/// Runs in the process that is about to fork.
pub(crate) extern "C" fn before_fork() {
    running().for_each(|shared| shared.ring.note_fork(shared.clock.now_us()));
}

/// Runs when the process exits without having shut down. Behind a start script, nothing else tells that from a kill.
pub(crate) extern "C" fn before_exit() {
    for shared in running() {
        stacks::note_exit(&shared);
        shared.ring.mark_exited(shared.clock.now_us());
    }
}

/// A forked child is done with `shared`. If it is a mere helper of a parent that lives, the parent's end is its own.
pub(crate) fn child_leaves(shared: &Shared) {
    if os::is_helper_of(shared.process_id) {
        shared.ring.forget_fork_before(i64::MAX);
    }
}

fn running() -> impl Iterator<Item = Arc<Shared>> {
    SESSIONS.iter().filter_map(|slot| slot.try_lock().ok()?.upgrade()).filter(|shared| shared.is_running())
}
