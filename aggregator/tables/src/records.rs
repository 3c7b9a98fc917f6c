//! The segments of heartbeats and of frame details.
//!
//! A row has the columns of its table, and beside them its whole record as the store had it. The API's lists read only
//! that, so they show every field, and cost one column. Rows are in the order in which those lists look for them.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, BinaryArray, BooleanArray, Int64Array, RecordBatch,
    cast::AsArray,
    new_null_array,
    types::{Int64Type, TimestampMicrosecondType},
};
use arrow_schema::{Field, Schema, SchemaRef};
use bytes::Bytes;
use matchspool_model::{
    documents::FrameDetail,
    heartbeats::Point,
    segments::{Segment, SegmentKind},
};
use matchspool_segments::{Access, Error, OpenFile, Result, Texts};
use prost::Message;

use crate::{
    Encoded,
    catalog::Table,
    column::{self, batch_of},
    definitions::{self, HeartbeatRow},
    text::TextColumn,
};

/// The names of the columns that the lists go by.
#[allow(missing_docs, reason = "the values say all")]
pub mod columns {
    pub const TIME: &str = "time";
    pub const ID: &str = "id";
    pub const SERVER: &str = "server";
    pub const KIND: &str = "kind";
    pub const NUMBER: &str = "_number";
    pub const RECORD: &str = "_record";
}

/// So many records are open at a time while a file is made.
const ROWS_PER_BATCH: usize = 1024;

/// One heartbeat or frame detail. Their order is that of a segment's rows.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Record {
    /// A heartbeat's server. Frame details are listed by time alone, so for them it is empty.
    pub server_id: String,
    /// Its time.
    pub time_unix_us: i64,
    /// A frame detail's number in the order of arrival.
    pub number: u64,
    /// A heartbeat's item key.
    pub id: String,
    /// The encoded [`Point`] or [`FrameDetail`].
    pub encoded: Bytes,
}

/// The segment that has `records`, which are all of one `kind`.
pub fn encode(kind: SegmentKind, mut records: Vec<Record>) -> Result<Encoded> {
    records.sort_unstable();
    let batches = records.chunks(ROWS_PER_BATCH).map(|some| batch(kind, some));
    let content = matchspool_segments::encode(batch(kind, &[])?.schema(), Access::Records, batches)?;

    let times = || records.iter().map(|record| record.time_unix_us);
    let segment = Segment {
        kind: kind.into(),
        rows: records.len() as u64,
        plain_bytes: records.iter().map(|record| record.memory_bytes() as u64).sum(),
        first_unix_us: times().min().unwrap_or(0),
        last_unix_us: times().max().unwrap_or(0),
        // No erasure reaches these kinds.
        erasures_before: u64::MAX,
        ..Segment::default()
    };
    Ok(Encoded { segment, content })
}

/// The records in the `file` of `segment`, some at a time, less those that have been rolled up.
pub fn decode(segment: &Segment, file: &Arc<OpenFile>) -> Result<impl Iterator<Item = Result<Vec<Record>>> + use<>> {
    let own: &[&str] = match segment.kind() {
        SegmentKind::Heartbeats => &[columns::SERVER, columns::ID],
        _ => &[columns::NUMBER],
    };
    let is_wanted = |name: &str| [columns::TIME, columns::RECORD].contains(&name) || own.contains(&name);
    let batches = file.read_all(segment.rolled_up_rows as usize, Texts::Views, &|field| is_wanted(field.name()))?;
    Ok(batches.map(|batch| records_in(&batch?)))
}

