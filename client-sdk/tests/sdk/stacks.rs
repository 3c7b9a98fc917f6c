//! Stacks of crashes, hangs and slow frames, named by this program's own symbols.
#![allow(unsafe_code)]

use std::{
    hint::black_box,
    sync::{
        Mutex, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

use matchspool_proto::v1::{Crash, FrameDetail, Stack, frame_detail::Detail};
use matchspool_sdk::{Config, Stacks, Telemetry};

use crate::{
    PATIENCE,
    child::{PLAYED, after_child_with, after_restart, emulator, fault, kill},
    collector::Collector,
    wait_until,
};

/// The functions of these tests that are on the stack, innermost first, without their paths.
fn functions(stack: &Option<Stack>) -> Vec<String> {
    let Stack { modules, frames } = stack.as_ref().expect("a stack");
    let own_name = std::env::current_exe().unwrap().file_name().unwrap().to_str().unwrap().to_owned();
    let mut library = std::mem::MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: the description is valid to write, and valid as zeros.
    let base = unsafe {
        libc::dladdr(fault as *const _, library.as_mut_ptr());
        library.assume_init().dli_fbase
    };

    let mut names = Vec::new();
    for frame in frames.iter().filter(|frame| frame.module > 0 && modules[frame.module as usize - 1].name == own_name) {
        // The crate takes an address for a return address, and looks at the byte before it.
        let address = base.wrapping_byte_add(frame.offset as usize + 1);
        backtrace::resolve(address, |symbol| names.extend(symbol.name().map(|name| format!("{name:#}"))));
    }
    let own = names.iter().filter(|name| name.starts_with("sdk::") && !name.contains('{'));
    own.map(|name| name.rsplit("::").next().unwrap().to_owned()).collect()
}

#[track_caller]
fn assert_begins(stack: &Option<Stack>, expected: &[&str]) {
    let found = functions(stack);
    assert!(found.iter().take(expected.len()).eq(expected), "{found:?} in {stack:?}");
}

#[inline(never)]
fn think(bug: &dyn Fn()) {
    bug();
    black_box(());
}

#[inline(never)]
fn step(bug: &dyn Fn()) {
    think(bug);
    black_box(());
}

fn crash_of(bug: impl Fn(&Telemetry)) -> Crash {
    let collector = after_child_with(&[("MATCHSPOOL_STACKS", "crashes")], PLAYED, |telemetry| {
        let _recorder = telemetry.recorder();
        step(&|| bug(&telemetry));
    });
    // The ring repeats a crash that the game has reported, without its stack. An aggregator would take the two for one.
    after_restart(&collector).into_iter().find(|crash| crash.stack.is_some()).expect("a crash with a stack")
}

#[test]
fn a_fault_has_its_callers() {
    let crash = crash_of(|_| fault());
    assert_eq!((&*crash.reason, &*crash.message), ("SIGSEGV", "null pointer, at offset 0x10"));
    assert_begins(&crash.stack, &["fault", "think", "step"]);
    assert!(crash.stack.unwrap().modules.iter().any(|module| module.name.starts_with("libc")));
}

#[test]
fn an_abort_is_followed_out_of_the_c_library() {
    let crash = crash_of(|_| std::process::abort());
    assert_eq!(crash.reason, "SIGABRT");
    assert_begins(&crash.stack, &["think", "step"]);
}

#[test]
fn a_call_through_a_bad_pointer_has_its_caller() {
    #[inline(never)]
    fn notify() {
        // SAFETY: it is not, which is the point.
        unsafe { std::mem::transmute::<usize, extern "C" fn()>(black_box(64))() };
        black_box(());
    }
    let crash = crash_of(|_| notify());
    assert_eq!(crash.stack.as_ref().unwrap().frames[0].module, 0);
    assert_begins(&crash.stack, &["notify", "think", "step"]);
}

#[test]
fn a_stack_overflow_has_its_recursion() {
    #[inline(never)]
    fn recurse(depth: u64) -> u64 {
        if black_box(depth) == u64::MAX { 0 } else { black_box([recurse(depth + 1); 16])[0] }
    }
    let crash = crash_of(|_| _ = recurse(0));
    assert!(crash.stack_overflow);
    assert_begins(&crash.stack, &["recurse"; 100]);
}

#[test]
fn a_reported_crash_has_the_stack_of_its_caller() {
    let crash = crash_of(|telemetry| {
        telemetry.crash("desync");
        kill();
    });
    assert_begins(&crash.stack, &["think", "step"]);
}

#[test]
fn a_stack_leads_out_of_a_signal_handler() {
    static SESSION: OnceLock<Telemetry> = OnceLock::new();
    extern "C" fn on_signal(_: libc::c_int) {
        SESSION.get().unwrap().note_death("told to die", "", "");
        kill();
    }
    let crash = crash_of(|telemetry| {
        SESSION.set(telemetry.clone()).unwrap();
        // SAFETY: the handler makes only calls that are safe in one.
        unsafe {
            libc::signal(libc::SIGUSR1, on_signal as *const () as libc::sighandler_t);
            libc::raise(libc::SIGUSR1);
        }
    });
    assert_begins(&crash.stack, &["on_signal", "think", "step"]);
    assert!(crash.stack.unwrap().frames.iter().any(|frame| frame.interrupted));
}

#[test]
fn a_fault_in_generated_code_is_a_crash_unless_a_managed_runtime_has_it() {
    extern "C" fn give_up(_: libc::c_int) {
        // SAFETY: it is safe in a handler.
        unsafe { libc::_exit(PLAYED) };
    }
    // Each stores to the address 16.
    let code: &[u8] = match std::env::consts::ARCH {
        "aarch64" => &[0x00, 0x02, 0x80, 0xd2, 0x00, 0x00, 0x00, 0xb9],
        _ => &[0x89, 0x04, 0x25, 0x10, 0x00, 0x00, 0x00],
    };
    for is_managed in ["0", "1"] {
        let collector = after_child_with(&[("MATCHSPOOL_MANAGED_RUNTIME", is_managed)], PLAYED, |_| {
            let mut page = memmap2::MmapMut::map_anon(4096).unwrap();
            page[..code.len()].copy_from_slice(code);
            let page = page.make_exec().unwrap();
            // SAFETY: the handler only exits, and the page has a function's beginning.
            unsafe {
                libc::signal(libc::SIGSEGV, give_up as *const () as libc::sighandler_t);
                let _with_stacks = Telemetry::start(Config::from_env().unwrap().stacks(Stacks::Crashes)).unwrap();
                std::mem::transmute::<*const u8, extern "C" fn()>(page.as_ptr())();
            }
        });
        let has_signal = |crash: &Crash| crash.reason == "SIGSEGV";
        assert_eq!(after_restart(&collector).iter().any(has_signal), is_managed == "0");
    }
}

/// A process has one set of handlers and one mailbox for stacks, so the tests that use them in this one take turns.
static TURN: Mutex<()> = Mutex::new(());

/// Has a game loop be stuck in `stall`, until `release` ends that, and returns its hang.
fn hang_in(stall: impl Fn() + Sync, release: impl FnOnce()) -> FrameDetail {
    let (_turn, collector) = (TURN.lock(), Collector::start());
    let config = collector.config().stacks(Stacks::Crashes).hang_after(Duration::from_millis(200));
    let telemetry = Telemetry::start(config.batch_interval(Duration::from_millis(50))).unwrap();
    let has_stack = |detail: &FrameDetail| matches!(detail.detail, Some(Detail::Hang(_))) && detail.stack.is_some();
    let is_stalled = |detail: &FrameDetail| has_stack(detail) && functions(&detail.stack).contains(&"think".into());
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut recorder = telemetry.recorder();
            recorder.tick(0.01);
            step(&stall);
        });
        let mut hang = None;
        let waited = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            wait_until("the hang has come", || {
                hang = collector.records().frame_details.into_iter().find(is_stalled);
                hang.is_some()
            });
        }));
        release();
        waited.ok().and(hang).unwrap_or_else(|| panic!("{:?}", collector.records().frame_details.last()))
    })
}

