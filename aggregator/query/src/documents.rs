//! Documents: found by id, or listed newest first.

use std::ops::ControlFlow;

use bytes::Bytes;
use matchspool_model::{
    DataKind, Facet,
    documents::{Crash, DeadBatch, Diagnostic, Document, Encounter, FrameDetail, Match, Run, Session},
};
use matchspool_queue::{Key, KeyRange, Read, ReadTxn};
use matchspool_state::{
    continue_if,
    symbols::Namer,
    views::documents::{self, INDEX, StoredDocument},
};

use crate::{
    error::Result,
    frames::frame_document,
    page::{Cursor, MAX_PAGE_ROWS, Page, PageBuilder},
    project::ProjectSnapshot,
    query::{Filters, Listed, Query},
    sealed::SealedRecords,
};

/// Counting stops at either of these.
const MAX_COUNTED: usize = 10_000;
const MAX_COUNTED_BYTES: usize = 64 << 20;

/// A page ends once naming its stacks has taken this much.
const MAX_NAMING_BYTES: usize = 32 << 20;

/// The type of the documents of one kind.
pub trait DocumentType: TryFrom<Document> {
    /// What they are stored as.
    const KIND: DataKind;
}

macro_rules! document_types {
    ($($document:ident in $kind:ident,)*) => {$(
        impl DocumentType for $document {
            const KIND: DataKind = DataKind::$kind;
        }

        impl Listed for $document {
            fn filters() -> Filters {
                Filters::of(Self::KIND)
            }
        }
    )*};
}

document_types! {
    Match in Matches,
    Crash in Crashes,
    Session in Sessions,
    Run in Runs,
    Diagnostic in Diagnostics,
    Encounter in Encounters,
    FrameDetail in Frames,
    DeadBatch in DeadBatches,
}

/// How many documents there are.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct DocumentCount {
    /// Those that were counted.
    pub documents: usize,
    /// Whether counting stopped at its budget, so that there may be more.
    pub is_cut_short: bool,
}

/// What a list has found at one place.
enum Candidate {
    Stored(StoredDocument),
    /// An encoded frame detail.
    Sealed(Bytes),
    /// Nothing that it wants.
    None,
}

