//! Sorting the events of many batches into columns, by name.
//!
//! Every event that is taken in passes through here, so a block's columns are copied whole, and each text of a batch is
//! looked up once.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use arrow_array::{ArrayRef, builder::StringBuilder};
use foldhash::{HashMap, HashSet};
use matchspool_model::{
    Origin,
    documents::Snapshot,
    events::{self, rate_or_all},
    segments::{Arrival, AttributeType},
    values::Scalar,
};
use matchspool_proto::{
    is_hashed_player_id,
    v1::{Column, Event, EventBlock, Records, value::Kind},
};
use matchspool_segments::Result;
use prost::Message;

use super::{
    attributes::to_json,
    chunk::{Chunk, Stretch, TextKey},
    layout::{Layout, MAX_ATTRIBUTE_COLUMNS, MAX_EVENT_NAMES},
};
use crate::Encoded;

/// An attribute that few events have takes room in all rows of its chunk, so a chunk has no more than this, unless one block does.
const ROWS_PER_CHUNK: usize = 8192;

/// What a row takes besides its attributes, and a text besides its letters.
const ROW_BYTES: usize = size_of::<i64>() + size_of::<TextKey>();
const TEXT_OVERHEAD_BYTES: usize = 48;

/// What was being played.
#[derive(Debug, Clone, Default)]
#[allow(missing_docs, reason = "the names say all")]
pub struct Place {
    pub map: String,
    pub mode: String,
}

/// Gathers events, in the order of their arrival.
pub struct Builder {
    dictionary: Dictionary,
    /// The names that have segments of their own.
    own_names: BTreeSet<String>,
    /// By the key of the name. The mixed one has that of the empty text.
    series: BTreeMap<TextKey, OpenSeries>,
    /// By the key of a name: that of the series that takes it.
    series_keys: HashMap<TextKey, TextKey>,
    memory_bytes: usize,
}

/// All the events that go into one segment.
pub struct Series {
    /// See [`Segment::event_name`](matchspool_model::segments::Segment::event_name).
    pub event_name: String,
    /// Its columns.
    pub layout: Layout,
    chunks: Vec<Chunk>,
    dictionary: ArrayRef,
}

#[derive(Default)]
struct OpenSeries {
    event_name: String,
    full_chunks: Vec<Chunk>,
    chunk: Chunk,
    /// The attributes that have a column.
    typed: HashSet<TextKey>,
}

struct Dictionary {
    keys: HashMap<String, TextKey>,
    texts: StringBuilder,
}

/// The batch whose events are being added.
struct Source<'a> {
    origin: &'a Origin,
    records: &'a Records,
    arrival: Arrival,
    /// Those of the server, the build, the environment, the labels and the session.
    origin_keys: [TextKey; 5],
    /// By a reference into the batch's dictionary: its key, once that has been looked up.
    keys: Vec<Option<TextKey>>,
    next_index: usize,
    place_of: &'a mut dyn FnMut(&str) -> Place,
}

impl Builder {
    /// Events of `own_names` get a series of their own, and so do further names until there are [`MAX_EVENT_NAMES`].
    pub fn new(own_names: BTreeSet<String>) -> Self {
        let dictionary = Dictionary::new();
        Self { dictionary, own_names, series: BTreeMap::new(), series_keys: HashMap::default(), memory_bytes: 0 }
    }

    /// Adds the events of a vetted batch. `place_of` is given the match of those that do not say where they happened.
    pub fn add(
        &mut self,
        origin: &Origin,
        arrival: Arrival,
        records: &Records,
        place_of: &mut dyn FnMut(&str) -> Place,
    ) {
        let server = &origin.server;
        let labels = (!server.labels.is_empty()).then(|| serde_json::to_string(&server.labels).ok()).flatten();
        let texts = [&server.id, &server.build, &server.environment, &labels.unwrap_or_default(), &origin.session_id];
        let origin_keys = texts.map(|text| self.dictionary.key(text));

        let keys = vec![None; records.dictionary.len() + 1];
        let mut source = Source { origin, records, arrival, origin_keys, keys, next_index: 0, place_of };
        for block in records.event_blocks.iter().filter(|block| !block.time_deltas_us.is_empty()) {
            self.add_block(&mut source, block);
        }
        for event in &records.events {
            self.add_event(&mut source, event);
        }
    }

