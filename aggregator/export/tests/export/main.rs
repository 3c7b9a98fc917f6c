//! The export against a real state in memory, with made-up receivers.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod courier;
mod harness;
mod metrics;
mod tasks;
