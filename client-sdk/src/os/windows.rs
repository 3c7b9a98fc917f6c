//! Clocks, locks, threads and the host on Windows.
#![allow(unsafe_code)]

use std::{
    fs::{File, Metadata, OpenOptions},
    io,
    os::windows::{fs::OpenOptionsExt, io::AsRawHandle},
    path::Path,
    ptr,
    sync::LazyLock,
    thread::JoinHandle,
    time::Instant,
};

use matchspool_proto::v1::Host;
use windows_sys::{
    Wdk::System::SystemServices::RtlGetVersion,
    Win32::{
        Foundation::{ERROR_SUCCESS, FILETIME, WAIT_OBJECT_0},
        Storage::FileSystem::{
            FILE_ATTRIBUTE_TEMPORARY, FILE_FLAG_BACKUP_SEMANTICS, FILE_SHARE_READ, LOCKFILE_EXCLUSIVE_LOCK,
            LOCKFILE_FAIL_IMMEDIATELY, LockFileEx,
        },
        System::{
            IO::OVERLAPPED,
            LibraryLoader::{
                GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleHandleExW,
            },
            ProcessStatus::{K32GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS},
            Registry::{HKEY_LOCAL_MACHINE, RRF_RT_REG_SZ, RegGetValueW},
            SystemInformation::{
                ComputerNameDnsHostname, GetComputerNameExW, GlobalMemoryStatusEx, MEMORYSTATUSEX, OSVERSIONINFOW,
            },
            Threading::{GetCurrentProcess, GetCurrentThreadId, GetProcessTimes, WaitForSingleObject},
        },
    },
    w,
};

/// Monotonic microseconds. Windows answers from the processor's counter, which is cheap enough for the game thread.
#[inline]
pub(crate) fn stamp_us() -> i64 {
    monotonic_us()
}

pub(crate) fn monotonic_us() -> i64 {
    // The start of the SDK reads it first, so a recorder never waits for it.
    static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    crate::value::micros(ORIGIN.elapsed())
}

/// A number that tells this thread from all others that are running. With MinGW, a thread-local would allocate.
#[inline(always)]
pub(crate) fn thread_marker() -> u64 {
    // SAFETY: the call takes nothing, and only reads the thread's own block.
    unsafe { GetCurrentThreadId() }.into()
}

/// The CPU time that the whole process has used.
pub(crate) fn cpu_us() -> i64 {
    let [mut created, mut exited, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the four times are valid to write, and stay 0 should the call fail.
    unsafe { GetProcessTimes(GetCurrentProcess(), &mut created, &mut exited, &mut kernel, &mut user) };
    let micros = |time: FILETIME| (i64::from(time.dwHighDateTime) << 32 | i64::from(time.dwLowDateTime)) / 10;
    micros(kernel) + micros(user)
}

/// The process's working set, or 0 if it is unknown.
pub(crate) fn resident_bytes() -> u64 {
    let mut counters = PROCESS_MEMORY_COUNTERS::default();
    // SAFETY: the call writes at most the size given.
    unsafe { K32GetProcessMemoryInfo(GetCurrentProcess(), &mut counters, size_of_val(&counters) as u32) };
    counters.WorkingSetSize as u64
}

/// The variable `COMPUTERNAME` has only its first 15 characters, which the hosts of a fleet often share.
pub(crate) fn host_name() -> String {
    let mut name = [0; 256];
    let mut length = name.len() as u32;
    // SAFETY: the call writes at most `length` characters.
    let is_known = unsafe { GetComputerNameExW(ComputerNameDnsHostname, name.as_mut_ptr(), &mut length) } != 0;
    if is_known { text(&name) } else { "localhost".to_owned() }
}

pub(super) fn describe(host: Host) -> Host {
    let mut version = OSVERSIONINFOW { dwOSVersionInfoSize: size_of::<OSVERSIONINFOW>() as u32, ..Default::default() };
    let mut memory = MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    let mut cpu = [0u16; 128];
    let mut cpu_bytes = size_of_val(&cpu) as u32;
    let (key, name) = (w!(r"HARDWARE\DESCRIPTION\System\CentralProcessor\0"), w!("ProcessorNameString"));
    // SAFETY: each call writes at most the size that it is given, and both texts end in NUL.
    let knows_cpu = unsafe {
        RtlGetVersion(&mut version);
        GlobalMemoryStatusEx(&mut memory);
        let buffer = cpu.as_mut_ptr().cast();
        RegGetValueW(HKEY_LOCAL_MACHINE, key, name, RRF_RT_REG_SZ, ptr::null_mut(), buffer, &mut cpu_bytes)
            == ERROR_SUCCESS
    };
    Host {
        os: format!("windows {}.{}.{}", version.dwMajorVersion, version.dwMinorVersion, version.dwBuildNumber),
        cpu: if knows_cpu { text(&cpu).trim().to_owned() } else { String::new() },
        memory_bytes: memory.ullTotalPhys,
        ..host
    }
}

/// There are no forks here. Only a supervisor would ask whether the process has called `exit`, and `watch` needs Unix.
pub(crate) fn watch_process(_: extern "C" fn(), _: extern "C" fn()) {}

pub(crate) fn is_helper_of(_: u32) -> bool {
    false
}

/// There are no signals to block here.
pub(crate) fn with_signals_blocked<T>(spawn: impl FnOnce() -> T) -> T {
    spawn()
}

/// The signals that the C runtime raises in a process that is about to end.
pub(super) fn known_signal_name(signal: i32) -> Option<&'static str> {
    let names = [(2, "SIGINT"), (4, "SIGILL"), (8, "SIGFPE"), (11, "SIGSEGV"), (15, "SIGTERM"), (22, "SIGABRT")];
    names.into_iter().find(|&(number, _)| number == signal).map(|(_, name)| name)
}

