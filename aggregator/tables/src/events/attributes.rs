//! The attributes of some events, wherever their rows have them.

use std::{collections::BTreeMap, sync::Arc};

use arrow_array::{
    Array, ArrayRef, BooleanArray, DictionaryArray, Float64Array, Int64Array, RecordBatch, StringViewArray,
    builder::StringDictionaryBuilder,
    cast::AsArray,
    new_null_array,
    types::{Float64Type, Int32Type, Int64Type},
};
use matchspool_model::{segments::AttributeType, values::Scalar};
use matchspool_proto::v1::value::Kind;
use matchspool_segments::{Result, Texts};
use serde_json::Value;

use super::layout::{attribute_of, attribute_type, columns, data_type};
use crate::text::TextColumn;

/// The attributes in a batch of rows.
pub(super) struct Attributes<'a> {
    rows: usize,
    /// Rows that are fresh from the store can have several for one attribute, each of another type.
    typed: Vec<(&'a str, &'a ArrayRef)>,
    others: Option<&'a ArrayRef>,
}

impl<'a> Attributes<'a> {
    pub(super) fn of(batch: &'a RecordBatch) -> Self {
        let all = batch.schema_ref().fields().iter().zip(batch.columns());
        let typed = all.filter_map(|(field, values)| Some((attribute_of(field.name())?, values))).collect();
        let others = batch.column_by_name(columns::OTHER_ATTRIBUTES).filter(|it| it.null_count() < it.len());
        Self { rows: batch.num_rows(), typed, others }
    }

    /// Those of one event, as it had them.
    pub(super) fn in_row(&self, row: usize) -> BTreeMap<String, Scalar> {
        let typed =
            self.typed.iter().filter_map(|(name, values)| Some(((*name).to_owned(), value(values, row)?.into())));
        typed.chain(self.others_in(row)).collect()
    }

    /// One attribute as a column of the `wanted` type.
    pub(super) fn column(&self, name: &str, wanted: AttributeType, texts: Texts) -> Result<ArrayRef> {
        let own: Vec<&ArrayRef> = self.typed.iter().filter(|(it, _)| *it == name).map(|(_, values)| *values).collect();
        let is_text = wanted == AttributeType::Text;
        match own[..] {
            [] if self.others.is_none() => return Ok(new_null_array(&data_type(wanted, texts), self.rows)),
            [only] if self.others.is_none() || only.null_count() == 0 => match attribute_type(only.data_type()) {
                same if same == wanted => return Ok(only.clone()),
                AttributeType::Integer if !is_text => return Ok(arrow_cast::cast(only, &data_type(wanted, texts))?),
                _ => {}
            },
            _ => {}
        }

        // As text, a whole number must read the same whether or not its column was once widened to floats.
        let values = (0..self.rows).map(|row| {
            let typed = || own.iter().find_map(|values| value(values, row));
            let other = || self.others_in(row).remove(name)?.kind;
            if is_text { other().or_else(typed) } else { typed().or_else(other) }
        });
        Ok(match wanted {
            AttributeType::Integer => Arc::new(values.map(as_integer).collect::<Int64Array>()),
            AttributeType::Float => Arc::new(values.map(as_float).collect::<Float64Array>()),
            AttributeType::Flag => Arc::new(values.map(as_flag).collect::<BooleanArray>()),
            AttributeType::Text => text_column(values.map(|value| value.map(attribute_text)), texts),
        })
    }

    /// The column of `other_attributes` for these rows, in a segment that has columns for `kept`.
    pub(super) fn left_out_of(&self, kept: &BTreeMap<String, AttributeType>) -> ArrayRef {
        let is_left_out =
            |(name, values): &&(&str, &ArrayRef)| kept.get(*name) != Some(&attribute_type(values.data_type()));
        let left_out: Vec<_> = self.typed.iter().filter(is_left_out).collect();
        if let Some(others) = self.others.filter(|_| left_out.is_empty()) {
            return others.clone();
        }
        let rows = (0..self.rows).map(|row| {
            let typed =
                left_out.iter().filter_map(|(name, values)| Some(((*name).to_owned(), value(values, row)?.into())));
            to_json(&typed.chain(self.others_in(row)).collect())
        });
        text_column(rows, Texts::Dictionaries)
    }

    fn others_in(&self, row: usize) -> BTreeMap<String, Scalar> {
        self.others.and_then(|others| TextColumn::of(others)?.get(row)).map(from_json).unwrap_or_default()
    }
}

/// An attribute's value where text is wanted.
pub(crate) fn attribute_text(value: Kind) -> String {
    match value {
        Kind::StringValue(text) => text,
        Kind::IntValue(number) => number.to_string(),
        Kind::DoubleValue(number) => format!("{number:?}"),
        Kind::BoolValue(flag) => flag.to_string(),
    }
}

/// What `other_attributes` has for an event with these, if there are any.
pub(super) fn to_json(attributes: &BTreeMap<String, Scalar>) -> Option<String> {
    serde_json::to_string(attributes).ok().filter(|_| !attributes.is_empty())
}

pub(super) fn from_json(json: &str) -> BTreeMap<String, Scalar> {
    let kind = |value: Value| match value {
        Value::String(text) => Some(Kind::StringValue(text)),
        Value::Number(number) => number.as_i64().map(Kind::IntValue).or(number.as_f64().map(Kind::DoubleValue)),
        Value::Bool(flag) => Some(Kind::BoolValue(flag)),
        _ => None,
    };
    let values: BTreeMap<String, Value> = serde_json::from_str(json).unwrap_or_default();
    values.into_iter().map(|(name, value)| (name, Scalar { kind: kind(value) })).collect()
}

pub(super) fn text_column(rows: impl Iterator<Item = Option<String>>, texts: Texts) -> ArrayRef {
    if texts == Texts::Views {
        return Arc::new(rows.collect::<StringViewArray>());
    }
    let mut column = StringDictionaryBuilder::new();
    column.extend(rows);
    Arc::<DictionaryArray<Int32Type>>::new(column.finish())
}

fn value(values: &ArrayRef, row: usize) -> Option<Kind> {
    if values.is_null(row) {
        return None;
    }
    Some(match attribute_type(values.data_type()) {
        AttributeType::Integer => Kind::IntValue(values.as_primitive::<Int64Type>().value(row)),
        AttributeType::Float => Kind::DoubleValue(values.as_primitive::<Float64Type>().value(row)),
        AttributeType::Flag => Kind::BoolValue(values.as_boolean().value(row)),
        AttributeType::Text => Kind::StringValue(TextColumn::of(values)?.get(row)?.into()),
    })
}

fn as_integer(value: Option<Kind>) -> Option<i64> {
    if let Some(Kind::IntValue(number)) = value { Some(number) } else { None }
}

fn as_float(value: Option<Kind>) -> Option<f64> {
    if let Some(Kind::DoubleValue(number)) = value { Some(number) } else { as_integer(value).map(|it| it as f64) }
}

fn as_flag(value: Option<Kind>) -> Option<bool> {
    if let Some(Kind::BoolValue(flag)) = value { Some(flag) } else { None }
}
