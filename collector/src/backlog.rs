//! The durable queue: one log per project, so that one project's backlog never stands in front of another's.

use std::collections::BTreeMap;

use bytes::Bytes;
use matchspool_proto::v1::AdmittedBatch;
use matchspool_queue::{Disk, Format, Key, Log, Result, Store, Table};
use parking_lot::Mutex;
use prost::Message;

use crate::{
    Admitted, Retry,
    receipts::{self, Receipt},
};

/// What a collector's file holds.
pub const FORMAT: Format = Format { name: "collector queue", version: 2 };

const CURSOR: &str = "aggregator";
const IDENTITY: Table<String> = Table::new("identity");

/// The size that a shipment aims at. It can run over by one batch, which still keeps it under the link's limit.
const SHIPMENT_BYTES: usize = 2 << 20;

/// The smallest share of a shipment that a project gets, however many projects there are.
const MIN_SHARE_BYTES: usize = 64 << 10;

/// The batches that are acked and not yet known to have reached the aggregator.
#[derive(Debug)]
pub struct Backlog {
    store: Store,
    id: String,
    quota_bytes: u64,
    progress: Mutex<Progress>,
}

/// Batches for the aggregator. Give it back to [`Backlog::delivered`] once they are there.
#[derive(Debug, Default)]
pub struct Shipment {
    /// Each an encoded [`AdmittedBatch`].
    pub batches: Vec<Bytes>,
    /// How many batches wait, these included.
    pub waiting: u64,
    /// When the oldest of these was received.
    pub oldest_unix_ms: Option<i64>,
    /// Whether more wait behind these.
    pub more: bool,
    ends: Vec<(Log, u64)>,
    opening: u64,
}

/// How far the aggregator has acked. It is saved with the next commit, so that it costs no fsync of its own.
#[derive(Debug, Default, Clone)]
struct Progress {
    /// The opening of the store to which the offsets belong.
    opening: u64,
    offsets: BTreeMap<Log, u64>,
    unsaved: bool,
    /// Which project goes first in the next shipment.
    turn: usize,
}

impl Backlog {
    /// Opens the queue on `disk`. It will hold at most `quota_bytes` of batches.
    pub fn open(disk: impl Disk, quota_bytes: u64) -> Result<Self> {
        let store = Store::open(disk, FORMAT)?;
        store.scrub_at_start()?;
        let id = store.write(|txn| {
            IDENTITY.update(txn, &Key::of("id"), |id| {
                if id.is_empty() {
                    *id = format!("{:012x}", fastrand::u64(..1 << 48));
                }
                id.clone()
            })
        })?;
        Ok(Self { store, id, quota_bytes, progress: Mutex::default() })
    }

    /// Names this collector for as long as its file lasts.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The file underneath.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The most that the queue may hold.
    pub fn quota_bytes(&self) -> u64 {
        self.quota_bytes
    }

    /// Why no project can be given more room, if there is a reason.
    pub fn trouble(&self) -> Option<String> {
        let logs = Log::all(&self.store);
        let all_full = !logs.is_empty() && logs.iter().all(|log| self.is_over_quota(log));
        self.store.trouble().or_else(|| all_full.then(|| Retry::OverQuota.to_string()))
    }

    /// Whether `project` may add a batch.
    pub fn check_room(&self, project: &str) -> std::result::Result<(), Retry> {
        match self.store.trouble() {
            Some(trouble) => Err(Retry::Unavailable(trouble)),
            None if self.is_over_quota(&Log::new(project)) => Err(Retry::OverQuota),
            None => Ok(()),
        }
    }

    /// Appends `batches` and deletes what was delivered, in one fsynced transaction. With no batches, it does only
    /// what is left to do, and tends the store.
    pub fn commit(&self, batches: Vec<Admitted>) -> Result<()> {
        let progress = {
            let mut progress = self.progress.lock();
            let taken = progress.unsaved.then(|| progress.clone());
            progress.unsaved = false;
            taken
        };
        if batches.is_empty() && progress.is_none() {
            return self.store.tend();
        }

        let mut by_project: BTreeMap<String, Vec<Bytes>> = BTreeMap::new();
        let mut claims = Vec::new();
        for batch in batches {
            claims.extend(batch.claim.map(|claim| (batch.project.clone(), claim)));
            by_project.entry(batch.project).or_default().push(batch.entry);
        }
        self.store.write(|txn| {
            // After a failure the offsets are forgotten, and the aggregator is sent some duplicates.
            for (log, offset) in
                progress.iter().filter(|it| it.opening == self.store.openings()).flat_map(|it| &it.offsets)
            {
                log.advance(txn, CURSOR, *offset)?;
            }
            by_project.into_iter().try_for_each(|(project, entries)| Log::new(&project).append(txn, entries))?;
            let share = self.quota_bytes / 10;
            claims.into_iter().try_for_each(|(project, claim)| receipts::record(txn, &project, claim, share))
        })
    }

