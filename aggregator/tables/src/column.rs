//! A column: its name, its type, what it means, and how it is read off a record.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, RecordBatchOptions, StringViewArray,
    TimestampMicrosecondArray,
    builder::{ArrayBuilder, Float64Builder, MapBuilder, MapFieldNames, StringBuilder},
};
use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};
use matchspool_model::segments::AttributeType;
use matchspool_proto::v1::FrameHistogram;
use matchspool_segments::Result;

use crate::histogram;

const TIME_ZONE: &str = "UTC";

/// What a column has in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "`name` says what each is")]
pub enum ColumnType {
    Time,
    Text,
    Integer,
    Float,
    Flag,
    TextsByName,
    FloatsByName,
    Histogram,
}

/// What a user needs to know of a column.
#[derive(Debug, Clone)]
pub struct Heading {
    /// Its name in SQL.
    pub name: String,
    /// Its type.
    pub column_type: ColumnType,
    /// What it means. It is empty where the name says all.
    pub about: &'static str,
}

/// One column of a table whose rows are of type `R`.
pub struct Column<R> {
    name: &'static str,
    about: &'static str,
    cells: Cells<R>,
}

/// How a column's value is read off a row. An empty text is null.
pub(crate) enum Cells<R> {
    /// In Unix microseconds.
    Time(fn(&R) -> Option<i64>),
    Text(fn(&R) -> Option<&str>),
    /// A text that the row does not have as it is.
    MadeText(fn(&R) -> Option<String>),
    Integer(fn(&R) -> Option<i64>),
    Float(fn(&R) -> Option<f64>),
    Flag(fn(&R) -> Option<bool>),
    TextsByName(fn(&R) -> Vec<(String, String)>),
    FloatsByName(fn(&R) -> Vec<(String, f64)>),
    Histogram(fn(&R) -> Option<&FrameHistogram>),
}

impl ColumnType {
    /// Its name in the manual and on the dashboard.
    pub fn name(self) -> &'static str {
        match self {
            Self::Time => "timestamp",
            Self::Text => "text",
            Self::Integer => "integer",
            Self::Float => "float",
            Self::Flag => "boolean",
            Self::TextsByName => "map of text",
            Self::FloatsByName => "map of float",
            Self::Histogram => "histogram",
        }
    }

    /// Its type in SQL.
    pub fn data_type(self) -> DataType {
        match self {
            Self::Time => DataType::Timestamp(TimeUnit::Microsecond, Some(TIME_ZONE.into())),
            Self::Text => DataType::Utf8View,
            Self::Integer => DataType::Int64,
            Self::Float => DataType::Float64,
            Self::Flag => DataType::Boolean,
            Self::TextsByName => finish(map_of(StringBuilder::new())).data_type().clone(),
            Self::FloatsByName => finish(map_of(Float64Builder::new())).data_type().clone(),
            Self::Histogram => histogram::data_type(),
        }
    }
}

impl From<AttributeType> for ColumnType {
    fn from(attribute_type: AttributeType) -> Self {
        match attribute_type {
            AttributeType::Text => Self::Text,
            AttributeType::Integer => Self::Integer,
            AttributeType::Float => Self::Float,
            AttributeType::Flag => Self::Flag,
        }
    }
}

impl<R> Column<R> {
    pub(crate) fn new(name: &'static str, about: &'static str, cells: Cells<R>) -> Self {
        Self { name, about, cells }
    }

    /// Its name in SQL.
    pub fn name(&self) -> &'static str {
        self.name
    }

    pub(crate) fn heading(&self) -> Heading {
        let column_type = match self.cells {
            Cells::Time(_) => ColumnType::Time,
            Cells::Text(_) | Cells::MadeText(_) => ColumnType::Text,
            Cells::Integer(_) => ColumnType::Integer,
            Cells::Float(_) => ColumnType::Float,
            Cells::Flag(_) => ColumnType::Flag,
            Cells::TextsByName(_) => ColumnType::TextsByName,
            Cells::FloatsByName(_) => ColumnType::FloatsByName,
            Cells::Histogram(_) => ColumnType::Histogram,
        };
        Heading { name: self.name.into(), column_type, about: self.about }
    }

    fn values(&self, rows: &[R]) -> Result<ArrayRef> {
        let each = rows.iter();
        Ok(match self.cells {
            Cells::Time(read) => times(each.map(read).collect()),
            Cells::Text(read) => texts(each.map(read)),
            Cells::MadeText(read) => texts(each.map(read)),
            Cells::Integer(read) => Arc::new(each.map(read).collect::<Int64Array>()),
            Cells::Float(read) => Arc::new(each.map(read).collect::<Float64Array>()),
            Cells::Flag(read) => Arc::new(each.map(read).collect::<BooleanArray>()),
            Cells::TextsByName(read) => maps(StringBuilder::new(), each.map(read))?,
            Cells::FloatsByName(read) => maps(Float64Builder::new(), each.map(read))?,
            Cells::Histogram(read) => histogram::to_column(&each.map(read).collect::<Vec<_>>()),
        })
    }
}

/// The schema of a table with these columns.
pub fn schema(headings: impl IntoIterator<Item = Heading>) -> SchemaRef {
    let fields = headings.into_iter().map(|heading| Field::new(heading.name, heading.column_type.data_type(), true));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

/// `rows`, in these `columns`.
pub fn batch<R>(columns: &[Column<R>], rows: &[R]) -> Result<RecordBatch> {
    let values = columns.iter().map(|column| column.values(rows)).collect::<Result<_>>()?;
    batch_of(schema(columns.iter().map(Column::heading)), values, rows.len())
}

/// The number of rows must be given, since a count needs no column.
pub(crate) fn batch_of(schema: SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    Ok(RecordBatch::try_new_with_options(schema, columns, &RecordBatchOptions::new().with_row_count(Some(rows)))?)
}

pub(crate) fn times(unix_us: TimestampMicrosecondArray) -> ArrayRef {
    Arc::new(unix_us.with_timezone(TIME_ZONE))
}

/// A column with a map in each row, whose values go through `values`.
pub(crate) fn maps<V, B: ArrayBuilder + Extend<Option<V>>>(
    values: B,
    rows: impl Iterator<Item = impl IntoIterator<Item = (impl AsRef<str>, V)>>,
) -> Result<ArrayRef> {
    let mut maps = map_of(values);
    for entries in rows {
        for (name, value) in entries {
            maps.keys().append_value(name);
            maps.values().extend([Some(value)]);
        }
        maps.append(true)?;
    }
    Ok(finish(maps))
}

fn texts(texts: impl Iterator<Item = Option<impl AsRef<str>>>) -> ArrayRef {
    Arc::new(texts.map(|text| text.filter(|text| !text.as_ref().is_empty())).collect::<StringViewArray>())
}

/// The names are those that Parquet prescribes, so a map is read back as the same type.
fn map_of<B: ArrayBuilder>(values: B) -> MapBuilder<StringBuilder, B> {
    let names = MapFieldNames { entry: "key_value".into(), key: "key".into(), value: "value".into() };
    MapBuilder::new(Some(names), StringBuilder::new(), values)
}

fn finish<B: ArrayBuilder>(mut maps: MapBuilder<StringBuilder, B>) -> ArrayRef {
    Arc::new(maps.finish())
}
