//! How a value is stored: with a checksum that also tells its table, and the number of the commit that wrote it.
//!
//! A row therefore says by itself where it belongs and how new it is, which salvage needs once the tree above it is gone.
//!
//! | Layout | Checksum, 4 bytes | Then |
//! |---|---|---|
//! | Tagged | CRC-32 of the key and all that follows, XOR the table's tag | The commit's number in 5 bytes, and the value |
//! | Plain | CRC-32 of the key and the value | The value |
//!
//! Version 1 of each format has only plain rows. Later ones write only the row that names the format that way, so that
//! every release can read it.

const CHECKSUM_BYTES: usize = 4;
const COMMIT_BYTES: usize = 5;

/// What a row's checksum differs by from that of its content. In a sound row, that tells its table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Tag(u32);

/// The content of a sound row.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Content<'a> {
    pub(crate) value: &'a [u8],
    /// It is 0 in a plain row.
    pub(crate) commit: u64,
}

impl Tag {
    pub(crate) const PLAIN: Self = Self(0);

    pub(crate) fn of_table(table: &str) -> Self {
        Self(crc32fast::hash(table.as_bytes()) | 1)
    }
}

pub(crate) fn tagged(table: &str, key: &[u8], value: &[u8], commit: u64) -> Vec<u8> {
    let commit = &commit.to_be_bytes()[size_of::<u64>() - COMMIT_BYTES..];
    let checksum = checksum(&[key, commit, value]) ^ Tag::of_table(table).0;
    [&checksum.to_be_bytes(), commit, value].concat()
}

pub(crate) fn plain(key: &[u8], value: &[u8]) -> Vec<u8> {
    [&checksum(&[key, value]).to_be_bytes(), value].concat()
}

/// The content of a row of `table`, if it is what was written there.
pub(crate) fn verified<'a>(table: &str, key: &[u8], row: &'a [u8]) -> Option<Content<'a>> {
    let (tag, content) = unverified(key, row)?;
    (tag == Tag::PLAIN || tag == Tag::of_table(table)).then_some(content)
}

/// Takes apart a row of an unknown table. It is sound only if the tag turns out to be a table's, or the plain one.
pub(crate) fn unverified<'a>(key: &[u8], row: &'a [u8]) -> Option<(Tag, Content<'a>)> {
    let (stored, rest) = row.split_first_chunk::<CHECKSUM_BYTES>()?;
    let tag = Tag(u32::from_be_bytes(*stored) ^ checksum(&[key, rest]));
    if tag == Tag::PLAIN {
        return Some((tag, Content { value: rest, commit: 0 }));
    }
    let (commit, value) = rest.split_first_chunk::<COMMIT_BYTES>()?;
    let commit = commit.iter().fold(0, |number, byte| number << 8 | u64::from(*byte));
    Some((tag, Content { value, commit }))
}

fn checksum(parts: &[&[u8]]) -> u32 {
    let mut crc = crc32fast::Hasher::new();
    parts.iter().for_each(|part| crc.update(part));
    crc.finalize()
}
