//! Durable storage on redb: a [`Log`] of opaque entries with named cursors, and the [`Store`] that it lives in.
//!
//! A log works inside its caller's transaction, next to the caller's own [`Table`]s, so that an entry and whatever
//! caused it commit together. These hold throughout:
//!
//! - When [`Store::write`] succeeds, the change is fsynced. When it fails, the change may or may not be there.
//! - No error is final. The next call opens the file again.
//! - Every row carries a checksum. A row that fails it reads as absent, and is moved to quarantine.
//! - Any other damage has the file rebuilt from the rows that can be found in it.
//! - Whatever is lost either way is remembered as a [`Loss`], until someone acknowledges it.
//! - Every table maps bytes to bytes, so backup and salvage need to know nothing about what is stored.

mod backup;
mod change;
mod counters;
mod database;
mod disk;
mod error;
mod format;
mod group_commit;
mod inspection;
mod key;
mod log;
mod loss;
mod memory_disk;
mod open_tables;
mod pages;
mod quarantine;
mod rebuild;
mod row;
mod salvage;
mod scrubbing;
mod store;
mod table;
mod timeline;
mod transaction;
mod usage;

pub use backup::Backup;
pub use change::Change;
pub use disk::{Disk, FileDisk};
pub use error::{Error, Result};
pub use format::Format;
pub use group_commit::{Commit, GroupCommit};
pub use inspection::{Contents, is_in_use, verify, verify_and_visit};
pub use key::{Key, KeyRange, KeyReader};
pub use log::{Entries, Log};
pub use loss::{Loss, Losses};
pub use memory_disk::{Fault, MemoryDisk};
pub use store::{DiskSpace, Store};
pub use table::Table;
pub use timeline::{CLOCK_TOLERANCE_MS, Timeline};
pub use transaction::{Read, ReadTxn, WriteTxn};
pub use usage::{Usage, footprint_of_row};

/// The most to pack into one row. redb rounds a page up to a power of two, so just over 64 KiB would take twice that.
pub const ROW_BYTES: usize = 65_000;
