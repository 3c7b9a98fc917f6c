//! Documents: listed by time, found by key, filtered through an index of facets, and removed in order of arrival.

use std::collections::BTreeSet;

use bytes::Bytes;
use matchspool_model::{
    DataKind, Erased, Facet, Packed,
    documents::Document,
    prepared::{Merit, PreparedDocument},
};
use matchspool_queue::{Key, KeyRange, Read, Result, Table, WriteTxn, footprint_of_row};
use prost::Message;

use super::shares;
use crate::{context::Context, erasures::Erasures};

/// By [`index_prefix`] and place.
pub const INDEX: Table<()> = Table::new("document_index");
/// By [`prefix`] and document key.
pub(crate) const LOCATORS: Table<Locator> = Table::new("document_locators");
/// By [`prefix`] and number, which is the order of arrival.
pub(crate) const ARRIVALS: Table<Arrival> = Table::new("document_arrivals");

/// Facet values are indexed up to this many bytes, which is more than any id has.
const MAX_FACET_BYTES: usize = 512;

/// A document in its kind's [`table`], where it is stored by project and place. A place is its time and its number.
#[derive(Clone, PartialEq, Message)]
pub struct StoredDocument {
    /// Its id in the API.
    #[prost(string, tag = "1")]
    pub key: String,
    /// In a row of version 1, in place of `packed`: its JSON, and what it was made from.
    #[prost(bytes = "bytes", tag = "2")]
    v1_json: Bytes,
    #[prost(bytes = "bytes", tag = "3")]
    v1_input: Bytes,
    /// The facet name and value of each of its index entries, as a key.
    #[prost(bytes = "vec", repeated, tag = "4")]
    facets: Vec<Vec<u8>>,
    #[prost(message, optional, tag = "5")]
    pub(crate) packed: Option<Packed>,
    #[prost(uint64, tag = "6")]
    revision: u64,
    /// See [`Erasure::number`](matchspool_model::Erasure::number).
    #[prost(uint64, tag = "7")]
    pub erasures_before: u64,
    /// What its project has been charged for the rows that find it.
    #[prost(int64, tag = "8")]
    index_footprint: i64,
}

/// Names a stored document by where it is.
#[derive(Debug, Clone)]
pub(crate) struct Address<'a> {
    pub(crate) project: &'a str,
    pub(crate) kind: DataKind,
    pub(crate) place: Key,
}

/// Where the document with some key is. Version 1 also kept here what it takes to supersede the document.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Locator {
    #[prost(bytes = "vec", tag = "1")]
    pub(crate) place: Vec<u8>,
    #[prost(uint64, tag = "2")]
    pub(crate) v1_revision: u64,
    #[prost(uint64, tag = "3")]
    pub(crate) v1_rank: u64,
    #[prost(message, optional, tag = "4")]
    pub(crate) v1_match: Option<V1Match>,
}

/// A match's server and its [`Merit`].
#[derive(Clone, PartialEq, Message)]
pub(crate) struct V1Match {
    #[prost(string, tag = "1")]
    pub(crate) server_id: String,
    #[prost(bool, tag = "2")]
    is_complete: bool,
    #[prost(int64, tag = "3")]
    duration_ms: i64,
    #[prost(uint64, tag = "4")]
    records: u64,
    #[prost(uint64, tag = "5")]
    reported_revision: u64,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Arrival {
    #[prost(int64, tag = "1")]
    stored_ms: i64,
    #[prost(int64, tag = "2")]
    time_unix_us: i64,
}

/// The documents of one kind, by project and place.
pub fn table(kind: DataKind) -> Table<StoredDocument> {
    Table::new(kind.table())
}

/// What the keys of a project's documents of one kind begin with, in the tables that all kinds share.
pub fn prefix(project: &str, kind: DataKind) -> Key {
    Key::of(project).text(kind.table())
}

/// What the [`INDEX`] entries of the documents with this value of `facet` begin with.
pub fn index_prefix(project: &str, kind: DataKind, facet: Facet, value: &str) -> Key {
    prefix(project, kind).join(&facet_key(facet.name(), value))
}

/// The document with this id.
pub fn get(txn: &impl Read, project: &str, kind: DataKind, key: &str) -> Result<Option<StoredDocument>> {
    find(txn, project, kind, key)?.map_or(Ok(None), |address| address.load(txn))
}

pub(crate) fn locator(txn: &impl Read, project: &str, kind: DataKind, key: &str) -> Result<Option<Locator>> {
    LOCATORS.get(txn, &prefix(project, kind).text(key))
}

pub(crate) fn find<'a>(txn: &impl Read, project: &'a str, kind: DataKind, key: &str) -> Result<Option<Address<'a>>> {
    Ok(locator(txn, project, kind, key)?.map(|locator| Address { project, kind, place: locator.place[..].into() }))
}

