//! Two ways to read this process's memory without faulting on a bad address.

use std::{cell::Cell, fs::File, io, os::unix::fs::FileExt, ptr};

use crate::unwind::Memory;

const PAGE_BYTES: u64 = 4096;

/// For a thread that walks its own stack, which stays where it is meanwhile, as does the code that is on it. The kernel
/// is asked about each page before that is read. Safe in a signal handler.
pub(super) struct Probed {
    /// The numbers of some pages that can be read. Page 0 never can.
    readable: [Cell<u64>; 64],
}

/// For walking another thread's stack, which that may leave and unmap at any time. The kernel does the reading.
pub(super) struct Copied(File);

impl Probed {
    pub(super) fn new() -> Self {
        Self { readable: [const { Cell::new(0) }; _] }
    }

    fn can_read(&self, page: u64) -> bool {
        let Some(known) = self.readable.get(page as usize % self.readable.len()).filter(|_| page != 0) else {
            return false;
        };
        if known.get() != page && is_readable(page * PAGE_BYTES) {
            known.set(page);
        }
        known.get() == page
    }
}

impl Memory for Probed {
    fn read(&self, address: u64, bytes: &mut [u8]) -> Option<()> {
        let last = address.checked_add(bytes.len().saturating_sub(1) as u64)?;
        if !(address / PAGE_BYTES..=last / PAGE_BYTES).all(|page| self.can_read(page)) {
            return None;
        }
        for (byte, address) in bytes.iter_mut().zip(address as usize..) {
            // SAFETY: the page is mapped and readable. The read is volatile, since the memory is none of Rust's.
            *byte = unsafe { ptr::with_exposed_provenance::<u8>(address).read_volatile() };
        }
        Some(())
    }
}

impl Copied {
    pub(super) fn open() -> Option<Self> {
        File::open("/proc/self/mem").ok().map(Self)
    }
}

impl Memory for Copied {
    fn read(&self, address: u64, bytes: &mut [u8]) -> Option<()> {
        self.0.read_exact_at(bytes, address).ok()
    }
}

/// The kernel reads a signal mask before it looks at what to do with it. So a call that makes no sense changes nothing, and
/// its error tells whether the mask could be read. Containers forbid the call that is meant for this.
fn is_readable(address: u64) -> bool {
    const NO_SUCH_OPERATION: libc::c_long = -1;
    // SAFETY: the kernel checks the address, and writes nothing.
    unsafe { libc::syscall(libc::SYS_rt_sigprocmask, NO_SUCH_OPERATION, address, 0usize, size_of::<u64>()) };
    io::Error::last_os_error().raw_os_error() == Some(libc::EINVAL)
}
