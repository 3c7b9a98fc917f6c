//! Events, listed by arrival: the newest batch first, and within a batch the latest event first.
//!
//! The list goes through the rows of the store, and then through the segments. Those are all older, apart from the ones that
//! a cluster has shared since a row was stored.

use std::{cmp::Reverse, ops::ControlFlow};

use matchspool_model::{
    DataKind, Facet, Origin,
    documents::Event,
    events::{self, EventRef},
    segments::{Arrival, Segment, SegmentKind},
};
use matchspool_proto::{limits::MAX_RECORDS_PER_BATCH, v1::Records};
use matchspool_queue::{Key, KeyRange};
use matchspool_state::views::events::{ROWS, RowSummary, SUMMARIES};
use matchspool_tables::events::{Eraser, documents, layout::columns};
use prost::Message;

use crate::{
    error::Result,
    page::{Cursor, MAX_PAGE_BYTES, Page},
    project::ProjectSnapshot,
    query::{Filters, Listed, Query},
    sealed::{Place, Search},
};

/// The most summaries that one read looks at, and the most rows that it reads.
const MAX_SUMMARIES: usize = 20_000;
const MAX_ROWS: usize = 128;

/// A read opens no further batch once it has opened this much. It holds only one of them at a time.
const MAX_OPENED_BYTES: usize = 32 << 20;

/// One read goes from rows to segments and back no more often than this.
const MAX_SEARCHES: usize = 8;

/// So many sealed events are read at a time, since a page ends at a size too.
const SEALED_CHUNK: usize = 256;

/// Where a page begins. These three numbers are its cursor.
#[derive(Clone, Copy)]
struct Position {
    row: u64,
    /// The batch's index in its row.
    batch: u64,
    /// How many of the batch's wanted events were on earlier pages.
    passed: u64,
}

/// The rows whose summaries allow for a wanted event, newest first.
struct Candidates {
    rows: Vec<u64>,
    /// The newest row whose summary there was no budget to look at.
    first_unseen: Option<u64>,
}

impl Listed for Event {
    fn filters() -> Filters {
        Filters::of(DataKind::Events)
    }
}

impl ProjectSnapshot<'_> {
    /// A page of events.
    pub fn events(&self, query: &Query) -> Result<Page<Event>> {
        let mut start = query.cursor.as_ref().map_or(Position::start_of_row(u64::MAX - 1), Position::of);
        let candidates = self.candidate_rows(query, start.row)?;

        let segments = self.wanted_segments(query)?;

        let (mut items, mut listed_bytes, mut opened_bytes, mut searches) = (Vec::new(), 0, 0, 0);
        for row in candidates.rows {
            let later = segments_between(&segments, start, Some(row));
            if !later.is_empty() {
                searches += 1;
                let next = if searches > MAX_SEARCHES {
                    Some(start)
                } else {
                    self.list_sealed(query, later, start, Some(row), &mut items)?
                };
                if let Some(next) = next {
                    return Ok(next.after(items));
                }
                listed_bytes = items.iter().map(Event::encoded_len).sum();
            }
            let batches = ROWS.get(self.txn, &self.key().number(row))?.unwrap_or_default().batches;
            for (batch, stored) in batches.iter().enumerate().rev() {
                let (batch, origin) = (batch as u64, &stored.origin);
                if (row, batch) > (start.row, start.batch) || !is_wanted_origin(query, origin) {
                    continue;
                }
                if opened_bytes >= MAX_OPENED_BYTES {
                    return Ok(Position { row, batch, passed: 0 }.after(items));
                }
                opened_bytes += stored.plain_bytes();

                let records = stored.open(self.erasures);
                let shown_before = if (row, batch) == (start.row, start.batch) { start.passed } else { 0 };
                let numbered = (0..).zip(wanted_events(query, origin, &records));
                for (passed, event) in numbered.skip_while(|(passed, _)| *passed < shown_before) {
                    if items.len() >= query.limit || listed_bytes >= MAX_PAGE_BYTES {
                        return Ok(Position { row, batch, passed }.after(items));
                    }
                    // A batch names each text once, so its events can be far larger than it is.
                    let document = event.document(origin);
                    listed_bytes += document.encoded_len();
                    items.push(document);
                }
            }
            start = Position::start_of_row(row.saturating_sub(1));
        }
        let unseen = candidates.first_unseen;
        let next = self.list_sealed(query, segments_between(&segments, start, unseen), start, unseen, &mut items)?;
        Ok(match next.or(unseen.map(Position::start_of_row)) {
            Some(next) => next.after(items),
            None => Page::whole(items),
        })
    }

    fn wanted_segments(&self, query: &Query) -> Result<Vec<Segment>> {
        let mut segments = self.segments(SegmentKind::Events)?;
        segments.retain(|segment| {
            let is_erased = |value: &String| self.erasures.hide(self.name, segment.erasures_before, value);
            query.value_of(Facet::Name).is_none_or(|name| segment.may_have_events(name))
                && !query.facets.values().any(is_erased)
        });
        Ok(segments)
    }

    /// Adds to `items` the sealed events from `start` down to those that came just after `end_row`, or to the first of all.
    /// Returns where the list goes on, unless it has got that far.
    fn list_sealed(
        &self,
        query: &Query,
        segments: Vec<Segment>,
        start: Position,
        end_row: Option<u64>,
        items: &mut Vec<Event>,
    ) -> Result<Option<Position>> {
        let is_before_end = |rank: i64| end_row.is_none_or(|row| Arrival::of(rank).row > row);
        let mut texts = query.column_texts();
        if segments.iter().all(|segment| !segment.event_name.is_empty()) {
            texts.retain(|(column, _)| *column != columns::NAME);
        }

        let first_rank = Arrival { row: start.row, batch: start.batch }.number();
        let before = Place { rank: first_rank.saturating_add(1), time_unix_us: i64::MIN, ..Place::default() };
        // No batch has more events than this, whatever a cursor says.
        let shown_before = start.passed.min(MAX_RECORDS_PER_BATCH) as usize;
        let limit = query.limit.saturating_sub(items.len()).saturating_add(shown_before + 1);
        let search = Search { kind: SegmentKind::Events, texts, unix_us: query.unix_us(), before: Some(before), limit };
        let found = self.search(segments, &search)?;

        let first = found.hits.iter().take(shown_before).take_while(|hit| hit.place.rank == first_rank).count();
        let (mut listed_bytes, mut chunk) =
            (items.iter().map(Event::encoded_len).sum::<usize>(), Vec::new().into_iter());
        for (index, hit) in
            found.hits.iter().enumerate().skip(first).take_while(|(_, hit)| is_before_end(hit.place.rank))
        {
            if items.len() >= query.limit || listed_bytes >= MAX_PAGE_BYTES {
                let passed = found.hits[..index].iter().rev().take_while(|it| it.place.rank == hit.place.rank).count();
                return Ok(Some(Position::in_segment(hit.place.rank, passed as u64)));
            }
            if chunk.as_slice().is_empty() {
                let open = |segment: usize, batch| {
                    let erased = self.erasures.reaching(self.name, found.segments[segment].erasures_before);
                    let batch = Eraser::new(erased.map(|erasure| erasure.player_id.clone())).apply(batch)?;
                    Ok((0..batch.num_rows()).map(documents(self.name, &batch)).collect())
                };
                chunk = found.read(index..index + SEALED_CHUNK, &|_| true, open)?.into_iter();
            }
            items.extend(chunk.next().inspect(|event| listed_bytes += event.encoded_len()));
        }
        Ok(found.horizon.filter(|rank| is_before_end(*rank)).map(|rank| Position::in_segment(rank, 0)))
    }

    fn candidate_rows(&self, query: &Query, newest_row: u64) -> Result<Candidates> {
        let project = self.key();
        let range = KeyRange::under(&project).before(self.key().number(newest_row.saturating_add(1))).reversed();
        let (mut candidates, mut summaries) = (Candidates { rows: Vec::new(), first_unseen: None }, 0);
        SUMMARIES.scan(self.txn, &range, |key, summary| {
            let row = key.after(&project).parts().number();
            if summaries == MAX_SUMMARIES || candidates.rows.len() == MAX_ROWS {
                candidates.first_unseen = Some(row);
                return ControlFlow::Break(());
            }
            summaries += 1;
            if may_hold_wanted(query, &summary) {
                candidates.rows.push(row);
            }
            ControlFlow::Continue(())
        })?;
        Ok(candidates)
    }
}