/// When the project's first document of this kind was stored, and its place.
pub(crate) fn oldest(txn: &impl Read, project: &str, kind: DataKind) -> Result<Option<(i64, Key)>> {
    Ok(by_arrival(txn, project, kind, 0, 1)?.pop())
}

/// The same for the first `limit` of those whose number is at least `from_number`.
pub fn by_arrival(
    txn: &impl Read,
    project: &str,
    kind: DataKind,
    from_number: u64,
    limit: usize,
) -> Result<Vec<(i64, Key)>> {
    let prefix = prefix(project, kind);
    let arrivals = ARRIVALS.list(txn, &KeyRange::under(&prefix).from(prefix.clone().number(from_number)), limit)?;
    let place = |key: Key, time_unix_us| Key::default().signed(time_unix_us).join(&key.after(&prefix));
    Ok(arrivals.into_iter().map(|(key, arrival)| (arrival.stored_ms, place(key, arrival.time_unix_us))).collect())
}

/// The keys and places of up to `limit` documents of one kind, in the order of their keys, from `from_key` on. Unlike a
/// place, a key stays the same when its document is revised.
pub fn by_key(txn: &impl Read, project: &str, kind: DataKind, from_key: &Key, limit: usize) -> Result<Vec<(Key, Key)>> {
    let prefix = prefix(project, kind);
    let locators = LOCATORS.list(txn, &KeyRange::under(&prefix).from(prefix.clone().join(from_key)), limit)?;
    Ok(locators.into_iter().map(|(key, locator)| (key.after(&prefix), locator.place[..].into())).collect())
}

/// Stores a document under a key that is free.
pub(crate) fn insert(
    context: Context<'_>,
    project: &str,
    kind: DataKind,
    document: &PreparedDocument,
    revision: u64,
) -> Result<()> {
    let Context { txn, now_ms, .. } = context;
    let PreparedDocument { key, time_unix_us, .. } = document;
    let (prefix, number) = (prefix(project, kind), txn.next_number("documents")?);
    let place = Key::default().signed(*time_unix_us).number(number);

    let facets = facet_keys(document);
    for facet in &facets {
        INDEX.put(txn, &prefix.clone().join(facet).join(&place), &())?;
    }
    ARRIVALS.put(txn, &prefix.clone().number(number), &Arrival { stored_ms: now_ms, time_unix_us: *time_unix_us })?;
    LOCATORS.put(txn, &prefix.text(key), &Locator { place: place.as_bytes().into(), ..Locator::default() })?;
    Address { project, kind, place }.save(txn, StoredDocument::new(context, document, &facets, revision))
}

