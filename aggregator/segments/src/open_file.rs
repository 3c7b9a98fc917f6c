//! Reading some columns of some rows of a file.

use std::{
    ops::Range,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, OnceLock},
};

use arrow_array::RecordBatch;
use arrow_schema::{DataType, FieldRef, Schema, SchemaRef};
use bytes::Bytes;
use matchspool_model::segments::SegmentFile;
use parquet::{
    DecodeResult,
    arrow::{
        ProjectionMask,
        arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, RowSelection},
        push_decoder::ParquetPushDecoderBuilder,
    },
    file::{
        metadata::{PageIndexPolicy, ParquetMetaData, ParquetMetaDataPushDecoder},
        statistics::Statistics,
    },
};

use crate::{Error, FORMAT_VERSION, Result, Storage, VERSION_KEY};

/// A file up to this size is fetched whole when it is opened. Of a larger one so much is, which nearly always has the footer.
const SMALL_FILE_BYTES: u64 = 256 << 10;
const FOOTER_GUESS_BYTES: u64 = 64 << 10;

const ROWS_PER_BATCH: usize = 8192;

/// The form in which columns of text are read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Texts {
    /// Each different text once, and a key for each row. It is the cheapest to search and to write again.
    Dictionaries,
    /// What SQL works on.
    Views,
}

/// Which rows of a group are read.
#[derive(Debug, Clone, Copy)]
pub enum Rows<'a> {
    /// All from this one on.
    From(usize),
    /// These, which are in rising order.
    Only(&'a [usize]),
}

/// A file whose footer has been read. Its rows are in groups.
#[derive(Debug)]
pub struct OpenFile {
    source: Source,
    metadata: ArrowReaderMetadata,
    /// The same for each of [`Texts`], once it has been needed.
    with_texts: [OnceLock<ArrowReaderMetadata>; 2],
}

#[derive(Debug)]
struct Source {
    path: String,
    /// `None` if the tail is all of the file.
    storage: Option<Arc<dyn Storage>>,
    /// The file's last bytes, and where they start.
    tail: Bytes,
    tail_start: u64,
}

impl Texts {
    /// The type of such a column.
    pub fn data_type(self) -> DataType {
        match self {
            Self::Dictionaries => DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8)),
            Self::Views => DataType::Utf8View,
        }
    }
}

impl OpenFile {
    /// The file with this `content`. Errors call it by `path`.
    pub fn in_memory(path: &str, content: Bytes) -> Result<Self> {
        Self::new(Source { path: path.into(), storage: None, tail: content, tail_start: 0 })
    }

    pub(crate) fn in_storage(storage: Arc<dyn Storage>, file: &SegmentFile) -> Result<Self> {
        let mut source =
            Source { path: file.path.clone(), storage: Some(storage), tail: Bytes::new(), tail_start: file.bytes };
        let is_small = file.bytes <= SMALL_FILE_BYTES;
        let tail_start = if is_small { 0 } else { file.bytes - FOOTER_GUESS_BYTES };
        let tail = source.read(std::slice::from_ref(&(tail_start..file.bytes)))?.pop().unwrap_or_default();
        if is_small {
            return Self::in_memory(&file.path, crate::check(file, tail)?);
        }
        (source.tail, source.tail_start) = (tail, tail_start);
        let mut open = Self::new(source)?;
        (open.source.tail, open.source.tail_start) = (Bytes::new(), file.bytes);
        Ok(open)
    }

    /// Whether reading it takes no further request.
    pub fn is_in_memory(&self) -> bool {
        self.source.storage.is_none()
    }

    /// Its columns, as they are read with `texts`.
    pub fn schema(&self, texts: Texts) -> Result<SchemaRef> {
        Ok(self.metadata_for(texts)?.schema().clone())
    }

    /// How many rows each group has.
    pub fn group_sizes(&self) -> impl Iterator<Item = usize> {
        self.footer().row_groups().iter().map(|group| usize::try_from(group.num_rows()).unwrap_or(0))
    }

    /// The lowest and the highest value that a column of times or of whole numbers can have in one group.
    pub fn bounds(&self, group: usize, column: &str) -> (i64, i64) {
        let chunks = self.footer().row_groups().get(group).map(|group| group.columns()).unwrap_or_default();
        match chunks.iter().find(|chunk| chunk.column_path().parts() == [column]).and_then(|chunk| chunk.statistics()) {
            Some(Statistics::Int64(known)) => {
                (known.min_opt().copied().unwrap_or(i64::MIN), known.max_opt().copied().unwrap_or(i64::MAX))
            }
            _ => (i64::MIN, i64::MAX),
        }
    }

