//! The columns of a segment of events, and making such a segment.

use std::{collections::BTreeMap, sync::Arc};

use arrow_array::{
    ArrayRef, RecordBatch,
    cast::AsArray,
    new_null_array,
    types::{Int64Type, TimestampMicrosecondType},
};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use matchspool_model::segments::{AttributeType, Segment, SegmentKind};
use matchspool_segments::{Access, Result, Texts};

use super::attributes::Attributes;
use crate::{
    Encoded,
    column::{ColumnType, batch_of},
};

/// The names of the columns that are no attributes. Those that begin with `_` serve only the API's list.
#[allow(missing_docs, reason = "the table's headings say what most are")]
pub mod columns {
    pub const TIME: &str = "time";
    pub const NAME: &str = "name";
    pub const SERVER: &str = "server";
    pub const BUILD: &str = "build";
    pub const ENVIRONMENT: &str = "environment";
    /// A segment has them as JSON, so that all rows of a server share one text.
    pub const LABELS: &str = "labels";
    pub const SESSION: &str = "session";
    pub const MATCH_ID: &str = "match_id";
    pub const MAP: &str = "map";
    pub const MODE: &str = "mode";
    pub const PLAYER_ID: &str = "player_id";
    pub const WEIGHT: &str = "weight";
    /// Only SQL has it. It is made from the typed columns and [`OTHER_ATTRIBUTES`].
    pub const ATTRIBUTES: &str = "attributes";
    pub const OTHER_ATTRIBUTES: &str = "other_attributes";
    /// See [`Arrival`](matchspool_model::segments::Arrival).
    pub const ARRIVAL: &str = "_arrival";
    /// The batch's sequence number and the event's index in it, which make its id.
    pub const SEQUENCE: &str = "_sequence";
    pub const INDEX: &str = "_index";
    /// The weight does not give the rate back to the last bit.
    pub const SAMPLE_RATE: &str = "_sample_rate";
    pub const SNAPSHOT: &str = "_snapshot";

    /// In the order in which a segment has them.
    pub(in crate::events) const ALL: [&str; 19] = [
        TIME,
        NAME,
        SERVER,
        BUILD,
        ENVIRONMENT,
        LABELS,
        SESSION,
        MATCH_ID,
        MAP,
        MODE,
        PLAYER_ID,
        WEIGHT,
        ATTRIBUTES,
        OTHER_ATTRIBUTES,
        ARRIVAL,
        SEQUENCE,
        INDEX,
        SAMPLE_RATE,
        SNAPSHOT,
    ];
}

/// The most attributes of one event name that have a column in a segment.
pub const MAX_ATTRIBUTE_COLUMNS: usize = 128;

/// The most event names that have segments and a table of their own in one project.
pub const MAX_EVENT_NAMES: usize = 256;

/// An attribute whose name is taken, such as `weight`, has this in front of it.
const CLASH_PREFIX: &str = "attr_";

/// The columns that can hold all of some rows.
#[derive(Debug, Default)]
pub struct Layout {
    /// By their place in [`columns::ALL`].
    fixed: BTreeMap<usize, DataType>,
    attributes: BTreeMap<String, AttributeType>,
}

/// The name of the column of `attribute`.
pub fn column_name(attribute: &str) -> String {
    if clashes(attribute) { format!("{CLASH_PREFIX}{attribute}") } else { attribute.into() }
}

/// The attribute that the column called `name` has, if it has one.
pub fn attribute_of(name: &str) -> Option<&str> {
    if clashes(name) { name.strip_prefix(CLASH_PREFIX) } else { Some(name) }
}

/// Case is ignored, since DuckDB ignores it. What looks like the column of a clashing attribute clashes too.
fn clashes(attribute: &str) -> bool {
    let bare = attribute.trim_start_matches(CLASH_PREFIX);
    bare.is_empty() || columns::ALL.iter().any(|name| name.eq_ignore_ascii_case(bare))
}

pub(super) fn attribute_type(data_type: &DataType) -> AttributeType {
    match data_type {
        DataType::Int64 => AttributeType::Integer,
        DataType::Float64 => AttributeType::Float,
        DataType::Boolean => AttributeType::Flag,
        _ => AttributeType::Text,
    }
}

pub(super) fn data_type(attribute_type: AttributeType, texts: Texts) -> DataType {
    match attribute_type {
        AttributeType::Text => texts.data_type(),
        other => ColumnType::from(other).data_type(),
    }
}

