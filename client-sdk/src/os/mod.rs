//! Everything that differs between operating systems.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::{
    path::PathBuf,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

#[cfg(target_os = "linux")]
pub(crate) use linux::resident_bytes;
use matchspool_proto::v1::Host;
#[cfg(unix)]
pub(crate) use unix::*;
#[cfg(windows)]
pub(crate) use windows::*;

static FORKS: AtomicU64 = AtomicU64::new(0);

/// The number of forks between this process and the one that first started the SDK.
#[inline]
pub(crate) fn forks() -> u64 {
    FORKS.load(Relaxed)
}

/// Such as `SIGSEGV`, or else `signal 40`.
pub(crate) fn signal_name(signal: i32) -> String {
    known_signal_name(signal).map_or_else(|| format!("signal {signal}"), str::to_owned)
}

/// A number that tells this thread from all others that are running.
#[cfg(not(any(windows, all(target_os = "linux", target_arch = "x86_64"))))]
#[inline(always)]
pub(crate) fn thread_marker() -> u64 {
    thread_local!(static MARKER: u8 = const { 0 });
    MARKER.with(|marker| std::ptr::from_ref(marker).addr() as u64)
}

/// A number that tells this thread from all others that are running. A shared library would need a call for a thread-local.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[allow(unsafe_code)]
#[inline(always)]
pub(crate) fn thread_marker() -> u64 {
    let pointer;
    // SAFETY: the ABI has every thread keep its thread pointer at this place.
    unsafe { std::arch::asm!("mov {}, fs:0", out(reg) pointer, options(nostack, readonly, pure, preserves_flags)) };
    pointer
}

/// A folder in memory if there is one.
pub(crate) fn default_ring_dir() -> PathBuf {
    Some(PathBuf::from("/dev/shm")).filter(|shared| cfg!(unix) && shared.is_dir()).unwrap_or_else(std::env::temp_dir)
}

/// What can be found out about this machine.
pub(crate) fn host() -> Host {
    let host = Host {
        os: std::env::consts::OS.to_owned(),
        arch: std::env::consts::ARCH.to_owned(),
        cores: std::thread::available_parallelism().map_or(0, |cores| cores.get() as u32),
        ..Host::default()
    };
    #[cfg(target_os = "linux")]
    let host = linux::describe(host);
    #[cfg(windows)]
    let host = windows::describe(host);
    host
}

/// The process's resident memory, which is unknown here.
#[cfg(not(any(target_os = "linux", windows)))]
pub(crate) fn resident_bytes() -> u64 {
    0
}
