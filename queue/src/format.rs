//! The row that says what a file holds.

use prost::Message;

use crate::{Error, Key, Read, Result, Table, WriteTxn, transaction::META};

const FORMAT: Table<StoredFormat> = Table::new(META);

/// What a file holds. A file of another kind, or of a later version, is refused.
#[derive(Debug, Clone, Copy)]
pub struct Format {
    /// Such as `collector queue`.
    pub name: &'static str,
    /// The version that this release writes.
    pub version: u32,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct StoredFormat {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(uint32, tag = "2")]
    version: u32,
}

pub(crate) fn key() -> Key {
    Key::of("format")
}

/// Whether a row of a damaged page is the one that names the format, in a table that is not its own. It is plain, so its
/// checksum would pass wherever a disk has written its page by mistake.
pub(crate) fn is_astray(table: &str, row_key: &[u8]) -> bool {
    table != META && row_key == key().as_bytes()
}

/// `None` in a file that no store has written to.
pub(crate) fn load(txn: &impl Read) -> Result<Option<StoredFormat>> {
    FORMAT.get(txn, &key())
}

impl Format {
    /// Refuses a file that this release may not touch.
    pub(crate) fn admit(self, stored: &StoredFormat) -> Result<()> {
        let Self { name, version } = self;
        if stored.name != name {
            return Err(Error::Format(format!("it holds the format \"{}\", not \"{name}\"", stored.name)));
        }
        if stored.version > version {
            return Err(Error::Format(format!(
                "it has {name} format {}, from a newer release; this release reads up to {version}",
                stored.version
            )));
        }
        Ok(())
    }

    pub(crate) fn save(self, txn: &WriteTxn<'_>) -> Result<()> {
        FORMAT.put(txn, &key(), &StoredFormat { name: self.name.into(), version: self.version })
    }
}
