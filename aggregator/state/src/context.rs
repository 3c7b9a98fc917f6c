//! What every part of the state is handed to apply one command.

use std::ops::ControlFlow;

use bytes::Bytes;
use matchspool_queue::{DiskSpace, Key, KeyRange, Read, Result, Timeline, WriteTxn};

use crate::{ages::Ages, disk, ledger::Tally, settings::Settings};

/// How many rows, and how many bytes, a walk reads before it visits them.
const ROWS_PER_READ: usize = 32;
const BYTES_PER_READ: usize = 64 << 10;

#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) txn: &'a WriteTxn<'a>,
    pub(crate) settings: &'a Settings,
    pub(crate) tally: &'a Tally,
    pub(crate) timeline: &'a Timeline,
    /// How the file stood with its file system when the transaction began.
    pub(crate) disk: Option<DiskSpace>,
    /// The time of the command's entry.
    pub(crate) now_ms: i64,
    /// The cluster's log and the entry's number in it. Both are 0 for an entry that does not go through one.
    pub(crate) log: u64,
    pub(crate) log_sequence: u64,
    /// What is stored now notes this: see [`Erasure::number`](matchspool_model::Erasure::number).
    pub(crate) erasures_before: u64,
    /// Whatever can be left for later stops once the transaction has done this much work.
    pub(crate) work_limit: u64,
}

impl<'a> Context<'a> {
    pub(crate) fn ages(&self) -> Ages<'a> {
        Ages { retention: &self.settings.retention, timeline: self.timeline, now_ms: self.now_ms }
    }

    pub(crate) fn has_budget(&self) -> bool {
        self.txn.work() < self.work_limit
    }

    /// What an outbox whose sink has this quota may grow to.
    pub(crate) fn outbox_quota(&self, quota_bytes: u64) -> u64 {
        disk::outbox_quota(quota_bytes, self.settings.sinks.len(), self.disk)
    }

    /// Visits the rows of `table` in `range` until the budget is spent, and at least one. `visit` may change the row
    /// that it is given. Returns the key at which to go on, or `None` if the range has been walked to its end.
    pub(crate) fn walk(
        &self,
        table: &str,
        mut range: KeyRange,
        mut visit: impl FnMut(&Key, Bytes) -> Result<()>,
    ) -> Result<Option<Key>> {
        loop {
            let (mut rows, mut bytes) = (Vec::new(), 0);
            self.txn.scan(table, &range, &mut |key, value| {
                bytes += value.len();
                rows.push((key, Bytes::copy_from_slice(value)));
                continue_if(rows.len() < ROWS_PER_READ && bytes < BYTES_PER_READ)
            })?;
            if rows.is_empty() {
                return Ok(None);
            }
            for (key, value) in rows {
                visit(&key, value)?;
                if !self.has_budget() {
                    return Ok(Some(key.successor()));
                }
                range = range.from(key.successor());
            }
        }
    }
}

/// What a scan's visitor returns.
pub fn continue_if(wants_more: bool) -> ControlFlow<()> {
    if wants_more { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
}