impl Position {
    fn of(Cursor(key): &Cursor) -> Self {
        let mut parts = key.parts();
        Self { row: parts.number(), batch: parts.number(), passed: parts.number() }
    }

    fn start_of_row(row: u64) -> Self {
        Self { row, batch: u64::MAX, passed: 0 }
    }

    fn in_segment(arrival: i64, passed: u64) -> Self {
        let Arrival { row, batch } = Arrival::of(arrival);
        Self { row, batch, passed }
    }

    /// The page of `items`, after which the list goes on at this position.
    fn after(self, items: Vec<Event>) -> Page<Event> {
        let cursor = Cursor(Key::default().number(self.row).number(self.batch).number(self.passed));
        Page { items, next: Some(cursor.to_string()) }
    }
}

/// Those of `segments` that can have events from `start` on which came after `end_row`.
fn segments_between(segments: &[Segment], start: Position, end_row: Option<u64>) -> Vec<Segment> {
    let is_between = |segment: &&Segment| {
        Arrival::of(segment.first_arrival).row <= start.row
            && end_row.is_none_or(|row| row < start.row.min(Arrival::of(segment.last_arrival).row))
    };
    segments.iter().filter(is_between).cloned().collect()
}

fn may_hold_wanted(query: &Query, summary: &RowSummary) -> bool {
    query.overlaps(summary.first_unix_us, summary.last_unix_us)
        && query.facets.values().all(|value| summary.may_hold(value))
}

fn is_wanted_origin(query: &Query, origin: &Origin) -> bool {
    query.allows(Facet::Server, &origin.server.id)
        && query.allows(Facet::Build, &origin.server.build)
        && query.allows(Facet::Session, &origin.session_id)
}

/// The events of one batch that the query asks for, the latest first.
fn wanted_events<'a>(query: &Query, origin: &Origin, records: &'a Records) -> Vec<EventRef<'a>> {
    let is_wanted = |event: &EventRef<'_>| {
        let unix_us = origin.unix_us(event.time_us);
        query.allows(Facet::Name, event.name)
            && query.allows(Facet::Match, event.run_id)
            && query.allows(Facet::Player, event.player_id)
            && query.overlaps(unix_us, unix_us)
    };
    let mut wanted: Vec<_> = events::each(records).filter(is_wanted).collect();
    wanted.sort_unstable_by_key(|event| Reverse((origin.unix_us(event.time_us), event.index)));
    wanted
}
