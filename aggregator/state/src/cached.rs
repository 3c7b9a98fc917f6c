//! Rows that one transaction changes many times and writes once.

use std::collections::{BTreeMap, btree_map::Entry};

use matchspool_queue::{Key, Read, Result, Table, WriteTxn};
use prost::Message;

pub(crate) struct Cached<V> {
    table: Table<V>,
    /// Each row, and whether it was changed.
    rows: BTreeMap<Key, (V, bool)>,
}

impl<V: Message + Default> Cached<V> {
    pub(crate) fn new(table: Table<V>) -> Self {
        Self { table, rows: BTreeMap::new() }
    }

    /// The row under `key`, or the default.
    pub(crate) fn get(&mut self, txn: &impl Read, key: Key) -> Result<&V> {
        Ok(&self.load(txn, key)?.0)
    }

    /// The row under `key`, if it has been read already.
    pub(crate) fn peek(&self, key: &Key) -> Option<&V> {
        self.rows.get(key).map(|(row, _)| row)
    }

    /// The row under `key`, or the default, to be written by [`save`](Self::save).
    pub(crate) fn change(&mut self, txn: &impl Read, key: Key) -> Result<&mut V> {
        let (row, changed) = self.load(txn, key)?;
        *changed = true;
        Ok(row)
    }

    /// Writes the rows that were changed, and forgets all.
    pub(crate) fn save(&mut self, txn: &WriteTxn<'_>) -> Result<()> {
        for (key, (row, is_changed)) in std::mem::take(&mut self.rows) {
            if is_changed {
                self.table.put(txn, &key, &row)?;
            }
        }
        Ok(())
    }

    fn load(&mut self, txn: &impl Read, key: Key) -> Result<&mut (V, bool)> {
        Ok(match self.rows.entry(key) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let row = self.table.get(txn, entry.key())?.unwrap_or_default();
                entry.insert((row, false))
            }
        })
    }
}
