//! Making a batch, checking its header, and opening its payload.

use bytes::Bytes;
use prost::Message;

use crate::{
    decoding,
    limits::{
        MAX_BATCH_BYTES, MAX_HEADER_BYTES, MAX_HEADER_COUNTS, MAX_LABELS, MAX_MESSAGES_PER_BATCH, MAX_NAME_BYTES,
        MAX_RECORDS_PER_BATCH, MAX_UNCOMPRESSED_BYTES,
    },
    v1::{Batch, BatchHeader, Compression, DropReason, Records},
};

/// The batch format that this release writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 1;

/// The length of a source id.
pub const SOURCE_BYTES: usize = 16;

/// Fields of `Records`.
const DICTIONARY_FIELD: u32 = 1;
const LAST_KNOWN_FIELD: u32 = 12;

/// The deepest that records nest: a crash, its ring row, a breadcrumb, its snapshot, a gauge.
const MAX_NESTING: u32 = 5;

/// What is wrong with a batch. Sending it again changes nothing.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BatchError {
    /// Something is over its limit.
    #[error("{what} is {size}, over the limit of {limit}")]
    TooLarge {
        /// What was measured.
        what: &'static str,
        /// Its size.
        size: u64,
        /// The most allowed.
        limit: u64,
    },
    /// It was written by a later release, in a way that this one would misread.
    #[error("the batch has format {0}, and this release reads up to {FORMAT_VERSION}")]
    NewerFormat(u32),
    /// It is not what it claims to be.
    #[error("{0}")]
    Undecodable(String),
}

impl BatchError {
    /// The reason under which the batch's records are counted as dropped.
    pub fn reason(&self) -> DropReason {
        match self {
            Self::TooLarge { .. } => DropReason::TooLarge,
            Self::NewerFormat(_) | Self::Undecodable(_) => DropReason::Undecodable,
        }
    }
}

impl Batch {
    /// Packs `records` under `header`, whose version, counts and uncompressed size it fills in.
    /// The payload is compressed as the header asks, unless that would not make it smaller.
    pub fn seal(source: Bytes, sequence: u64, mut header: BatchHeader, records: &Records) -> Self {
        let plain = records.encode_to_vec();
        header.format_version = FORMAT_VERSION;
        header.counts = records.counts();
        header.uncompressed_bytes = u32::try_from(plain.len()).unwrap_or(u32::MAX);

        let payload = compress(header.compression(), &plain).filter(|packed| packed.len() < plain.len());
        if payload.is_none() {
            header.set_compression(Compression::Unspecified);
        }
        Self { source, sequence, header: header.encode_to_vec().into(), payload: payload.unwrap_or(plain).into() }
    }

    /// What stands in for this batch once its payload is given up. `header` is its own.
    pub fn tombstone(&self, mut header: BatchHeader, reason: DropReason) -> Self {
        header.set_tombstone(reason);
        header.set_compression(Compression::Unspecified);
        header.uncompressed_bytes = 0;
        let header = header.encode_to_vec().into();
        Self { source: self.source.clone(), sequence: self.sequence, header, payload: Bytes::new() }
    }

    /// The same batch with `records` in place of those that it opens into. The kinds that this release does not know stay.
    pub fn with_known_records(&self, records: &Records) -> Result<Self, BatchError> {
        let mut header = self.read_header()?;
        let mut plain = records.encode_to_vec();
        for (number, content) in fields(&decompress(&header, &self.payload)?).filter(|(it, _)| *it > LAST_KNOWN_FIELD) {
            prost::encoding::bytes::encode(number, &content.to_vec(), &mut plain);
        }
        header.uncompressed_bytes = u32::try_from(plain.len()).unwrap_or(u32::MAX);
        header.set_compression(Compression::Lz4);
        let (header, payload) = (header.encode_to_vec().into(), lz4_flex::block::compress(&plain).into());
        Ok(Self { source: self.source.clone(), sequence: self.sequence, header, payload })
    }

