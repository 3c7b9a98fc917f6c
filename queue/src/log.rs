//! An append-only log with named cursors.
//!
//! Entries are numbered from 0 and packed into rows, each keyed by the offset of its first entry. A row is deleted
//! once every cursor has passed it. A reader that others must wait for saves its cursor before they move.

use std::{collections::VecDeque, ops::ControlFlow};

use bytes::Bytes;
use prost::Message;

use crate::{Key, KeyRange, ROW_BYTES, Read, Result, Store, Table, WriteTxn, pages::PAGE_BYTES};

const TABLE_PREFIX: &str = "log/";
pub(crate) const ENDS: Table<u64> = Table::new("log_ends");
const CURSORS: Table<u64> = Table::new("log_cursors");

/// Damage costs a whole row. So a row takes only the smallest page that holds this many entries, and fills that.
const ENTRIES_PER_PAGE: usize = 8;

/// What a page needs for its one row, besides the entries.
const PAGE_OVERHEAD_BYTES: usize = 32;

/// The name of a log in a [`Store`]. The log is made by its first append.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Log {
    table: String,
}

/// A stretch of a log.
#[derive(Debug, Default)]
pub struct Entries {
    /// Each entry with its offset. The offsets skip what was damaged.
    pub entries: Vec<(u64, Bytes)>,
    /// Where the next read starts.
    pub next: u64,
    /// Whether the log goes on after `next`.
    pub more: bool,
}

#[derive(Clone, PartialEq, Message)]
struct Row {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    entries: Vec<Bytes>,
}

impl Log {
    /// The log called `name`.
    pub fn new(name: &str) -> Self {
        Self { table: format!("{TABLE_PREFIX}{name}") }
    }

    /// The logs of `store` that hold entries.
    pub fn all(store: &Store) -> Vec<Self> {
        store.tables().iter().filter_map(|table| Self::of_table(table)).collect()
    }

    /// The name that it was given.
    pub fn name(&self) -> &str {
        &self.table[TABLE_PREFIX.len()..]
    }

    /// The table that holds its entries, for [`Store::table_bytes`] and [`WriteTxn::table_bytes`].
    pub fn table(&self) -> &str {
        &self.table
    }

    /// Adds entries at the end.
    pub fn append(&self, txn: &WriteTxn<'_>, entries: impl IntoIterator<Item = Bytes>) -> Result<()> {
        let mut end = self.end(txn)?;
        let mut entries: VecDeque<Bytes> = entries.into_iter().collect();
        while !entries.is_empty() {
            let first_bytes: usize = entries.iter().take(ENTRIES_PER_PAGE).map(framed).sum();
            let page_bytes = (first_bytes + PAGE_OVERHEAD_BYTES).next_power_of_two().max(PAGE_BYTES);
            let max_bytes = (page_bytes - PAGE_OVERHEAD_BYTES).min(ROW_BYTES);
            let (mut row, mut bytes) = (Row::default(), 0);
            while let Some(entry) = entries.pop_front_if(|entry| bytes == 0 || bytes + framed(entry) <= max_bytes) {
                bytes += framed(&entry);
                row.entries.push(entry);
            }
            txn.put(&self.table, &row_key(end), &row.encode_to_vec())?;
            end += row.entries.len() as u64;
        }
        ENDS.put(txn, &self.key(), &end)
    }

    /// The offset that the next entry will get.
    pub fn end(&self, txn: &impl Read) -> Result<u64> {
        // Without that row the log is new, or its end was damaged.
        ENDS.get(txn, &self.key())?.map_or_else(|| self.lowest_possible_end(txn), Ok)
    }

    /// Reads from offset `from` until the entries add up to `max_bytes` or more.
    pub fn read(&self, txn: &impl Read, from: u64, max_bytes: usize) -> Result<Entries> {
        let end = self.end(txn)?;
        let mut read = Entries { next: end, ..Entries::default() };
        let mut bytes = 0;
        let range = KeyRange::all().from(row_key(self.row_holding(txn, from)?));
        txn.scan(&self.table, &range, &mut |key, row| {
            for (offset, entry) in (key.parts().number()..).zip(unpack(row)).filter(|(offset, _)| *offset >= from) {
                bytes += framed(&entry);
                read.entries.push((offset, entry));
                if bytes >= max_bytes {
                    read.next = offset + 1;
                    return ControlFlow::Break(());
                }
            }
            ControlFlow::Continue(())
        })?;
        read.more = read.next < end;
        Ok(read)
    }

    /// The offset of the first entry that `cursor` has not passed.
    pub fn position(&self, txn: &impl Read, cursor: &str) -> Result<u64> {
        Ok(CURSORS.get(txn, &self.key().text(cursor))?.unwrap_or(0))
    }

