//! The routes over a state on a memory disk, whose jobs run only when a test says so.
#![cfg(test)]

mod budgets;
mod dead_letters;
mod erasure;
mod harness;
mod openapi;
mod tail;