    /// About what it has taken so far.
    pub fn memory_bytes(&self) -> usize {
        let Dictionary { keys, texts } = &self.dictionary;
        self.memory_bytes + 2 * texts.values_slice().len() + TEXT_OVERHEAD_BYTES * keys.len()
    }

    /// One series for each segment that there is to be.
    pub fn finish(mut self) -> Vec<Series> {
        let dictionary: ArrayRef = Arc::new(self.dictionary.texts.finish());
        let finish = |OpenSeries { event_name, full_chunks: mut chunks, chunk, .. }| {
            chunks.push(chunk);
            let mut layout = Layout::default();
            chunks.iter().for_each(|chunk| layout.include(&chunk.schema()));
            Series { event_name, layout, chunks, dictionary: dictionary.clone() }
        };
        self.series.into_values().map(finish).collect()
    }

    fn add_block(&mut self, source: &mut Source<'_>, block: &EventBlock) {
        let (origin, records, events) = (source.origin, source.records, block.time_deltas_us.len());
        let texts = [block.name, block.run_id, block.map, block.mode].map(|it| records.lookup(it).unwrap_or_default());
        let stretch = source.next_stretch(&mut self.dictionary, texts, events, block.sample_rate);
        let series_key = self.series_key(stretch.texts[0], texts[0]);
        let (dictionary, series) = (&mut self.dictionary, self.series.entry(series_key).or_default());
        series.make_room(events);

        let mut untyped = Vec::new();
        let names: Vec<TextKey> = block.columns.iter().map(|column| source.key(dictionary, column.key)).collect();
        for (place, column) in block.columns.iter().enumerate() {
            let name = (names[place], records.lookup(column.key).unwrap_or_default());
            // Of two columns with one name, the later counts.
            if names[place + 1..].contains(&name.0) {
                continue;
            }
            if !series.gives_column(name) {
                untyped.push((name.1, column));
                continue;
            }
            let (Column { ints, doubles, strings, bools, .. }, chunk) = (column, &mut series.chunk);
            self.memory_bytes += if !ints.is_empty() {
                chunk.add_values(name, AttributeType::Integer, ints.iter().copied())
            } else if !doubles.is_empty() {
                chunk.add_values(name, AttributeType::Float, doubles.iter().map(|it| it.to_bits().cast_signed()))
            } else if !strings.is_empty() {
                chunk.add_values(name, AttributeType::Text, strings.iter().map(|it| source.key(dictionary, *it).into()))
            } else {
                chunk.add_values(name, AttributeType::Flag, bools.iter().map(|flag| i64::from(*flag)))
            };
        }
        for row in (0..events).filter(|_| !untyped.is_empty()) {
            let others = untyped.iter().map(|(name, column)| ((*name).to_owned(), events::cell(records, column, row)));
            self.memory_bytes += series.add_others(row, &others.collect());
        }

        let times_unix_us = events::times(block).map(|time_us| origin.unix_us(time_us));
        series.chunk.end(stretch, times_unix_us, block.player_ids.iter().map(|it| source.key(dictionary, *it)));
        self.memory_bytes += size_of::<Stretch>() + events * ROW_BYTES;
    }

    fn add_event(&mut self, source: &mut Source<'_>, event: &Event) {
        let texts = [&event.name, &event.run_id, &event.map, &event.mode].map(String::as_str);
        let stretch = source.next_stretch(&mut self.dictionary, texts, 1, event.sample_rate);
        let series_key = self.series_key(stretch.texts[0], &event.name);
        let (dictionary, series) = (&mut self.dictionary, self.series.entry(series_key).or_default());
        series.make_room(1);

        let mut others = BTreeMap::new();
        for (name_text, value) in &event.attributes {
            let name = (dictionary.key(name_text), name_text.as_str());
            let (value_type, number) = match value.kind.as_ref().filter(|_| series.gives_column(name)) {
                Some(Kind::IntValue(number)) => (AttributeType::Integer, *number),
                Some(Kind::DoubleValue(number)) => (AttributeType::Float, number.to_bits().cast_signed()),
                Some(Kind::StringValue(text)) => (AttributeType::Text, dictionary.key(text).into()),
                Some(Kind::BoolValue(flag)) => (AttributeType::Flag, (*flag).into()),
                None => {
                    others.insert(name_text.clone(), Scalar { kind: value.kind.clone() });
                    continue;
                }
            };
            self.memory_bytes += series.chunk.add_values(name, value_type, std::iter::once(number));
        }
        self.memory_bytes += series.add_others(0, &others) + size_of::<Stretch>() + ROW_BYTES;
        if let Some(encoded) = event.snapshot.clone().map(|snapshot| Snapshot::from(snapshot).encode_to_vec()) {
            self.memory_bytes += encoded.len();
            series.chunk.add_snapshot(encoded);
        }
        let (time_unix_us, player) = (source.origin.unix_us(event.time_us), dictionary.key(&event.player_id));
        series.chunk.end(stretch, std::iter::once(time_unix_us), std::iter::once(player));
    }

