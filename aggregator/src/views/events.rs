//! Events, kept in the batches that they came in and packed many batches to a row.
//!
//! Each row has a small summary, so a filter skips most rows unread. Events are listed by arrival, newest batch first.

use std::{collections::BTreeMap, ops::ControlFlow};

use matchspool_proto::{
    is_hashed_player_id,
    v1::{Batch, BatchHeader, Compression, Event, Records, Server, value::Kind},
};
use matchspool_queue::{Key, KeyRange, ROW_BYTES, Read, Result, Table, WriteTxn};
use prost::Message;

use crate::{
    Limit, Origin,
    engine::Context,
    render::{self, EventView},
    views::{Facet, Page, Query, shares},
};

/// By project and number.
pub(crate) const ROWS: Table<Row> = Table::new("events");
const SUMMARIES: Table<Summary> = Table::new("event_summaries");

pub(crate) const FACETS: &[Facet] =
    &[Facet::Server, Facet::Build, Facet::Session, Facet::Match, Facet::Player, Facet::Name];

/// The most summaries that one request looks at, and the most rows that it opens.
const SUMMARY_BUDGET: usize = 20_000;
const ROW_BUDGET: usize = 128;

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Row {
    #[prost(message, repeated, tag = "1")]
    batches: Vec<Packed>,
}

#[derive(Clone, PartialEq, Message)]
struct Packed {
    /// Of its server, only the id and the build.
    #[prost(message, required, tag = "1")]
    origin: Origin,
    /// Of its header, only what opens the payload.
    #[prost(message, required, tag = "2")]
    header: BatchHeader,
    #[prost(bytes = "bytes", tag = "3")]
    payload: bytes::Bytes,
}

#[derive(Clone, PartialEq, Message)]
struct Summary {
    #[prost(int64, tag = "1")]
    stored_ms: i64,
    #[prost(int64, tag = "2")]
    first_unix_us: i64,
    #[prost(int64, tag = "3")]
    last_unix_us: i64,
    /// The sorted CRC-32s of every value in the row that a filter can ask for.
    #[prost(fixed32, repeated, tag = "4")]
    marks: Vec<u32>,
}

/// The rows that a transaction is filling, by project.
#[derive(Default)]
pub(super) struct Packer(BTreeMap<String, Filling>);

#[derive(Default)]
struct Filling {
    row: Row,
    bytes: usize,
    summary: Summary,
}

impl Packer {
    pub(super) fn add(
        &mut self,
        context: Context<'_>,
        origin: &Origin,
        events: &Records,
        untouched: Option<Batch>,
    ) -> Result<()> {
        let packed = Packed::new(origin, events, untouched);
        let bytes = packed.encoded_len() + 4;
        let filling = self.0.entry(origin.project.clone()).or_default();
        if filling.bytes > 0 && filling.bytes + bytes > ROW_BYTES {
            std::mem::take(filling).save(context, &origin.project)?;
        }
        if filling.bytes == 0 {
            filling.summary = Summary { stored_ms: context.now_ms, first_unix_us: i64::MAX, ..Summary::default() };
        }
        filling.summary.cover(origin, events);
        filling.row.batches.push(packed);
        filling.bytes += bytes;
        Ok(())
    }

    pub(super) fn finish(self, context: Context<'_>) -> Result<()> {
        self.0.into_iter().try_for_each(|(project, filling)| filling.save(context, &project))
    }
}

impl Filling {
    fn save(mut self, context: Context<'_>, project: &str) -> Result<()> {
        self.summary.marks.sort_unstable();
        self.summary.marks.dedup();
        let key = Key::of(project).number(context.txn.next_number(ROWS.name())?);
        shares::charge(context.txn, ROWS.name(), project, || ROWS.put(context.txn, &key, &self.row))?;
        SUMMARIES.put(context.txn, &key, &self.summary)
    }
}

