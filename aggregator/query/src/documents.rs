//! Documents: found by id, or listed newest first.

use std::ops::ControlFlow;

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
    page::{Cursor, MAX_PAGE_ROWS, Page, PageBuilder},
    project::ProjectSnapshot,
    query::{Filters, Listed, Query},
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

impl ProjectSnapshot<'_> {
    /// The document of this kind with this id.
    pub fn document(&self, kind: DataKind, id: &str) -> Result<Option<Document>> {
        let stored = documents::get(self.txn, self.name, kind, id)?;
        stored.map_or(Ok(None), |stored| self.open(kind, stored, &mut Namer::new(self.txn, self.name)))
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
        let is_whole = self.visit_candidates(kind, query, |place, stored| {
            let stored = stored.filter(|stored| !self.is_found_by_erased_player(stored, query));
            let plain_bytes = stored.as_ref().map_or(0, StoredDocument::plain_bytes);
            if namer.spent_bytes() > MAX_NAMING_BYTES {
                page.cut_short();
                return ControlFlow::Break(());
            }
            let open = || self.open(kind, stored?, &mut namer).map_err(|error| failure = Some(error)).ok()?;
            page.offer(Cursor(place), plain_bytes, || keep(open()?))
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
        // The index does not say when an entry was made, so each is taken to be older than every erasure.
        values.retain(|value| !self.erasures.hide(self.name, 0, value));
        Ok(values)
    }

    /// The stacks of hangs and slow frames are stored without their names, and get them here.
    fn open(
        &self,
        kind: DataKind,
        stored: StoredDocument,
        namer: &mut Namer<'_, ReadTxn<'_>>,
    ) -> Result<Option<Document>> {
        let mut document = stored.open(self.name, kind, self.erasures);
        if let Some(Document::FrameDetail(detail)) = &mut document {
            detail.stacks_mut().try_for_each(|stack| namer.name(stack))?;
        }
        Ok(document)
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

    /// Visits the places at which the query may find a document, newest first. `visit` is given the document only if it
    /// has all of the query's facets. Returns false if there may be more places than were looked for.
    fn visit_candidates(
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