    /// Decodes the header, and checks it and the batch's name against the limits.
    pub fn read_header(&self) -> Result<BatchHeader, BatchError> {
        if self.source.len() != SOURCE_BYTES {
            return Err(undecodable(format!("the source has {} bytes, not {SOURCE_BYTES}", self.source.len())));
        }
        if self.sequence == 0 || self.sequence == u64::MAX {
            return Err(undecodable(format!("{} is no sequence number; they count from 1", self.sequence)));
        }
        within("the header's size in bytes", self.header.len(), MAX_HEADER_BYTES)?;
        let header = BatchHeader::decode(self.header.clone())
            .map_err(|error| undecodable(format!("the header does not decode: {error}")))?;
        if header.format_version > FORMAT_VERSION {
            return Err(BatchError::NewerFormat(header.format_version));
        }

        let longest_list = header.counts.len().max(header.totals.len()).max(header.drops.len());
        within("the number of counts in the header", longest_list, MAX_HEADER_COUNTS)?;
        within("the item key's length", header.item_key.len(), MAX_NAME_BYTES)?;
        if let Some(server) = &header.server {
            within("the number of server labels", server.labels.len(), MAX_LABELS)?;
            let names = [&server.id, &server.name, &server.host, &server.build, &server.environment];
            let labels = server.labels.iter().flat_map(|(key, value)| [key, value]);
            let longest = names.into_iter().chain(labels).map(String::len).max().unwrap_or(0);
            within("the length of a server's id, name, host, build or label", longest, MAX_NAME_BYTES)?;
        }
        Ok(header)
    }

    /// Checks the payload against the limits without opening it. `header` is the batch's own.
    pub fn check_size(&self, header: &BatchHeader) -> Result<(), BatchError> {
        within("the batch's size in bytes", self.header.len() + self.payload.len(), MAX_BATCH_BYTES)?;
        within("the payload's uncompressed size", header.uncompressed_bytes as usize, MAX_UNCOMPRESSED_BYTES)?;
        let records = usize::try_from(header.record_count()).unwrap_or(usize::MAX);
        within("the number of records", records, MAX_RECORDS_PER_BATCH as usize)
    }

    /// Decompresses and decodes the payload. `header` is the batch's own.
    pub fn open(&self, header: &BatchHeader) -> Result<Records, BatchError> {
        self.check_size(header)?;
        Records::unpack(header, &self.payload)
    }
}

impl Records {
    /// Like [`Batch::open`], for a payload that was stored apart from its batch and has been checked before.
    pub fn unpack(header: &BatchHeader, payload: &Bytes) -> Result<Self, BatchError> {
        let plain = decompress(header, payload)?;
        // Every message takes two bytes or more.
        if plain.len() > 2 * MAX_RECORDS_PER_BATCH as usize {
            let outer = fields(&plain).filter(|(number, _)| *number != DICTIONARY_FIELD).count();
            within("the number of records", outer, MAX_RECORDS_PER_BATCH as usize)?;
            within("the number of messages", nested_messages(&plain, MAX_NESTING), MAX_MESSAGES_PER_BATCH)?;
        }
        decoding::records(&plain).map_err(|error| undecodable(format!("the payload does not decode: {error}")))
    }
}

impl BatchHeader {
    /// The number of records that the batch holds, or held before it became a tombstone.
    pub fn record_count(&self) -> u64 {
        self.counts.iter().fold(0, |sum, entry| sum.saturating_add(entry.count))
    }

    /// Whether the payload was given up.
    pub fn is_tombstone(&self) -> bool {
        self.tombstone != 0
    }
}

fn compress(compression: Compression, plain: &[u8]) -> Option<Vec<u8>> {
    match compression {
        Compression::Lz4 => Some(lz4_flex::block::compress(plain)),
        #[cfg(feature = "zstd")]
        Compression::Zstd => zstd::bulk::compress(plain, 3).ok(),
        _ => None,
    }
}

fn decompress(header: &BatchHeader, payload: &Bytes) -> Result<Bytes, BatchError> {
    let size = header.uncompressed_bytes as usize;
    let plain = match Compression::try_from(header.compression) {
        Ok(Compression::Unspecified) => return Ok(payload.clone()),
        Ok(Compression::Lz4) => lz4_flex::block::decompress(payload, size).map_err(|error| error.to_string()),
        #[cfg(feature = "zstd")]
        Ok(Compression::Zstd) => zstd::bulk::decompress(payload, size).map_err(|error| error.to_string()),
        _ => Err(format!("compression {} is unknown", header.compression)),
    };
    plain.map(Bytes::from).map_err(|cause| undecodable(format!("the payload does not decompress: {cause}")))
}

/// At least the number of messages inside `message`, found without decoding. A string or a packed list counts too.
fn nested_messages(message: &[u8], depth: u32) -> usize {
    if depth == 0 { 0 } else { fields(message).map(|(_, inner)| 1 + nested_messages(inner, depth - 1)).sum() }
}

