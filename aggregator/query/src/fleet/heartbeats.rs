//! One server's heartbeats, newest first. The recent ones, the sealed ones and the roll-ups of the old ones make one list.

use std::{collections::VecDeque, num::NonZeroU32};

use matchspool_model::{
    DataKind,
    documents::{Header, Heartbeat},
    heartbeats::Point,
    segments::SegmentKind,
    values::Time,
};
use matchspool_queue::{Key, KeyRange, ReadTxn, Table};
use matchspool_state::views::heartbeats::{RECENT, ROLLED_UP};
use matchspool_tables::records::columns;
use prost::Message;

use crate::{
    error::Result,
    page::{Cursor, Page, PageBuilder},
    project::ProjectSnapshot,
    query::{Filters, Listed, Query},
    sealed::SealedRecords,
};

/// One read merges no more heartbeats than this, in number and in size.
const MAX_MERGED: usize = 20_000;
const MAX_MERGED_BYTES: usize = 64 << 20;

/// How many rows of a table are held at a time.
const CHUNK_ROWS: usize = 16;

/// One server's points from both tables and from the segments, newest first.
struct Points<'a> {
    txn: &'a ReadTxn<'a>,
    recent: TableReader,
    sealed: SealedRecords,
    /// See [`SealedRecords::horizon`].
    horizon: Option<Key>,
    rolled_up: TableReader,
    taken: usize,
    taken_bytes: usize,
}

/// The rows of one table, read a chunk at a time.
struct TableReader {
    table: Table<Point>,
    /// The project and the server's id.
    prefix: Key,
    /// The rows after the chunk. It is `None` once there are no more.
    rest: Option<KeyRange>,
    /// Each with its place, which is what follows the prefix in its key.
    chunk: VecDeque<(Key, Point)>,
}

impl Listed for Heartbeat {
    fn filters() -> Filters {
        Filters::of(DataKind::Heartbeats)
    }
}

impl ProjectSnapshot<'_> {
    /// A page of a server's heartbeats.
    pub fn heartbeats(&self, server_id: &str, query: &Query) -> Result<Page<Heartbeat>> {
        let mut points = Points::new(self, server_id, query, query.limit.saturating_add(1))?;
        let mut page = PageBuilder::new(query.limit);
        while let Some((place, point)) = points.next()? {
            if page.offer(Cursor(place), point.encoded_len(), || Some(self.heartbeat(server_id, point))).is_break() {
                return Ok(page.finish());
            }
        }
        Ok(points.end(page))
    }

    /// The same, with the heartbeats within each stretch of `step_seconds` merged into one.
    pub fn merged_heartbeats(
        &self,
        server_id: &str,
        query: &Query,
        step_seconds: NonZeroU32,
    ) -> Result<Page<Heartbeat>> {
        let step_us = i64::from(step_seconds.get()) * 1_000_000;
        let mut points = Points::new(self, server_id, query, MAX_MERGED + 1)?;
        let mut page = PageBuilder::new(query.limit);
        while let Some((end, merged)) = points.next_stretch(step_us)? {
            let offered = page.offer(Cursor(end), merged.encoded_len(), || Some(self.heartbeat(server_id, merged)));
            if offered.is_break() || (points.is_over_budget() && points.peek()?.is_some()) {
                page.cut_short();
                return Ok(page.finish());
            }
        }
        Ok(points.end(page))
    }

    fn heartbeat(&self, server_id: &str, point: Point) -> Heartbeat {
        let Point { heartbeat, build, session_id } = point;
        let header = Header {
            id: heartbeat.time_us.to_string(),
            time: Time::from_us(heartbeat.time_us),
            project: self.name.to_owned(),
            session_id,
            server_id: server_id.to_owned(),
            build,
        };
        Heartbeat::new(header, heartbeat)
    }
}

impl<'a> Points<'a> {
    /// No more than `limit` of them may be taken.
    fn new(project: &ProjectSnapshot<'a>, server_id: &str, query: &Query, limit: usize) -> Result<Self> {
        let sealed =
            SealedRecords::find(project, SegmentKind::Heartbeats, vec![(columns::SERVER, server_id)], query, limit)?;
        let (prefix, horizon) = (project.key().text(server_id), sealed.horizon());
        let rest = query.newest_first(&prefix).from(prefix.clone().join(&horizon.clone().unwrap_or_default()));
        let reader =
            |table| TableReader { table, prefix: prefix.clone(), rest: Some(rest.clone()), chunk: VecDeque::new() };
        let (recent, rolled_up) = (reader(RECENT), reader(ROLLED_UP));
        Ok(Self { txn: project.txn, recent, sealed, horizon, rolled_up, taken: 0, taken_bytes: 0 })
    }

    /// The place of the next point.
    fn peek(&mut self) -> Result<Option<&Key>> {
        Ok(self.recent.peek(self.txn)?.max(self.rolled_up.peek(self.txn)?).max(self.sealed.peek()))
    }

    /// The next point, with its place.
    fn next(&mut self) -> Result<Option<(Key, Point)>> {
        let (recent, rolled_up) = (self.recent.peek(self.txn)?, self.rolled_up.peek(self.txn)?);
        let next = if self.sealed.peek() > recent.max(rolled_up) {
            self.sealed.next()?.map(|(place, encoded)| (place, Point::decode(encoded).unwrap_or_default()))
        } else if recent >= rolled_up {
            self.recent.chunk.pop_front()
        } else {
            self.rolled_up.chunk.pop_front()
        };
        self.taken += 1;
        self.taken_bytes += next.as_ref().map_or(0, |(_, point)| point.encoded_len());
        Ok(next)
    }

    /// Finishes a page that has taken all the points that there were.
    fn end(self, mut page: PageBuilder<Heartbeat>) -> Page<Heartbeat> {
        if let Some(horizon) = self.horizon {
            let _ = page.offer(Cursor(horizon), 0, || None);
            page.cut_short();
        }
        page.finish()
    }

    /// The points of the next stretch as one, with the place before which the list goes on. If the budget ends within
    /// the stretch, the rest of it is left for the next page.
    fn next_stretch(&mut self, step_us: i64) -> Result<Option<(Key, Point)>> {
        let Some((mut last_place, mut merged)) = self.next()? else { return Ok(None) };
        let start = Key::default().signed(last_place.parts().signed() / step_us * step_us);
        while self.peek()?.is_some_and(|place| *place >= start) {
            if self.is_over_budget() {
                return Ok(Some((last_place, merged)));
            }
            if let Some((place, point)) = self.next()? {
                merged.absorb(point);
                last_place = place;
            }
        }
        Ok(Some((self.horizon.clone().unwrap_or_default().max(start), merged)))
    }

    fn is_over_budget(&self) -> bool {
        self.taken >= MAX_MERGED || self.taken_bytes >= MAX_MERGED_BYTES
    }
}

impl TableReader {
    /// The place of the next row, which is then at the front of the chunk.
    fn peek(&mut self, txn: &ReadTxn<'_>) -> Result<Option<&Key>> {
        if self.chunk.is_empty()
            && let Some(range) = self.rest.take()
        {
            let rows = self.table.list(txn, &range, CHUNK_ROWS)?;
            self.rest = rows.last().map(|(last, _)| range.before(last.clone()));
            self.chunk = rows.into_iter().map(|(key, point)| (key.after(&self.prefix), point)).collect();
        }
        Ok(self.chunk.front().map(|(key, _)| key))
    }
}