#[test]
fn a_loop_that_spins_is_found() {
    let is_over = AtomicBool::new(false);
    let hang = hang_in(
        || {
            while !is_over.load(Relaxed) {
                std::hint::spin_loop()
            }
        },
        || is_over.store(true, Relaxed),
    );
    assert_begins(&hang.stack, &["think", "step"]);
}

#[test]
fn a_loop_that_waits_for_a_lock_is_found() {
    let lock = Mutex::new(());
    let held = lock.lock();
    assert_begins(&hang_in(|| drop(lock.lock()), || drop(held)).stack, &["think", "step"]);
}

/// The C library's `syscall` makes no call, so on ARM64 its return address is in no place that the kernel shows.
#[test]
fn a_loop_that_waits_with_a_timeout_is_found() {
    let (end, ended) = mpsc::channel::<()>();
    let ended = Mutex::new(ended);
    let hang = hang_in(|| _ = ended.lock().unwrap().recv_timeout(2 * PATIENCE), || drop(end));
    assert_begins(&hang.stack, &["think", "step"]);
}

#[test]
fn a_loop_that_polls_is_found_without_cutting_that_short() {
    let ((reader, writer), was_cut_short) = (std::io::pipe().unwrap(), AtomicBool::new(false));
    let poll = || {
        let mut wanted =
            libc::pollfd { fd: std::os::fd::AsRawFd::as_raw_fd(&reader), events: libc::POLLIN, revents: 0 };
        // SAFETY: the one entry is valid to write.
        while unsafe { libc::poll(&mut wanted, 1, -1) } < 0 {
            was_cut_short.store(true, Relaxed);
        }
    };
    assert_begins(&hang_in(poll, || drop(writer)).stack, &["think", "step"]);
    assert_eq!(was_cut_short.into_inner(), emulator().is_some());
}

#[test]
fn a_slow_frame_has_the_stack_of_its_work() {
    let (_turn, collector) = (TURN.lock(), Collector::start());
    let settings =
        |config: Config| config.stacks(Stacks::All).tick_rate_hz(50.0).batch_interval(Duration::from_millis(50));
    collector.session(settings(collector.config()), |telemetry| {
        let mut recorder = telemetry.recorder();
        let is_at_work = |spike: &FrameDetail| {
            spike.stack.is_some() && functions(&spike.stack).starts_with(&["think".into(), "step".into()])
        };
        wait_until("a spike has that stack", || {
            recorder.tick(0.02);
            let began = Instant::now();
            step(&|| while began.elapsed() < Duration::from_millis(300) {});
            recorder.tick(began.elapsed());
            collector.records().frame_details.iter().any(is_at_work)
        });
    });
}
