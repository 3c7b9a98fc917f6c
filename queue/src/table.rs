//! Tables whose values are protobuf messages, and so can gain fields without a migration.

use std::{marker::PhantomData, ops::ControlFlow};

use prost::Message;

use crate::{Key, KeyRange, Read, Result, WriteTxn};

/// The name and value type of a table.
#[derive(Debug)]
pub struct Table<V> {
    name: &'static str,
    value: PhantomData<fn() -> V>,
}

impl<V: Message + Default> Table<V> {
    /// The table is made by its first write.
    pub const fn new(name: &'static str) -> Self {
        Self { name, value: PhantomData }
    }

    /// Its name in the store.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The value under `key`.
    pub fn get(&self, txn: &impl Read, key: &Key) -> Result<Option<V>> {
        Ok(txn.get(self.name, key)?.and_then(|value| self.decode(&value)))
    }

    /// Stores `value` under `key`.
    pub fn put(&self, txn: &WriteTxn<'_>, key: &Key, value: &V) -> Result<()> {
        txn.put(self.name, key, &value.encode_to_vec())
    }

    /// Stores `value`, unless there is a row under `key`.
    pub fn put_if_absent(&self, txn: &WriteTxn<'_>, key: &Key, value: &V) -> Result<()> {
        if self.get(txn, key)?.is_none() { self.put(txn, key, value) } else { Ok(()) }
    }

    /// Changes the value under `key`, starting from the default if there is none.
    pub fn update<T>(&self, txn: &WriteTxn<'_>, key: &Key, change: impl FnOnce(&mut V) -> T) -> Result<T> {
        let mut value = self.get(txn, key)?.unwrap_or_default();
        let answer = change(&mut value);
        self.put(txn, key, &value)?;
        Ok(answer)
    }

    /// Removes the row under `key`, if there is one.
    pub fn remove(&self, txn: &WriteTxn<'_>, key: &Key) -> Result<()> {
        txn.remove(self.name, key)
    }

    /// Removes every row in `range`.
    pub fn remove_range(&self, txn: &WriteTxn<'_>, range: &KeyRange) -> Result<()> {
        txn.remove_range(self.name, range)
    }

    /// Visits the rows in `range` until `visit` breaks. `visit` must not use this table.
    pub fn scan(
        &self,
        txn: &impl Read,
        range: &KeyRange,
        mut visit: impl FnMut(Key, V) -> ControlFlow<()>,
    ) -> Result<()> {
        txn.scan(self.name, range, &mut |key, value| {
            self.decode(value).map_or(ControlFlow::Continue(()), |value| visit(key, value))
        })
    }

    /// The first `limit` rows in `range`.
    pub fn list(&self, txn: &impl Read, range: &KeyRange, limit: usize) -> Result<Vec<(Key, V)>> {
        let mut rows = Vec::new();
        if limit > 0 {
            self.scan(txn, range, |key, value| {
                rows.push((key, value));
                if rows.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })?;
        }
        Ok(rows)
    }

    /// The first row in `range`.
    pub fn first(&self, txn: &impl Read, range: &KeyRange) -> Result<Option<(Key, V)>> {
        Ok(self.list(txn, range, 1)?.pop())
    }

    fn decode(&self, value: &[u8]) -> Option<V> {
        V::decode(value).inspect_err(|error| tracing::error!(table = self.name, %error, "a row does not decode")).ok()
    }
}
