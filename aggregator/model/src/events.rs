//! Events, which stay in the compressed batch that brought them until somebody asks for one.

use std::collections::BTreeMap;

use bytes::Bytes;
use matchspool_proto::v1::{self, Batch, BatchHeader, Column, Compression, EventBlock, Records, value::Kind};
use prost::Message;

use crate::{
    Origin,
    documents::{Event, Header},
    values::{Scalar, unless_empty},
};

/// The events of one batch.
#[derive(Clone, PartialEq, Message)]
pub struct EventBatch {
    /// Of the batch's header, only what it takes to open the payload.
    #[prost(message, required, tag = "1")]
    pub header: BatchHeader,
    /// Records that are all events.
    #[prost(bytes = "bytes", tag = "2")]
    pub payload: Bytes,
    /// How many events there are of each name, so that they can be counted without being opened.
    #[prost(message, repeated, tag = "3")]
    pub counts: Vec<EventCount>,
}

/// Some events of one name.
#[derive(Clone, PartialEq, Message)]
pub struct EventCount {
    /// Their name.
    #[prost(string, tag = "1")]
    pub name: String,
    /// How many there are.
    #[prost(uint64, tag = "2")]
    pub count: u64,
    /// The share of such events that the game kept.
    #[prost(double, tag = "3")]
    pub sample_rate: f64,
}

/// One event of a vetted batch, whether it came in a block or alone. Its attributes are read only for its document.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "the fields are those of the record")]
pub struct EventRef<'a> {
    /// Its place among the batch's events.
    pub index: usize,
    pub time_us: i64,
    pub name: &'a str,
    pub run_id: &'a str,
    pub player_id: &'a str,
    sample_rate: f64,
    form: Form<'a>,
}

#[derive(Clone, Copy)]
enum Form<'a> {
    InBlock { records: &'a Records, block: &'a EventBlock, row: usize },
    Alone(&'a v1::Event),
}

impl EventBatch {
    /// Compresses `events`.
    pub fn pack(events: &Records) -> Self {
        let header = BatchHeader { compression: Compression::Lz4.into(), ..BatchHeader::default() };
        let batch = Batch::seal(Bytes::new(), 0, header, events);
        // `seal` has just encoded the header.
        let header = BatchHeader::decode(batch.header).unwrap_or_default();
        Self::as_it_came(&header, batch.payload, events)
    }

    /// Keeps a batch's `payload`, which holds `events` and nothing else.
    pub fn as_it_came(header: &BatchHeader, payload: Bytes, events: &Records) -> Self {
        let count = |name: &str, count: usize, sample_rate| EventCount {
            name: name.into(),
            count: count as u64,
            sample_rate: rate_or_all(sample_rate),
        };
        let in_blocks = events.event_blocks.iter().map(|block| {
            count(events.lookup(block.name).unwrap_or_default(), block.time_deltas_us.len(), block.sample_rate)
        });
        let alike = events.events.chunk_by(|a, b| a.name == b.name && a.sample_rate == b.sample_rate);
        let alone = alike.map(|events| count(&events[0].name, events.len(), events[0].sample_rate));

        let BatchHeader { compression, uncompressed_bytes, .. } = *header;
        let header = BatchHeader { compression, uncompressed_bytes, ..BatchHeader::default() };
        Self { header, payload, counts: in_blocks.chain(alone).collect() }
    }

    /// Whether it only counts its events, which a cluster has in a shared segment.
    pub fn is_left_out(&self) -> bool {
        self.payload.is_empty()
    }

    /// How many events it holds.
    pub fn count(&self) -> u64 {
        self.counts.iter().map(|events| events.count).sum()
    }

    /// Its size once decompressed, which is what opening it costs.
    pub fn plain_bytes(&self) -> usize {
        self.payload.len().max(self.header.uncompressed_bytes as usize)
    }

    /// Decompresses and decodes the events.
    pub fn open(&self) -> Records {
        let opened = Records::unpack(&self.header, &self.payload);
        opened.inspect_err(|error| tracing::error!(%error, "stored events do not open")).unwrap_or_default()
    }
}

/// The events of `records`, one by one.
pub fn each(records: &Records) -> impl Iterator<Item = EventRef<'_>> {
    let text = |reference| records.lookup(reference).unwrap_or_default();
    let in_blocks = records.event_blocks.iter().flat_map(move |block| {
        times(block).enumerate().map(move |(row, time_us)| EventRef {
            index: 0,
            time_us,
            name: text(block.name),
            run_id: text(block.run_id),
            player_id: block.player_ids.get(row).map_or("", |reference| text(*reference)),
            sample_rate: block.sample_rate,
            form: Form::InBlock { records, block, row },
        })
    });
    let alone = records.events.iter().map(|event| EventRef {
        index: 0,
        time_us: event.time_us,
        name: &event.name,
        run_id: &event.run_id,
        player_id: &event.player_id,
        sample_rate: event.sample_rate,
        form: Form::Alone(event),
    });
    in_blocks.chain(alone).enumerate().map(|(index, event)| EventRef { index, ..event })
}

/// The `time_us` of each event of a block.
pub fn times(block: &EventBlock) -> impl Iterator<Item = i64> {
    block.time_deltas_us.iter().scan(0, |time_us: &mut i64, delta| {
        *time_us = time_us.saturating_add(*delta);
        Some(*time_us)
    })
}

/// What a value is reduced to in the summary of some events, by which a filter can skip them unread.
pub fn value_hash(value: &str) -> u32 {
    crc32fast::hash(value.as_bytes())
}

impl EventRef<'_> {
    /// What the API serves for it. `origin` is its batch's.
    pub fn document(&self, origin: &Origin) -> Event {
        let (attributes, snapshot) = match self.form {
            Form::InBlock { records, block, row } => (attributes_in_row(records, block, row), None),
            Form::Alone(event) => (Scalar::all_of(event.attributes.clone()), event.snapshot.clone()),
        };
        Event {
            header: Header::new(origin, origin.record_id(self.index), origin.unix_us(self.time_us)),
            name: self.name.into(),
            run_id: unless_empty(self.run_id),
            player_id: unless_empty(self.player_id),
            sample_rate: rate_or_all(self.sample_rate),
            attributes,
            snapshot: snapshot.map(Into::into),
        }
    }
}

/// On the wire, a sample rate of 0 means that every event was kept.
pub fn rate_or_all(sample_rate: f64) -> f64 {
    if sample_rate > 0.0 { sample_rate } else { 1.0 }
}

/// The value that one `column` of a block has for the event in `row`.
pub fn cell(records: &Records, column: &Column, row: usize) -> Scalar {
    // A column has values of one type, so only one of its lists has the row.
    let int = column.ints.get(row).map(|number| Kind::IntValue(*number));
    let double = column.doubles.get(row).map(|number| Kind::DoubleValue(*number));
    let string = column.strings.get(row).map(|it| Kind::StringValue(records.lookup(*it).unwrap_or_default().into()));
    let flag = column.bools.get(row).map(|flag| Kind::BoolValue(*flag));
    Scalar { kind: int.or(double).or(string).or(flag) }
}

fn attributes_in_row(records: &Records, block: &EventBlock, row: usize) -> BTreeMap<String, Scalar> {
    let name = |column: &Column| records.lookup(column.key).unwrap_or_default().to_owned();
    block.columns.iter().map(|column| (name(column), cell(records, column, row))).collect()
}
