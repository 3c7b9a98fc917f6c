//! What the collector remembers of the reports that it took over HTTP, for a day.
//!
//! A receipt commits with its batch. It only improves answers: the aggregator decides what counts.

use std::time::Duration;

use matchspool_queue::{Key, KeyRange, Log, Read, Result, Store, Table, Timeline, WriteTxn};

const KEPT_MS: i64 = 24 * 3_600_000;

/// A receipt tells this many different bodies of one match apart.
const MAX_BODIES: usize = 8;

/// How many receipts one transaction expires.
const MAX_EXPIRED_AT_ONCE: usize = 10_000;

/// The receipts, by project and match id.
const RECEIPTS: Table<Receipt> = Table::new("receipts");

/// The keys of [`RECEIPTS`], each after the time at which it was first written, so that the oldest come first.
const BY_AGE: Table<()> = Table::new("receipts_by_age");

#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct Receipt {
    #[prost(int64, tag = "1")]
    pub(crate) ingested_unix_ms: i64,
    /// The hashes of the bodies taken under this id, oldest first.
    #[prost(string, repeated, tag = "2")]
    pub(crate) digests: Vec<String>,
    /// The warnings that the first body earned, as JSON.
    #[prost(string, tag = "3")]
    pub(crate) warnings: String,
    /// The latest body has been forwarded once the project's log is acked up to here.
    #[prost(uint64, tag = "4")]
    pub(crate) log_end: u64,
}

/// A report on its way into the queue.
#[derive(Debug, Clone)]
pub(crate) struct Claim {
    pub(crate) match_id: String,
    pub(crate) digest: String,
    pub(crate) warnings: String,
    pub(crate) now_ms: i64,
}

pub(crate) fn find(txn: &impl Read, project: &str, match_id: &str) -> Result<Option<Receipt>> {
    RECEIPTS.get(txn, &Key::of(project).text(match_id))
}

/// Notes a report whose batch this transaction has appended. Past `max_bytes` of receipts, new matches get none.
pub(crate) fn record(txn: &WriteTxn<'_>, project: &str, claim: Claim, max_bytes: u64) -> Result<()> {
    let key = Key::of(project).text(&claim.match_id);

    let mut receipt = match RECEIPTS.get(txn, &key)? {
        Some(receipt) => receipt,
        None if txn.table_bytes(RECEIPTS.name()) + txn.table_bytes(BY_AGE.name()) >= max_bytes => return Ok(()),
        None => {
            BY_AGE.put(txn, &Key::default().signed(claim.now_ms).join(&key), &())?;
            Receipt { ingested_unix_ms: claim.now_ms, warnings: claim.warnings, ..Receipt::default() }
        }
    };

    if !receipt.digests.contains(&claim.digest) {
        receipt.digests.truncate(MAX_BODIES - 1);
        receipt.digests.push(claim.digest);
    }
    receipt.log_end = Log::new(project).end(txn)?;
    RECEIPTS.put(txn, &key, &receipt)
}

/// Removes the receipts that it has seen grow a day old.
#[derive(Default)]
pub(crate) struct Expiry {
    timeline: Timeline,
}

impl Expiry {
    pub(crate) fn load(store: &Store) -> Result<Self> {
        let timeline = store.read(|txn| {
            let newest_ms = BY_AGE.first(txn, &KeyRange::all().reversed())?.map(|(key, ())| key.parts().signed());
            Ok(Timeline::load(txn)?.or(newest_ms.map(Timeline::resumed_at)).unwrap_or_default())
        })?;
        Ok(Self { timeline })
    }

    /// Call it before each commit that may make receipts. See [`Timeline::tick`].
    pub(crate) fn tick(&mut self, now_ms: i64, elapsed: Duration) {
        if let Some(jump_ms) = self.timeline.tick(now_ms, i64::try_from(elapsed.as_millis()).unwrap_or(0)) {
            tracing::info!(seconds = jump_ms / 1000, "the collector's clock has jumped, or it has been stopped");
        }
    }

    /// In a store without receipts, it writes nothing.
    pub(crate) fn sweep(&self, store: &Store) -> Result<()> {
        if store.table_bytes(BY_AGE.name()) > 0 && store.read(|txn| self.timeline.needs_saving(txn))? {
            store.write(|txn| self.timeline.save(txn))?;
        }
        remove_before(store, self.timeline.oldest_ms(KEPT_MS))
    }
}

fn remove_before(store: &Store, oldest_ms: i64) -> Result<()> {
    let old = KeyRange::all().before(Key::default().signed(oldest_ms));
    let expired = store.read(|txn| BY_AGE.list(txn, &old, MAX_EXPIRED_AT_ONCE))?;
    if expired.is_empty() {
        return Ok(());
    }

    store.write(|txn| {
        expired.iter().try_for_each(|(key, ())| {
            let mut parts = key.parts();
            parts.signed();
            RECEIPTS.remove(txn, &parts.rest())?;
            BY_AGE.remove(txn, key)
        })
    })
}

#[cfg(test)]
mod tests {
    use matchspool_queue::MemoryDisk;

    use super::*;

    fn take(store: &Store, match_id: &str, now_ms: i64, max_bytes: u64) {
        let claim = Claim { match_id: match_id.into(), digest: "d".into(), warnings: "[]".into(), now_ms };
        store.write(|txn| record(txn, "p", claim, max_bytes)).unwrap();
    }

    fn has(store: &Store, match_id: &str) -> bool {
        store.read(|txn| find(txn, "p", match_id)).unwrap().is_some()
    }

    #[test]
    fn a_receipt_lasts_a_day_that_is_seen_to_pass() {
        let store = Store::open(MemoryDisk::default(), crate::FORMAT).unwrap();
        take(&store, "old", 1_000, u64::MAX);
        take(&store, "new", 2_000, u64::MAX);

        let mut expiry = Expiry::load(&store).unwrap();
        let mut sweep_at = |now_ms: i64, elapsed_ms: i64| {
            expiry.tick(now_ms, Duration::from_millis(elapsed_ms.cast_unsigned()));
            expiry.sweep(&store).unwrap();
        };

        sweep_at(400 * KEPT_MS, 0);
        assert_eq!([has(&store, "old"), has(&store, "new")], [true, true]);

        sweep_at(1_500 + KEPT_MS, KEPT_MS - 500);
        assert_eq!([has(&store, "old"), has(&store, "new")], [false, true]);

        sweep_at(2_500 + KEPT_MS, 1000);
        sweep_at(3_500 + 2 * KEPT_MS, KEPT_MS + 1000);
        assert_eq!(store.table_bytes(RECEIPTS.name()) + store.table_bytes(BY_AGE.name()), 0);
    }

    #[test]
    fn receipts_keep_to_their_share_of_the_disk() {
        let store = Store::open(MemoryDisk::default(), crate::FORMAT).unwrap();
        take(&store, "first", 1, 10);
        take(&store, "second", 2, 10);

        assert_eq!([has(&store, "first"), has(&store, "second")], [true, false]);
    }
}
