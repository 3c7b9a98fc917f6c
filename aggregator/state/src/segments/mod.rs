//! What the store knows of the segments. The files themselves are written and read elsewhere.
//!
//! A file is written first, and one transaction then enters it in the [`manifest`] and removes the rows or the entries that
//! it stands for. So a snapshot has each record once, in a row or in a segment. A file that leaves the manifest is
//! [`retired`] in the same transaction, and is deleted once no read can still be using it.
//!
//! An aggregator's own segments are its own affair. Those that a cluster [shares](shared) change only through its log.

pub mod carried;
pub mod identity;
pub mod manifest;
pub mod retired;
pub mod shared;
pub mod totals;