impl ProjectSnapshot<'_> {
    /// The document of this kind with this id.
    pub fn document(&self, kind: DataKind, id: &str) -> Result<Option<Document>> {
        let document = match documents::get(self.txn, self.name, kind, id)? {
            Some(stored) => stored.open(self.name, kind, self.erasures),
            None if kind == DataKind::Frames => self.sealed_frame(id)?,
            None => None,
        };
        with_names(document, &mut Namer::new(self.txn, self.name))
    }

    /// The same, as its own type.
    pub fn get<D: DocumentType>(&self, id: &str) -> Result<Option<D>> {
        let document = self.document(D::KIND, id)?;
        Ok(document.and_then(|document| document.try_into().ok()))
    }

    /// A page of the documents of one kind, newest first.
    ///
    /// An opened document takes many times its stored size. So they are opened one at a time, and the page has only
    /// what `keep` makes of each.
    pub fn documents<T>(&self, kind: DataKind, query: &Query, keep: impl Fn(Document) -> Option<T>) -> Result<Page<T>> {
        let (mut page, mut namer, mut failure) = (PageBuilder::new(query.limit), Namer::new(self.txn, self.name), None);
        let is_whole = self.visit_rows_and_segments(kind, query, |place, candidate| {
            if namer.spent_bytes() > MAX_NAMING_BYTES {
                page.cut_short();
                return ControlFlow::Break(());
            }
            page.offer(Cursor(place), candidate.plain_bytes(), || {
                let document = match candidate {
                    Candidate::Stored(stored) if self.is_found_by_erased_player(&stored, query) => None,
                    Candidate::Stored(stored) => stored.open(self.name, kind, self.erasures),
                    Candidate::Sealed(encoded) => frame_document(encoded),
                    Candidate::None => None,
                };
                keep(with_names(document, &mut namer).map_err(|error| failure = Some(error)).ok()??)
            })
        })?;
        failure.map_or(Ok(()), Err)?;
        if !is_whole {
            page.cut_short();
        }
        Ok(page.finish())
    }

    /// The same, with each document as its own type.
    pub fn list<D: DocumentType, T>(&self, query: &Query, keep: impl Fn(D) -> T) -> Result<Page<T>> {
        self.documents(D::KIND, query, |document| document.try_into().ok().map(&keep))
    }

    /// How many matches have ended since a time.
    pub fn count_matches(&self, since_unix_us: i64) -> Result<DocumentCount> {
        self.count(DataKind::Matches, since_unix_us)
    }

    /// How many crashes there have been since a time.
    pub fn count_crashes(&self, since_unix_us: i64) -> Result<DocumentCount> {
        self.count(DataKind::Crashes, since_unix_us)
    }

    /// Up to `limit` of the values by which `facet` finds documents of this kind, in order.
    pub fn known_values(&self, kind: DataKind, facet: Facet, limit: usize) -> Result<Vec<String>> {
        let prefix = documents::prefix(self.name, kind).text(facet.name());
        let mut values = self.distinct_texts(&INDEX, &prefix, limit)?;
        if kind == DataKind::Frames {
            let mut all = self.sealed_frame_values(facet)?;
            all.extend(values);
            values = all.iter().skip(all.len().saturating_sub(limit)).cloned().collect();
        }
        // The index does not say when an entry was made, so each is taken to be older than every erasure.
        values.retain(|value| !self.erasures.hide(self.name, 0, value));
        Ok(values)
    }

    /// Counts rows without opening them. So it is not for a kind, such as runs, of which a pending erasure hides some.
    fn count(&self, kind: DataKind, since_unix_us: i64) -> Result<DocumentCount> {
        let range = KeyRange::under(&self.key()).from(self.key().signed(since_unix_us));
        let (mut count, mut bytes) = (DocumentCount::default(), 0);
        self.txn.scan(kind.table(), &range, &mut |_, row| {
            count.documents += 1;
            bytes += row.len();
            count.is_cut_short = count.documents >= MAX_COUNTED || bytes >= MAX_COUNTED_BYTES;
            continue_if(!count.is_cut_short)
        })?;
        Ok(count)
    }

    /// Like [`visit_rows`](Self::visit_rows), with the sealed frame details in their places among those.
    fn visit_rows_and_segments(
        &self,
        kind: DataKind,
        query: &Query,
        mut visit: impl FnMut(Key, Candidate) -> ControlFlow<()>,
    ) -> Result<bool> {
        let mut sealed = if kind == DataKind::Frames { self.sealed_frames(query)? } else { SealedRecords::default() };
        let horizon = sealed.horizon();
        // Visits what is sealed above a row, and then the row, if there is one.
        let mut visit_down_to = |row: Option<(Key, Candidate)>| -> Result<ControlFlow<()>> {
            let floor = row.as_ref().map(|(place, _)| place.clone());
            while sealed.peek() > floor.as_ref()
                && let Some((place, encoded)) = sealed.next()?
            {
                if visit(place, Candidate::Sealed(encoded)).is_break() {
                    return Ok(ControlFlow::Break(()));
                }
            }
            if let Some(horizon) = horizon.clone().filter(|horizon| Some(horizon) > floor.as_ref()) {
                let _ = visit(horizon, Candidate::None);
                return Ok(ControlFlow::Break(()));
            }
            Ok(row.map_or(ControlFlow::Continue(()), |(place, candidate)| visit(place, candidate)))
        };

        let mut flow = Ok(ControlFlow::Continue(()));
        let has_all_rows = self.visit_rows(kind, query, |place, stored| {
            flow = visit_down_to(Some((place, stored.map_or(Candidate::None, Candidate::Stored))));
            *flow.as_ref().unwrap_or(&ControlFlow::Break(()))
        })?;
        if flow?.is_continue() && has_all_rows {
            let _ = visit_down_to(None)?;
        }
        Ok(has_all_rows && horizon.is_none())
    }

    /// Visits the places at which the query may find a document, newest first. `visit` is given the document only if it
    /// has all of the query's facets. Returns false if there may be more places than were looked for.
    fn visit_rows(
        &self,
        kind: DataKind,
        query: &Query,
        mut visit: impl FnMut(Key, Option<StoredDocument>) -> ControlFlow<()>,
    ) -> Result<bool> {
        let (table, project) = (documents::table(kind), self.key());
        let index_prefix = |(facet, value): (&Facet, &String)| documents::index_prefix(self.name, kind, *facet, value);
        let prefixes: Vec<Key> = query.facets.iter().map(index_prefix).collect();

        let Some((most_selective, others)) = prefixes.split_first() else {
            table.scan(self.txn, &query.newest_first(&project), |key, stored| {
                visit(key.after(&project), Some(stored))
            })?;
            return Ok(true);
        };

        let max_entries = if others.is_empty() { query.limit.saturating_add(1) } else { MAX_PAGE_ROWS };
        let entries = INDEX.list(self.txn, &query.newest_first(most_selective), max_entries)?;
        for (entry, ()) in &entries {
            let place = entry.after(most_selective);
            let has_all_facets = self.is_indexed_under_all(others, &place)?;
            let stored = if has_all_facets { table.get(self.txn, &self.key().join(&place))? } else { None };
            if visit(place, stored).is_break() {
                break;
            }
        }
        Ok(entries.len() < max_entries)
    }

    fn is_indexed_under_all(&self, prefixes: &[Key], place: &Key) -> Result<bool> {
        for prefix in prefixes {
            if INDEX.get(self.txn, &prefix.clone().join(place))?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The index names an erased player until the erasure's job gets there. To list their matches, even with a stand-in
    /// for them, would tell who the stand-in is.
    fn is_found_by_erased_player(&self, stored: &StoredDocument, query: &Query) -> bool {
        let player_id = query.value_of(Facet::Player);
        player_id.is_some_and(|player_id| self.erasures.hide(self.name, stored.erasures_before, player_id))
    }
}

impl Candidate {
    fn plain_bytes(&self) -> usize {
        match self {
            Self::Stored(stored) => stored.plain_bytes(),
            Self::Sealed(encoded) => encoded.len(),
            Self::None => 0,
        }
    }
}

/// The stacks of hangs and slow frames are stored without their names, and get them here.
fn with_names(mut document: Option<Document>, namer: &mut Namer<'_, ReadTxn<'_>>) -> Result<Option<Document>> {
    if let Some(Document::FrameDetail(detail)) = &mut document {
        detail.stacks_mut().try_for_each(|stack| namer.name(stack))?;
    }
    Ok(document)
}
