//! What an aggregator and the process that runs a statement say to one another.
//!
//! The aggregator sends an [`Order`]. The process then sends one [`Call`] after another, and each gets its reply, until one
//! is the outcome. Every message has its length in front, as four bytes. Both sides are the same program, so nothing here
//! needs to stay the same from release to release.

use arrow_array::RecordBatch;
use arrow_ipc::{reader::StreamReader, writer::StreamWriter};
use bytes::Bytes;
use matchspool_model::segments::{Segment, SegmentKind};
use matchspool_segments::{Error, Result};
use prost::{Enumeration, Message, Oneof};

use crate::catalog::Table;

/// A statement, and all that its process may use.
#[derive(Clone, PartialEq, Message)]
pub struct Order {
    /// The statement.
    #[prost(string, tag = "1")]
    pub sql: String,
    /// The form of the answer.
    #[prost(enumeration = "Format", tag = "2")]
    pub format: i32,
    /// See [`Location`](matchspool_segments::Location).
    #[prost(string, optional, tag = "3")]
    pub folder: Option<String>,
    /// Likewise.
    #[prost(string, optional, tag = "4")]
    pub bucket_url: Option<String>,
    /// The most that the process may allocate.
    #[prost(uint64, tag = "5")]
    pub max_memory_bytes: u64,
    /// The most rows in the answer.
    #[prost(uint64, tag = "6")]
    pub max_rows: u64,
    /// The most bytes in it.
    #[prost(uint64, tag = "7")]
    pub max_answer_bytes: u64,
}

/// The form of an answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Enumeration)]
pub enum Format {
    /// An object with `columns`, `types` and `rows`.
    Json = 0,
    /// A file.
    Parquet = 1,
}

/// What the process has to say.
#[derive(Clone, PartialEq, Message)]
pub struct Call {
    /// It is always set.
    #[prost(oneof = "Says", tags = "1, 2, 3, 4")]
    pub says: Option<Says>,
}

/// The kinds of [`Call`].
#[derive(Clone, PartialEq, Oneof)]
pub enum Says {
    /// It needs all records of this kind, and gets [`Parts`].
    #[prost(enumeration = "SegmentKind", tag = "1")]
    NeedsParts(i32),
    /// It needs some rows of a table that is in the store, and gets a [`Page`].
    #[prost(message, tag = "2")]
    NeedsPage(PageRequest),
    /// This is the answer.
    #[prost(bytes = "bytes", tag = "3")]
    Answer(Bytes),
    /// There is no answer.
    #[prost(message, tag = "4")]
    Failure(Failure),
}

/// All of a project's records of one kind, as one snapshot has them.
#[derive(Clone, PartialEq, Message)]
pub struct Parts {
    /// In no order.
    #[prost(message, repeated, tag = "1")]
    pub parts: Vec<Part>,
}

/// A segment, or rows of the store that have been made into one for the occasion.
#[derive(Clone, PartialEq, Message)]
pub struct Part {
    /// Its entry.
    #[prost(message, required, tag = "1")]
    pub segment: Segment,
    /// Its file, unless that is to be read from its home.
    #[prost(bytes = "bytes", optional, tag = "2")]
    pub content: Option<Bytes>,
    /// The players who have been erased, and may still be in the file.
    #[prost(string, repeated, tag = "3")]
    pub erased_ids: Vec<String>,
}

/// Which rows of a table are needed next.
#[derive(Clone, PartialEq, Message)]
pub struct PageRequest {
    /// The table.
    #[prost(enumeration = "Table", tag = "1")]
    pub table: i32,
    /// The names of the columns.
    #[prost(string, repeated, tag = "2")]
    pub columns: Vec<String>,
    /// Rows whose `time` is before this may be left out.
    #[prost(int64, tag = "3")]
    pub first_unix_us: i64,
    /// So may those whose `time` is after this.
    #[prost(int64, tag = "4")]
    pub last_unix_us: i64,
    /// The `next` of the page before. It is empty at first.
    #[prost(bytes = "vec", tag = "5")]
    pub from: Vec<u8>,
}

/// Some rows of a table.
#[derive(Clone, PartialEq, Message)]
pub struct Page {
    /// In Arrow's stream format.
    #[prost(bytes = "bytes", tag = "1")]
    rows: Bytes,
    /// Where the next page begins, unless this is the last.
    #[prost(bytes = "vec", optional, tag = "2")]
    pub next: Option<Vec<u8>>,
}

/// Why a statement has no answer.
#[derive(Clone, PartialEq, Message)]
pub struct Failure {
    /// Whose doing it is.
    #[prost(enumeration = "Cause", tag = "1")]
    pub cause: i32,
    /// A sentence for the statement's author.
    #[prost(string, tag = "2")]
    pub message: String,
    /// Where in the statement the mistake is, if that is known.
    #[prost(message, optional, tag = "3")]
    pub place: Option<TextPlace>,
    /// The path of a segment's file that seems to be missing or damaged.
    #[prost(string, optional, tag = "4")]
    pub suspect_path: Option<String>,
}

/// A place in a statement. Both count from 1, and the column counts characters.
#[derive(Clone, Copy, PartialEq, Eq, Message)]
#[allow(missing_docs, reason = "the names say all")]
pub struct TextPlace {
    #[prost(uint64, tag = "1")]
    pub line: u64,
    #[prost(uint64, tag = "2")]
    pub column: u64,
}

/// The kinds of [`Failure`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Enumeration)]
pub enum Cause {
    /// The statement is wrong, is forbidden, or has too large an answer.
    Statement = 0,
    /// It needs more memory than it may have.
    Memory = 1,
    /// A segment could not be read.
    Segments = 2,
}

impl Part {
    /// Whether its file is to be read from the object store.
    pub fn is_in_bucket(&self) -> bool {
        self.content.is_none() && self.segment.file.home().is_remote()
    }
}

impl Page {
    /// The page that has `rows`.
    pub fn new(rows: &RecordBatch, next: Option<Vec<u8>>) -> Result<Self> {
        let mut writer = StreamWriter::try_new(Vec::new(), rows.schema_ref())?;
        writer.write(rows)?;
        Ok(Self { rows: writer.into_inner()?.into(), next })
    }

    /// Its rows.
    pub fn rows(&self) -> Result<RecordBatch> {
        let rows = StreamReader::try_new(&self.rows[..], None)?.next().transpose()?;
        rows.ok_or_else(|| Error::Conversion("a page has no rows".into()))
    }
}

/// `message` as it is sent.
pub fn frame(message: &impl Message) -> Vec<u8> {
    let length = u32::try_from(message.encoded_len()).unwrap_or(u32::MAX);
    let mut framed = Vec::with_capacity(size_of::<u32>() + length as usize);
    framed.extend(length.to_be_bytes());
    // This fails only for a buffer that cannot grow.
    let _ = message.encode(&mut framed);
    framed
}
