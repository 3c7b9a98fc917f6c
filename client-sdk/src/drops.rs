//! Counts of the records that never got into a batch. They travel in every batch's header.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use matchspool_proto::v1::{DropCount, DropReason, RecordKind};

/// More than there are kinds, and more than there are reasons.
const SIDE: usize = 16;

/// One counter for each kind and reason, which any thread can raise without a lock.
#[derive(Default)]
pub(crate) struct Drops([[AtomicU64; SIDE]; SIDE]);

impl Drops {
    #[cold]
    pub(crate) fn count(&self, kind: RecordKind, reason: DropReason) {
        self.0[kind as usize % SIDE][reason as usize % SIDE].fetch_add(1, Relaxed);
    }

    pub(crate) fn to_wire(&self) -> Vec<DropCount> {
        let cells = (0..).zip(&self.0).flat_map(|(kind, row)| {
            (0..).zip(row).map(move |(reason, count)| DropCount { kind, reason, count: count.load(Relaxed) })
        });
        cells.filter(|cell| cell.count > 0).collect()
    }

    pub(crate) fn total(&self) -> u64 {
        self.0.iter().flatten().map(|count| count.load(Relaxed)).sum()
    }
}
