//! Writing a statement's rows out, within the limits on their number and size.

use bytes::Bytes;
use datafusion::{
    arrow::{
        array::RecordBatch,
        datatypes::{DataType, Schema},
        json::writer::{EncoderOptions, make_encoder},
    },
    error::{DataFusionError, Result},
    execution::SendableRecordBatchStream,
};
use futures_util::StreamExt;
use matchspool_segments::Access;
use matchspool_tables::exchange::{Failure, Format, Order};

use crate::explaining::refusal;

/// `failed` says what to tell of an error.
pub(crate) async fn write(
    mut batches: SendableRecordBatchStream,
    order: &Order,
    failed: impl Fn(DataFusionError) -> Failure,
) -> Result<Bytes, Failure> {
    let too_much =
        |what: String| refusal(format!("the answer is over the limit of {what}; add a limit, or group the rows"), None);
    let check_size = |bytes: usize| match bytes as u64 > order.max_answer_bytes {
        true => Err(too_much(format!("{} MiB", order.max_answer_bytes >> 20))),
        false => Ok(()),
    };

    let schema = batches.schema();
    let (mut json, mut kept, mut rows) = (beginning(&schema).into_bytes(), Vec::new(), 0);
    while let Some(batch) = batches.next().await.transpose().map_err(&failed)? {
        rows += batch.num_rows() as u64;
        if rows > order.max_rows {
            return Err(too_much(format!("{} rows", order.max_rows)));
        }
        match order.format() {
            Format::Json => add_rows(&batch, &mut json, order.max_answer_bytes).map_err(&failed)?,
            Format::Parquet => kept.push(Ok(batch)),
        }
        check_size(json.len())?;
    }

    let answer = match order.format() {
        Format::Json => [json.strip_suffix(b",").unwrap_or(&json), b"]}"].concat().into(),
        Format::Parquet => matchspool_segments::encode(schema, Access::Columns, kept)
            .map_err(|error| refusal(error.to_string(), None))?,
    };
    check_size(answer.len()).map(|()| answer)
}

/// All that comes before the first row.
fn beginning(schema: &Schema) -> String {
    let names: serde_json::Value = schema.fields().iter().map(|field| field.name().as_str()).collect();
    let types: serde_json::Value = schema.fields().iter().map(|field| type_name(field.data_type())).collect();
    format!(r#"{{"columns":{names},"types":{types},"rows":["#)
}

/// Adds each row with a comma after it, and stops once `json` is over `max_bytes`.
fn add_rows(batch: &RecordBatch, json: &mut Vec<u8>, max_bytes: u64) -> Result<()> {
    let options = EncoderOptions::default().with_explicit_nulls(true);
    let columns = batch.schema_ref().fields().iter().zip(batch.columns());
    let mut encoders =
        columns.map(|(field, values)| make_encoder(field, values, &options)).collect::<Result<Vec<_>, _>>()?;
    for row in 0..batch.num_rows() {
        json.push(b'[');
        for (index, encoder) in encoders.iter_mut().enumerate() {
            json.extend((index > 0).then_some(b','));
            if encoder.is_null(row) { json.extend(b"null") } else { encoder.encode(row, json) }
        }
        json.extend(b"],");
        if json.len() as u64 > max_bytes {
            break;
        }
    }
    Ok(())
}

fn type_name(data_type: &DataType) -> &'static str {
    match data_type {
        DataType::Dictionary(_, values) => type_name(values),
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => "text",
        DataType::Boolean => "boolean",
        DataType::Timestamp(..) => "timestamp",
        DataType::Date32 | DataType::Date64 => "date",
        _ if data_type.is_integer() => "integer",
        _ if data_type.is_numeric() => "float",
        _ => "other",
    }
}
