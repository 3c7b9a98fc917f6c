//! Copying a snapshot into a file of its own.

use std::{fs::File, ops::ControlFlow, time::SystemTime};

use redb::backends::FileBackend;

use crate::{KeyRange, Loss, Read, ReadTxn, Result, WriteTxn, database, loss, rebuild::Rebuild, transaction::META};

/// A copy of a snapshot, which is of no use until it is [finished](Self::finish).
pub struct Backup {
    rebuild: Rebuild,
    loss: Loss,
    last_commit: u64,
}

impl Backup {
    pub(crate) fn begin(source: &ReadTxn<'_>, file: File) -> Result<Self> {
        let mut rebuild = Rebuild::new(database::builder().create_with_backend(FileBackend::new(file))?);
        let mut loss = Loss { backup_unix_ms: Some(loss::unix_ms(SystemTime::now())), ..Loss::default() };
        for table in source.tables()?.into_iter().chain([META.into()]) {
            let (mut copied, mut outcome) = (0, Ok(()));
            source.scan(&table, &KeyRange::all(), &mut |key, value| {
                copied += 1;
                outcome = rebuild.write(|txn| txn.put(&table, &key, value));
                if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })?;
            outcome?;
            loss::add(&mut loss.rows, &table, source.count_rows(&table)?.saturating_sub(copied));
        }
        Ok(Self { rebuild, loss, last_commit: database::load_usage(source)?.commits })
    }

    /// Reads or changes the copy.
    pub fn write<T>(&mut self, change: impl FnOnce(&WriteTxn<'_>) -> Result<T>) -> Result<T> {
        self.rebuild.write(change)
    }

    /// The copy notes that it is a backup, so a store that is opened on it knows that it has lost what came later.
    pub fn finish(self) -> Result<()> {
        self.rebuild.finish(self.last_commit, |txn| self.loss.note(txn))
    }
}
