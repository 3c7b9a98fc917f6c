//! A few thousand events of one name, in columns that are cheap to add to.

use std::{iter::repeat_n, sync::Arc};

use arrow_array::{
    ArrayRef, BinaryArray, BooleanArray, DictionaryArray, Float64Array, Int32Array, Int64Array, RecordBatch,
};
use arrow_buffer::{BooleanBuffer, NullBuffer, NullBufferBuilder, ScalarBuffer};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use matchspool_model::segments::AttributeType;
use matchspool_segments::{Result, Texts};

use super::{
    attributes::text_column,
    layout::{column_name, columns, data_type},
};
use crate::column::{self, ColumnType, batch_of};

/// A text's place in the dictionary that all chunks of one builder share. The empty text has 0.
pub(super) type TextKey = i32;

/// The columns of text that all events of a [`Stretch`] agree on.
const SHARED_TEXTS: [&str; 9] = [
    columns::NAME,
    columns::SERVER,
    columns::BUILD,
    columns::ENVIRONMENT,
    columns::LABELS,
    columns::SESSION,
    columns::MATCH_ID,
    columns::MAP,
    columns::MODE,
];

/// What some events in a row have in common.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    pub(super) events: usize,
    /// The index of the first in its batch.
    pub(super) first_index: usize,
    /// In the order of [`SHARED_TEXTS`].
    pub(super) texts: [TextKey; SHARED_TEXTS.len()],
    pub(super) arrival: i64,
    pub(super) sequence: u64,
    pub(super) sample_rate: f64,
}

/// Events are added by giving their attributes first, and then [ending](Self::end) their stretch.
#[derive(Default)]
pub(super) struct Chunk {
    stretches: Vec<Stretch>,
    times_unix_us: Vec<i64>,
    players: Vec<TextKey>,
    attributes: Vec<Attribute>,
    /// Each with its row. Few events have any.
    others: Vec<(usize, String)>,
    snapshots: Vec<(usize, Vec<u8>)>,
    /// Each column starts with room for so many rows.
    expected_rows: usize,
}

/// The values of one type that an attribute has had. It ends at the last row that has one.
struct Attribute {
    name: TextKey,
    column_name: String,
    value_type: AttributeType,
    /// Integers, the bits of floats, flags as 0 and 1, or the keys of texts.
    values: Vec<i64>,
    presence: NullBufferBuilder,
}

impl Chunk {
    /// One for a busy event, whose columns would otherwise be copied again and again as they grow.
    pub(super) fn expecting(expected_rows: usize) -> Self {
        let (times_unix_us, players) = (Vec::with_capacity(expected_rows), Vec::with_capacity(expected_rows));
        Self { times_unix_us, players, expected_rows, ..Self::default() }
    }

    pub(super) fn rows(&self) -> usize {
        self.times_unix_us.len()
    }

    /// Gives an attribute of the coming events, and returns how many bytes that has taken. `name` is its key and its text.
    pub(super) fn add_values(
        &mut self,
        (name, name_text): (TextKey, &str),
        value_type: AttributeType,
        values: impl Iterator<Item = i64>,
    ) -> usize {
        let rows = self.rows();
        let known = self.attributes.iter().position(|it| it.name == name && it.value_type == value_type);
        let index = known.unwrap_or_else(|| {
            let (column_name, presence) = (column_name(name_text), NullBufferBuilder::new(0));
            self.attributes.push(Attribute { name, column_name, value_type, values: Vec::new(), presence });
            self.attributes.len() - 1
        });
        let attribute = &mut self.attributes[index];
        let room_before = attribute.values.capacity();
        attribute.values.reserve(self.expected_rows.saturating_sub(attribute.values.len()));
        attribute.pad_to(rows);
        attribute.values.extend(values);
        attribute.presence.append_n_non_nulls(attribute.values.len() - rows);
        size_of::<i64>() * (attribute.values.capacity() - room_before)
    }

    /// Gives the `other_attributes` of the coming event with this index.
    pub(super) fn add_others(&mut self, index: usize, json: String) {
        self.others.push((self.rows() + index, json));
    }

    /// Gives the encoded snapshot of the coming event.
    pub(super) fn add_snapshot(&mut self, encoded: Vec<u8>) {
        self.snapshots.push((self.rows(), encoded));
    }

    /// Adds the events of `stretch`. Those past the end of `players` have none.
    pub(super) fn end(
        &mut self,
        stretch: Stretch,
        times_unix_us: impl Iterator<Item = i64>,
        players: impl Iterator<Item = TextKey>,
    ) {
        self.times_unix_us.extend(times_unix_us);
        self.players.extend(players);
        self.players.resize(self.times_unix_us.len(), 0);
        self.stretches.push(stretch);
    }

