//! Being a guest on a signal: standing in front of the handler that was there, calling it as the kernel would have, and leaving.

use std::{
    ffi::{c_int, c_void},
    mem::{MaybeUninit, transmute},
    ptr,
    sync::atomic::{AtomicBool, AtomicI32, AtomicU64, AtomicUsize, Ordering::SeqCst},
};

use libc::{SIG_DFL, SIG_IGN, sighandler_t, siginfo_t};

use crate::os;

pub(super) type Handler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

/// The SDK's place on one signal. Its fields are those of the host, which is the action that was there before.
pub(super) struct Guest {
    pub(super) signal: c_int,
    handler: AtomicUsize,
    flags: AtomicI32,
    mask: AtomicU64,
    /// The SDK's handler has been installed and not removed, though another may have been put in front of it.
    is_staying: AtomicBool,
}

impl Guest {
    pub(super) const fn new(signal: c_int) -> Self {
        let (handler, is_staying) = (AtomicUsize::new(SIG_DFL), AtomicBool::new(false));
        Self { signal, handler, flags: AtomicI32::new(0), mask: AtomicU64::new(0), is_staying }
    }

    pub(super) fn install(&self, own: Handler) {
        let host = self.exchange(None);
        // A handler that came after the SDK's may call that, and must not be called by it in turn.
        if host.sa_sigaction == SIG_IGN || (host.sa_sigaction != SIG_DFL && self.is_staying.load(SeqCst)) {
            return;
        }
        self.remember(&host);
        let restart = if host.sa_sigaction == SIG_DFL { libc::SA_RESTART } else { host.sa_flags & libc::SA_RESTART };
        // No other signal may come while the handler is on a spare stack, since the kernel would take its alternate one for free.
        let replaced =
            self.exchange(Some(&action(own as sighandler_t, libc::SA_SIGINFO | libc::SA_ONSTACK | restart, u64::MAX)));
        self.remember(&replaced);
        self.is_staying.store(true, SeqCst);
    }

    pub(super) fn remove(&self, own: Handler) {
        match self.current() {
            _ if !self.is_staying.load(SeqCst) => {}
            SIG_DFL | SIG_IGN => self.is_staying.store(false, SeqCst),
            current if current == own as sighandler_t => {
                let host = action(self.handler.load(SeqCst), self.flags.load(SeqCst), self.mask.load(SeqCst));
                self.exchange(Some(&host));
                self.is_staying.store(false, SeqCst);
            }
            // That one may still call the SDK's, which from now on only passes the signal on.
            _ => os::pin_module(),
        }
    }

    /// The handler that the kernel would call now.
    pub(super) fn current(&self) -> sighandler_t {
        self.exchange(None).sa_sigaction
    }

    pub(super) fn has_host_handler(&self) -> bool {
        self.handler.load(SeqCst) != SIG_DFL
    }

    pub(super) fn host_has_flag(&self, flag: c_int) -> bool {
        self.flags.load(SeqCst) & flag != 0
    }

    /// Has the signal take its default action from now on.
    pub(super) fn step_aside(&self) {
        self.exchange(Some(&action(SIG_DFL, 0, 0)));
    }

    /// Calls the host's handler, if it has one, which need not return. The arguments are those of the SDK's handler.
    pub(super) unsafe fn call_host(&self, info: *mut siginfo_t, context: *mut c_void) {
        let handler = self.handler.load(SeqCst);
        if handler == SIG_DFL {
            return;
        }
        if self.host_has_flag(libc::SA_RESETHAND) {
            self.handler.store(SIG_DFL, SeqCst);
            self.step_aside();
        }
        // SAFETY: the kernel's context is valid. A handler that passes a signal on without having one gives null.
        let interrupted = unsafe { context.cast::<libc::ucontext_t>().as_ref() }.map_or(0, |it| bits(&it.uc_sigmask));
        let own_signal = if self.host_has_flag(libc::SA_NODEFER) { 0 } else { bit(self.signal) };
        let mask_before = set_mask(interrupted | self.mask.load(SeqCst) | own_signal);
        // SAFETY: it was installed as a handler of this signal, and its flag says how many arguments it takes.
        unsafe {
            if self.host_has_flag(libc::SA_SIGINFO) {
                transmute::<sighandler_t, Handler>(handler)(self.signal, info, context);
            } else {
                transmute::<sighandler_t, extern "C" fn(c_int)>(handler)(self.signal);
            }
        }
        set_mask(mask_before);
    }

    fn remember(&self, host: &libc::sigaction) {
        self.flags.store(host.sa_flags, SeqCst);
        self.mask.store(bits(&host.sa_mask), SeqCst);
        self.handler.store(if host.sa_sigaction == SIG_IGN { SIG_DFL } else { host.sa_sigaction }, SeqCst);
    }

    fn exchange(&self, new: Option<&libc::sigaction>) -> libc::sigaction {
        let mut old = action(SIG_DFL, 0, 0);
        // SAFETY: both are valid, and a handler in `new` is the SDK's or was installed for this signal before.
        unsafe { libc::sigaction(self.signal, new.map_or(ptr::null(), ptr::from_ref), &mut old) };
        old
    }
}

/// A signal's place in a mask.
pub(super) fn bit(signal: c_int) -> u64 {
    1u64.wrapping_shl(signal.wrapping_sub(1).cast_unsigned())
}

/// Blocks these signals and no others on this thread, and returns those that were blocked.
pub(super) fn set_mask(mask: u64) -> u64 {
    let mut before = set_of(0);
    // SAFETY: both sets are valid.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &set_of(mask), &mut before) };
    bits(&before)
}

/// Runs `work`, and leaves `errno` as the interrupted code had it.
pub(super) fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: the address is that of this thread's own `errno`.
    let (errno, saved) = unsafe { (libc::__errno_location(), *libc::__errno_location()) };
    let outcome = work();
    // SAFETY: as above.
    unsafe { *errno = saved };
    outcome
}

fn action(handler: sighandler_t, flags: c_int, mask: u64) -> libc::sigaction {
    libc::sigaction { sa_sigaction: handler, sa_mask: set_of(mask), sa_flags: flags, sa_restorer: None }
}

fn set_of(mask: u64) -> libc::sigset_t {
    let mut set = MaybeUninit::<libc::sigset_t>::zeroed();
    // SAFETY: a set is words of bits, and the first word has all of Linux's signals.
    unsafe {
        set.as_mut_ptr().cast::<u64>().write(mask);
        set.assume_init()
    }
}

fn bits(set: &libc::sigset_t) -> u64 {
    // SAFETY: as in `set_of`.
    unsafe { ptr::from_ref(set).cast::<u64>().read() }
}
