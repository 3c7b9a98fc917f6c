//! Reading a redb file without redb, which trusts its pages.
//!
//! The file is a header and trees of pages. Every pointer to a page carries that page's checksum, so whatever can be
//! reached from a sound header through matching checksums is exactly what was committed. This is version 3 of redb's
//! format, with its default sizes.

mod file;
mod header;
mod node;
mod tree;

pub(crate) use file::{PAGE_BYTES, Pages};
pub(crate) use header::{Commit, Header};
pub(crate) use node::{Node, StoredRow, Widths, leaf_bytes};
pub(crate) use tree::{Catalog, KeySpan, Leaf, Tree};

/// The checksum of a page, and of a part of the header.
fn checksum(bytes: &[u8]) -> u128 {
    xxhash_rust::xxh3::xxh3_128(bytes)
}

/// The `N` bytes at `offset`, if there are so many.
fn field<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}
