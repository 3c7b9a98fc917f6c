//! What a place for files can do.

use std::{fmt::Debug, ops::Range};

use bytes::Bytes;

use crate::Result;

/// A [`Folder`](crate::Folder) or a [`Bucket`](crate::Bucket), or a [`MemoryStorage`](crate::MemoryStorage) under test.
/// A path has `/` between its parts. After an error, a change may or may not have been made.
pub trait Storage: Debug + Send + Sync {
    /// Stores a file durably. Nobody ever sees a part of it under its name.
    fn put(&self, path: &str, content: Bytes) -> Result<()>;

    /// The bytes in each of `ranges`.
    fn read(&self, path: &str, ranges: &[Range<u64>]) -> Result<Vec<Bytes>>;

    /// Deletes a file, if it is there.
    fn delete(&self, path: &str) -> Result<()>;

    /// Gives a file another name in the same folder.
    fn rename(&self, from: &str, to: &str) -> Result<()>;

    /// Every file under `folder`, which is empty for all files. Each has its whole path.
    fn list(&self, folder: &str) -> Result<Vec<Listed>>;

    /// How many requests are best made at once.
    fn at_once(&self) -> usize {
        1
    }

    /// Why its last answer failed to come, if it did and another might take as long.
    fn outage(&self) -> Option<String> {
        None
    }
}

/// A file that is there.
#[derive(Debug, Clone)]
#[allow(missing_docs, reason = "the names say all")]
pub struct Listed {
    pub path: String,
    pub bytes: u64,
}