    /// The next batches to forward, taken evenly from all projects. `None` if there is nothing to do.
    pub fn shipment(&self) -> Result<Option<Shipment>> {
        self.store.read(|txn| {
            let progress = self.progress_since_opening();
            let mut logs = Log::all(&self.store);
            let count = logs.len().max(1);
            logs.rotate_left(progress.turn % count);

            let mut shipment = Shipment { opening: progress.opening, ..Shipment::default() };
            let mut bytes = 0;
            for log in logs {
                let from = log.position(txn, CURSOR)?.max(progress.offsets.get(&log).copied().unwrap_or(0));
                let waiting = log.end(txn)?.saturating_sub(from);
                shipment.waiting += waiting;
                shipment.more |= waiting > 0 && bytes >= SHIPMENT_BYTES;
                if waiting > 0 && bytes < SHIPMENT_BYTES {
                    let read = log.read(txn, from, (SHIPMENT_BYTES / count).max(MIN_SHARE_BYTES))?;
                    let first = read.entries.first().and_then(|(_, entry)| AdmittedBatch::decode(entry.clone()).ok());
                    let received = first.map(|batch| batch.received_unix_ms);
                    shipment.oldest_unix_ms = shipment.oldest_unix_ms.into_iter().chain(received).min();
                    bytes += read.entries.iter().map(|(_, entry)| entry.len()).sum::<usize>();
                    shipment.batches.extend(read.entries.into_iter().map(|(_, entry)| entry));
                    shipment.more |= read.more;
                    shipment.ends.push((log, read.next));
                }
            }
            Ok((!shipment.ends.is_empty()).then_some(shipment))
        })
    }

    /// The aggregator has committed `shipment`, so the next commit may delete it.
    pub fn delivered(&self, shipment: Shipment) {
        let mut progress = self.progress.lock();
        if progress.opening == shipment.opening {
            progress.offsets.extend(shipment.ends);
            progress.unsaved = true;
            progress.turn = progress.turn.wrapping_add(1);
        }
    }

    /// A report's receipt, and whether the aggregator has the report.
    pub(crate) fn receipt(&self, project: &str, match_id: &str) -> Result<Option<(Receipt, bool)>> {
        self.store.read(|txn| {
            let Some(receipt) = receipts::find(txn, project, match_id)? else { return Ok(None) };
            let forwarded = Log::new(project).position(txn, CURSOR)? >= receipt.log_end;
            Ok(Some((receipt, forwarded)))
        })
    }

    fn progress_since_opening(&self) -> Progress {
        let opening = self.store.openings();
        let mut progress = self.progress.lock();
        if progress.opening != opening {
            *progress = Progress { opening, ..Progress::default() };
        }
        progress.clone()
    }

    /// Any project may use the first four fifths. The last fifth is kept for projects that have used little.
    fn is_over_quota(&self, log: &Log) -> bool {
        let (used, reserve) = (self.store.used_bytes(), self.quota_bytes / 5);
        used >= self.quota_bytes
            || (used >= self.quota_bytes - reserve && self.store.table_bytes(log.table()) >= reserve / 8)
    }
}

/// Adds to a `restored` backup the batches that the queue which it has `replaced` had yet to forward.
pub fn inherit_batches(restored: &Store, replaced: &Store) -> Result<()> {
    for log in Log::all(replaced) {
        let mut from = Some(replaced.read(|txn| log.position(txn, CURSOR))?);
        while let Some(offset) = from {
            let read = replaced.read(|txn| log.read(txn, offset, SHIPMENT_BYTES))?;
            from = read.more.then_some(read.next);
            restored.write(|txn| log.append(txn, read.entries.into_iter().map(|(_, entry)| entry)))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use matchspool_queue::MemoryDisk;

    use super::*;

    fn batch(project: &str) -> Admitted {
        let entry = project.repeat(100_000 / project.len()).into();
        Admitted { project: project.into(), records: 1, entry, namespace_mismatch: false, claim: None }
    }

    #[test]
    fn a_noisy_project_neither_fills_the_queue_nor_goes_first() {
        let backlog = Backlog::open(MemoryDisk::default(), 5 << 20).unwrap();
        while backlog.check_room("noisy").is_ok() {
            backlog.commit(vec![batch("noisy"); 4]).unwrap();
        }
        assert_eq!(backlog.check_room("noisy"), Err(Retry::OverQuota));
        assert_eq!(backlog.check_room("quiet"), Ok(()));
        backlog.commit(vec![batch("quiet")]).unwrap();

        let shipment = backlog.shipment().unwrap().unwrap();
        assert!(shipment.more && shipment.batches.iter().any(|entry| entry.starts_with(b"quiet")));
        backlog.delivered(shipment);
        backlog.commit(Vec::new()).unwrap();
        assert_eq!(backlog.check_room("noisy"), Ok(()));
    }

    #[test]
    fn what_was_not_delivered_comes_again_after_a_power_cut() {
        let disk = MemoryDisk::default();
        let backlog = Backlog::open(disk.clone(), u64::MAX).unwrap();
        backlog.commit(vec![batch("a")]).unwrap();
        backlog.delivered(backlog.shipment().unwrap().unwrap());
        assert!(backlog.shipment().unwrap().is_none());
        backlog.commit(vec![batch("a"), batch("a")]).unwrap();
        assert_eq!(backlog.shipment().unwrap().unwrap().batches.len(), 2);

        disk.cut_power();
        drop(backlog);
        assert_eq!(Backlog::open(disk, u64::MAX).unwrap().shipment().unwrap().unwrap().batches.len(), 2);
    }
}
