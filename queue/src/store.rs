//! One redb file that survives errors: it is reopened after a failure, and salvaged after damage.

use std::{
    cell::RefCell,
    fs::File,
    path::Path,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use parking_lot::Mutex;
use redb::{CompactionMode, Database, ReadableDatabase};

use crate::{
    Backup, Change, Disk, Error, Format, Loss, Losses, ReadTxn, Result, Usage, WriteTxn,
    database::{builder, load_usage, transact},
    error::distrusting,
    format,
    inspection::{self, Place},
    loss,
    open_tables::{Readable, Writable},
    pages::{Header, Pages},
    quarantine,
    transaction::Suspects,
};

/// Room to leave on the file system, since on a full one even a delete can fail.
const RESERVE_BYTES: u64 = 64 << 20;

/// A write that takes this long counts as a failure for the store's health.
const STUCK_AFTER: Duration = Duration::from_secs(30);

/// Compaction blocks the store, so it is kept for when there is little to move.
const MAX_COMPACTED_BYTES: u64 = 32 << 20;

/// Compaction also cuts the file short, which takes time in proportion to its size. Up to this size that is a moment.
const MAX_BRIEFLY_COMPACTED_FILE_BYTES: u64 = 64 << 20;

/// How a store stood with its file system when it was last written or tended.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct DiskSpace {
    /// What its file takes, free pages included.
    pub occupied_bytes: u64,
    /// What the file system has left.
    pub free_bytes: u64,
}

/// A durable set of tables.
#[derive(Debug)]
pub struct Store {
    disk: Box<dyn Disk>,
    format: Format,
    state: Mutex<State>,
    /// Held for a whole write, so that each starts from the usage that the last one left.
    writing: Mutex<()>,
    status: Mutex<Status>,
    suspects: Suspects,
}

#[derive(Debug, Default)]
struct State {
    database: Option<Arc<Database>>,
    needs_salvage: bool,
}

#[derive(Debug, Default)]
struct Status {
    usage: Usage,
    failure: Option<Error>,
    writing_since: Option<Instant>,
    disk_space: Option<DiskSpace>,
    openings: u64,
    /// The file's size after the last compaction, which another would not beat.
    compacted_bytes: u64,
    scrubbed_to: Place,
}

impl Store {
    /// Opens or creates the store on `disk`.
    pub fn open(disk: impl Disk, format: Format) -> Result<Self> {
        let store = Self::closed(disk, format);
        let write_stamp = || store.write(|txn| format.save(txn));
        match write_stamp() {
            // The second attempt salvages first.
            Err(Error::Damaged(_)) => write_stamp()?,
            other => other?,
        }
        Ok(store)
    }

    /// Checks that `disk` holds a store of this format, without salvaging or stamping it.
    pub fn check(disk: impl Disk, format: Format) -> Result<()> {
        let store = Self::closed(disk, format);
        let database = store.database()?;
        format::load(&store.snapshot(&database)?)?.map(drop).ok_or_else(|| Error::Format("it is empty".into()))
    }