impl Address<'_> {
    pub(crate) fn time_unix_us(&self) -> i64 {
        self.place.parts().signed()
    }

    pub(crate) fn load(&self, txn: &impl Read) -> Result<Option<StoredDocument>> {
        table(self.kind).get(txn, &self.row_key())
    }

    /// Writes the document's own row, and charges its project with it.
    pub(crate) fn save(&self, txn: &WriteTxn<'_>, mut stored: StoredDocument) -> Result<()> {
        let footprint = self.index_footprint(&stored);
        let index_change = footprint - std::mem::replace(&mut stored.index_footprint, footprint);
        shares::charge(txn, self.project, self.kind, index_change, || {
            table(self.kind).put(txn, &self.row_key(), &stored)
        })
    }

    /// Removes the document with all that finds it. `stored` is `None` if its row was damaged.
    pub(crate) fn remove(&self, txn: &WriteTxn<'_>, stored: Option<&StoredDocument>) -> Result<()> {
        let prefix = prefix(self.project, self.kind);
        let mut parts = self.place.parts();
        let (_time, number) = (parts.signed(), parts.number());
        ARRIVALS.remove(txn, &prefix.clone().number(number))?;

        let Some(stored) = stored else { return Ok(()) };
        for facet in &stored.facets {
            INDEX.remove(txn, &prefix.clone().join(&facet[..].into()).join(&self.place))?;
        }
        LOCATORS.remove(txn, &prefix.text(&stored.key))?;
        shares::charge(txn, self.project, self.kind, -stored.index_footprint, || {
            table(self.kind).remove(txn, &self.row_key())
        })
    }

    /// Stores `document` in place of `stored`. It keeps its place in the lists, and its age.
    pub(crate) fn rewrite(
        &self,
        context: Context<'_>,
        stored: StoredDocument,
        document: &PreparedDocument,
        revision: u64,
    ) -> Result<()> {
        let (txn, prefix) = (context.txn, prefix(self.project, self.kind));
        let entry = |facet: &Key| prefix.clone().join(facet).join(&self.place);
        let old: BTreeSet<Key> = stored.facets.iter().map(|facet| facet[..].into()).collect();
        let new = facet_keys(document);
        old.difference(&new).try_for_each(|facet| INDEX.remove(txn, &entry(facet)))?;
        new.difference(&old).try_for_each(|facet| INDEX.put(txn, &entry(facet), &()))?;

        let index_footprint = stored.index_footprint;
        self.save(txn, StoredDocument { index_footprint, ..StoredDocument::new(context, document, &new, revision) })
    }

    /// Makes whatever finds `stored` again, should damage have cost any of it.
    pub(crate) fn reindex(&self, context: Context<'_>, stored: &StoredDocument) -> Result<()> {
        let (txn, prefix) = (context.txn, prefix(self.project, self.kind));
        for facet in &stored.facets {
            INDEX.put_if_absent(txn, &prefix.clone().join(&facet[..].into()).join(&self.place), &())?;
        }
        let locator = Locator { place: self.place.as_bytes().into(), ..Locator::default() };
        LOCATORS.put_if_absent(txn, &prefix.clone().text(&stored.key), &locator)?;

        // It was stored no later than the next to arrive.
        let mut parts = self.place.parts();
        let (time_unix_us, key) = (parts.signed(), prefix.clone().number(parts.number()));
        let next = ARRIVALS.first(txn, &KeyRange::under(&prefix).from(key.clone()))?;
        let stored_ms = next.map_or(context.now_ms, |(_, next)| next.stored_ms);
        ARRIVALS.put_if_absent(txn, &key, &Arrival { stored_ms, time_unix_us })?;
        shares::ensure(txn, self.project, self.kind)
    }

    /// Makes this value of `facet` no longer find `stored`, which the caller then saves.
    pub(crate) fn unlist(
        &self,
        txn: &WriteTxn<'_>,
        stored: &mut StoredDocument,
        facet: Facet,
        value: &str,
    ) -> Result<()> {
        let facet = facet_key(facet.name(), value);
        stored.facets.retain(|other| other != facet.as_bytes());
        INDEX.remove(txn, &prefix(self.project, self.kind).join(&facet).join(&self.place))
    }

    /// Has `facet` find `stored` by a `new` value in place of an `old` one. The caller then saves it.
    pub(crate) fn refile(
        &self,
        txn: &WriteTxn<'_>,
        stored: &mut StoredDocument,
        facet: Facet,
        old: &str,
        new: &str,
    ) -> Result<()> {
        self.unlist(txn, stored, facet, old)?;
        let facet = facet_key(facet.name(), new);
        stored.facets.push(facet.as_bytes().into());
        INDEX.put(txn, &prefix(self.project, self.kind).join(&facet).join(&self.place), &())
    }

    fn row_key(&self) -> Key {
        Key::of(self.project).join(&self.place)
    }

    /// What the document's index entries, its locator and its arrival take.
    fn index_footprint(&self, stored: &StoredDocument) -> i64 {
        /// Each of those rows has a place or as many other bytes, a checksum, a commit's number, and two ends of texts.
        const FIXED_BYTES: usize = 16 + 9 + 2;
        const NUMBER_BYTES: usize = 8;

        let shared_bytes = self.project.len() + self.kind.table().len() + FIXED_BYTES;
        let own_bytes = stored.facets.iter().map(Vec::len).chain([stored.key.len(), NUMBER_BYTES]);
        own_bytes.map(|bytes| footprint_of_row(shared_bytes + bytes).cast_signed()).sum()
    }
}

