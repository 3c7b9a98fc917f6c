//! Shares of the collector's memory, so that a crowd of large requests waits or is turned away, and cannot exhaust it.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A request or a message of up to this size needs no share, so large ones never hold up the usual traffic. The limits
/// on requests and streams bound what those take.
pub(crate) const FREE_BYTES: usize = 64 << 10;

/// So many bytes for one purpose. Clones are the same budget.
#[derive(Debug, Clone)]
pub(crate) struct Budget {
    bytes: usize,
    unused: Arc<Semaphore>,
}

/// A part of a budget, which goes back when this is dropped.
#[derive(Debug, Default)]
pub(crate) struct Share(Option<OwnedSemaphorePermit>);

impl Budget {
    pub(crate) fn new(bytes: u32) -> Self {
        Self { bytes: bytes as usize, unused: Arc::new(Semaphore::new(bytes as usize)) }
    }

    /// Waits its turn for `bytes`. Whoever needs more than there is gets all of it.
    pub(crate) async fn take(&self, bytes: usize) -> Share {
        // Nothing closes the semaphore, so this cannot fail.
        Share(self.unused.clone().acquire_many_owned(bytes.min(self.bytes) as u32).await.ok())
    }

    /// Makes `share` at least `bytes`, if that needs no waiting, and says whether it did.
    pub(crate) fn try_grow(&self, share: &mut Share, bytes: usize) -> bool {
        let lacking = bytes.min(self.bytes).saturating_sub(share.0.as_ref().map_or(0, |held| held.num_permits()));
        let Ok(more) = self.unused.clone().try_acquire_many_owned(lacking as u32) else { return false };
        match &mut share.0 {
            Some(held) => held.merge(more),
            none => *none = Some(more),
        }
        true
    }
}
