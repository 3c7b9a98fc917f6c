//! Giving back the DLL's slots of thread-local storage when it is unloaded.
//!
//! With MinGW, Rust takes a slot for each thread-local and never frees it. A process has 1,088, so a game that loads the
//! DLL anew for each map would abort after some hundred maps. `build.rs` has the linker send Rust's calls here.

use std::{
    ffi::c_int,
    sync::{
        Once,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

static IS_TAKEN: [AtomicBool; 1088] = [const { AtomicBool::new(false) }; _];

// These are the addresses of Windows' own functions, in the DLL's table of imports. A call by name would come back here.
unsafe extern "system" {
    #[link_name = "__imp_TlsAlloc"]
    static ALLOCATE: unsafe extern "system" fn() -> u32;
    #[link_name = "__imp_TlsFree"]
    static FREE: unsafe extern "system" fn(u32) -> c_int;
}

#[unsafe(export_name = "__wrap_TlsAlloc")]
unsafe extern "system" fn allocate() -> u32 {
    static REGISTERED: Once = Once::new();
    // SAFETY: in a DLL, the C runtime calls this when that is unloaded, after the destructors of thread-locals.
    REGISTERED.call_once(|| _ = unsafe { libc::atexit(free_all) });
    // SAFETY: the call takes nothing.
    let slot = unsafe { ALLOCATE() };
    IS_TAKEN.get(slot as usize).inspect(|is_taken| is_taken.store(true, SeqCst));
    slot
}

#[unsafe(export_name = "__wrap_TlsFree")]
unsafe extern "system" fn free(slot: u32) -> c_int {
    IS_TAKEN.get(slot as usize).inspect(|is_taken| is_taken.store(false, SeqCst));
    // SAFETY: the caller is done with the slot.
    unsafe { FREE(slot) }
}

extern "C" fn free_all() {
    for (slot, _) in (0..).zip(&IS_TAKEN).filter(|(_, is_taken)| is_taken.load(SeqCst)) {
        // SAFETY: the slot is this DLL's, none of whose code runs again.
        unsafe { free(slot) };
    }
}
