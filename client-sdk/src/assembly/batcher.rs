//! Gathers records into payloads of one priority class each.

use std::collections::HashMap;

use matchspool_proto::{
    limits::{MAX_BATCH_BYTES, MAX_MESSAGES_PER_BATCH, MAX_RECORDS_PER_BATCH},
    v1::{Column, EventBlock, MatchLog, MatchRecord, Priority, RecordKind, Records},
};
use prost::Message;

use super::runs::Setting;
use crate::{Player, Value, lane::Values, registry::Shape};

/// A payload is closed before it would pass this, so only a single large record can come near the limit of a batch.
const TARGET_BYTES: usize = 256 << 10;

/// The least that a record counts as.
const RECORD_BYTES: usize = 8;

// So the bound on bytes is also one on records, and on messages, which take two bytes or more.
const _: () = assert!(TARGET_BYTES / RECORD_BYTES <= MAX_RECORDS_PER_BATCH as usize);
const _: () = assert!(MAX_BATCH_BYTES / 2 <= MAX_MESSAGES_PER_BATCH);

#[derive(Default)]
pub(crate) struct Batcher {
    /// Results, heartbeats and events, in that order.
    open: [Payload; 3],
    full: Vec<Records>,
    /// Something should not wait for the timer.
    urgent: bool,
}

/// One event on its way into a block.
pub(super) struct Row<'a> {
    pub(super) event_type: u32,
    pub(super) shape: &'a Shape,
    pub(super) run: u32,
    pub(super) setting: &'a Setting,
    pub(super) player: u32,
    pub(super) time_us: i64,
    pub(super) values: Values<'a>,
}

#[derive(Default)]
struct Payload {
    records: Records,
    /// No less than the encoded size.
    bytes: usize,
    references: HashMap<String, u32>,
    player_references: HashMap<u32, u32>,
    /// By event type, run and form: the block's position, and the time of its last event.
    blocks: HashMap<(u32, u32, Form), (usize, i64)>,
}

/// What the events of one block must agree on about their values.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Form {
    /// Two bits for the type of each.
    types: u128,
    /// A bit for each that is nobody, and so has no column.
    missing: u64,
}

impl Batcher {
    pub(crate) fn add<M: Message>(&mut self, kind: RecordKind, record: M, list: fn(&mut Records) -> &mut Vec<M>) {
        list(&mut self.room_for(kind, record.encoded_len() + RECORD_BYTES).records).push(record);
    }

    pub(crate) fn hurry(&mut self) {
        self.urgent = true;
    }

    /// The payloads that are full, and with `all` or after [`Self::hurry`] the others too, results first.
    pub(crate) fn take(&mut self, all: bool) -> Vec<Records> {
        let mut taken = std::mem::take(&mut self.full);
        if std::mem::take(&mut self.urgent) || all {
            let open = self.open.iter_mut().filter(|payload| payload.bytes > 0);
            taken.extend(open.map(|payload| std::mem::take(payload).records));
        }
        taken
    }

    pub(super) fn match_record(&mut self, match_id: &str, record: MatchRecord) {
        let logs =
            &mut self.room_for(RecordKind::MatchRecord, record.encoded_len() + match_id.len() + 16).records.match_logs;
        match logs.iter_mut().rfind(|log| log.match_id == match_id) {
            Some(log) => log.records.push(record),
            None => logs.push(MatchLog { match_id: match_id.to_owned(), records: vec![record] }),
        }
    }

    /// Adds an event to its block, or returns false if it does not have one value for each key. `id_of` gives a player's
    /// hashed id.
    pub(super) fn event(&mut self, row: Row<'_>, id_of: impl Fn(u32) -> String) -> bool {
        let (count, form) = row.values.clone().fold((0, Form::default()), |(count, Form { types, missing }), value| {
            let tag = match value {
                Value::Int(_) => 0,
                Value::Float(_) => 1,
                Value::Bool(_) => 2,
                Value::Text(_) | Value::Player(_) => 3,
            };
            (count + 1, Form { types: types << 2 | tag, missing: missing << 1 | u64::from(is_nobody(&value)) })
        });
        if count != row.shape.keys.len() {
            return false;
        }
        self.room_for(RecordKind::Event, 10 * (count + 2)).event(row, form, id_of);
        true
    }

    fn room_for(&mut self, kind: RecordKind, bytes: usize) -> &mut Payload {
        let [results, heartbeats, events] = &mut self.open;
        let payload = match kind.priority() {
            Priority::Results => results,
            Priority::Heartbeats => heartbeats,
            _ => events,
        };
        if payload.bytes > 0 && payload.bytes + bytes > TARGET_BYTES {
            self.full.push(std::mem::take(payload).records);
        }
        payload.bytes += bytes;
        payload
    }
}

