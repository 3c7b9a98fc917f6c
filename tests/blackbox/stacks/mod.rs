//! Real programs, optimized and stripped, that crash, hang and lag, and the names that their stacks get.

mod container;
pub(crate) mod crashes;
pub(crate) mod games;
mod gdb;
mod groups;
mod hangs;
mod slow_frames;
mod symbols;
