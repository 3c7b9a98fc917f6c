//! The events, heartbeats and frame details of one snapshot, for whatever reads them as Parquet.

use std::collections::BTreeSet;

use matchspool_model::{
    segments::{AttributeType, Home, Segment, SegmentKind},
    values::{Time, unless_empty},
};
use matchspool_queue::{Key, KeyRange, Read};
use matchspool_sealing::{
    carried_content,
    unsealed::{Bounds, Stretch},
};
use matchspool_state::{continue_if, views::events};
use matchspool_tables::{
    Encoded,
    catalog::EventTables,
    exchange::{Part, Parts},
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{error::Result, project::ProjectSnapshot};

/// No more than this of what is still in the store is handed to one query, which has all of it in memory.
const MAX_UNSEALED_BYTES: u64 = 64 << 20;

/// A Parquet file.
#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Segment)]
pub struct SegmentListing {
    /// `events`, `heartbeats` or `frames`.
    pub kind: &'static str,
    /// The name of all its events, if they have one.
    #[schema(required)]
    pub event: Option<String>,
    /// Its path on the aggregator's machine, or its `s3://` URL. It is null until a restored file has been unpacked.
    #[schema(required)]
    pub file: Option<String>,
    /// How many records it has.
    pub rows: u64,
    /// Its size.
    pub bytes: u64,
    /// The time of its earliest record.
    pub first_time: Time,
    /// The time of its latest.
    pub last_time: Time,
}

impl ProjectSnapshot<'_> {
    /// The project's segments.
    pub fn segment_listings(&self) -> Result<Vec<SegmentListing>> {
        let (location, mut all) = (self.files.location(), Vec::new());
        for kind in SegmentKind::ALL {
            all.extend(self.segments(kind)?.into_iter().map(|segment| SegmentListing {
                kind: kind.data().name(),
                event: unless_empty(segment.event_name),
                file: location.of(&segment.file),
                rows: segment.rows,
                bytes: segment.file.bytes,
                first_time: Time::from_us(segment.first_unix_us),
                last_time: Time::from_us(segment.last_unix_us),
            }));
        }
        Ok(all)
    }

    /// The tables of single events. While sealing lags behind, the newest names and attributes can be missing.
    pub fn event_tables(&self) -> Result<EventTables> {
        let mut tables = EventTables::new();
        let mut add = |name: &str, attributes: &mut dyn Iterator<Item = (&str, AttributeType)>| {
            AttributeType::widen_all(tables.entry(name.into()).or_default(), attributes);
        };
        for segment in self.segments(SegmentKind::Events)?.iter().filter(|segment| !segment.event_name.is_empty()) {
            add(&segment.event_name, &mut segment.attribute_types());
        }
        let unsealed = Stretch::read(self.txn, self.name, SegmentKind::Events, &Key::default(), Bounds::FOR_READING)?;
        for (name, attributes) in unsealed.event_columns() {
            add(name, &mut attributes.iter().map(|(name, its_type)| (name.as_str(), *its_type)));
        }
        Ok(tables)
    }

    /// Some of the builds that the sealed events are from: of each segment, up to [`Segment::MAX_BUILDS`].
    pub fn builds_of_events(&self) -> Result<BTreeSet<String>> {
        Ok(self.segments(SegmentKind::Events)?.into_iter().flat_map(|segment| segment.builds).collect())
    }

    /// Every record of one kind, once. The rows that are still in the store are made into segments just as the sealer will
    /// make them. It is `None` if there are too many of those.
    pub(super) fn parts(&self, kind: SegmentKind) -> Result<Option<Parts>> {
        let segments = self.segments(kind)?;
        let is_carried = |segment: &Segment| segment.file.home() == Home::Carried;
        let carried_bytes: u64 = segments.iter().filter(|it| is_carried(it)).map(|segment| segment.file.bytes).sum();
        if carried_bytes + self.unsealed_bytes(kind)? > MAX_UNSEALED_BYTES {
            return Ok(None);
        }

        let mut parts = Vec::new();
        for segment in segments {
            let content = is_carried(&segment).then(|| carried_content(self.txn, &segment.file)).transpose()?;
            let erased = self.erasures.reaching(self.name, segment.erasures_before);
            parts.push(Part {
                erased_ids: erased.map(|erasure| erasure.player_id.clone()).collect(),
                segment,
                content,
            });
        }
        let mut next = Some(Key::default());
        while let Some(from) = next {
            let mut stretch = Stretch::read(self.txn, self.name, kind, &from, Bounds::FOR_READING)?;
            next = stretch.next.take();
            for encoded in stretch.encode() {
                let Encoded { segment, content } = encoded?;
                parts.push(Part { segment, content: Some(content), erased_ids: Vec::new() });
            }
        }
        Ok(Some(Parts { parts }))
    }

    /// It stops counting once it is past the limit.
    fn unsealed_bytes(&self, kind: SegmentKind) -> Result<u64> {
        if kind == SegmentKind::Events {
            let own = events::bytes_by_project(self.txn)?.into_iter().find(|(project, _)| project == self.name);
            return Ok(own.map_or(0, |(_, bytes)| bytes));
        }
        let mut bytes = 0;
        self.txn.scan(kind.data().table(), &KeyRange::under(&self.key()), &mut |_, row| {
            bytes += row.len() as u64;
            continue_if(bytes <= MAX_UNSEALED_BYTES)
        })?;
        Ok(bytes)
    }
}