impl StoredDocument {
    fn new(context: Context<'_>, document: &PreparedDocument, facets: &BTreeSet<Key>, revision: u64) -> Self {
        Self {
            key: document.key.clone(),
            facets: facets.iter().map(|facet| facet.as_bytes().into()).collect(),
            packed: Some(document.packed.clone()),
            revision,
            erasures_before: context.erasures_before,
            ..Self::default()
        }
    }

    /// The document, less the erased players. It is `None` if it was about one of them alone.
    pub fn open(mut self, project: &str, kind: DataKind, erasures: &Erasures) -> Option<Document> {
        // A dead batch keeps input that was never indexed, so any player may be in it.
        let may_hold = |player_id: &str| kind == DataKind::DeadBatches || self.player_ids().any(|id| id == player_id);
        let reaching = erasures.reaching(project, self.erasures_before);
        let erasures: Vec<_> = reaching.filter(|erasure| may_hold(&erasure.player_id)).collect();

        if self.packed.is_none() && erasures.is_empty() {
            return matchspool_legacy::stored_document(kind, &self.v1_json, &self.v1_input);
        }
        self.upgrade(kind);
        let mut packed = self.packed?;
        for erasure in erasures {
            match erasure.document(&packed) {
                Erased::Untouched => {}
                Erased::Changed(changed) => packed = changed,
                Erased::Removed => return None,
            }
        }
        packed.open(&self.key, self.revision)
    }

    /// Its size once opened, roughly, which is what opening it costs.
    pub fn plain_bytes(&self) -> usize {
        // Version 1 put the size of its JSON in front of it.
        let v1_bytes = self.v1_json.first_chunk().map_or(0, |size| u32::from_le_bytes(*size) as usize);
        self.packed.as_ref().map_or(v1_bytes, Packed::plain_bytes)
    }

    /// The hashed ids that it mentions.
    pub(crate) fn player_ids(&self) -> impl Iterator<Item = String> {
        self.values_of(Facet::Player)
    }

    /// The values by which `facet` finds it.
    pub fn values_of(&self, facet: Facet) -> impl Iterator<Item = String> {
        let name = Key::of(facet.name());
        let values = self.facets.iter().filter_map(move |facet| facet.strip_prefix(name.as_bytes()));
        values.map(|value| Key::from(value).parts().text())
    }

    /// Packs a document of version 1, and returns it. Any other is left as it is.
    pub(crate) fn upgrade(&mut self, kind: DataKind) -> Option<Document> {
        if self.packed.is_some() {
            return None;
        }
        let document = matchspool_legacy::stored_document(kind, &self.v1_json, &self.v1_input)?;
        if let Document::Match(scored) = &document {
            self.revision = scored.revision;
        }
        (self.packed, self.v1_json, self.v1_input) = (Some(Packed::new(&document)), Bytes::new(), Bytes::new());
        Some(document)
    }
}

impl V1Match {
    pub(crate) fn merit(&self) -> Merit {
        let Self { is_complete, duration_ms, records, reported_revision, .. } = *self;
        Merit { is_complete, duration_ms, records, reported_revision, ..Merit::default() }
    }
}

fn facet_keys(document: &PreparedDocument) -> BTreeSet<Key> {
    document.facets.iter().map(|found| facet_key(&found.facet, &found.value)).collect()
}

fn facet_key(name: &str, value: &str) -> Key {
    Key::of(name).text(&value[..value.floor_char_boundary(MAX_FACET_BYTES)])
}
