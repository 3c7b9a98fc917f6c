//! The `matchspool` binary.

fn main() {}
