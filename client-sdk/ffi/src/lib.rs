//! The C ABI of the SDK. The doc comments here become those of `include/matchspool.h`.
//!
//! A pointer to one object is an `Option` of a reference or a box, so null is checked by the type. The functions that
//! take an array or a buffer are `unsafe`, since the caller vouches for its length. Every body runs under `guard`.
//! What is released here never changes: add a function instead.
#![allow(unsafe_code, reason = "the C ABI")]
#![allow(clippy::missing_safety_doc, reason = "the one contract is stated above")]

pub mod config;
pub mod encounters;
pub mod frames;
pub mod input;
pub mod logger;
pub mod matches;
pub mod recorder;
pub mod reports;
pub mod runs;
pub mod status;
pub mod telemetry;
/// cbindgen:ignore
#[cfg(all(windows, target_env = "gnu"))]
mod thread_slots;

use std::panic::{AssertUnwindSafe, catch_unwind};

/// Keeps a panic, which would be a bug in the SDK, from aborting the game.
#[inline(always)]
fn guard<T: Default>(call: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_panic_stops_at_the_boundary() {
        assert_eq!(super::guard(|| -> u32 { panic!("a bug") }), 0);
    }
}
