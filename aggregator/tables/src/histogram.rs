//! Frame times as a column. It has the histogram itself, so merging rows loses nothing.

use std::sync::Arc;

use arrow_array::{
    Array, ArrayRef, Float64Array, Int32Array, ListArray, StructArray, UInt64Array,
    cast::AsArray,
    types::{Float64Type, Int32Type, UInt64Type},
};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, Field, FieldRef, Fields};
use matchspool_proto::v1::FrameHistogram;

/// The type of such a column. Its fields are those of the record.
pub fn data_type() -> DataType {
    DataType::Struct(fields())
}

/// The column that has `histograms`.
pub fn to_column(histograms: &[Option<&FrameHistogram>]) -> ArrayRef {
    let none = FrameHistogram::default();
    let each = || histograms.iter().map(|histogram| histogram.unwrap_or(&none));
    let seconds = |of: fn(&FrameHistogram) -> f64| Arc::new(Float64Array::from_iter_values(each().map(of))) as ArrayRef;

    let lengths = OffsetBuffer::from_lengths(each().map(|histogram| histogram.counts.len()));
    let counts = UInt64Array::from_iter_values(each().flat_map(|histogram| &histogram.counts).copied());
    let columns = vec![
        Arc::new(Int32Array::from_iter_values(each().map(|histogram| histogram.offset))) as ArrayRef,
        Arc::new(ListArray::new(count_field(), lengths, Arc::new(counts), None)),
        Arc::new(UInt64Array::from_iter_values(each().map(|histogram| histogram.zero_count))),
        seconds(|histogram| histogram.sum_seconds),
        seconds(|histogram| histogram.min_seconds),
        seconds(|histogram| histogram.max_seconds),
    ];
    Arc::new(StructArray::new(fields(), columns, Some(histograms.iter().map(Option::is_some).collect())))
}

/// The histogram in one row of `column`, if it has one.
pub fn in_row(column: &dyn Array, row: usize) -> Option<FrameHistogram> {
    let [offset, counts, zero_count, sum, min, max] = column.as_struct_opt()?.columns() else { return None };
    let seconds = |column: &ArrayRef| Some(column.as_primitive_opt::<Float64Type>()?.value(row));
    let counts = counts.as_list_opt::<i32>()?.value(row);
    let histogram = FrameHistogram {
        offset: offset.as_primitive_opt::<Int32Type>()?.value(row),
        counts: counts.as_primitive_opt::<UInt64Type>()?.values().to_vec(),
        zero_count: zero_count.as_primitive_opt::<UInt64Type>()?.value(row),
        sum_seconds: seconds(sum)?,
        min_seconds: seconds(min)?,
        max_seconds: seconds(max)?,
    };
    column.is_valid(row).then_some(histogram)
}

fn fields() -> Fields {
    let seconds = ["sum_seconds", "min_seconds", "max_seconds"].map(|name| (name, DataType::Float64));
    let buckets = [
        ("first_bucket", DataType::Int32),
        ("counts", DataType::List(count_field())),
        ("zero_count", DataType::UInt64),
    ];
    buckets.into_iter().chain(seconds).map(|(name, data_type)| Field::new(name, data_type, true)).collect()
}

fn count_field() -> FieldRef {
    Arc::new(Field::new("element", DataType::UInt64, true))
}
