//! Clocks, signals, forks and file modes on Unix.
#![allow(unsafe_code)]

use std::{
    ffi::CStr,
    fs::{File, Metadata, OpenOptions},
    io,
    mem::MaybeUninit,
    os::{
        fd::AsRawFd,
        unix::fs::{MetadataExt, OpenOptionsExt},
    },
    path::Path,
    ptr,
    sync::{Once, atomic::Ordering::Relaxed},
    thread::JoinHandle,
};

use memmap2::MmapRaw;

/// Linux answers this one from memory, whatever its clock source, at the price of steps of 1 to 4 ms.
#[cfg(target_os = "linux")]
const CHEAP_CLOCK: libc::clockid_t = libc::CLOCK_MONOTONIC_COARSE;
#[cfg(not(target_os = "linux"))]
const CHEAP_CLOCK: libc::clockid_t = libc::CLOCK_MONOTONIC;

/// Monotonic microseconds, cheap enough for the game thread. Never ahead of [`monotonic_us`].
#[inline]
pub(crate) fn stamp_us() -> i64 {
    read_clock(CHEAP_CLOCK)
}

pub(crate) fn monotonic_us() -> i64 {
    read_clock(libc::CLOCK_MONOTONIC)
}

/// The CPU time that the whole process has used.
pub(crate) fn cpu_us() -> i64 {
    read_clock(libc::CLOCK_PROCESS_CPUTIME_ID)
}

pub(crate) fn host_name() -> String {
    let mut name = [0u8; 256];
    // SAFETY: the call writes at most the length given, which leaves the last byte 0.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    CStr::from_bytes_until_nul(&name).unwrap_or_default().to_str().unwrap_or("localhost").to_owned()
}

/// Makes [`super::forks`] count, and has `before_fork` called in the parent and `before_exit` by `exit`.
pub(crate) fn watch_process(before_fork: extern "C" fn(), before_exit: extern "C" fn()) {
    extern "C" fn in_child() {
        super::FORKS.fetch_add(1, Relaxed);
    }
    static REGISTERED: Once = Once::new();
    // SAFETY: none of the handlers waits for anything, and the C library is done with them once this module is unloaded.
    REGISTERED.call_once(|| unsafe {
        libc::pthread_atfork(Some(before_fork), None, Some(in_child));
        libc::atexit(before_exit);
    });
}

/// Whether this process is a child of the living process `parent_id`, and has not left its session as a daemon does.
pub(crate) fn is_helper_of(parent_id: u32) -> bool {
    // SAFETY: these calls take no pointer, and change nothing.
    unsafe { libc::getppid().cast_unsigned() == parent_id && libc::getsid(0) != libc::getpid() }
}

/// Whether the file has lost its last name.
pub(crate) fn is_deleted(file: &File) -> bool {
    file.metadata().is_ok_and(|metadata| metadata.nlink() == 0)
}

/// Makes `map`, which shows some file from `offset` on, show `file` from there instead. Its addresses stay valid throughout.
pub(crate) fn remap(map: &MmapRaw, file: &File, offset: u64) -> io::Result<()> {
    // SAFETY: the call takes no pointer.
    let page_bytes = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
    // A map begins at the start of the page that `offset` is in.
    let lead = (offset % page_bytes) as usize;
    let (start, length) = (map.as_mut_ptr().wrapping_sub(lead).cast(), lead + map.len());
    let (access, sharing) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_FIXED);
    // SAFETY: this replaces exactly the pages that `map` owns, in one step and with the same access. They are only ever
    // reached through atomics, for which any bits are valid. The caller has made `file` as long as the other.
    let mapped = unsafe { libc::mmap(start, length, access, sharing, file.as_raw_fd(), (offset - lead as u64) as _) };
    if mapped == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Runs `spawn` with signals blocked, so that the threads it starts never take one that was meant for the game.
pub(crate) fn with_signals_blocked<T>(spawn: impl FnOnce() -> T) -> T {
    let (mut blocked, mut before) = (MaybeUninit::zeroed(), MaybeUninit::zeroed());
    // SAFETY: both sets are valid to write, and `blocked` is filled before it is read.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        // A fault belongs to the thread that caused it, and blocking it would only bypass the game's crash handler.
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE] {
            libc::sigdelset(blocked.as_mut_ptr(), fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, blocked.as_ptr(), before.as_mut_ptr());
    }
    let spawned = spawn();
    // SAFETY: the call above filled `before`.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut()) };
    spawned
}

/// Keeps this code mapped even if the game unloads its module, for the sake of a thread that is stuck in the kernel.
pub(crate) fn pin_module() {
    let mut info = MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: `info` is valid to write and valid as zeros. Its file name lives as long as this module, and with
    // NOLOAD the second call only takes one more reference to it.
    unsafe {
        if libc::dladdr(pin_module as *const libc::c_void, info.as_mut_ptr()) != 0 {
            libc::dlopen(info.assume_init().dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        }
    }
}

/// Options for a file that only its owner may read, reached without following a link.
pub(crate) fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600).custom_flags(libc::O_NOFOLLOW);
    options
}

pub(crate) fn ring_file() -> OpenOptions {
    private_file()
}

/// Waits to lock `file`, until that is closed or the process ends. Others can still read it.
pub(crate) fn lock(file: &File) -> io::Result<()> {
    file.lock()
}

/// Like [`lock`], unless another holds the lock.
pub(crate) fn try_lock(file: &File) -> bool {
    file.try_lock().is_ok()
}

/// Has the names in a folder survive a loss of power.
pub(crate) fn sync_folder(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Whether `thread` has no more work to do.
pub(crate) fn is_done(thread: &JoinHandle<()>) -> bool {
    thread.is_finished()
}

/// Waits for a thread that [is done](is_done) to have left this module's code.
pub(crate) fn join(thread: JoinHandle<()>) {
    let _ = thread.join();
}

/// Whether this user made the file. Anyone can put one in `/dev/shm`.
pub(crate) fn is_own(file: &Metadata) -> bool {
    // SAFETY: the call takes nothing and cannot fail.
    file.uid() == unsafe { libc::geteuid() }
}

/// Such as `SIGSEGV`, for the signals that end a process.
pub(super) fn known_signal_name(signal: i32) -> Option<&'static str> {
    macro_rules! names {
        ($($name:ident)*) => { [$((libc::$name, stringify!($name))),*] };
    }
    let names = names!(SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2
        SIGPIPE SIGALRM SIGTERM SIGXCPU SIGXFSZ SIGSYS);
    names.into_iter().find(|&(number, _)| number == signal).map(|(_, name)| name)
}

#[inline]
#[allow(clippy::unnecessary_cast, reason = "the fields are narrower on 32-bit systems")]
fn read_clock(clock: libc::clockid_t) -> i64 {
    let mut time = MaybeUninit::<libc::timespec>::zeroed();
    // SAFETY: `time` is valid to write, and valid as zeros should the call fail.
    let time = unsafe {
        libc::clock_gettime(clock, time.as_mut_ptr());
        time.assume_init()
    };
    time.tv_sec as i64 * 1_000_000 + i64::from(time.tv_nsec as u32 / 1000)
}
