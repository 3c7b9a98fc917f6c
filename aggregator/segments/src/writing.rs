//! Turning rows into a Parquet file.

use arrow_array::RecordBatch;
use arrow_schema::{DataType, SchemaRef};
use bytes::Bytes;
use parquet::{
    arrow::{ArrowWriter, arrow_writer::ArrowWriterOptions},
    basic::{Compression, Encoding, ZstdLevel},
    file::{
        metadata::KeyValue,
        properties::{EnabledStatistics, WriterProperties},
    },
    schema::types::ColumnPath,
};

use crate::{FORMAT_VERSION, Result, VERSION_KEY};

/// A list looks through one such group for a page of its items.
const ROWS_PER_GROUP: usize = 128 << 10;

/// To read one row is to decompress its page. This is the size of a page of whole records.
const RECORDS_PER_PAGE: usize = 128;

/// Otherwise so many rows of a column are encoded at once, as one page.
const ROWS_AT_ONCE: usize = 8192;

/// A file of many rows is given this much room at once. Each smaller buffer that it outgrew would stay in memory for a while.
const LARGE_FILE_BYTES: usize = 8 << 20;

/// How a file is mostly read, which decides the size of its pages.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// A few columns of all rows.
    Columns,
    /// A few rows, from a binary column that has each record whole.
    Records,
}

/// The file that has these `batches`. It uses only Parquet's own types, so that any program reads it alike.
pub fn encode(
    schema: SchemaRef,
    access: Access,
    batches: impl IntoIterator<Item = Result<RecordBatch>>,
) -> Result<Bytes> {
    let version = KeyValue::new(VERSION_KEY.into(), FORMAT_VERSION.to_string());
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::try_new(1)?))
        .set_max_row_group_row_count(Some(ROWS_PER_GROUP))
        .set_data_page_row_count_limit(ROWS_AT_ONCE)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_key_value_metadata(Some(vec![version]));
    properties =
        properties.set_write_batch_size(if access == Access::Records { RECORDS_PER_PAGE } else { ROWS_AT_ONCE });
    for field in schema.fields() {
        let column = ColumnPath::from(field.name().as_str());
        let encoding = match field.data_type() {
            DataType::Int32 | DataType::Int64 | DataType::Timestamp(..) => Encoding::DELTA_BINARY_PACKED,
            // A float that no row can lack, such as a weight, seldom changes and so compresses well as it is.
            DataType::Float64 if !field.is_nullable() => Encoding::PLAIN,
            DataType::Float64 => Encoding::BYTE_STREAM_SPLIT,
            DataType::Binary if access == Access::Records => {
                properties = properties
                    .set_column_data_page_row_count_limit(column.clone(), RECORDS_PER_PAGE)
                    .set_column_statistics_enabled(column.clone(), EnabledStatistics::None);
                Encoding::PLAIN
            }
            _ => continue,
        };
        properties =
            properties.set_column_dictionary_enabled(column.clone(), false).set_column_encoding(column, encoding);
    }

    let options = ArrowWriterOptions::new().with_properties(properties.build()).with_skip_arrow_metadata(true);
    let mut writer = ArrowWriter::try_new_with_options(Vec::new(), schema, options)?;
    for batch in batches {
        writer.write(&batch?)?;
        if writer.in_progress_rows() >= ROWS_PER_GROUP / 2 {
            let content = writer.inner_mut();
            content.reserve(LARGE_FILE_BYTES.saturating_sub(content.len()));
        }
    }
    Ok(writer.into_inner()?.into())
}
