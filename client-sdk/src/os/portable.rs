//! What the standard library alone can do, for systems other than Unix.

use std::{
    fs::{File, Metadata, OpenOptions},
    io,
    sync::LazyLock,
    time::Instant,
};

#[inline]
pub(crate) fn stamp_us() -> i64 {
    monotonic_us()
}

pub(crate) fn monotonic_us() -> i64 {
    // The start of the SDK reads it first, so a recorder never waits for it.
    static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    crate::value::micros(ORIGIN.elapsed())
}

/// The CPU time that the process has used, which is unknown here.
pub(crate) fn cpu_us() -> i64 {
    0
}

pub(crate) fn host_name() -> String {
    std::env::var("COMPUTERNAME").unwrap_or_else(|_| "localhost".to_owned())
}

/// There are no forks here, and no way to hear of an exit.
pub(crate) fn watch_process(_: extern "C" fn(), _: extern "C" fn()) {}

pub(crate) fn is_helper_of(_: u32) -> bool {
    false
}

/// Nothing deletes a file that is mapped here.
pub(crate) fn is_deleted(_: &File) -> bool {
    false
}

pub(crate) fn remap(_: &memmap2::MmapRaw, _: &File, _: u64) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// There are no signals here.
pub(crate) fn with_signals_blocked<T>(spawn: impl FnOnce() -> T) -> T {
    spawn()
}

/// The standard library cannot keep a module loaded.
pub(crate) fn pin_module() {}

pub(crate) fn private_file() -> OpenOptions {
    OpenOptions::new()
}

/// The temporary folder is the user's own here.
pub(crate) fn is_own(_: &Metadata) -> bool {
    true
}

pub(super) fn known_signal_name(_: i32) -> Option<&'static str> {
    None
}
