//! The frame details that have been sealed. Those that have not are documents like any other.

use std::collections::BTreeSet;

use bytes::Bytes;
use matchspool_model::{
    Facet,
    documents::{Document, FrameDetail},
    segments::SegmentKind,
};
use matchspool_segments::Texts;
use matchspool_tables::{records::columns, text::TextColumn};
use prost::Message;

use crate::{
    error::Result,
    page::Cursor,
    project::ProjectSnapshot,
    query::{Query, column_of},
    sealed::SealedRecords,
};

/// The values that a filter suggests are from the latest so many segments.
const SEGMENTS_FOR_SUGGESTIONS: usize = 8;

impl ProjectSnapshot<'_> {
    /// Those for one page of `query`.
    pub(crate) fn sealed_frames(&self, query: &Query) -> Result<SealedRecords> {
        SealedRecords::find(self, SegmentKind::Frames, query.column_texts(), query, query.limit.saturating_add(1))
    }

    /// The one with this id.
    pub(crate) fn sealed_frame(&self, id: &str) -> Result<Option<Document>> {
        // An id begins with its session, and that column is much cheaper to search.
        let session = id.split_once('-').map(|(session, _)| (column_of(Facet::Session), session));
        let texts: Vec<_> = session.into_iter().chain([(columns::ID, id)]).collect();
        let mut query = Query::first(1);
        loop {
            let mut found = SealedRecords::find(self, SegmentKind::Frames, texts.clone(), &query, 1)?;
            match (found.next()?, found.horizon()) {
                (None, Some(horizon)) => query.cursor = Some(Cursor(horizon)),
                (record, _) => return Ok(record.and_then(|(_, encoded)| frame_document(encoded))),
            }
        }
    }

    /// Some of the values by which `facet` finds any.
    pub(crate) fn sealed_frame_values(&self, facet: Facet) -> Result<BTreeSet<String>> {
        let (column, mut values) = (column_of(facet), BTreeSet::new());
        for segment in self.segments(SegmentKind::Frames)?.iter().rev().take(SEGMENTS_FOR_SUGGESTIONS) {
            for batch in
                self.open_segment(segment)?.read_all(0, Texts::Dictionaries, &|field| field.name() == column)?
            {
                let batch = batch?;
                let texts = batch.column_by_name(column).and_then(|texts| TextColumn::of(texts));
                values.extend(texts.into_iter().flat_map(TextColumn::texts).map(str::to_owned));
            }
        }
        values.remove("");
        Ok(values)
    }
}

/// What a sealed record opens into.
pub(crate) fn frame_document(encoded: Bytes) -> Option<Document> {
    FrameDetail::decode(encoded).ok().map(Document::from)
}
