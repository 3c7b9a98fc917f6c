//! Stacks that the SDK maps for itself. They take no memory until they are used.

use std::{ffi::c_void, ptr};

/// Running off the end of a spare stack faults here, rather than overwriting whatever lies beyond.
const GUARD_BYTES: usize = 64 << 10;

pub(super) struct SpareStack {
    /// The address of the guard.
    start: usize,
    bytes: usize,
}

impl SpareStack {
    pub(super) fn map(bytes: usize) -> Option<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_STACK | libc::MAP_NORESERVE;
        // SAFETY: this makes a new map, wherever there is room.
        let start = unsafe { libc::mmap(ptr::null_mut(), GUARD_BYTES + bytes, libc::PROT_NONE, flags, -1, 0) };
        let stack = (start != libc::MAP_FAILED).then(|| Self { start: start.expose_provenance(), bytes })?;
        // SAFETY: the range is within that map.
        let is_usable = unsafe { libc::mprotect(stack.bottom(), bytes, libc::PROT_READ | libc::PROT_WRITE) } == 0;
        is_usable.then_some(stack)
    }

    pub(super) fn bottom(&self) -> *mut c_void {
        ptr::with_exposed_provenance_mut(self.start + GUARD_BYTES)
    }

    pub(super) fn top(&self) -> *mut c_void {
        self.bottom().wrapping_byte_add(self.bytes)
    }
}

impl Drop for SpareStack {
    fn drop(&mut self) {
        // SAFETY: the map is this one's own, and its owner has stopped using it.
        unsafe { libc::munmap(ptr::with_exposed_provenance_mut(self.start), GUARD_BYTES + self.bytes) };
    }
}