impl Packed {
    fn new(origin: &Origin, events: &Records, untouched: Option<Batch>) -> Self {
        let batch = untouched.unwrap_or_else(|| {
            let header = BatchHeader { compression: Compression::Lz4.into(), ..BatchHeader::default() };
            Batch::seal(Default::default(), 0, header, events)
        });
        // The header has been decoded before, or was just encoded.
        let BatchHeader { compression, uncompressed_bytes, .. } = BatchHeader::decode(batch.header).unwrap_or_default();
        let server = Server { id: origin.server.id.clone(), build: origin.server.build.clone(), ..Default::default() };
        Self {
            origin: Origin { server, ..origin.clone() },
            header: BatchHeader { compression, uncompressed_bytes, ..BatchHeader::default() },
            payload: batch.payload,
        }
    }

    fn open(&self) -> Records {
        let opened = Records::unpack(&self.header, &self.payload);
        opened.inspect_err(|error| tracing::error!(%error, "stored events do not open")).unwrap_or_default()
    }
}

impl Summary {
    fn cover(&mut self, origin: &Origin, events: &Records) {
        let alone = events.events.iter().flat_map(|event| [&event.name, &event.run_id, &event.player_id]);
        let own = [&origin.server.id, &origin.server.build, &origin.session_id];
        self.marks.extend(own.into_iter().chain(alone).map(|text| mark(text)));

        // A player can be in any attribute, and must be found to be erased.
        let texts = events.dictionary.iter().chain(events.events.iter().flat_map(attribute_texts));
        self.marks.extend(texts.filter(|text| is_hashed_player_id(text)).map(|text| mark(text)));

        let mut times = |time_us| {
            let unix_us = origin.unix_us(time_us);
            (self.first_unix_us, self.last_unix_us) = (self.first_unix_us.min(unix_us), self.last_unix_us.max(unix_us));
        };
        events.events.iter().for_each(|event| times(event.time_us));
        let mut references = Vec::new();
        for block in &events.event_blocks {
            block.time_deltas_us.iter().fold(0i64, |before, delta| {
                let time_us = before.saturating_add(*delta);
                times(time_us);
                time_us
            });
            references.extend([block.name, block.run_id].iter().chain(&block.player_ids));
        }
        references.sort_unstable();
        references.dedup();
        self.marks.extend(references.into_iter().filter_map(|reference| events.lookup(reference)).map(mark));
    }

    fn may_hold(&self, query: &Query) -> bool {
        query.overlaps(self.first_unix_us, self.last_unix_us)
            && query.filters.iter().all(|(_, value)| self.marks.binary_search(&mark(value)).is_ok())
    }
}

/// The cursor is a row's number, a batch's place in it, and how many of the batch's events have been passed.
pub(crate) fn list(txn: &impl Read, query: &Query) -> Result<Page> {
    let project = Key::of(&query.project);
    let resume = query.cursor.as_ref().map(|cursor| {
        let mut parts = cursor.parts();
        (parts.number(), parts.number(), parts.number())
    });
    let (first_row, first_batch, passed) = resume.unwrap_or((u64::MAX - 1, u64::MAX, 0));
    let cursor = |row: u64, batch: u64, passed: u64| Key::default().number(row).number(batch).number(passed);

    let (mut candidates, mut scanned, mut stopped_at) = (Vec::new(), 0, None);
    let range = KeyRange::under(&project).before(project.clone().number(first_row.saturating_add(1))).reversed();
    SUMMARIES.scan(txn, &range, |key, summary| {
        let number = super::query::after(&project, &key).parts().number();
        if scanned == SUMMARY_BUDGET || candidates.len() == ROW_BUDGET {
            stopped_at = Some(number);
            return ControlFlow::Break(());
        }
        scanned += 1;
        candidates.extend(summary.may_hold(query).then_some(number));
        ControlFlow::Continue(())
    })?;

    let mut page = Page::default();
    for number in candidates {
        let row = ROWS.get(txn, &project.clone().number(number))?.unwrap_or_default();
        for (place, packed) in row.batches.iter().enumerate().rev().map(|(place, packed)| (place as u64, packed)) {
            if (number, place) > (first_row, first_batch) || !is_wanted_origin(query, &packed.origin) {
                continue;
            }
            let records = packed.open();
            let mut events: Vec<_> =
                render::events(&records).filter(|it| is_wanted(query, &packed.origin, it)).collect();
            events.sort_by_key(|event| std::cmp::Reverse((event.time_us, event.index)));
            let skip = if (number, place) == (first_row, first_batch) { passed } else { 0 };
            for (position, event) in (0..).zip(&events).skip_while(|(position, _)| *position < skip) {
                if page.is_full(query) {
                    return Ok(page.continued_at(&cursor(number, place, position)));
                }
                page.push(&event.document(&packed.origin));
            }
        }
    }
    Ok(match stopped_at {
        Some(number) => page.continued_at(&cursor(number, u64::MAX, 0)),
        None => page,
    })
}

