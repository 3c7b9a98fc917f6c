//! One row's change, in a form that can travel to another store.

use bytes::Bytes;

use crate::{Key, Result, WriteTxn};

/// A row that was stored or removed.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Change {
    /// The table's name.
    #[prost(string, tag = "1")]
    pub table: String,
    /// The row's key.
    #[prost(bytes = "vec", tag = "2")]
    pub key: Vec<u8>,
    /// `None` removes the row.
    #[prost(bytes = "bytes", optional, tag = "3")]
    pub value: Option<Bytes>,
}

impl Change {
    /// The change that stores `value` under `key`.
    pub fn put(table: &str, key: &Key, value: &[u8]) -> Self {
        Self { table: table.into(), key: key.as_bytes().into(), value: Some(Bytes::copy_from_slice(value)) }
    }
}

impl WriteTxn<'_> {
    /// Makes `change`.
    pub fn apply(&self, change: &Change) -> Result<()> {
        let key = change.key[..].into();
        match &change.value {
            Some(value) => self.put(&change.table, &key, value),
            None => self.remove(&change.table, &key),
        }
    }
}
