//! The session whose ring is told of faults and panics. A process has one set of handlers, however many sessions it has.
#![allow(unsafe_code, reason = "a signal handler reaches the session without a lock")]

use std::{
    ptr,
    sync::{
        Arc, Mutex,
        atomic::{AtomicPtr, AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use crate::{
    os,
    shared::{Shared, lock},
};

/// How many milliseconds a session that ends waits for the handlers that are using it.
const PATIENCE_MS: usize = 100;

/// The sessions that take stacks. The first is the witness.
static SESSIONS: Mutex<Vec<Arc<Shared>>> = Mutex::new(Vec::new());
static WITNESS: AtomicPtr<Shared> = AtomicPtr::new(ptr::null_mut());
static VISITORS: AtomicUsize = AtomicUsize::new(0);

/// Adds a session, and installs the handlers.
pub(super) fn enlist(shared: &Arc<Shared>, install: impl FnOnce()) {
    let mut sessions = lock(&SESSIONS);
    // The sessions of the process that this one was forked from can never end here.
    sessions.extract_if(.., |other| other.is_forked()).for_each(std::mem::forget);
    sessions.push(shared.clone());
    appoint(&sessions);
    install();
}

/// Runs `repair` on the handlers, unless they are gone or on their way out.
pub(super) fn while_enlisted(repair: impl FnOnce()) {
    if let Ok(sessions) = SESSIONS.try_lock()
        && !sessions.is_empty()
    {
        repair();
    }
}

/// Takes a session out, and removes the handlers with the last.
pub(super) fn dismiss(shared: &Shared, remove: impl FnOnce()) {
    let mut sessions = lock(&SESSIONS);
    let Some(index) = sessions.iter().position(|other| ptr::eq(&**other, shared)) else { return };
    let dismissed = sessions.remove(index);
    appoint(&sessions);
    if sessions.is_empty() {
        remove();
    }

    let mut waits = (0..PATIENCE_MS)
        .take_while(|_| VISITORS.load(SeqCst) > 0)
        .inspect(|_| std::thread::sleep(Duration::from_millis(1)));
    if waits.nth(PATIENCE_MS - 1).is_some() {
        std::mem::forget(dismissed);
        os::pin_module();
    }
}

/// Shows the witness to `visit`, if this process has one. Safe in a signal handler.
pub(super) fn visit<T>(visit: impl FnOnce(&Shared) -> T) -> Option<T> {
    VISITORS.fetch_add(1, SeqCst);
    // SAFETY: the list holds the session. It is let go only once it is no longer the witness and has no visitors.
    let witness = unsafe { WITNESS.load(SeqCst).as_ref() };
    // A child shares the ring's pages with its parent. Only the id tells one that was made without the C library's `fork`.
    let outcome = witness.filter(|shared| shared.process_id == std::process::id()).map(visit);
    VISITORS.fetch_sub(1, SeqCst);
    outcome
}

fn appoint(sessions: &[Arc<Shared>]) {
    WITNESS.store(sessions.first().map_or(ptr::null(), Arc::as_ptr).cast_mut(), SeqCst);
}
