//! Parquet files, in a folder or in an S3 bucket. Nothing here knows what a row means.
//!
//! Every call blocks. [`Files`] is the way in: it names, stores, checks and opens files, wherever they are.

mod bucket;
mod cache;
mod error;
mod files;
mod folder;
mod memory;
mod open_file;
mod storage;
mod writing;

pub use bucket::Bucket;
pub use error::{Error, Result};
pub use files::{Epoch, Files, Location, Pin, check};
pub use folder::Folder;
pub use memory::MemoryStorage;
pub use open_file::{OpenFile, Rows, Texts};
pub use storage::{Listed, Storage};
pub use writing::{Access, encode};

/// The version of the files' format, which each has in its footer. Columns are only ever added.
pub const FORMAT_VERSION: u32 = 1;

/// The key of that version in the footer.
const VERSION_KEY: &str = "matchspool.version";