/// Whether `thread` has no more work to do. `ExitProcess` kills it in the middle of that, before a DLL's globals are destroyed.
pub(crate) fn is_done(thread: &JoinHandle<()>) -> bool {
    thread.is_finished() || ends_within(thread, 0)
}

/// Waits for a thread that [is done](is_done) to have left this module's code.
///
/// No thread can end while a DLL's globals are being destroyed, so the wait has a limit. By then the thread is waiting in
/// Windows' own code.
pub(crate) fn join(thread: JoinHandle<()>) {
    ends_within(&thread, 500);
}

fn ends_within(thread: &JoinHandle<()>, milliseconds: u32) -> bool {
    // SAFETY: the handle is open for as long as `thread` lives.
    unsafe { WaitForSingleObject(thread.as_raw_handle(), milliseconds) == WAIT_OBJECT_0 }
}

/// Keeps this code mapped even if the game unloads its DLL, for the sake of a thread that is stuck.
pub(crate) fn pin_module() {
    let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
    // SAFETY: with these flags the second argument is only an address, and the handle is valid to write.
    unsafe { GetModuleHandleExW(flags, pin_module as *const u16, &mut ptr::null_mut()) };
}

/// A file takes its rights from its folder here.
pub(crate) fn private_file() -> OpenOptions {
    OpenOptions::new()
}

/// Nobody can delete the file while it is open, and Windows puts off writing it to the disk.
pub(crate) fn ring_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.share_mode(FILE_SHARE_READ).attributes(FILE_ATTRIBUTE_TEMPORARY);
    options
}

/// See [`ring_file`].
pub(crate) fn is_deleted(_: &File) -> bool {
    false
}

/// Only a ring whose file [is deleted](is_deleted) is mapped again.
pub(crate) fn remap(_: &memmap2::MmapRaw, _: &File, _: u64) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// The temporary folder is the user's own here.
pub(crate) fn is_own(_: &Metadata) -> bool {
    true
}

/// Waits to lock `file`, until that is closed or the process ends. Others can still read it.
pub(crate) fn lock(file: &File) -> io::Result<()> {
    lock_past_end(file, LOCKFILE_EXCLUSIVE_LOCK)
}

/// Like [`lock`], unless another holds the lock.
pub(crate) fn try_lock(file: &File) -> bool {
    lock_past_end(file, LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY).is_ok()
}

/// Has the names in a folder survive a loss of power.
pub(crate) fn sync_folder(path: &Path) -> io::Result<()> {
    OpenOptions::new().write(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)?.sync_all()
}

/// Windows lets nobody else read the bytes that are locked, so this locks one that no file reaches.
fn lock_past_end(file: &File, flags: u32) -> io::Result<()> {
    let mut place = OVERLAPPED::default();
    place.Anonymous.Anonymous.OffsetHigh = 1 << 30;
    // SAFETY: the handle is open, and not for overlapped I/O, so the call is done with `place` when it returns.
    let is_locked = unsafe { LockFileEx(file.as_raw_handle(), flags, 0, 1, 0, &mut place) } != 0;
    if is_locked { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn text(buffer: &[u16]) -> String {
    String::from_utf16_lossy(buffer.split(|&unit| unit == 0).next().unwrap_or_default())
}