    /// A name that is a player's id is mixed, since a file's path could not be erased.
    fn series_key(&mut self, name_key: TextKey, name: &str) -> TextKey {
        *self.series_keys.entry(name_key).or_insert_with(|| {
            if self.own_names.len() < MAX_EVENT_NAMES && !is_hashed_player_id(name) {
                self.own_names.insert(name.into());
            }
            if !self.own_names.contains(name) {
                return 0;
            }
            self.series.insert(name_key, OpenSeries { event_name: name.into(), ..OpenSeries::default() });
            name_key
        })
    }
}

impl Series {
    /// Makes its segment.
    pub fn encode(self) -> Result<Encoded> {
        self.layout.encode(&self.event_name, self.chunks.into_iter().map(|chunk| chunk.finish(&self.dictionary)))
    }
}

impl OpenSeries {
    fn make_room(&mut self, events: usize) {
        if self.chunk.rows() > 0 && self.chunk.rows() + events > ROWS_PER_CHUNK {
            self.full_chunks.push(std::mem::replace(&mut self.chunk, Chunk::expecting(ROWS_PER_CHUNK)));
        }
    }

    /// Whether the attribute with this key and name has a column. In the mixed series, none has.
    fn gives_column(&mut self, (key, name): (TextKey, &str)) -> bool {
        let has_room = self.typed.len() < MAX_ATTRIBUTE_COLUMNS && !self.event_name.is_empty();
        self.typed.contains(&key) || (has_room && !is_hashed_player_id(name) && self.typed.insert(key))
    }

    /// Returns how many bytes that has taken.
    fn add_others(&mut self, index: usize, others: &BTreeMap<String, Scalar>) -> usize {
        let Some(json) = to_json(others) else { return 0 };
        let bytes = json.len() + TEXT_OVERHEAD_BYTES;
        self.chunk.add_others(index, json);
        bytes
    }
}

impl Dictionary {
    fn new() -> Self {
        let mut texts = StringBuilder::new();
        texts.append_value("");
        Self { keys: HashMap::default(), texts }
    }

    fn key(&mut self, text: &str) -> TextKey {
        // Most texts of a batch are empty, and comparing two empty ones is slow on processors with AVX-512.
        if text.is_empty() {
            return 0;
        }
        self.keys.get(text).copied().unwrap_or_else(|| {
            let key = self.keys.len() as TextKey + 1;
            self.keys.insert(text.into(), key);
            self.texts.append_value(text);
            key
        })
    }
}

impl Source<'_> {
    fn key(&mut self, dictionary: &mut Dictionary, reference: u32) -> TextKey {
        let Some(known) = self.keys.get_mut(reference as usize) else { return 0 };
        *known.get_or_insert_with(|| dictionary.key(self.records.lookup(reference).unwrap_or_default()))
    }

    /// The batch's next so many `events`. They have this name, match, map and mode.
    fn next_stretch(&mut self, dictionary: &mut Dictionary, texts: [&str; 4], events: usize, rate: f64) -> Stretch {
        let [name, match_id, mut map, mut mode] = texts.map(|text| dictionary.key(text));
        if map == 0 && mode == 0 && match_id != 0 {
            let place = (self.place_of)(texts[1]);
            (map, mode) = (dictionary.key(&place.map), dictionary.key(&place.mode));
        }
        let [server, build, environment, labels, session] = self.origin_keys;
        self.next_index += events;
        Stretch {
            events,
            first_index: self.next_index - events,
            texts: [name, server, build, environment, labels, session, match_id, map, mode],
            arrival: self.arrival.number(),
            sequence: self.origin.sequence,
            sample_rate: rate_or_all(rate),
        }
    }
}