    /// Moves `cursor` forward to `offset`, never back, and deletes the rows that all cursors have passed.
    pub fn advance(&self, txn: &WriteTxn<'_>, cursor: &str, offset: u64) -> Result<()> {
        let end = self.end(txn)?;
        CURSORS.update(txn, &self.key().text(cursor), |position| *position = offset.min(end).max(*position))?;
        let slowest = self.cursors(txn)?.min().unwrap_or(0);
        let keep_from = if slowest >= end { end } else { self.row_holding(txn, slowest)? };
        txn.remove_range(&self.table, &KeyRange::all().before(row_key(keep_from)))
    }

    /// Replaces each entry with what `change` returns for it, if anything. Offsets stay as they are.
    pub fn rewrite(&self, txn: &WriteTxn<'_>, mut change: impl FnMut(&Bytes) -> Option<Bytes>) -> Result<()> {
        let mut changed = Vec::new();
        txn.scan(&self.table, &KeyRange::all(), &mut |key, row| {
            let before = unpack(row);
            let entries: Vec<Bytes> =
                before.iter().map(|entry| change(entry).unwrap_or_else(|| entry.clone())).collect();
            if entries != before {
                changed.push((key, Row { entries }));
            }
            ControlFlow::Continue(())
        })?;
        changed.iter().try_for_each(|(key, row)| txn.put(&self.table, key, &row.encode_to_vec()))
    }

    pub(crate) fn of_table(table: &str) -> Option<Self> {
        table.starts_with(TABLE_PREFIX).then(|| Self { table: table.into() })
    }

    /// Puts right an end that a salvage has found in an earlier version.
    pub(crate) fn mend_end(&self, txn: &WriteTxn<'_>) -> Result<()> {
        ENDS.put(txn, &self.key(), &self.end(txn)?.max(self.lowest_possible_end(txn)?))
    }

    /// How many of the entries that some cursor has yet to pass are not there. It reads the whole log.
    pub(crate) fn missing_entries(&self, txn: &impl Read) -> Result<u64> {
        let (slowest, mut present) = (self.cursors(txn)?.min().unwrap_or(0), 0);
        txn.scan(&self.table, &KeyRange::all(), &mut |key, row| {
            let start = key.parts().number();
            present += start.saturating_add(unpack(row).len() as u64).saturating_sub(start.max(slowest));
            ControlFlow::Continue(())
        })?;
        Ok(self.end(txn)?.saturating_sub(slowest).saturating_sub(present))
    }

    /// How many entries a row that cannot be read had, going by where the next row starts.
    pub(crate) fn entries_in_row(&self, txn: &WriteTxn<'_>, key: &Key) -> Result<u64> {
        let next_start = match txn.key_after(&self.table, key)? {
            Some(next) => next.parts().number(),
            None => self.end(txn)?,
        };
        Ok(next_start.saturating_sub(key.parts().number()))
    }

    /// Offsets must not go back, or cursors would skip new entries and rows would be overwritten.
    fn lowest_possible_end(&self, txn: &impl Read) -> Result<u64> {
        let mut end = self.cursors(txn)?.max().unwrap_or(0);
        txn.scan(&self.table, &KeyRange::all().reversed(), &mut |key, row| {
            end = end.max(key.parts().number().saturating_add(unpack(row).len() as u64));
            ControlFlow::Break(())
        })?;
        Ok(end)
    }

    fn key(&self) -> Key {
        Key::of(self.name())
    }

    fn cursors(&self, txn: &impl Read) -> Result<impl Iterator<Item = u64>> {
        Ok(CURSORS.list(txn, &KeyRange::under(&self.key()), usize::MAX)?.into_iter().map(|(_, position)| position))
    }

    /// The first offset of the last row that starts at or before `offset`.
    fn row_holding(&self, txn: &impl Read, offset: u64) -> Result<u64> {
        let mut start = 0;
        txn.scan(&self.table, &KeyRange::all().before(row_key(offset.saturating_add(1))).reversed(), &mut |key, _| {
            start = key.parts().number();
            ControlFlow::Break(())
        })?;
        Ok(start)
    }
}

/// The entries in a row of an unknown table, if it has the shape of a log's.
pub(crate) fn entries_of_row(key: &[u8], value: &[u8]) -> Option<Vec<Bytes>> {
    let row = Row { entries: unpack(value) };
    (key.len() == size_of::<u64>() && !row.entries.is_empty() && row.encoded_len() == value.len())
        .then_some(row.entries)
}

fn row_key(offset: u64) -> Key {
    Key::default().number(offset)
}

/// The room that an entry takes in a row, at most.
fn framed(entry: &Bytes) -> usize {
    entry.len() + 4
}

fn unpack(row: &[u8]) -> Vec<Bytes> {
    // The row has passed its checksum, so it is what `append` encoded.
    Row::decode(Bytes::copy_from_slice(row)).unwrap_or_default().entries
}