/// Removes up to `budget` rows that are past `limit`, and says whether that was all.
pub(crate) fn trim(context: Context<'_>, limit: Limit, budget: usize) -> Result<bool> {
    let txn = context.txn;
    let oldest = |project: &str| {
        Ok(SUMMARIES.first(txn, &KeyRange::under(&Key::of(project)))?.map(|(key, summary)| (summary.stored_ms, key)))
    };
    shares::trim(context, (ROWS.name(), limit, budget), oldest, |project, key| {
        shares::charge(txn, ROWS.name(), project, || ROWS.remove(txn, key))?;
        SUMMARIES.remove(txn, key)
    })
}

/// Takes a player's id out of every event, and returns how many batches had it. The events stay, as nobody's.
pub(crate) fn erase_player(txn: &WriteTxn<'_>, project: &str, player_id: &str) -> Result<usize> {
    let mut rows = Vec::new();
    SUMMARIES.scan(txn, &KeyRange::under(&Key::of(project)), |key, summary| {
        rows.extend(summary.marks.binary_search(&mark(player_id)).is_ok().then_some(key));
        ControlFlow::Continue(())
    })?;

    let mut changed = 0;
    for key in rows {
        let mut row = ROWS.get(txn, &key)?.unwrap_or_default();
        for packed in &mut row.batches {
            let before = packed.open();
            let mut records = before.clone();
            erase_from_records(&mut records, player_id);
            if records != before {
                *packed = Packed::new(&packed.origin, &records, None);
                changed += 1;
            }
        }
        shares::charge(txn, ROWS.name(), project, || ROWS.put(txn, &key, &row))?;
    }
    Ok(changed)
}

pub(crate) fn erase_from_records(records: &mut Records, player_id: &str) {
    records.dictionary.iter_mut().filter(|text| *text == player_id).for_each(String::clear);
    records.events.iter_mut().for_each(|event| erase_from_event(event, player_id));
}

fn erase_from_event(event: &mut Event, player_id: &str) {
    if event.player_id == player_id {
        event.player_id.clear();
    }
    event.attributes.retain(|_, value| !matches!(&value.kind, Some(Kind::StringValue(text)) if text == player_id));
}

fn attribute_texts(event: &Event) -> impl Iterator<Item = &String> {
    event.attributes.values().filter_map(|value| match &value.kind {
        Some(Kind::StringValue(text)) => Some(text),
        _ => None,
    })
}

fn is_wanted_origin(query: &Query, origin: &Origin) -> bool {
    query.allows(Facet::Server, &origin.server.id)
        && query.allows(Facet::Build, &origin.server.build)
        && query.allows(Facet::Session, &origin.session_id)
}

fn is_wanted(query: &Query, origin: &Origin, event: &EventView<'_>) -> bool {
    let unix_us = origin.unix_us(event.time_us);
    query.allows(Facet::Name, event.name)
        && query.allows(Facet::Match, event.run_id)
        && query.allows(Facet::Player, event.player_id)
        && query.overlaps(unix_us, unix_us)
}

fn mark(value: &str) -> u32 {
    crc32fast::hash(value.as_bytes())
}