impl Layout {
    /// Makes room for rows that have these columns.
    pub fn include(&mut self, schema: &Schema) {
        for field in schema.fields() {
            let Some(attribute) = attribute_of(field.name()) else {
                self.include_fixed(field.name(), field.data_type().clone());
                continue;
            };
            let (own_type, has_room) =
                (attribute_type(field.data_type()), self.attributes.len() < MAX_ATTRIBUTE_COLUMNS);
            match self.attributes.get_mut(attribute) {
                Some(known) if *known == own_type => continue,
                None if has_room => {
                    self.attributes.insert(attribute.into(), own_type);
                    continue;
                }
                Some(known) => *known = known.widen(own_type),
                None => {}
            }
            self.include_fixed(columns::OTHER_ATTRIBUTES, Texts::Dictionaries.data_type());
        }
    }

    /// The attributes that have a column.
    pub fn attributes(&self) -> &BTreeMap<String, AttributeType> {
        &self.attributes
    }

    /// The segment that has `batches`, whose columns have all been [included](Self::include).
    pub fn encode(&self, event_name: &str, batches: impl Iterator<Item = Result<RecordBatch>>) -> Result<Encoded> {
        let mut segment = Segment {
            kind: SegmentKind::Events.into(),
            event_name: event_name.into(),
            attributes: self.attributes.iter().map(|(name, it)| (name.clone(), (*it).into())).collect(),
            first_unix_us: i64::MAX,
            first_arrival: i64::MAX,
            ..Segment::default()
        };
        let schema = self.schema();
        let fitted = batches.map(|batch| {
            let batch = batch?;
            take_note(&mut segment, &batch);
            self.fit(&batch, &schema)
        });
        let content = matchspool_segments::encode(schema.clone(), Access::Columns, fitted)?;
        Ok(Encoded { segment, content })
    }

    fn include_fixed(&mut self, name: &str, data_type: DataType) {
        self.fixed.extend(columns::ALL.iter().position(|known| *known == name).map(|place| (place, data_type)));
    }

    fn schema(&self) -> SchemaRef {
        let fixed = self.fixed.iter().map(|(place, data_type)| {
            let name = columns::ALL[*place];
            let is_required = [columns::TIME, columns::WEIGHT, columns::ARRIVAL, columns::SEQUENCE, columns::INDEX];
            Field::new(name, data_type.clone(), !is_required.contains(&name))
        });
        let (for_the_list, shown): (Vec<_>, Vec<_>) = fixed.partition(|field| field.name().starts_with('_'));
        let attributes = self.attributes.iter();
        let attributes =
            attributes.map(|(name, it)| Field::new(column_name(name), data_type(*it, Texts::Dictionaries), true));
        Arc::new(Schema::new(shown.into_iter().chain(attributes).chain(for_the_list).collect::<Vec<_>>()))
    }

    fn fit(&self, batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
        let attributes = Attributes::of(batch);
        let values = |field: &Arc<Field>| -> Result<ArrayRef> {
            match attribute_of(field.name()) {
                Some(name) => attributes.column(name, attribute_type(field.data_type()), Texts::Dictionaries),
                None if field.name() == columns::OTHER_ATTRIBUTES => Ok(attributes.left_out_of(&self.attributes)),
                None => {
                    let own = batch.column_by_name(field.name()).cloned();
                    Ok(own.unwrap_or_else(|| new_null_array(field.data_type(), batch.num_rows())))
                }
            }
        };
        batch_of(schema.clone(), schema.fields().iter().map(values).collect::<Result<_>>()?, batch.num_rows())
    }
}

/// Adds some rows to what the entry of their segment says.
fn take_note(segment: &mut Segment, batch: &RecordBatch) {
    let widen = |(first, last): (i64, i64), value: &i64| (first.min(*value), last.max(*value));
    let times = batch.column_by_name(columns::TIME).and_then(|it| it.as_primitive_opt::<TimestampMicrosecondType>());
    (segment.first_unix_us, segment.last_unix_us) =
        times.iter().flat_map(|it| it.values()).fold((segment.first_unix_us, segment.last_unix_us), widen);
    let arrivals = batch.column_by_name(columns::ARRIVAL).and_then(|it| it.as_primitive_opt::<Int64Type>());
    (segment.first_arrival, segment.last_arrival) =
        arrivals.iter().flat_map(|it| it.values()).fold((segment.first_arrival, segment.last_arrival), widen);
    segment.rows += batch.num_rows() as u64;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_attribute_has_a_column_of_its_own() {
        let pairs = [
            ("damage", "damage"),
            ("weight", "attr_weight"),
            ("Map", "attr_Map"),
            ("attr_weight", "attr_attr_weight"),
            ("attr_damage", "attr_damage"),
            ("", "attr_"),
        ];
        for (attribute, column) in pairs {
            assert_eq!((column_name(attribute).as_str(), attribute_of(column)), (column, Some(attribute)));
        }
        assert!(columns::ALL.into_iter().all(|name| attribute_of(name).is_none()));
    }
}
