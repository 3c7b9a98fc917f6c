//! Sealed events as SQL sees them.

use std::{collections::BTreeMap, sync::Arc};

use arrow_array::{
    ArrayRef, BooleanArray, RecordBatch, UInt32Array, builder::StringBuilder, cast::AsArray, new_null_array,
    types::Float64Type,
};
use arrow_schema::{FieldRef, Schema, SchemaRef};
use matchspool_model::segments::AttributeType;
use matchspool_segments::{Result, Texts};

use super::{
    attributes::{Attributes, attribute_text},
    layout::{attribute_of, attribute_type, column_name, columns},
};
use crate::{
    column::{ColumnType, Heading, batch_of, maps},
    text::TextColumn,
};

const HEADINGS: [(&str, ColumnType, &str); 13] = [
    (columns::TIME, ColumnType::Time, ""),
    (columns::NAME, ColumnType::Text, ""),
    (columns::SERVER, ColumnType::Text, ""),
    (columns::BUILD, ColumnType::Text, ""),
    (columns::ENVIRONMENT, ColumnType::Text, ""),
    (columns::LABELS, ColumnType::TextsByName, "The server's labels, such as `labels['region']`."),
    (columns::SESSION, ColumnType::Text, ""),
    (columns::MATCH_ID, ColumnType::Text, "The match or run."),
    (columns::MAP, ColumnType::Text, ""),
    (columns::MODE, ColumnType::Text, ""),
    (columns::PLAYER_ID, ColumnType::Text, "Hashed, as everywhere."),
    (columns::WEIGHT, ColumnType::Float, "1 ÷ its sampling rate, so `sum(weight)` is how many there were."),
    (columns::ATTRIBUTES, ColumnType::TextsByName, "All of them, as text. The typed columns are much faster."),
];

/// The columns of a table of events that has these `attributes`.
pub fn headings(attributes: &BTreeMap<String, AttributeType>) -> Vec<Heading> {
    let fixed = HEADINGS.map(|(name, column_type, about)| Heading { name: name.into(), column_type, about });
    let typed =
        attributes.iter().map(|(name, it)| Heading { name: column_name(name), column_type: (*it).into(), about: "" });
    fixed.into_iter().chain(typed).collect()
}

/// Whether the column of a segment called `name` is needed for the `wanted` columns of a table.
pub fn is_needed(wanted: &Schema, name: &str) -> bool {
    let is_wanted = |name: &str| wanted.column_with_name(name).is_some();
    match name {
        columns::OTHER_ATTRIBUTES => {
            is_wanted(columns::ATTRIBUTES) || wanted.fields().iter().any(|it| attribute_of(it.name()).is_some())
        }
        _ => is_wanted(name) || (is_wanted(columns::ATTRIBUTES) && attribute_of(name).is_some()),
    }
}

/// Some rows of a segment as the `wanted` columns of a table. With `only_name`, they are from a mixed segment and have
/// their names.
pub fn table_rows(wanted: &SchemaRef, mut stored: RecordBatch, only_name: Option<&str>) -> Result<RecordBatch> {
    let names = stored.column_by_name(columns::NAME).and_then(|names| TextColumn::of(names));
    if let Some((names, only_name)) = names.zip(only_name) {
        let own_rows = BooleanArray::new(names.rows_where(|name| name == only_name), None);
        stored = arrow_select::filter::filter_record_batch(&stored, &own_rows)?;
    }

    let (attributes, rows) = (Attributes::of(&stored), stored.num_rows());
    let values = |field: &FieldRef| match (field.name().as_str(), stored.column_by_name(field.name())) {
        (columns::ATTRIBUTES, _) => {
            let texts = |row| {
                attributes.in_row(row).into_iter().filter_map(|(name, it)| Some((name, attribute_text(it.kind?))))
            };
            maps(StringBuilder::new(), (0..rows).map(texts))
        }
        (columns::LABELS, Some(labels)) => label_maps(labels),
        (name, own) => match attribute_of(name) {
            Some(attribute) => {
                attributes.column(attribute, attribute_type(field.data_type()), Texts::Views).map(only_finite)
            }
            None => Ok(own.cloned().unwrap_or_else(|| new_null_array(field.data_type(), rows))),
        },
    };
    batch_of(wanted.clone(), wanted.fields().iter().map(values).collect::<Result<_>>()?, rows)
}

/// One float that is not a number would spoil every sum and mean, and count as greater than all others.
fn only_finite(values: ArrayRef) -> ArrayRef {
    match values.as_primitive_opt::<Float64Type>() {
        Some(floats) if floats.values().iter().fold(false, |any, float| any | !float.is_finite()) => {
            Arc::new(floats.unary_opt::<_, Float64Type>(|float| float.is_finite().then_some(float)))
        }
        _ => values,
    }
}

/// The events of one batch are next to one another and have the same labels, so those are parsed once for all of them.
fn label_maps(labels: &ArrayRef) -> Result<ArrayRef> {
    let texts = TextColumn::of(labels);
    let (mut different, mut places) = (Vec::new(), Vec::with_capacity(labels.len()));
    for json in (0..labels.len()).map(|row| texts.and_then(|texts| texts.get(row))) {
        if different.last() != Some(&json) {
            different.push(json);
        }
        places.push(different.len() as u32 - 1);
    }
    let parse = |json: Option<&str>| serde_json::from_str::<BTreeMap<String, String>>(json?).ok();
    let different = maps(StringBuilder::new(), different.into_iter().map(|json| parse(json).unwrap_or_default()))?;
    Ok(arrow_select::take::take(&different, &UInt32Array::from(places), None)?)
}
