//! Giving up, after a loss, the records that the ledger waits for.
//!
//! A sender that has its ack never sends a batch again, so what a collector or an aggregator has lost would be pending
//! until its source is forgotten. A write-off counts all that is pending as lost instead. Whatever comes after all is
//! taken back out of that count, so writing off too much does no lasting harm.

use matchspool_queue::{Key, Read, Result, Table};
use prost::Message;

use crate::{context::Context, ledger};

/// It has at most one row.
const WRITE_OFFS: Table<WriteOffs> = Table::new("write_offs");

/// A collector reports its loss until that is acknowledged. This many are known when they are reported again.
pub const REMEMBERED_LOSSES: usize = 256;

#[derive(Clone, PartialEq, Message)]
pub(crate) struct WriteOffs {
    /// How many there have been. A source learns of one when it is next changed.
    #[prost(uint64, tag = "1")]
    pub(super) count: u64,
    /// The times of the latest losses, the latest last.
    #[prost(int64, repeated, tag = "2")]
    losses_ms: Vec<i64>,
}

impl WriteOffs {
    pub(crate) fn load(txn: &impl Read) -> Result<Self> {
        Ok(WRITE_OFFS.get(txn, &Key::default())?.unwrap_or_default())
    }

    pub(crate) fn has(&self, lost_ms: i64) -> bool {
        self.losses_ms.contains(&lost_ms)
    }

    pub(super) fn latest_loss_ms(&self) -> i64 {
        self.losses_ms.last().copied().unwrap_or(i64::MIN)
    }
}

/// Writes off what is pending, for the loss at `lost_ms`. It is the first command of its transaction.
pub(crate) fn write_off(context: Context<'_>, lost_ms: i64) -> Result<()> {
    let mut write_offs = WriteOffs::load(context.txn)?;
    if write_offs.has(lost_ms) {
        return Ok(());
    }
    write_offs.count += 1;
    write_offs.losses_ms.push(lost_ms);
    write_offs.losses_ms.drain(..write_offs.losses_ms.len().saturating_sub(REMEMBERED_LOSSES));
    WRITE_OFFS.put(context.txn, &Key::default(), &write_offs)?;
    ledger::write_off_pending(context.txn, context.tally)
}