impl Payload {
    fn event(&mut self, row: Row<'_>, form: Form, id_of: impl Fn(u32) -> String) {
        let player = self.player_reference(row.player, &id_of);
        let key = (row.event_type, row.run, form);
        let (position, previous_us) = match self.blocks.get_mut(&key) {
            Some((position, last_us)) => (*position, std::mem::replace(last_us, row.time_us)),
            None => {
                self.blocks.insert(key, (self.records.event_blocks.len(), row.time_us));
                (self.add_block(&row), 0)
            }
        };

        // The block is taken out for a moment, so that the dictionary can grow beside it.
        let Some(mut block) = self.records.event_blocks.get_mut(position).map(std::mem::take) else { return };
        if player != 0 || !block.player_ids.is_empty() {
            block.player_ids.resize(block.time_deltas_us.len(), 0);
            block.player_ids.push(player);
        }
        block.time_deltas_us.push(row.time_us - previous_us);
        for (column, value) in block.columns.iter_mut().zip(row.values.filter(|value| !is_nobody(value))) {
            match value {
                Value::Int(number) => column.ints.push(number),
                Value::Float(number) => column.doubles.push(number),
                Value::Bool(flag) => column.bools.push(flag),
                Value::Text(text) => column.strings.push(self.reference(text)),
                Value::Player(player) => column.strings.push(self.player_reference(player.0, &id_of)),
            }
        }
        self.records.event_blocks[position] = block;
    }

    fn add_block(&mut self, row: &Row<'_>) -> usize {
        let Setting { run_id, scene } = row.setting;
        let keys = row.shape.keys.iter().zip(row.values.clone()).filter(|(_, value)| !is_nobody(value));
        let block = EventBlock {
            name: self.reference(&row.shape.name),
            run_id: self.reference(run_id),
            map: self.reference(&scene.map),
            mode: self.reference(&scene.mode),
            columns: keys.map(|(key, _)| Column { key: self.reference(key), ..Column::default() }).collect(),
            sample_rate: row.shape.sample_rate,
            ..EventBlock::default()
        };
        self.bytes += 44 + 16 * block.columns.len();
        self.records.event_blocks.push(block);
        self.records.event_blocks.len() - 1
    }

    fn player_reference(&mut self, player: u32, id_of: impl Fn(u32) -> String) -> u32 {
        if let Some(&reference) = self.player_references.get(&player) {
            return reference;
        }
        let reference = self.reference(&id_of(player));
        *self.player_references.entry(player).or_insert(reference)
    }

    fn reference(&mut self, text: &str) -> u32 {
        if text.is_empty() {
            return 0;
        }
        if let Some(&reference) = self.references.get(text) {
            return reference;
        }
        self.bytes += text.len() + 3;
        self.records.dictionary.push(text.to_owned());
        *self.references.entry(text.to_owned()).or_insert(self.records.dictionary.len() as u32)
    }
}

fn is_nobody(value: &Value<'_>) -> bool {
    matches!(value, Value::Player(Player(0)))
}

#[cfg(test)]
mod tests {
    use matchspool_proto::v1::{Batch, BatchHeader, Encounter, EncounterSample};

    use super::*;
    use crate::lane::{Op, Record, header};

    #[test]
    fn floods_of_the_smallest_records_and_messages_make_batches_that_open() {
        const RECORDS: u64 = MAX_RECORDS_PER_BATCH + 1;
        let (mut batcher, shape) = (Batcher::default(), Shape::new("ping", &[], 1.0));
        let bare = [header(Op::Event, 3, 0), 0, 0].map(u64::to_le_bytes);
        for _ in 0..RECORDS {
            let values = Record::read(bare.as_flattened()).unwrap().values;
            let row = Row {
                event_type: 0,
                shape: &shape,
                run: 0,
                setting: &Setting::default(),
                player: 0,
                time_us: 0,
                values,
            };
            batcher.event(row, |_| String::new());
            batcher.match_record("", MatchRecord::default());
        }
        let encounters = MAX_MESSAGES_PER_BATCH / 256 + 1;
        for _ in 0..encounters {
            let encounter = Encounter { samples: vec![EncounterSample::default(); 256], ..Encounter::default() };
            batcher.add(RecordKind::Encounter, encounter, |records| &mut records.encounters);
        }

        let opened = batcher.take(true).into_iter().map(|records| {
            let batch = Batch::seal(vec![0; 16].into(), 1, BatchHeader::default(), &records);
            let header = batch.read_header().unwrap();
            batch.open(&header).unwrap();
            header.record_count()
        });
        assert_eq!(opened.sum::<u64>(), 2 * RECORDS + encounters as u64);
    }
}
