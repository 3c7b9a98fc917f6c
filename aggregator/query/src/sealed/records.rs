//! Sealed heartbeats and frame details, in the terms of the store's own rows, so that a list can take from both in turn.

use std::collections::VecDeque;

use bytes::Bytes;
use matchspool_model::segments::SegmentKind;
use matchspool_queue::Key;
use matchspool_tables::records::{columns, records_in};

use super::search::{Found, Place, Search};
use crate::{error::Result, page::Cursor, project::ProjectSnapshot, query::Query};

/// Records are read so many at first, and twice as many each time, up to the second figure.
const FIRST_CHUNK: usize = 128;
const MAX_CHUNK: usize = 2048;

/// The records that a query wants, newest first.
#[derive(Default)]
pub(crate) struct SealedRecords {
    found: Found,
    /// The index of the next hit, and its place as a key.
    next: usize,
    next_key: Option<Key>,
    /// The records of the hits from the next on, as far as they have been read.
    chunk: VecDeque<Bytes>,
}

impl SealedRecords {
    /// Up to `limit` of those that have these `texts`, within the query's time and after its cursor.
    pub(crate) fn find(
        project: &ProjectSnapshot<'_>,
        kind: SegmentKind,
        texts: Vec<(&'static str, &str)>,
        query: &Query,
        limit: usize,
    ) -> Result<Self> {
        let before = query.cursor.as_ref().map(|Cursor(end)| {
            let mut parts = end.parts();
            let time_unix_us = parts.signed();
            let (number, id) = match kind {
                SegmentKind::Frames => (i64::try_from(parts.number()).unwrap_or(i64::MAX), String::new()),
                _ => (0, parts.text()),
            };
            Place { rank: time_unix_us, time_unix_us, number, id }
        });
        let search = Search { kind, texts, unix_us: query.unix_us(), before, limit };
        let mut records = Self { found: project.search(project.segments(kind)?, &search)?, ..Self::default() };
        records.next_key = records.key_of_next();
        Ok(records)
    }

    /// The place of the next record, as it would follow the project or the server in the key of a row.
    pub(crate) fn peek(&self) -> Option<&Key> {
        self.next_key.as_ref()
    }

    /// Set if the search has ended at its budget. Nothing is known of the places below this, so a page must end there.
    pub(crate) fn horizon(&self) -> Option<Key> {
        self.found.horizon.map(|unix_us| Key::default().signed(unix_us.saturating_add(1)))
    }

    /// The next record, encoded, with its place.
    pub(crate) fn next(&mut self) -> Result<Option<(Key, Bytes)>> {
        let Some(key) = self.next_key.take() else { return Ok(None) };
        if self.chunk.is_empty() {
            let hits = self.next..self.next + self.next.clamp(FIRST_CHUNK, MAX_CHUNK);
            let open = |_, batch| Ok(records_in(&batch)?.into_iter().map(|record| record.encoded).collect());
            self.chunk = self.found.read(hits, &|name| name == columns::RECORD, open)?.into();
        }
        self.next += 1;
        self.next_key = self.key_of_next();
        Ok(self.chunk.pop_front().map(|encoded| (key, encoded)))
    }

    fn key_of_next(&self) -> Option<Key> {
        let hit = self.found.hits.get(self.next)?;
        let time = Key::default().signed(hit.place.time_unix_us);
        Some(match self.found.segments[hit.segment].kind() {
            SegmentKind::Frames => time.number(hit.place.number.cast_unsigned()),
            _ => time.text(&hit.place.id),
        })
    }
}
