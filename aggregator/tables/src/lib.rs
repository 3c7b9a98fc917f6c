//! The tables that SQL sees, and how records become their rows. Nothing here knows of the store, or runs a statement.
//!
//! | Modules | Job |
//! |---|---|
//! | [`exchange`] | What an aggregator and the process that runs a statement say to one another |
//! | [`catalog`] | The one list of the tables, with what each column means |
//! | [`events`] | Events as columns: in segments, in SQL, and back as documents |
//! | [`records`] | The segments of heartbeats and of frame details |
//! | [`definitions`] | The columns of every other table |
//! | [`column`](mod@column), [`histogram`], [`text`] | What all of those work with |

pub mod catalog;
pub mod column;
pub mod definitions;
pub mod events;
pub mod exchange;
pub mod histogram;
pub mod records;
#[cfg(test)]
mod reference;
pub mod text;

pub use arrow_array::RecordBatch;
use arrow_array::{cast::AsArray, types::Int64Type};
use arrow_schema::DataType;
use bytes::Bytes;
use matchspool_model::segments::Segment;

/// A segment that is in no manifest yet, with the content of its file.
#[derive(Debug, Clone)]
pub struct Encoded {
    /// Its entry, as far as its rows tell.
    pub segment: Segment,
    /// Its file.
    pub content: Bytes,
}

/// The values in a column of whole numbers, or of times in Unix microseconds. There are none if `batch` has no such column.
pub fn integers(batch: &RecordBatch, column: &str) -> Vec<i64> {
    let is_numeric = |values: &&arrow_array::ArrayRef| values.data_type().is_primitive();
    let values =
        batch.column_by_name(column).filter(is_numeric).and_then(|it| arrow_cast::cast(it, &DataType::Int64).ok());
    values.map(|values| values.as_primitive::<Int64Type>().values().to_vec()).unwrap_or_default()
}
