//! A file that is read through memory without staying there.
#![allow(unsafe_code, reason = "mapping a file is an OS call")]

use std::{fs::File, io, ops::Deref};

use memmap2::Mmap;

pub(crate) struct Mapped(Mmap);

impl Mapped {
    pub(crate) fn new(file: &File) -> io::Result<Self> {
        // SAFETY: the map is only read, and is taken for untrusted. A file that is cut short meanwhile ends the command.
        unsafe { Mmap::map(file) }.map(Self)
    }

    /// Gives back the pages that have been read so far. They are read again if they are needed.
    pub(crate) fn release(&self) {
        // SAFETY: the pages are the file's own and unchanged, so they come back as they were.
        #[cfg(unix)]
        let _ = unsafe { self.0.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
    }
}

impl Deref for Mapped {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}
