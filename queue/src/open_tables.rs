//! The tables that a transaction has open. To open one takes about as long as to find a row in it, so each is opened once.

use std::{cell::RefCell, sync::Arc};

use parking_lot::Mutex;
use redb::{ReadOnlyTable, TableDefinition, TableError, TableHandle};

use crate::{Result, error::distrusting};

pub(crate) type Bytes = &'static [u8];
pub(crate) type WritableRows<'a> = redb::Table<'a, Bytes, Bytes>;
pub(crate) type ReadableRows = ReadOnlyTable<Bytes, Bytes>;

/// Those of a write. They must be [closed](Self::close) before it ends.
pub(crate) struct Writable<'a> {
    txn: &'a redb::WriteTransaction,
    /// Those that are not in use just now, with the latest last.
    #[allow(clippy::vec_box, reason = "a table is large, and is moved at each use")]
    idle: RefCell<Vec<Box<WritableRows<'a>>>>,
}

/// What a [`WriteTxn`](crate::WriteTxn) sees of a [`Writable`]. It hides the tables' lifetime, which callers could not shorten.
pub(crate) trait Lender {
    /// Calls `borrower` with the table, which is made if there is none. It fails if the table is in use.
    fn lend(&self, table: &str, borrower: &mut dyn FnMut(&mut WritableRows<'_>)) -> Result<()>;
}

/// Those of a snapshot.
pub(crate) struct Readable {
    pub(crate) txn: redb::ReadTransaction,
    open: Mutex<Vec<Arc<ReadableRows>>>,
}

pub(crate) fn definition(table: &str) -> TableDefinition<'_, Bytes, Bytes> {
    TableDefinition::new(table)
}

impl<'a> Writable<'a> {
    pub(crate) fn new(txn: &'a redb::WriteTransaction) -> Self {
        Self { txn, idle: RefCell::default() }
    }

    pub(crate) fn close(self) -> Result<()> {
        self.close_each()
    }

    /// After a panic over a damaged page, closing each table panics too. Two of those in one drop would abort the process.
    fn close_each(&self) -> Result<()> {
        let close = |rows| {
            distrusting(|| {
                drop(rows);
                Ok(())
            })
        };
        let outcomes = Vec::from_iter(self.idle.take().into_iter().map(close));
        outcomes.into_iter().collect()
    }
}

impl Drop for Writable<'_> {
    fn drop(&mut self) {
        // A write that has not closed them has failed already.
        let _ = self.close_each();
    }
}

impl Lender for Writable<'_> {
    fn lend(&self, table: &str, borrower: &mut dyn FnMut(&mut WritableRows<'_>)) -> Result<()> {
        let place = self.idle.borrow().iter().rposition(|rows| rows.name() == table);
        let mut rows = match place {
            Some(place) => self.idle.borrow_mut().remove(place),
            None => Box::new(distrusting(|| Ok(self.txn.open_table(definition(table))?))?),
        };
        borrower(&mut rows);
        self.idle.borrow_mut().push(rows);
        Ok(())
    }
}

impl Readable {
    pub(crate) fn new(txn: redb::ReadTransaction) -> Self {
        Self { txn, open: Mutex::default() }
    }

    /// It is `None` if the table was never written.
    pub(crate) fn table(&self, table: &str) -> Result<Option<Arc<ReadableRows>>> {
        let mut open = self.open.lock();
        if let Some(rows) = open.iter().find(|rows| rows.name() == table) {
            return Ok(Some(rows.clone()));
        }
        let rows = distrusting(|| match self.txn.open_table(definition(table)) {
            Err(TableError::TableDoesNotExist(_)) => Ok(None),
            opened => Ok(Some(Arc::new(opened?))),
        })?;
        open.extend(rows.clone());
        Ok(rows)
    }
}
