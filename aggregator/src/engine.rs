//! The aggregator's state and logic, with no socket and no clock.

use std::sync::atomic::{AtomicI64, Ordering};

use bytes::Bytes;
use matchspool_queue::{Disk, Format, Result, Store, WriteTxn};

use crate::{
    Config, Item, LedgerLine,
    intake::{self, Intake, Scope},
    ledger::{self, Tally},
    replica,
    results::Results,
    retention,
    sinks::outbox,
};

/// What an aggregator's file holds.
pub const FORMAT: Format = Format { name: "aggregator state", version: 1 };

/// How often data is checked for age. Its size is checked at every maintenance.
const AGEING_INTERVAL_MS: i64 = 60_000;

/// Applies batches to a store.
#[derive(Debug)]
pub struct Engine {
    store: Store,
    config: Config,
    started_ms: i64,
    aged_ms: AtomicI64,
}

/// What every stage of one transaction works with.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) txn: &'a WriteTxn<'a>,
    pub(crate) config: &'a Config,
    pub(crate) tally: &'a Tally,
    pub(crate) now_ms: i64,
}

impl Engine {
    /// Opens the state on `disk`.
    pub fn open(disk: impl Disk, config: Config, now_ms: i64) -> Result<Self> {
        Ok(Self { store: Store::open(disk, FORMAT)?, config, started_ms: now_ms, aged_ms: AtomicI64::new(now_ms) })
    }

    /// The file underneath.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Why no batch should be applied just now, if there is a reason.
    pub fn trouble(&self) -> Option<String> {
        let quota = self.config.quota_bytes;
        let full = self.store.used_bytes() >= quota && self.charged_bytes() >= quota;
        self.store.trouble().or_else(|| full.then(|| "the aggregator is at its disk quota".into()))
    }

    /// Applies `batches`, each an encoded `AdmittedBatch`. Their names, their effects and their outgoing items commit
    /// together, so applying a batch again changes nothing. Returns the items that were new.
    pub fn apply(&self, mut batches: &[Bytes], now_ms: i64) -> Result<Vec<Item>> {
        self.apply_some(&mut batches, usize::MAX, now_ms)
    }

    /// Like [`apply`](Self::apply), but it commits once the new items take about `memory_bytes`, and leaves the rest in
    /// `batches`. Their size does not tell: a scored match is hundreds of times its compressed report.
    pub fn apply_some(&self, batches: &mut &[Bytes], memory_bytes: usize, now_ms: i64) -> Result<Vec<Item>> {
        self.transact(now_ms, |intake, results| {
            while let Some(batch) = batches.split_off_first() {
                intake.take(batch)?.into_iter().try_for_each(|found| results.publish(found))?;
                if results.memory_bytes() >= memory_bytes {
                    break;
                }
            }
            Ok(())
        })
    }

    /// Closes the matches that have waited long enough and removes old data. Call it about once a second.
    pub fn maintain(&self, now_ms: i64) -> Result<Vec<Item>> {
        self.store.tend()?;

        let mut items = Vec::new();
        // In a cluster, only the log changes intake's rows.
        let is_alone = !replica::is_member(|table| self.store.table_bytes(table));
        if is_alone && self.store.read(|txn| intake::has_chores(txn, Scope::ALL, now_ms))? {
            items = self.transact(now_ms, |intake, results| {
                intake.read_obituaries()?;
                intake.close_due_matches(self.started_ms)?.into_iter().try_for_each(|found| results.publish(found))
            })?;
        }

        let ageing_due = (now_ms - self.aged_ms.load(Ordering::Relaxed)).abs() >= AGEING_INTERVAL_MS;
        if ageing_due || self.config.retention.is_exceeded(&self.store) {
            let finished = self.write(now_ms, |context| {
                if is_alone {
                    intake::forget_idle_sources(context)?;
                }
                retention::enforce(context)
            })?;
            if finished {
                self.aged_ms.store(now_ms, Ordering::Relaxed);
            }
        }
        Ok(items)
    }

    /// One line per record kind of `project`.
    pub fn ledger(&self, project: &str) -> Result<Vec<LedgerLine>> {
        self.store.read(|txn| ledger::lines(txn, project))
    }

    /// What counts against the quota. Sinks have quotas of their own, so that a dead one cannot stop intake.
    pub(crate) fn charged_bytes(&self) -> u64 {
        self.store.used_bytes().saturating_sub(outbox::bytes_held(&self.store))
    }

    pub(crate) fn config(&self) -> &Config {
        &self.config
    }

    pub(crate) fn write<T>(&self, now_ms: i64, change: impl FnOnce(Context<'_>) -> Result<T>) -> Result<T> {
        self.store.write(|txn| {
            let tally = Tally::default();
            let answer = change(Context { txn, config: &self.config, tally: &tally, now_ms })?;
            tally.save(txn)?;
            Ok(answer)
        })
    }

    fn transact(
        &self,
        now_ms: i64,
        work: impl FnOnce(&mut Intake<'_>, &mut Results<'_>) -> Result<()>,
    ) -> Result<Vec<Item>> {
        self.write(now_ms, |context| {
            let (mut intake, mut results) = (Intake::new(context, Scope::ALL), Results::new(context));
            work(&mut intake, &mut results)?;
            intake.finish()?;
            let items = results.finish()?;
            outbox::enqueue(context, &items, 0)?;
            Ok(items)
        })
    }
}
