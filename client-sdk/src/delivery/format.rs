//! The format of a spool file. Numbers are little-endian.
//!
//! ```text
//! file    "MSPLSPOL" | version (4 bytes) | entries
//! entry   "MSPB" | head length (4) | payload length (4) | CRC-32 of the head (4) | CRC-32 of the payload (4) |
//!         head: a `Batch` without its payload | payload
//! ```
//!
//! With a checksum each, a damaged payload still leaves a tombstone, and the marker finds the entry after any damage.

use bytes::Bytes;
use matchspool_proto::{
    limits::MAX_HEADER_BYTES,
    v1::{Batch, DropReason},
};
use prost::Message;

use crate::error::FormatError;

const MAGIC: &[u8; 8] = b"MSPLSPOL";
const VERSION: u32 = 1;
const MARKER: &[u8; 4] = b"MSPB";
const FRAMING_BYTES: usize = 20;

/// What could be read of a spool file.
#[derive(Debug, Default, PartialEq)]
pub struct SpoolFile {
    /// In order. One whose payload was damaged has become a tombstone.
    pub batches: Vec<Batch>,
    /// Some of the bytes were not as they were written.
    pub damaged: bool,
}

/// A whole file that holds `batches`.
pub fn encode_spool_file(batches: &[Batch]) -> Vec<u8> {
    [MAGIC.as_slice(), &VERSION.to_le_bytes(), &encode_entries(batches)].concat()
}

/// Reads whatever is whole in a spool file.
pub fn parse_spool_file(bytes: &[u8]) -> Result<SpoolFile, FormatError> {
    let mut file = SpoolFile::default();
    let mut rest = match bytes.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk) {
        Some((&version, _)) if u32::from_le_bytes(version) > VERSION => {
            return Err(FormatError::Newer { found: u32::from_le_bytes(version).into(), known: VERSION.into() });
        }
        Some((_, entries)) => entries,
        None => bytes,
    };

    while let Some((_, after_first)) = rest.split_first() {
        rest = read_entry(rest, &mut file).unwrap_or_else(|| {
            file.damaged = true;
            after_first
        });
    }
    Ok(file)
}

pub(super) fn encode_entries(batches: &[Batch]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(batches.iter().map(entry_bytes).sum());
    for batch in batches {
        let (head, payload) = (head_of(batch).encode_to_vec(), &batch.payload);
        let numbers = [head.len() as u32, payload.len() as u32, crc32fast::hash(&head), crc32fast::hash(payload)];
        for part in [MARKER, numbers.map(u32::to_le_bytes).as_flattened(), &head, payload] {
            bytes.extend_from_slice(part);
        }
    }
    bytes
}

pub(super) fn entry_bytes(batch: &Batch) -> usize {
    FRAMING_BYTES + head_of(batch).encoded_len() + batch.payload.len()
}

fn head_of(batch: &Batch) -> Batch {
    Batch { payload: Bytes::new(), ..batch.clone() }
}

/// Adds the entry at the start of `bytes` to `file`, and returns where to go on.
fn read_entry<'a>(bytes: &'a [u8], file: &mut SpoolFile) -> Option<&'a [u8]> {
    let (numbers, rest) = bytes.strip_prefix(MARKER)?.split_first_chunk::<16>()?;
    let [head_length, payload_length, head_crc, payload_crc] =
        numbers.as_chunks().0.first_chunk::<4>()?.map(u32::from_le_bytes);
    let (head, rest) = rest.split_at_checked(head_length as usize)?;
    if head.len() > MAX_HEADER_BYTES + 64 || crc32fast::hash(head) != head_crc {
        return None;
    }
    let batch = Batch::decode(head).ok()?;
    let header = batch.read_header().ok()?;

    match rest.split_at_checked(payload_length as usize) {
        Some((payload, rest)) if crc32fast::hash(payload) == payload_crc => {
            file.batches.push(Batch { payload: Bytes::copy_from_slice(payload), ..batch });
            Some(rest)
        }
        _ => {
            file.batches.push(batch.tombstone(header, DropReason::Damaged));
            file.damaged = true;
            Some(rest)
        }
    }
}