/// The records in some rows of a segment. What their columns do not have is left empty.
pub fn records_in(batch: &RecordBatch) -> Result<Vec<Record>> {
    let column = |name| batch.column_by_name(name);
    let text = |name| column(name).and_then(|array| TextColumn::of(array));
    let (servers, ids) = (text(columns::SERVER), text(columns::ID));
    let times = column(columns::TIME).and_then(|array| array.as_primitive_opt::<TimestampMicrosecondType>());
    let numbers = column(columns::NUMBER).and_then(|array| array.as_primitive_opt::<Int64Type>());
    let encoded = column(columns::RECORD).and_then(|array| array.as_binary_opt::<i32>());
    if times.is_none() && encoded.is_none() {
        return Err(Error::Conversion("a segment has no records".into()));
    }

    let all_encoded = encoded.map(|array| Bytes::copy_from_slice(array.value_data())).unwrap_or_default();
    let bounds = |offsets: &[i32], row: usize| offsets[row] as usize..offsets[row + 1] as usize;
    let record = |row| Record {
        server_id: servers.and_then(|servers| servers.get(row)).unwrap_or_default().into(),
        time_unix_us: times.map_or(0, |times| times.value(row)),
        number: numbers.map_or(0, |numbers| numbers.value(row).cast_unsigned()),
        id: ids.and_then(|ids| ids.get(row)).unwrap_or_default().into(),
        encoded: encoded.map(|array| all_encoded.slice(bounds(array.value_offsets(), row))).unwrap_or_default(),
    };
    Ok((0..batch.num_rows()).map(record).collect())
}

/// Whether the column of a segment called `name` is needed for the `wanted` columns of `table`.
pub fn is_needed(table: Table, wanted: &Schema, name: &str) -> bool {
    wanted.column_with_name(name).is_some() || (name == columns::KIND && table.frame_kind().is_some())
}

/// Some rows of a segment as the `wanted` columns of `table`.
pub fn table_rows(table: Table, wanted: &SchemaRef, mut stored: RecordBatch) -> Result<RecordBatch> {
    let kinds = stored.column_by_name(columns::KIND).and_then(|array| TextColumn::of(array));
    if let Some((kinds, own_kind)) = kinds.zip(table.frame_kind()) {
        let own_rows = BooleanArray::new(kinds.rows_where(|kind| kind == own_kind), None);
        stored = arrow_select::filter::filter_record_batch(&stored, &own_rows)?;
    }
    // A column that a later release adds is not in the older files.
    let values = wanted.fields().iter().map(|field| match stored.column_by_name(field.name()) {
        Some(values) => Ok(arrow_cast::cast(values, field.data_type())?),
        None => Ok(new_null_array(field.data_type(), stored.num_rows())),
    });
    batch_of(wanted.clone(), values.collect::<Result<_>>()?, stored.num_rows())
}

impl Record {
    /// About what it takes in memory.
    pub fn memory_bytes(&self) -> usize {
        size_of::<Self>() + self.server_id.len() + self.id.len() + self.encoded.len()
    }

    /// The heartbeat that it is.
    pub fn point(&self) -> Point {
        Point::decode(self.encoded.clone()).unwrap_or_default()
    }

    /// The frame detail that it is.
    pub fn frame_detail(&self) -> FrameDetail {
        FrameDetail::decode(self.encoded.clone()).unwrap_or_default()
    }
}

fn batch(kind: SegmentKind, records: &[Record]) -> Result<RecordBatch> {
    let mut own: Vec<(&str, ArrayRef)> = Vec::new();
    let shown = if kind == SegmentKind::Heartbeats {
        let row = |it: &Record| HeartbeatRow { id: it.id.clone(), server_id: it.server_id.clone(), point: it.point() };
        column::batch(&definitions::heartbeats(), &records.iter().map(row).collect::<Vec<_>>())?
    } else {
        let numbers = Int64Array::from_iter_values(records.iter().map(|record| record.number.cast_signed()));
        own.push((columns::NUMBER, Arc::new(numbers)));
        column::batch(&definitions::frame_details(), &records.iter().map(Record::frame_detail).collect::<Vec<_>>())?
    };
    own.push((columns::RECORD, Arc::new(BinaryArray::from_iter_values(records.iter().map(|it| &it.encoded)))));

    let (schema, mut values, rows) = shown.into_parts();
    let mut fields = schema.fields().to_vec();
    for (name, array) in own {
        fields.push(Arc::new(Field::new(name, array.data_type().clone(), false)));
        values.push(array);
    }
    batch_of(Arc::new(Schema::new(fields)), values, rows)
}
