//! Reading the rows that have yet to be sealed, a stretch at a time. A query does it just as the sealer does.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use matchspool_model::{
    DataKind,
    documents::Document,
    segments::{Arrival, AttributeType, SegmentKind},
};
use matchspool_queue::{Key, KeyRange, Read, Result};
use matchspool_state::{
    Erasures, continue_if,
    views::{documents, events, heartbeats},
};
use matchspool_tables::{
    Encoded,
    events::Series,
    records::{self, Record},
};
use prost::Message;

use crate::gathering::Gathering;

/// A stretch has no more than this of stored rows.
pub const MAX_STRETCH_BYTES: u64 = 6 << 20;

/// How much one stretch may have.
#[derive(Debug, Clone, Copy)]
pub struct Bounds {
    /// It ends with the row that takes it to this size.
    pub bytes: u64,
    /// The most rows of the store.
    pub rows: usize,
    /// It ends before a row that was stored in another period of this length.
    pub period_ms: i64,
}

/// Some rows of one project and kind, less the erased players.
pub struct Stretch {
    /// Their keys, less the project.
    pub rows: Vec<Key>,
    /// Where the next stretch begins, unless this is the last.
    pub next: Option<Key>,
    project: String,
    kind: SegmentKind,
    bytes: u64,
    /// When the latest was stored.
    stored_ms: Option<i64>,
    erasures_before: u64,
    builds: BTreeSet<String>,
    series: Vec<Series>,
    records: Vec<Record>,
}

impl Bounds {
    /// For a stretch that is only read.
    pub const FOR_READING: Self = Self { bytes: MAX_STRETCH_BYTES, rows: 16_384, period_ms: i64::MAX };
}

impl Stretch {
    /// Reads the stretch that begins at `from`, which is empty for the first.
    pub fn read(txn: &impl Read, project: &str, kind: SegmentKind, from: &Key, bounds: Bounds) -> Result<Self> {
        let mut stretch = Self { erasures_before: Erasures::so_far(txn)?, ..Self::empty(project, kind, None) };
        match kind {
            SegmentKind::Events => stretch.read_events(txn, from, bounds)?,
            SegmentKind::Heartbeats => stretch.read_heartbeats(txn, from, bounds)?,
            SegmentKind::Frames => stretch.read_frames(txn, from, bounds)?,
        }
        Ok(stretch)
    }

    /// One of events that have never been rows, and count as stored at `stored_ms`.
    pub(crate) fn of_events(project: &str, gathering: Gathering<'_, impl Read>, stored_ms: i64) -> Self {
        let (series, builds) = gathering.finish();
        Self { series, builds, ..Self::empty(project, SegmentKind::Events, Some(stored_ms)) }
    }

    /// The same for heartbeats or frame details.
    pub(crate) fn of_records(project: &str, kind: SegmentKind, records: Vec<Record>, stored_ms: i64) -> Self {
        Self { records, ..Self::empty(project, kind, Some(stored_ms).filter(|_| kind != SegmentKind::Heartbeats)) }
    }

    /// The size of its rows in the store.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// The name of each of its events that has a table, with the attributes that have a column.
    pub fn event_columns(&self) -> impl Iterator<Item = (&str, &BTreeMap<String, AttributeType>)> {
        let own = self.series.iter().filter(|series| !series.event_name.is_empty());
        own.map(|series| (series.event_name.as_str(), series.layout.attributes()))
    }

    /// Makes its segments, one at a time.
    pub fn encode(self) -> impl Iterator<Item = matchspool_segments::Result<Encoded>> {
        let Self { project, kind, stored_ms, erasures_before, builds, series, records, .. } = self;
        let of_records = Some(records).filter(|records| !records.is_empty()).into_iter();
        let all = series.into_iter().map(Series::encode).chain(of_records.map(move |it| records::encode(kind, it)));
        all.map(move |encoded| {
            let Encoded { mut segment, content } = encoded?;
            segment.project.clone_from(&project);
            segment.set_builds(&builds);
            segment.stored_ms = stored_ms.unwrap_or(segment.last_unix_us / 1000);
            segment.erasures_before = segment.erasures_before.max(erasures_before);
            Ok(Encoded { segment, content })
        })
    }

