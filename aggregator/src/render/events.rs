//! Events one by one, whether they came in a block or alone.

use matchspool_proto::v1::{Column, Event, EventBlock, Records};
use serde_json::{Value, json};

use crate::{
    Origin,
    render::{envelope, frames, optional, values},
};

/// One event of a vetted batch. Its attributes are looked up only for its document.
pub(crate) struct EventView<'a> {
    /// Its place among the batch's events.
    pub(crate) index: usize,
    pub(crate) time_us: i64,
    pub(crate) name: &'a str,
    pub(crate) run_id: &'a str,
    pub(crate) player_id: &'a str,
    sample_rate: f64,
    rest: Rest<'a>,
}

enum Rest<'a> {
    Row(&'a Records, &'a EventBlock, usize),
    Alone(&'a Event),
}

pub(crate) fn events(records: &Records) -> impl Iterator<Item = EventView<'_>> {
    let text = |reference| records.lookup(reference).unwrap_or_default();
    let in_blocks = records.event_blocks.iter().flat_map(move |block| {
        let mut time_us = 0i64;
        block.time_deltas_us.iter().enumerate().map(move |(row, delta)| {
            time_us = time_us.saturating_add(*delta);
            EventView {
                index: 0,
                time_us,
                name: text(block.name),
                run_id: text(block.run_id),
                player_id: block.player_ids.get(row).map_or("", |reference| text(*reference)),
                sample_rate: block.sample_rate,
                rest: Rest::Row(records, block, row),
            }
        })
    });
    let alone = records.events.iter().map(|event| EventView {
        index: 0,
        time_us: event.time_us,
        name: &event.name,
        run_id: &event.run_id,
        player_id: &event.player_id,
        sample_rate: event.sample_rate,
        rest: Rest::Alone(event),
    });
    in_blocks.chain(alone).enumerate().map(|(index, event)| EventView { index, ..event })
}

impl EventView<'_> {
    pub(crate) fn document(&self, origin: &Origin) -> Value {
        let mut fields = json!({
            "name": self.name,
            "runId": optional(self.run_id),
            "playerId": optional(self.player_id),
            "sampleRate": if self.sample_rate > 0.0 { self.sample_rate } else { 1.0 },
        });
        match self.rest {
            Rest::Row(records, block, row) => {
                let key = |column: &Column| records.lookup(column.key).unwrap_or_default().to_owned();
                fields["attributes"] =
                    Value::Object(block.columns.iter().map(|it| (key(it), cell(records, it, row))).collect());
            }
            Rest::Alone(event) => {
                fields["attributes"] = values(&event.attributes);
                if let Some(snapshot) = &event.snapshot {
                    fields["snapshot"] = frames::snapshot(snapshot);
                }
            }
        }
        envelope(origin, &origin.record_id(self.index), origin.unix_us(self.time_us), fields)
    }
}

fn cell(records: &Records, column: &Column, row: usize) -> Value {
    None.or_else(|| column.ints.get(row).map(|it| json!(it)))
        .or_else(|| column.doubles.get(row).map(|it| json!(it)))
        .or_else(|| column.strings.get(row).map(|it| json!(records.lookup(*it))))
        .unwrap_or_else(|| json!(column.bools.get(row)))
}
