//! Filling a new file with the rows of another, for a backup or a salvage.

use redb::{Database, WriteTransaction};

use crate::{Result, Usage, WriteTxn, database, open_tables::Writable, transaction::Suspects};

/// Rows are stored in transactions of about this much [work](WriteTxn::work), which bounds memory.
const WORK_PER_TRANSACTION: u64 = 64_000;

pub(crate) struct Rebuild {
    /// It comes first, to be dropped before its database.
    txn: Option<WriteTransaction>,
    database: Database,
    usage: Usage,
    work: u64,
}

impl Rebuild {
    pub(crate) fn new(database: Database) -> Self {
        Self { txn: None, database, usage: Usage::default(), work: 0 }
    }

    /// Makes a change, which sees all the earlier ones.
    pub(crate) fn write<T>(&mut self, change: impl FnOnce(&WriteTxn<'_>) -> Result<T>) -> Result<T> {
        let (txn, suspects) = (self.transaction()?, Suspects::default());
        let tables = Writable::new(&txn);
        let writing = WriteTxn::new(&tables, &suspects, std::mem::take(&mut self.usage), None);
        let answer = change(&writing)?;
        (self.usage, self.work) = (writing.usage.take(), self.work + writing.work());
        tables.close()?;
        if self.work < WORK_PER_TRANSACTION {
            self.txn = Some(txn);
        } else {
            self.work = 0;
            txn.commit()?;
        }
        Ok(answer)
    }

    /// Makes a last change, in a commit with a higher number than `last_commit` of the other file, and closes this one.
    pub(crate) fn finish<T>(mut self, last_commit: u64, change: impl FnOnce(&WriteTxn<'_>) -> Result<T>) -> Result<T> {
        self.usage.commits = self.usage.commits.max(last_commit);
        let answer = database::transact(self.transaction()?, &mut self.usage, &Suspects::default(), change)?;
        self.database.close()?;
        Ok(answer)
    }

    fn transaction(&mut self) -> Result<WriteTransaction> {
        self.txn.take().map_or_else(|| Ok(self.database.begin_write()?), Ok)
    }
}