    fn empty(project: &str, kind: SegmentKind, stored_ms: Option<i64>) -> Self {
        let (rows, next, bytes, erasures_before, builds, series, records) = Default::default();
        Self { rows, next, project: project.into(), kind, bytes, stored_ms, erasures_before, builds, series, records }
    }

    /// Whether it can take one more row. A heartbeat does not say when it was stored.
    fn has_room(&self, bounds: Bounds, stored_ms: Option<i64>) -> bool {
        let period = |stamp_ms: Option<i64>| stamp_ms.map(|stamp_ms| stamp_ms.div_euclid(bounds.period_ms));
        let is_within = self.bytes < bounds.bytes && self.rows.len() < bounds.rows;
        self.rows.is_empty() || (is_within && period(stored_ms) == period(self.stored_ms))
    }

    fn note_row(&mut self, key: Key, bytes: usize, stored_ms: Option<i64>) {
        self.rows.push(key);
        self.bytes += bytes as u64;
        self.stored_ms = self.stored_ms.max(stored_ms);
    }

    fn read_events(&mut self, txn: &impl Read, from: &Key, bounds: Bounds) -> Result<()> {
        let (project, erasures) = (Key::of(&self.project), Erasures::pending(txn)?);
        let mut gathering = Gathering::new(txn, &self.project)?;

        let mut rest = KeyRange::under(&project).from(project.clone().join(from));
        while let Some((key, summary)) = events::SUMMARIES.first(txn, &rest)? {
            let place = key.after(&project);
            if !self.has_room(bounds, Some(summary.stored_ms)) || gathering.is_full() {
                self.next = Some(place);
                break;
            }
            let encoded = txn.get(events::ROWS.name(), &key)?.unwrap_or_default();
            let row = place.parts().number();
            self.note_row(place, encoded.len(), Some(summary.stored_ms));
            let batches = events::EventRow::decode(Bytes::from(encoded)).unwrap_or_default().batches;
            for (mut stored, batch) in batches.into_iter().zip(0..) {
                if !stored.has_labels {
                    gathering.circumstances.add_labels(&mut stored.origin)?;
                }
                gathering.add(&stored.origin, Arrival { row, batch }, &stored.open(&erasures))?;
            }
            rest = rest.from(key.successor());
        }
        (self.series, self.builds) = gathering.finish();
        Ok(())
    }

    fn read_heartbeats(&mut self, txn: &impl Read, from: &Key, bounds: Bounds) -> Result<()> {
        let project = Key::of(&self.project);
        let rest = KeyRange::under(&project).from(project.clone().join(from));
        txn.scan(heartbeats::RECENT.name(), &rest, &mut |key, encoded| {
            let place = key.after(&project);
            if self.has_room(bounds, None) {
                let mut parts = place.parts();
                let (server_id, time_unix_us, id) = (parts.text(), parts.signed(), parts.text());
                let encoded = Bytes::copy_from_slice(encoded);
                self.note_row(place, encoded.len(), None);
                self.records.push(Record { server_id, time_unix_us, id, encoded, number: 0 });
            } else {
                self.next = Some(place);
            }
            continue_if(self.next.is_none())
        })
    }

    fn read_frames(&mut self, txn: &impl Read, from: &Key, bounds: Bounds) -> Result<()> {
        let kind = DataKind::Frames;
        for (stored_ms, place) in
            documents::by_arrival(txn, &self.project, kind, from.parts().number(), bounds.rows + 1)?
        {
            let mut parts = place.parts();
            let (time_unix_us, number) = (parts.signed(), parts.number());
            if !self.has_room(bounds, Some(stored_ms)) {
                self.next = Some(Key::default().number(number));
                break;
            }
            let stored = documents::table(kind).get(txn, &Key::of(&self.project).join(&place))?;
            let encoded = match stored.and_then(|stored| stored.open(&self.project, kind, &Erasures::default())) {
                Some(Document::FrameDetail(detail)) => Some(Bytes::from(detail.encode_to_vec())),
                _ => None,
            };
            self.note_row(place, encoded.as_ref().map_or(0, Bytes::len), Some(stored_ms));
            self.records.extend(encoded.map(|encoded| Record { time_unix_us, number, encoded, ..Record::default() }));
        }
        Ok(())
    }
}
