//! Transactions over checksummed rows.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    ops::ControlFlow,
};

use bytes::Bytes as Value;
use parking_lot::Mutex;
use redb::{ReadableTable, ReadableTableMetadata, TableHandle};

use crate::{
    Error, Key, KeyRange, Result, Usage,
    counters::{self, COUNTERS},
    error::distrusting,
    format,
    open_tables::{Bytes, Lender, Readable, WritableRows},
    row,
};

/// The store's own tables.
pub(crate) const META: &str = "meta";
pub(crate) const QUARANTINE: &str = "quarantine";

/// Without one of their rows the store would go wrong in other tables, so damage to them has it salvaged.
pub(crate) const VITAL_TABLES: [&str; 2] = [META, COUNTERS.name()];

/// Rows that failed their checksum, by table and key, waiting for a write to move them to quarantine.
pub(crate) type Suspects = Mutex<BTreeMap<(String, Key), Vec<u8>>>;

/// The last value that each row was given, by table and key. `None` if it was removed.
type Journal = RefCell<BTreeMap<(String, Vec<u8>), Option<Value>>>;

/// Is handed a scan's rows, and says when it has had enough.
pub(crate) type Visitor<'a> = &'a mut dyn FnMut(Key, &[u8]) -> ControlFlow<()>;

const MAX_SUSPECTS: usize = 1024;
/// See [`WriteTxn::work`].
const WORK_PER_READ: u64 = 1;
const WORK_PER_WRITE: u64 = 4;
const BYTES_PER_WORK: usize = 256;

/// What both kinds of transaction can do. Most callers go through a [`Table`](crate::Table) or a [`Log`](crate::Log).
pub trait Read {
    /// The value under `key`.
    fn get(&self, table: &str, key: &Key) -> Result<Option<Vec<u8>>>;

    /// Visits the rows in `range` until `visit` breaks. `visit` must not use this table.
    fn scan(&self, table: &str, range: &KeyRange, visit: Visitor<'_>) -> Result<()>;

    /// The number that [`WriteTxn::next_number`] last gave under `name`, or that it will go on from.
    fn last_number(&self, name: &str) -> Result<u64>
    where
        Self: Sized,
    {
        counters::last_number(self, name)
    }
}

/// A snapshot. Keep it short: while it lives, no freed page is reused.
pub struct ReadTxn<'a> {
    pub(crate) tables: Readable,
    pub(crate) suspects: &'a Suspects,
}

/// Changes that commit together or not at all.
pub struct WriteTxn<'a> {
    tables: &'a dyn Lender,
    pub(crate) suspects: &'a Suspects,
    pub(crate) usage: RefCell<Usage>,
    journal: Option<&'a Journal>,
    work: Cell<u64>,
    commit_number: u64,
}

impl<'a> WriteTxn<'a> {
    pub(crate) fn new(
        tables: &'a dyn Lender,
        suspects: &'a Suspects,
        usage: Usage,
        journal: Option<&'a Journal>,
    ) -> Self {
        let commit_number = usage.commits + 1;
        Self { tables, suspects, commit_number, usage: RefCell::new(usage), journal, work: Cell::new(0) }
    }

    /// Stores `value` under `key`, in place of what was there.
    pub fn put(&self, table: &str, key: &Key, value: &[u8]) -> Result<()> {
        let names_format = table == META && *key == format::key();
        let key = key.as_bytes();
        self.note(table, key, Some(value));
        let row =
            if names_format { row::plain(key, value) } else { row::tagged(table, key, value, self.commit_number) };
        let replaced =
            self.in_table(table, |rows| Ok(rows.insert(key, &*row)?.map_or(0, |old| key.len() + old.value().len())))?;
        self.spend(WORK_PER_WRITE, row.len());
        if replaced != key.len() + row.len() {
            let mut usage = self.usage.borrow_mut();
            usage.remove_rows(table, replaced);
            usage.add_row(table, key.len() + row.len());
        }
        Ok(())
    }