/// The number and content of each length-delimited field, up to the first that is malformed.
fn fields(mut message: &[u8]) -> impl Iterator<Item = (u32, &[u8])> {
    use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};

    std::iter::from_fn(move || {
        loop {
            let (number, wire_type) = decode_key(&mut message).ok()?;
            if wire_type == WireType::LengthDelimited {
                let length = usize::try_from(decode_varint(&mut message).ok()?).ok()?;
                return Some((number, message.split_off(..length)?));
            }
            skip_field(wire_type, number, &mut message, DecodeContext::default()).ok()?;
        }
    })
}

fn within(what: &'static str, size: usize, limit: usize) -> Result<(), BatchError> {
    if size > limit {
        return Err(BatchError::TooLarge { what, size: size as u64, limit: limit as u64 });
    }
    Ok(())
}

fn undecodable(cause: String) -> BatchError {
    BatchError::Undecodable(cause)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::v1::Event;

    fn sealed(compression: Compression) -> (Batch, Records) {
        let event = Event { name: "a name that repeats".into(), ..Default::default() };
        let records = Records { events: vec![event; 50], ..Default::default() };
        let header = BatchHeader { compression: compression.into(), ..Default::default() };
        (Batch::seal(vec![1; SOURCE_BYTES].into(), 1, header, &records), records)
    }

    #[test]
    fn a_sealed_batch_opens() {
        for compression in [Compression::Unspecified, Compression::Lz4, Compression::Zstd] {
            let (batch, records) = sealed(compression);
            let header = batch.read_header().unwrap();
            assert_eq!(header.record_count(), 50);
            assert_eq!(batch.open(&header).unwrap(), records);
        }
    }

    #[test]
    fn a_payload_cannot_outgrow_its_declared_size() {
        let (batch, _) = sealed(Compression::Lz4);
        let header = BatchHeader { uncompressed_bytes: 100, ..batch.read_header().unwrap() };
        assert_eq!(batch.open(&header).unwrap_err().reason(), DropReason::Undecodable);
        let header = BatchHeader { uncompressed_bytes: u32::MAX, ..header };
        assert_eq!(batch.open(&header).unwrap_err().reason(), DropReason::TooLarge);
    }

    #[test]
    fn a_small_payload_cannot_stand_for_a_huge_one() {
        let open =
            |payload: Vec<u8>| Records::unpack(&BatchHeader::default(), &payload.into()).unwrap_err().to_string();
        let (empty_heartbeat, empty_ring_row) = ([0x22, 0], [0x72, 0]);
        assert!(open(empty_heartbeat.repeat(70_000)).starts_with("the number of records is 70000"));

        let mut crash = vec![0x52];
        prost::encode_length_delimiter(1_200_000, &mut crash).unwrap();
        crash.extend(empty_ring_row.repeat(600_000));
        assert!(open(crash).starts_with("the number of messages is 600001"));
    }

    #[test]
    fn a_tombstone_keeps_the_name_and_the_counts() {
        let (batch, _) = sealed(Compression::Lz4);
        let tombstone = batch.tombstone(batch.read_header().unwrap(), DropReason::SpoolFull);
        let header = tombstone.read_header().unwrap();
        assert_eq!((header.tombstone(), header.record_count()), (DropReason::SpoolFull, 50));
        assert_eq!((tombstone.sequence, tombstone.payload.len()), (1, 0));
    }

    #[test]
    fn other_records_take_the_place_of_every_known_kind_and_of_no_other() {
        let field = |number: u32| [(number as u8) << 3 | 2, 1, b'x'];
        assert!(Records::decode(&field(LAST_KNOWN_FIELD)[..]).is_err());
        assert_eq!(Records::decode(&field(LAST_KNOWN_FIELD + 1)[..]).unwrap(), Records::default());

        let (mut batch, _) = sealed(Compression::Unspecified);
        batch.payload = [&batch.payload[..], &field(LAST_KNOWN_FIELD + 1)].concat().into();
        let emptied = batch.with_known_records(&Records::default()).unwrap();
        assert_eq!(
            decompress(&emptied.read_header().unwrap(), &emptied.payload).unwrap()[..],
            field(LAST_KNOWN_FIELD + 1)
        );
    }

    #[test]
    fn a_newer_format_is_named() {
        let header = BatchHeader { format_version: 2, ..Default::default() }.encode_to_vec().into();
        let error = Batch { header, ..sealed(Compression::Lz4).0 }.read_header().unwrap_err();
        assert_eq!(error.to_string(), "the batch has format 2, and this release reads up to 1");
    }
}
