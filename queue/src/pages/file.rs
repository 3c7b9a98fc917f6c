//! A store's file as bytes.

use std::ops::Bound;

use bytes::Bytes;
use redb::{BackendError, StorageBackend};

use crate::{Error, Result};

pub(crate) const PAGE_BYTES: usize = 4096;

/// The bytes of a store's file. A lock that it takes lasts until it is dropped.
#[derive(Debug)]
pub(crate) struct Pages {
    backend: Box<dyn StorageBackend>,
    file_bytes: u64,
}

impl Pages {
    /// For a file that this process has open, and whose pages a snapshot keeps as they are.
    pub(crate) fn unlocked(backend: Box<dyn StorageBackend>) -> Result<Self> {
        Ok(Self { file_bytes: backend.len()?, backend })
    }

    /// Keeps everyone else out of the file.
    pub(crate) fn locked(backend: Box<dyn StorageBackend>) -> Result<Self> {
        require(backend.try_lock_range(Bound::Unbounded, Bound::Unbounded))?;
        Self::unlocked(backend)
    }

    /// Keeps writers out of the file, which may itself be open for reading alone.
    pub(crate) fn locked_for_reading(backend: Box<dyn StorageBackend>) -> Result<Self> {
        require(backend.try_lock_shared_range(Bound::Unbounded, Bound::Unbounded))?;
        Self::unlocked(backend)
    }

    pub(crate) fn file_bytes(&self) -> u64 {
        self.file_bytes
    }

    /// Reads `length` bytes, or as many as the file has from `address` on.
    pub(crate) fn read(&self, address: u64, length: u64) -> Result<Bytes> {
        let mut bytes = vec![0; length.min(self.file_bytes.saturating_sub(address)) as usize];
        if !bytes.is_empty() {
            self.backend.read(address, &mut bytes)?;
        }
        Ok(bytes.into())
    }

    /// Writes one byte, which becomes durable only after all that was written before.
    pub(super) fn write_in_order(&self, address: u64, byte: u8) -> Result<()> {
        self.backend.sync_data()?;
        self.backend.write(address, &[byte])?;
        Ok(self.backend.sync_data()?)
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // If this fails, closing the file releases the lock.
        let _ = self.backend.close();
    }
}

fn require(lock: std::result::Result<bool, BackendError>) -> Result<()> {
    match lock {
        Ok(true) | Err(BackendError::Unsupported) => Ok(()),
        Ok(false) => Err(Error::InUse),
        Err(error) => Err(error.into()),
    }
}