    /// Removes the row under `key`, if there is one.
    pub fn remove(&self, table: &str, key: &Key) -> Result<()> {
        let key = key.as_bytes();
        self.note(table, key, None);
        let removed =
            self.in_table(table, |rows| Ok(rows.remove(key)?.map_or(0, |old| key.len() + old.value().len())))?;
        self.spend(WORK_PER_WRITE, removed);
        self.usage.borrow_mut().remove_rows(table, removed);
        Ok(())
    }

    /// Removes every row in `range`.
    pub fn remove_range(&self, table: &str, range: &KeyRange) -> Result<()> {
        let Some(bounds) = range.bounds() else { return Ok(()) };
        let mut removed = 0;
        self.in_table(table, |rows| {
            Ok(rows.retain_in(bounds, |key, value| {
                self.note(table, key, None);
                self.spend(WORK_PER_READ, value.len());
                removed += key.len() + value.len();
                false
            })?)
        })?;
        self.usage.borrow_mut().remove_rows(table, removed);
        Ok(())
    }

    /// The bytes in `table`, this transaction's changes included.
    pub fn table_bytes(&self, table: &str) -> u64 {
        self.usage.borrow().bytes(table)
    }

    /// The part of the file that all tables take, this transaction's changes included.
    pub fn footprint(&self) -> u64 {
        self.usage.borrow().total_footprint()
    }

    /// The size of every table, this transaction's changes included.
    pub fn usage(&self) -> Usage {
        self.usage.borrow().clone()
    }

    /// How much this transaction has done, in a unit that needs no clock: 1 for each row read, 4 for each written or
    /// removed, and 1 for every 256 bytes in them. A caller that stops at a budget keeps its transactions short.
    pub fn work(&self) -> u64 {
        self.work.get()
    }

    /// Counts `bytes` that the caller has handled itself, such as by decompressing a row, as [`work`](Self::work).
    pub fn add_work(&self, bytes: usize) {
        self.spend(0, bytes);
    }

    /// The names of the tables that have rows, the store's own left out.
    pub fn tables(&self) -> Vec<String> {
        self.usage.borrow().tables().filter(|table| is_callers(table)).map(str::to_owned).collect()
    }

    /// The next of 1, 2, 3… under `name`. After damage it may leap, but it never gives a number twice.
    pub fn next_number(&self, name: &str) -> Result<u64> {
        counters::next_number(self, name)
    }

    /// Has [`next_number`](Self::next_number) go on above `number`, unless it would anyway.
    pub fn skip_numbers_through(&self, name: &str, number: u64) -> Result<()> {
        COUNTERS.put(self, &Key::of(name), &self.last_number(name)?.max(number))
    }

    pub(crate) fn commit_number(&self) -> u64 {
        self.commit_number
    }

    /// The key of the next row, whether or not that is sound.
    pub(crate) fn key_after(&self, table: &str, key: &Key) -> Result<Option<Key>> {
        let after = key.clone().successor();
        self.in_table(table, |rows| {
            let next = rows.range(after.as_bytes()..)?.next().transpose()?;
            Ok(next.map(|(key, _)| key.value().into()))
        })
    }