    /// Runs `look` on a snapshot.
    pub fn read<T>(&self, look: impl FnOnce(&ReadTxn<'_>) -> Result<T>) -> Result<T> {
        let result = self.database().and_then(|database| look(&self.snapshot(&database)?));
        result.inspect_err(|error| self.fail(error))
    }

    /// Runs `change` in a transaction and fsyncs it. After an error the change may or may not be there.
    pub fn write<T>(&self, change: impl FnOnce(&WriteTxn<'_>) -> Result<T>) -> Result<T> {
        let _one_writer = self.writing.lock();
        self.status.lock().writing_since = Some(Instant::now());
        let result = self.database().and_then(|database| {
            let mut usage = self.status.lock().usage.clone();
            let txn = distrusting(|| Ok(database.begin_write()?))?;
            let answer = transact(txn, &mut usage, &self.suspects, |txn| {
                let answer = change(txn)?;
                quarantine::take_suspects(txn)?;
                Ok(answer)
            })?;

            let mut status = self.status.lock();
            status.usage = usage;
            if status.failure.take().is_some() {
                tracing::info!(store = self.format.name, "storing again");
            }
            Ok(answer)
        });
        self.status.lock().writing_since = None;
        self.measure_disk();
        result.inspect_err(|error| self.fail(error))
    }

    /// Runs `change` in a transaction that is rolled back, and returns the rows as it would have left them.
    pub fn rehearse<T>(&self, change: impl FnOnce(&WriteTxn<'_>) -> Result<T>) -> Result<(T, Vec<Change>)> {
        let _one_writer = self.writing.lock();
        let result = self.database().and_then(|database| {
            let txn = distrusting(|| Ok(database.begin_write()?))?;
            let journal = RefCell::default();
            let tables = Writable::new(&txn);
            let answer = change(&WriteTxn::new(&tables, &self.suspects, self.usage(), Some(&journal)));
            let answer = tables.close().and(answer);
            distrusting(move || Ok(txn.abort()?))?;
            let rows = journal.into_inner().into_iter().map(|((table, key), value)| Change { table, key, value });
            Ok((answer?, rows.collect()))
        });
        result.inspect_err(|error| self.fail(error))
    }

    /// Looks after the store between writes; call it about once a second. It finds out whether a failure has
    /// passed, quarantines damaged rows, and gives a mostly empty file's room back to the file system.
    pub fn tend(&self) -> Result<()> {
        self.recover()?;
        self.compact_if_mostly_empty()
    }

    /// Like [`tend`](Self::tend), for a store whose writes must not wait. A large file keeps its room, since giving
    /// that back can block the store for seconds, unless the file system is running out.
    pub fn tend_briefly(&self) -> Result<()> {
        self.recover()?;
        if self.disk.occupied_bytes() <= MAX_BRIEFLY_COMPACTED_FILE_BYTES || self.is_disk_low() {
            self.compact_if_mostly_empty()?;
        }
        Ok(())
    }

    /// Why the store should not be given more, if there is a reason.
    pub fn trouble(&self) -> Option<String> {
        let is_low = self.is_disk_low();
        self.failure().or_else(|| is_low.then(|| format!("the disk has less than {} MiB free", RESERVE_BYTES >> 20)))
    }

    /// Like [`trouble`](Self::trouble), for a caller that watches the [`disk_space`](Self::disk_space) itself.
    pub fn failure(&self) -> Option<String> {
        let status = self.status.lock();
        if let Some(failure) = &status.failure {
            return Some(format!("cannot store: {failure}"));
        }
        let is_stuck = status.writing_since.is_some_and(|since| since.elapsed() > STUCK_AFTER);
        is_stuck.then(|| format!("a write has been running for over {} s", STUCK_AFTER.as_secs()))
    }

    /// `None` if the file system does not tell its free room.
    pub fn disk_space(&self) -> Option<DiskSpace> {
        self.status.lock().disk_space
    }

    /// The size of every table.
    pub fn usage(&self) -> Usage {
        self.status.lock().usage.clone()
    }

    /// Rises whenever the file is opened again. Offsets remembered from before may no longer hold.
    pub fn openings(&self) -> u64 {
        self.status.lock().openings
    }

    /// The bytes in all rows.
    pub fn used_bytes(&self) -> u64 {
        let usage = &self.status.lock().usage;
        usage.tables().map(|table| usage.bytes(table)).sum()
    }

    /// The bytes in one table's rows.
    pub fn table_bytes(&self, table: &str) -> u64 {
        self.status.lock().usage.bytes(table)
    }

    /// The names of the tables that have rows.
    pub fn tables(&self) -> Vec<String> {
        self.status.lock().usage.tables().map(str::to_owned).collect()
    }

    /// The size of the file.
    pub fn file_bytes(&self) -> u64 {
        self.disk.file_bytes()
    }

    /// How many damaged rows have been set aside, plus how many times the whole file was salvaged.
    pub fn quarantined(&self) -> Result<u64> {
        self.read(|txn| quarantine::count(txn))
    }

    /// What it has lost and no operator has acknowledged, if anything.
    pub fn loss(&self) -> Result<Option<Loss>> {
        self.read(|txn| Ok(Losses::load(txn)?.unacknowledged))
    }

    /// Stops telling of the [`loss`](Self::loss), and returns it.
    pub fn acknowledge_loss(&self) -> Result<Option<Loss>> {
        self.write(loss::acknowledge)
    }

    /// Makes what `other`, a lesser store with this `name`, has lost a part of this one's [`loss`](Self::loss).
    pub fn take_over_loss(&self, other: &Self, name: &str) -> Result<()> {
        let Some(theirs) = other.loss()? else { return Ok(()) };
        let mut loss = Loss { salvages: theirs.salvages, is_uncounted: theirs.is_uncounted, ..Loss::default() };
        loss::add(&mut loss.rows, name, theirs.count().max(theirs.is_uncounted.into()));
        self.write(|txn| loss.note(txn))?;
        other.acknowledge_loss().map(drop)
    }

    /// This file is a backup that was `taken` then, and is being put to use. One of version 1 does not know that itself.
    pub fn note_restore(&self, taken: SystemTime) -> Result<()> {
        self.write(|txn| {
            let known = Losses::load(txn)?.unacknowledged.and_then(|loss| loss.backup_unix_ms);
            Loss { backup_unix_ms: known.or(Some(loss::unix_ms(taken))), ..Loss::default() }.note(txn)
        })
    }

    /// Looks for damage in about the next `max_bytes` of the file, and deals with any. Returns whether that has ended a
    /// pass over all of it. Writes carry on meanwhile.
    pub fn scrub(&self, max_bytes: u64) -> Result<bool> {
        let from = self.status.lock().scrubbed_to.clone();
        let next = self.scrub_from(&from, max_bytes).inspect_err(|error| self.fail(error));
        self.status.lock().scrubbed_to = next.clone().ok().flatten().unwrap_or_default();
        self.recover()?;
        Ok(matches!(next, Ok(None)))
    }

    /// Writes a snapshot to a new file at `path`, which can stand in for the store's own. Writes carry on meanwhile.
    pub fn backup(&self, path: &Path) -> Result<()> {
        self.backup_into(File::options().read(true).write(true).create(true).truncate(true).open(path)?)
    }

    /// Like [`backup`](Self::backup), into an empty `file` that need not have a name.
    pub fn backup_into(&self, file: File) -> Result<()> {
        self.begin_backup(file)?.finish()
    }

    /// Like [`backup_into`](Self::backup_into), for a caller that has more to put in the copy.
    pub fn begin_backup(&self, file: File) -> Result<Backup> {
        let database = self.database()?;
        let written = Backup::begin(&self.snapshot(&database)?, file);
        drop(database);
        // Any other failure is likely to be the new file's, and so does not count against this store.
        written.inspect_err(|error| {
            if matches!(error, Error::Damaged(_)) {
                self.fail(error);
            }
        })
    }

    fn closed(disk: impl Disk, format: Format) -> Self {
        let (state, writing, status, suspects) = Default::default();
        Self { disk: Box::new(disk), format, state, writing, status, suspects }
    }

    fn database(&self) -> Result<Arc<Database>> {
        let mut state = self.state.lock();
        if let Some(database) = &state.database {
            return Ok(database.clone());
        }
        if state.needs_salvage {
            self.disk.salvage()?;
            state.needs_salvage = false;
            self.suspects.lock().clear();
        }
        if let Some(backend) = self.disk.backend()? {
            inspection::before_opening(&Pages::locked(backend)?)?;
        }
        let database = Arc::new(distrusting(|| self.disk.open(&builder()))?);
        let txn = self.snapshot(&database)?;
        format::load(&txn)?.map_or(Ok(()), |stored| self.format.admit(&stored))?;
        if quarantine::has_vital_rows(&txn)? {
            return Err(Error::Damaged(
                "an earlier release went on without a counter or the sizes of the tables".into(),
            ));
        }
        let mut usage = load_usage(&txn)?;
        usage.estimate_missing(|table| txn.count_rows(table))?;
        let mut status = self.status.lock();
        (status.usage, status.openings) = (usage, status.openings + 1);
        Ok(state.database.insert(database).clone())
    }

    fn snapshot(&self, database: &Database) -> Result<ReadTxn<'_>> {
        Ok(ReadTxn { tables: Readable::new(distrusting(|| Ok(database.begin_read()?))?), suspects: &self.suspects })
    }

    fn scrub_from(&self, from: &Place, max_bytes: u64) -> Result<Option<Place>> {
        // Between two writes, the header names the very commit whose pages the snapshot keeps from being reused.
        let one_writer = self.writing.lock();
        let database = self.database()?;
        let _snapshot = self.snapshot(&database)?;
        let Some(pages) = self.disk.backend()?.map(Pages::unlocked).transpose()? else { return Ok(None) };
        let commit = Header::read(&pages)?.primary().ok_or_else(inspection::damaged_header)?;
        drop(one_writer);
        inspection::scrub(&pages, commit, from, max_bytes, &self.suspects)
    }

    /// After an I/O error redb refuses everything, so the database is closed here and opened by the next call.
    fn fail(&self, error: &Error) {
        let mut state = self.state.lock();
        state.needs_salvage |= matches!(error, Error::Damaged(_));
        let database = state.database.take();
        // Closing writes, and so can meet the same damage. There is nothing more to do about it.
        let _ = distrusting(|| {
            drop(database);
            Ok(())
        });
        drop(state);

        let mut status = self.status.lock();
        // A store that never opened is reported by whoever tried to open it.
        if status.failure.replace(error.clone()).is_none() && status.openings > 0 {
            tracing::error!(store = self.format.name, %error, "the store failed; it will be reopened");
        }
    }

    fn measure_disk(&self) {
        let measure = |free_bytes| DiskSpace { occupied_bytes: self.disk.occupied_bytes(), free_bytes };
        let disk_space = self.disk.free_bytes().map(measure);
        self.status.lock().disk_space = disk_space;
    }

    fn is_disk_low(&self) -> bool {
        self.disk_space().is_some_and(|space| space.free_bytes < RESERVE_BYTES)
    }

    /// An empty write reopens a store that has failed, and quarantines the damaged rows that reads have met.
    fn recover(&self) -> Result<()> {
        self.measure_disk();
        let failed = self.status.lock().failure.is_some();
        if failed || !self.suspects.lock().is_empty() {
            self.write(|_| Ok(()))?;
        }
        Ok(())
    }

    fn compact_if_mostly_empty(&self) -> Result<()> {
        let (used, file) = (self.used_bytes(), self.file_bytes());
        let floor = self.status.lock().compacted_bytes.max(4 * used + (8 << 20));
        if used <= MAX_COMPACTED_BYTES && file > floor {
            self.compact().inspect_err(|error| self.fail(error))?;
        }
        Ok(())
    }

    fn compact(&self) -> Result<()> {
        let _one_writer = self.writing.lock();
        let mut state = self.state.lock();
        // With a reader about, it waits for another time.
        if let Some(database) = state.database.as_mut().and_then(Arc::get_mut) {
            distrusting(|| Ok(database.compact(CompactionMode::Balanced)?))?;
            self.status.lock().compacted_bytes = self.disk.file_bytes();
        }
        Ok(())
    }
}