    /// Reads `rows` of one group, with those of the file's columns that are `wanted`.
    pub fn read(
        self: &Arc<Self>,
        group: usize,
        rows: Rows<'_>,
        texts: Texts,
        wanted: &dyn Fn(&FieldRef) -> bool,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + Send + use<>> {
        let size = self.group_sizes().nth(group).unwrap_or(0);
        let metadata = self.metadata_for(texts)?;
        let columns = metadata.schema().fields().iter().enumerate().filter(|(_, field)| wanted(field));
        let columns = ProjectionMask::roots(metadata.parquet_schema(), columns.map(|(index, _)| index));
        let mut builder = ParquetPushDecoderBuilder::new_with_metadata(metadata)
            .with_row_groups(vec![group])
            .with_projection(columns)
            .with_batch_size(ROWS_PER_BATCH);
        let ranges: Option<Vec<Range<usize>>> = match rows {
            Rows::From(0) => None,
            Rows::From(first) => Some(std::iter::once(first.min(size)..size).collect()),
            Rows::Only(rows) => Some(rows.iter().map(|row| *row..row + 1).collect()),
        };
        if let Some(ranges) = ranges {
            builder = builder.with_row_selection(RowSelection::from_consecutive_ranges(ranges.into_iter(), size));
        }

        let (file, mut decoder) = (self.clone(), Some(self.source.distrusting(|| builder.build())?));
        let mut next = move || {
            // After an error the decoder is not put back, so the rows end there.
            let Some(mut going) = decoder.take() else { return Ok(None) };
            loop {
                match file.source.distrusting(|| going.try_decode())? {
                    DecodeResult::NeedsData(ranges) => {
                        let pieces = file.source.read(&ranges)?;
                        file.source.distrusting(|| going.push_ranges(ranges, pieces))?;
                    }
                    DecodeResult::Data(batch) => {
                        decoder = Some(going);
                        return Ok(Some(batch));
                    }
                    DecodeResult::Finished => return Ok(None),
                }
            }
        };
        Ok(std::iter::from_fn(move || next().transpose()))
    }

    /// Like [`read`](Self::read), for all groups, and for all rows but the first `skipped`.
    pub fn read_all(
        self: &Arc<Self>,
        mut skipped: usize,
        texts: Texts,
        wanted: &dyn Fn(&FieldRef) -> bool,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + Send + use<>> {
        let mut groups = Vec::new();
        for (group, size) in self.group_sizes().enumerate() {
            if skipped < size {
                groups.push(self.read(group, Rows::From(skipped), texts, wanted)?);
            }
            skipped = skipped.saturating_sub(size);
        }
        Ok(groups.into_iter().flatten())
    }

    pub(crate) fn memory_bytes(&self) -> usize {
        self.footer().memory_size() + self.source.tail.len()
    }

    fn new(source: Source) -> Result<Self> {
        let decoder = source.distrusting(|| ParquetMetaDataPushDecoder::try_new(source.file_bytes()))?;
        let mut decoder =
            decoder.with_column_index_policy(PageIndexPolicy::Skip).with_offset_index_policy(PageIndexPolicy::Optional);
        let footer = loop {
            match source.distrusting(|| decoder.try_decode())? {
                DecodeResult::NeedsData(ranges) => {
                    let pieces = source.read(&ranges)?;
                    source.distrusting(|| decoder.push_ranges(ranges, pieces))?;
                }
                DecodeResult::Data(footer) => break footer,
                DecodeResult::Finished => return Err(source.damaged("it has no footer")),
            }
        };

        let mut notes = footer.file_metadata().key_value_metadata().into_iter().flatten();
        let version = notes.find(|note| note.key == VERSION_KEY).and_then(|note| note.value.as_ref()?.parse().ok());
        if version.is_none_or(|version: u32| version > FORMAT_VERSION) {
            return Err(source.damaged("it is of no version that this release reads"));
        }
        let metadata =
            source.distrusting(|| ArrowReaderMetadata::try_new(Arc::new(footer), ArrowReaderOptions::new()))?;
        Ok(Self { source, metadata, with_texts: Default::default() })
    }

    fn footer(&self) -> &ParquetMetaData {
        self.metadata.metadata()
    }

    fn metadata_for(&self, texts: Texts) -> Result<ArrowReaderMetadata> {
        let known = &self.with_texts[texts as usize];
        if let Some(metadata) = known.get() {
            return Ok(metadata.clone());
        }
        let fields = self.metadata.schema().fields().iter().map(|field| match field.data_type() {
            DataType::Utf8 => Arc::new(field.as_ref().clone().with_data_type(texts.data_type())),
            _ => field.clone(),
        });
        let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields.collect::<Vec<_>>())));
        let metadata = ArrowReaderMetadata::try_new(self.metadata.metadata().clone(), options)?;
        Ok(known.get_or_init(|| metadata).clone())
    }
}

impl Source {
    fn file_bytes(&self) -> u64 {
        self.tail_start + self.tail.len() as u64
    }

    fn read(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        if ranges.iter().any(|range| range.start > range.end || range.end > self.file_bytes()) {
            return Err(self.damaged("it points past its end"));
        }
        let Some(storage) = self.storage.as_ref().filter(|_| ranges.iter().any(|it| it.start < self.tail_start)) else {
            let in_tail = |offset: u64| (offset - self.tail_start) as usize;
            return Ok(ranges.iter().map(|range| self.tail.slice(in_tail(range.start)..in_tail(range.end))).collect());
        };
        // Reads take turns, so one that waited for a store that is down would hold up those that do not need it.
        storage.outage().map_or(Ok(()), |cause| Err(Error::Unavailable(cause)))?;
        let pieces = storage.read(&self.path, ranges)?;
        let is_whole = pieces.iter().zip(ranges).all(|(piece, range)| piece.len() as u64 == range.end - range.start);
        if is_whole { Ok(pieces) } else { Err(self.damaged("it has been cut short")) }
    }

    /// Runs one call into the decoder, which can panic on a damaged page.
    fn distrusting<T>(&self, call: impl FnOnce() -> parquet::errors::Result<T>) -> Result<T> {
        match catch_unwind(AssertUnwindSafe(call)) {
            Ok(outcome) => outcome.map_err(|error| self.damaged(&error.to_string())),
            Err(_) => Err(self.damaged("a page could not be read")),
        }
    }

    fn damaged(&self, cause: &str) -> Error {
        Error::Damaged { path: self.path.clone(), cause: cause.into() }
    }
}