    /// Has redb do `work` in a table.
    pub(crate) fn in_table<T>(&self, table: &str, work: impl FnOnce(&mut WritableRows<'_>) -> Result<T>) -> Result<T> {
        self.with_table(table, |rows| distrusting(|| work(rows)))
    }

    fn with_table<T>(&self, table: &str, work: impl FnOnce(&mut WritableRows<'_>) -> Result<T>) -> Result<T> {
        // A trait object takes neither a closure that is called once nor one that returns something.
        let (mut work, mut answer) = (Some(work), None);
        self.tables.lend(table, &mut |rows| answer = work.take().map(|work| work(rows)))?;
        // A lender that succeeds has made the call, so there always is an answer.
        answer.unwrap_or(Err(Error::Closed))
    }

    fn note(&self, table: &str, key: &[u8], value: Option<&[u8]>) {
        if let Some(journal) = self.journal {
            journal.borrow_mut().insert((table.into(), key.into()), value.map(Value::copy_from_slice));
        }
    }

    fn spend(&self, work: u64, bytes: usize) {
        self.work.set(self.work.get() + work + (bytes / BYTES_PER_WORK) as u64);
    }
}

impl Read for WriteTxn<'_> {
    fn get(&self, table: &str, key: &Key) -> Result<Option<Vec<u8>>> {
        let value = self.in_table(table, |rows| get(rows, table, key, self.suspects))?;
        self.spend(WORK_PER_READ, value.as_ref().map_or(0, Vec::len));
        Ok(value)
    }

    fn scan(&self, table: &str, range: &KeyRange, visit: Visitor<'_>) -> Result<()> {
        self.spend(WORK_PER_READ, 0);
        self.with_table(table, |rows| {
            scan(rows, table, range, self.suspects, &mut |key, value| {
                self.spend(WORK_PER_READ, value.len());
                visit(key, value)
            })
        })
    }
}

impl ReadTxn<'_> {
    /// The names of the tables, the store's own left out.
    pub fn tables(&self) -> Result<Vec<String>> {
        let names = || {
            Ok(self
                .tables
                .txn
                .list_tables()?
                .map(|table| table.name().to_owned())
                .filter(|it| is_callers(it))
                .collect())
        };
        distrusting(names)
    }

    pub(crate) fn count_rows(&self, table: &str) -> Result<u64> {
        self.tables.table(table)?.map_or(Ok(0), |rows| distrusting(|| Ok(rows.len()?)))
    }
}

impl Read for ReadTxn<'_> {
    fn get(&self, table: &str, key: &Key) -> Result<Option<Vec<u8>>> {
        self.tables.table(table)?.map_or(Ok(None), |rows| distrusting(|| get(&*rows, table, key, self.suspects)))
    }

    fn scan(&self, table: &str, range: &KeyRange, visit: Visitor<'_>) -> Result<()> {
        self.tables.table(table)?.map_or(Ok(()), |rows| scan(&*rows, table, range, self.suspects, visit))
    }
}

fn is_callers(table: &str) -> bool {
    ![META, QUARANTINE].contains(&table)
}

/// Notes a row that has failed its checksum.
pub(crate) fn suspect(table: &str, key: &[u8], row: &[u8], suspects: &Suspects) -> Result<()> {
    if VITAL_TABLES.contains(&table) {
        return Err(Error::Damaged(format!("a row of the table {table:?} fails its checksum")));
    }
    let mut suspects = suspects.lock();
    if suspects.len() < MAX_SUSPECTS {
        suspects.insert((table.to_owned(), key.into()), row.to_vec());
    }
    Ok(())
}

fn checked<'a>(table: &str, key: &[u8], row: &'a [u8], suspects: &Suspects) -> Result<Option<&'a [u8]>> {
    match row::verified(table, key, row) {
        Some(content) => Ok(Some(content.value)),
        None => suspect(table, key, row, suspects).map(|()| None),
    }
}

fn get(
    rows: &impl ReadableTable<Bytes, Bytes>,
    table: &str,
    key: &Key,
    suspects: &Suspects,
) -> Result<Option<Vec<u8>>> {
    let row = rows.get(key.as_bytes())?;
    let Some(row) = row else { return Ok(None) };
    Ok(checked(table, key.as_bytes(), row.value(), suspects)?.map(<[u8]>::to_vec))
}

fn scan(
    rows: &impl ReadableTable<Bytes, Bytes>,
    table: &str,
    range: &KeyRange,
    suspects: &Suspects,
    visit: Visitor<'_>,
) -> Result<()> {
    let Some(bounds) = range.bounds() else { return Ok(()) };
    let mut rows = distrusting(|| Ok(rows.range(bounds)?))?;
    // Only redb's part is distrusted: a panic in `visit` is a bug, and must not pass for damage.
    while let Some((key, row)) =
        distrusting(|| Ok(if range.reverse { rows.next_back() } else { rows.next() }.transpose()?))?
    {
        let (key, row) = distrusting(|| Ok((key.value(), row.value())))?;
        if checked(table, key, row, suspects)?.is_some_and(|value| visit(key.into(), value).is_break()) {
            break;
        }
    }
    Ok(())
}