    pub(super) fn schema(&self) -> SchemaRef {
        let text = Texts::Dictionaries.data_type();
        let mut fields = vec![(columns::TIME, ColumnType::Time.data_type())];
        fields.extend(SHARED_TEXTS.into_iter().chain([columns::PLAYER_ID]).map(|name| (name, text.clone())));
        fields.push((columns::WEIGHT, DataType::Float64));
        fields.extend([columns::ARRIVAL, columns::SEQUENCE].map(|name| (name, DataType::Int64)));
        fields.push((columns::INDEX, DataType::Int32));
        fields.extend(self.is_sampled().then_some((columns::SAMPLE_RATE, DataType::Float64)));
        fields.extend((!self.others.is_empty()).then_some((columns::OTHER_ATTRIBUTES, text)));
        fields.extend((!self.snapshots.is_empty()).then_some((columns::SNAPSHOT, DataType::Binary)));
        let attributes = self.attributes.iter();
        fields.extend(attributes.map(|it| (it.column_name.as_str(), data_type(it.value_type, Texts::Dictionaries))));
        Arc::new(Schema::new(Vec::from_iter(fields.into_iter().map(|(name, it)| Field::new(name, it, true)))))
    }

    /// Its rows, in the columns of its [`schema`](Self::schema).
    pub(super) fn finish(self, dictionary: &ArrayRef) -> Result<RecordBatch> {
        let (schema, rows) = (self.schema(), self.rows());
        let mut values = Vec::new();
        for place in 0..SHARED_TEXTS.len() {
            values.push(keyed(self.spread(|stretch| stretch.texts[place]), self.presence_of(place), dictionary)?);
        }
        let mut after_player: Vec<ArrayRef> = vec![
            Arc::new(Float64Array::from(self.spread(|stretch| 1.0 / stretch.sample_rate))),
            Arc::new(Int64Array::from(self.spread(|stretch| stretch.arrival))),
            Arc::new(Int64Array::from(self.spread(|stretch| stretch.sequence.cast_signed()))),
            Arc::new(Int32Array::from(self.indexes())),
        ];
        if self.is_sampled() {
            after_player.push(Arc::new(Float64Array::from(self.spread(|stretch| stretch.sample_rate))));
        }
        values.insert(0, column::times(self.times_unix_us.into()));
        let has_player = NullBuffer::from(BooleanBuffer::collect_bool(rows, |row| self.players[row] != 0));
        values.push(keyed(self.players, Some(has_player), dictionary)?);
        values.append(&mut after_player);
        if !self.others.is_empty() {
            values.push(text_column(in_rows(self.others, rows), Texts::Dictionaries));
        }
        if !self.snapshots.is_empty() {
            values.push(Arc::new(in_rows(self.snapshots, rows).collect::<BinaryArray>()));
        }
        for attribute in self.attributes {
            values.push(attribute.finish(rows, dictionary)?);
        }
        batch_of(schema, values, rows)
    }

    fn is_sampled(&self) -> bool {
        self.stretches.iter().any(|stretch| stretch.sample_rate != 1.0)
    }

    /// Which rows have the shared text in this `place`.
    fn presence_of(&self, place: usize) -> Option<NullBuffer> {
        let mut presence = NullBufferBuilder::new(self.rows());
        for Stretch { texts, events, .. } in &self.stretches {
            if texts[place] == 0 { presence.append_n_nulls(*events) } else { presence.append_n_non_nulls(*events) }
        }
        presence.finish()
    }

    /// One value of each stretch, once for each of its events.
    fn spread<T: Clone>(&self, value_of: impl Fn(&Stretch) -> T) -> Vec<T> {
        let mut values = Vec::with_capacity(self.rows());
        self.stretches.iter().for_each(|stretch| values.extend(repeat_n(value_of(stretch), stretch.events)));
        values
    }

    fn indexes(&self) -> Vec<i32> {
        let mut indexes = Vec::with_capacity(self.rows());
        for Stretch { first_index, events, .. } in &self.stretches {
            indexes.extend(*first_index as i32..(first_index + events) as i32);
        }
        indexes
    }
}

impl Attribute {
    fn pad_to(&mut self, rows: usize) {
        if rows > self.values.len() {
            self.presence.append_n_nulls(rows - self.values.len());
            self.values.resize(rows, 0);
        }
    }

    fn finish(mut self, rows: usize, dictionary: &ArrayRef) -> Result<ArrayRef> {
        self.pad_to(rows);
        let (presence, values) = (self.presence.finish(), ScalarBuffer::from(self.values));
        let each = values.iter();
        Ok(match self.value_type {
            AttributeType::Integer => Arc::new(Int64Array::new(values, presence)),
            AttributeType::Float => Arc::new(Float64Array::new(values.into_inner().into(), presence)),
            AttributeType::Flag => Arc::new(BooleanArray::new(each.map(|flag| *flag != 0).collect(), presence)),
            AttributeType::Text => keyed(each.map(|key| *key as TextKey).collect(), presence, dictionary)?,
        })
    }
}

fn keyed(keys: Vec<TextKey>, presence: Option<NullBuffer>, dictionary: &ArrayRef) -> Result<ArrayRef> {
    Ok(Arc::new(DictionaryArray::try_new(Int32Array::new(keys.into(), presence), dictionary.clone())?))
}

/// Values that each have their row, as one for each of so many `rows`.
fn in_rows<T>(values: Vec<(usize, T)>, rows: usize) -> impl Iterator<Item = Option<T>> {
    let mut values = values.into_iter().peekable();
    (0..rows).map(move |row| values.next_if(|(own_row, _)| *own_row == row).map(|(_, value)| value))
}
