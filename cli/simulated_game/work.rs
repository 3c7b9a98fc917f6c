//! The parts of a frame. Each sleeps where a game would work, in a function of its own, so that stacks have something to show.

use std::{
    hint::black_box,
    io::Write,
    thread::sleep,
    time::{Duration, Instant},
};

use fastrand::Rng;

/// Runs `work`, and returns how long it took.
pub(super) fn timed(work: impl FnOnce()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

/// `load` makes the slow frames of one build more frequent than another's. With `is_doomed`, the process dies here.
#[inline(never)]
pub(super) fn step_physics(random: &mut Rng, load: f64, is_doomed: bool) {
    move_projectiles(random, is_doomed);
    if random.f64() < 0.0008 * load {
        rebuild_collision_grid();
    }
    black_box(());
}

#[inline(never)]
pub(super) fn think(random: &mut Rng, load: f64) {
    spend!(0.001 * load * (0.6 + random.f64()));
    if random.f64() < 0.002 * load {
        find_path(random);
    }
    black_box(());
}

#[inline(never)]
pub(super) fn load_map(random: &mut Rng) {
    spend!(random.f64() * 0.02 + 0.03);
}

#[inline(never)]
fn move_projectiles(random: &mut Rng, is_doomed: bool) {
    if is_doomed {
        credit_owner();
    }
    spend!(0.0015 * (0.6 + random.f64()));
}

#[inline(never)]
fn rebuild_collision_grid() {
    spend!(0.05);
}

#[inline(never)]
fn find_path(random: &mut Rng) {
    if random.f64() < 0.7 {
        search_open_nodes()
    } else {
        smooth_path()
    }
    black_box(());
}

#[inline(never)]
fn search_open_nodes() {
    spend!(0.06);
}

#[inline(never)]
fn smooth_path() {
    spend!(0.045);
}

/// Dies without a word to the SDK.
#[inline(never)]
fn credit_owner() -> ! {
    let _ = writeln!(std::io::stderr(), "assertion failed: a projectile has no owner");
    #[cfg(unix)]
    let _ = rlimit::Resource::CORE.set(0, 0);
    std::process::abort()
}

/// It is a macro, and does something after the sleep, so that the function which uses it is the innermost on the stack.
#[collapse_debuginfo(yes)]
macro_rules! spend {
    ($seconds:expr) => {{
        sleep(Duration::from_secs_f64($seconds));
        black_box(());
    }};
}
use spend;
