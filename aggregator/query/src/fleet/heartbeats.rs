//! One server's heartbeats, newest first. The recent ones and the roll-ups of the older ones make one list.

use std::{collections::VecDeque, num::NonZeroU32};

use matchspool_model::{
    DataKind,
    documents::{Header, Heartbeat},
    values::Time,
};
use matchspool_queue::{Key, KeyRange, ReadTxn, Table};
use matchspool_state::views::heartbeats::{Point, RECENT, ROLLED_UP};
use prost::Message;

use crate::{
    error::Result,
    page::{Cursor, Page, PageBuilder},
    project::ProjectSnapshot,
    query::{Filters, Listed, Query},
};

/// One read merges no more heartbeats than this, in number and in size.
const MAX_MERGED: usize = 20_000;
const MAX_MERGED_BYTES: usize = 64 << 20;

/// How many rows of a table are held at a time.
const CHUNK_ROWS: usize = 16;

/// One server's points from both tables, newest first.
struct Points<'a> {
    txn: &'a ReadTxn<'a>,
    /// The project and the server's id.
    prefix: Key,
    recent: TableReader,
    rolled_up: TableReader,
    taken: usize,
    taken_bytes: usize,
}

/// The rows of one table, read a chunk at a time.
struct TableReader {
    table: Table<Point>,
    /// The rows after the chunk. It is `None` once there are no more.
    rest: Option<KeyRange>,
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
        let mut points = Points::new(self, server_id, query);
        let mut page = PageBuilder::new(query.limit);
        while let Some((place, point)) = points.next()? {
            if page.offer(Cursor(place), point.encoded_len(), || Some(self.heartbeat(server_id, point))).is_break() {
                break;
            }
        }
        Ok(page.finish())
    }

    /// The same, with the heartbeats within each stretch of `step_seconds` merged into one.
    pub fn merged_heartbeats(
        &self,
        server_id: &str,
        query: &Query,
        step_seconds: NonZeroU32,
    ) -> Result<Page<Heartbeat>> {
        let step_us = i64::from(step_seconds.get()) * 1_000_000;
        let mut points = Points::new(self, server_id, query);
        let mut page = PageBuilder::new(query.limit);
        while let Some((end, merged)) = points.next_stretch(step_us)? {
            let offered = page.offer(Cursor(end), merged.encoded_len(), || Some(self.heartbeat(server_id, merged)));
            if offered.is_break() || (points.is_over_budget() && points.peek()?.is_some()) {
                page.cut_short();
                break;
            }
        }
        Ok(page.finish())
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
    fn new(project: &ProjectSnapshot<'a>, server_id: &str, query: &Query) -> Self {
        let prefix = project.key().text(server_id);
        let reader = |table| TableReader { table, rest: Some(query.newest_first(&prefix)), chunk: VecDeque::new() };
        let (recent, rolled_up) = (reader(RECENT), reader(ROLLED_UP));
        Self { txn: project.txn, prefix, recent, rolled_up, taken: 0, taken_bytes: 0 }
    }

    /// The place of the next point, which is what follows the prefix in its key.
    fn peek(&mut self) -> Result<Option<Key>> {
        let newest = self.recent.peek(self.txn)?.max(self.rolled_up.peek(self.txn)?);
        Ok(newest.map(|key| key.after(&self.prefix)))
    }

    /// The next point, with its place.
    fn next(&mut self) -> Result<Option<(Key, Point)>> {
        let is_recent = self.recent.peek(self.txn)? >= self.rolled_up.peek(self.txn)?;
        let reader = if is_recent { &mut self.recent } else { &mut self.rolled_up };
        let Some((key, point)) = reader.chunk.pop_front() else { return Ok(None) };
        self.taken += 1;
        self.taken_bytes += point.encoded_len();
        Ok(Some((key.after(&self.prefix), point)))
    }

    /// The points of the next stretch as one, with the place before which the list goes on. If the budget ends within
    /// the stretch, the rest of it is left for the next page.
    fn next_stretch(&mut self, step_us: i64) -> Result<Option<(Key, Point)>> {
        let Some((mut last_place, mut merged)) = self.next()? else { return Ok(None) };
        let start = Key::default().signed(last_place.parts().signed() / step_us * step_us);
        while self.peek()?.is_some_and(|place| place >= start) {
            if self.is_over_budget() {
                return Ok(Some((last_place, merged)));
            }
            if let Some((place, point)) = self.next()? {
                merged.absorb(point);
                last_place = place;
            }
        }
        Ok(Some((start, merged)))
    }

    fn is_over_budget(&self) -> bool {
        self.taken >= MAX_MERGED || self.taken_bytes >= MAX_MERGED_BYTES
    }
}

impl TableReader {
    /// The key of the next row, which is then at the front of the chunk.
    fn peek(&mut self, txn: &ReadTxn<'_>) -> Result<Option<&Key>> {
        if self.chunk.is_empty()
            && let Some(range) = self.rest.take()
        {
            self.chunk = self.table.list(txn, &range, CHUNK_ROWS)?.into();
            self.rest = self.chunk.back().map(|(last, _)| range.before(last.clone()));
        }
        Ok(self.chunk.front().map(|(key, _)| key))
    }
}
