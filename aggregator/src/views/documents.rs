//! Collections of JSON documents, listed by time, found by key, and filtered through an index of facets.

use std::collections::BTreeSet;

use bytes::Bytes;
use matchspool_queue::{Key, KeyRange, Read, Result, Table, WriteTxn};
use serde_json::{Value, value::RawValue};

use crate::{
    Limit, Origin,
    engine::Context,
    views::{
        Facet, Page, Query,
        query::{after, distinct},
        shares,
    },
};

/// By project, collection and document key.
const LOCATORS: Table<Locator> = Table::new("document_locators");
/// By project, collection, facet name and value, time and number.
const INDEX: Table<()> = Table::new("document_index");
/// By project, collection and number, which is the order of arrival.
const ARRIVALS: Table<Arrival> = Table::new("document_arrivals");

/// The most index entries that one request looks at.
const SCAN_BUDGET: usize = 5_000;

/// Facet values are indexed up to this many bytes, which is more than any id has.
const MAX_FACET_BYTES: usize = 512;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Collection {
    Matches,
    Crashes,
    Sessions,
    Runs,
    Diagnostics,
    Encounters,
    Frames,
    DeadBatches,
}

pub(crate) struct NewDocument<'a> {
    pub(crate) collection: Collection,
    pub(crate) origin: &'a Origin,
    pub(crate) key: &'a str,
    pub(crate) time_unix_us: i64,
    pub(crate) document: &'a Value,
    /// What it was made from, where that is kept.
    pub(crate) input: &'a [u8],
}

/// Where a document is, and what it takes to supersede it.
#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct Locator {
    /// Its time and number.
    #[prost(bytes = "vec", tag = "1")]
    pub(crate) place: Vec<u8>,
    #[prost(uint64, tag = "2")]
    pub(crate) revision: u64,
    #[prost(uint64, tag = "3")]
    pub(crate) rank: u64,
    #[prost(message, optional, tag = "4")]
    pub(crate) standing: Option<MatchStanding>,
}

/// What two reports of one match are compared by.
#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct MatchStanding {
    #[prost(string, tag = "1")]
    pub(crate) server_id: String,
    #[prost(bool, tag = "2")]
    pub(crate) complete: bool,
    #[prost(int64, tag = "3")]
    pub(crate) duration_ms: i64,
    #[prost(uint64, tag = "4")]
    pub(crate) records: u64,
    #[prost(uint64, tag = "5")]
    pub(crate) reported_revision: u64,
}

/// In its collection's table, by project, time and number.
#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct Stored {
    #[prost(string, tag = "1")]
    key: String,
    /// LZ4, after its size.
    #[prost(bytes = "bytes", tag = "2")]
    json: Bytes,
    /// Likewise.
    #[prost(bytes = "bytes", tag = "3")]
    input: Bytes,
    /// The facet name and value of each of its index entries.
    #[prost(bytes = "vec", repeated, tag = "4")]
    facets: Vec<Vec<u8>>,
}

#[derive(Clone, PartialEq, prost::Message)]
struct Arrival {
    #[prost(int64, tag = "1")]
    stored_ms: i64,
    #[prost(int64, tag = "2")]
    time_unix_us: i64,
}

impl Collection {
    pub(crate) const ALL: [Self; 8] = [
        Self::Matches,
        Self::Crashes,
        Self::Sessions,
        Self::Runs,
        Self::Diagnostics,
        Self::Encounters,
        Self::Frames,
        Self::DeadBatches,
    ];

    /// Its route under `/api/v1/`, and the name of its table.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Matches => "matches",
            Self::Crashes => "crashes",
            Self::Sessions => "sessions",
            Self::Runs => "runs",
            Self::Diagnostics => "diagnostics",
            Self::Encounters => "encounters",
            Self::Frames => "frames",
            Self::DeadBatches => "dead-batches",
        }
    }

    /// What it can be filtered by.
    pub(crate) fn facets(self) -> &'static [Facet] {
        use Facet::*;
        match self {
            Self::Matches => &[Server, Build, Session, Match, Player, Mode],
            Self::Crashes => &[Server, Build, Session, Match, Player, Fingerprint],
            Self::Sessions | Self::DeadBatches => &[Server, Build, Session],
            Self::Runs => &[Server, Build, Session, Match, Player],
            Self::Diagnostics => &[Server, Build, Session, Match, Player, Severity],
            Self::Encounters => &[Server, Build, Session, Match, Player, Enemy],
            Self::Frames => &[Server, Build, Session, Match, Kind],
        }
    }

    fn table(self) -> Table<Stored> {
        Table::new(self.name())
    }

    fn prefix(self, project: &str) -> Key {
        Key::of(project).text(self.name())
    }
}

impl Locator {
    pub(crate) fn standing(&self) -> MatchStanding {
        self.standing.clone().unwrap_or_default()
    }
}

impl Stored {
    pub(crate) fn json(&self) -> Option<Box<RawValue>> {
        serde_json::from_slice(&unpack(&self.json)).ok()
    }

    pub(crate) fn input(&self) -> Vec<u8> {
        unpack(&self.input)
    }
}

/// Stores a document in place of the one under its key. `locator` needs no place.
pub(crate) fn put(context: Context<'_>, new: NewDocument<'_>, locator: Locator) -> Result<()> {
    let Context { txn, now_ms, .. } = context;
    let NewDocument { collection, origin, key, time_unix_us, document, input } = new;
    let project = &origin.project;
    if let Some(old) = locate(txn, project, collection, key)? {
        remove(txn, project, collection, &old.place[..].into())?;
    }

    let number = txn.next_number("documents")?;
    let place = Key::default().signed(time_unix_us).number(number);
    let facets: BTreeSet<Key> = (collection.facets().iter())
        .flat_map(|&facet| facet_values(facet, origin, document).into_iter().map(move |value| facet_key(facet, value)))
        .collect();
    for facet in &facets {
        INDEX.put(txn, &collection.prefix(project).join(facet).join(&place), &())?;
    }
    let stored = Stored {
        key: key.into(),
        json: pack(document.to_string().as_bytes()),
        input: pack(input),
        facets: facets.iter().map(|facet| facet.as_bytes().into()).collect(),
    };
    shares::charge(txn, collection.name(), project, || {
        collection.table().put(txn, &Key::of(project).join(&place), &stored)
    })?;
    let arrival = Arrival { stored_ms: now_ms, time_unix_us };
    ARRIVALS.put(txn, &collection.prefix(project).number(number), &arrival)?;
    LOCATORS.put(txn, &collection.prefix(project).text(key), &Locator { place: place.as_bytes().into(), ..locator })
}

pub(crate) fn locate(txn: &impl Read, project: &str, collection: Collection, key: &str) -> Result<Option<Locator>> {
    LOCATORS.get(txn, &collection.prefix(project).text(key))
}

pub(crate) fn get(txn: &impl Read, project: &str, collection: Collection, key: &str) -> Result<Option<Stored>> {
    let Some(locator) = locate(txn, project, collection, key)? else { return Ok(None) };
    collection.table().get(txn, &Key::of(project).join(&locator.place[..].into()))
}

/// Walks the index of the most selective filter, and looks each candidate up under the others.
pub(crate) fn list(txn: &impl Read, collection: Collection, query: &Query) -> Result<Page> {
    let project = Key::of(&query.project);
    let mut prefixes =
        query.filters.iter().map(|(facet, value)| collection.prefix(&query.project).join(&facet_key(*facet, value)));
    let (table, prefix) = prefixes.next().map_or((collection.name(), project.clone()), |prefix| (INDEX.name(), prefix));
    let others: Vec<Key> = prefixes.collect();

    let wanted = if others.is_empty() { query.limit + 1 } else { SCAN_BUDGET };
    let mut places = Vec::new();
    txn.scan(table, &query.newest_first(&prefix), &mut |key, _| {
        places.push(after(&prefix, &key));
        if places.len() < wanted { std::ops::ControlFlow::Continue(()) } else { std::ops::ControlFlow::Break(()) }
    })?;

    let mut page = Page::default();
    'places: for (index, place) in places.iter().enumerate() {
        if index > 0 && (page.is_full(query) || index + 1 == wanted) {
            return Ok(page.continued_at(&places[index - 1]));
        }
        for other in &others {
            if INDEX.get(txn, &other.clone().join(place))?.is_none() {
                continue 'places;
            }
        }
        if let Some(json) = collection.table().get(txn, &project.clone().join(place))?.and_then(|stored| stored.json())
        {
            page.push_raw(json);
        }
    }
    Ok(page)
}

/// How many documents are within the query's time, up to its limit. Filters play no part.
pub(crate) fn count(txn: &impl Read, collection: Collection, query: &Query) -> Result<usize> {
    let mut count = 0;
    txn.scan(collection.name(), &query.newest_first(&Key::of(&query.project)), &mut |_, _| {
        count += 1;
        if count < query.limit { std::ops::ControlFlow::Continue(()) } else { std::ops::ControlFlow::Break(()) }
    })?;
    Ok(count)
}

/// Up to `limit` of the values by which `facet` would find something.
pub(crate) fn known_values(
    txn: &impl Read,
    project: &str,
    collection: Collection,
    facet: Facet,
    limit: usize,
) -> Result<Vec<String>> {
    distinct(txn, &INDEX, &collection.prefix(project).text(facet.name()), limit)
}

/// Removes up to `budget` of the documents that arrived first and are past `limit`. Says whether that was all.
pub(crate) fn trim(context: Context<'_>, collection: Collection, limit: Limit, budget: usize) -> Result<bool> {
    let oldest = |project: &str| {
        let prefix = collection.prefix(project);
        let first = ARRIVALS.first(context.txn, &KeyRange::under(&prefix))?;
        Ok(first.map(|(key, it)| (it.stored_ms, Key::default().signed(it.time_unix_us).join(&after(&prefix, &key)))))
    };
    shares::trim(context, (collection.name(), limit, budget), oldest, |project, place| {
        remove(context.txn, project, collection, place)
    })
}

/// Removes the documents that mention a player, or keeps those that `redact` returns changed. `redact` also gets
/// their input. Returns how many there were.
pub(crate) fn erase_player(
    txn: &WriteTxn<'_>,
    project: &str,
    collection: Collection,
    player_id: &str,
    mut redact: impl FnMut(&mut Value) -> bool,
) -> Result<usize> {
    let facet = facet_key(Facet::Player, player_id);
    let prefix = collection.prefix(project).join(&facet);
    let entries = INDEX.list(txn, &KeyRange::under(&prefix), usize::MAX)?;
    for (entry, ()) in &entries {
        let place = after(&prefix, entry);
        let key = Key::of(project).join(&place);
        let mut stored = collection.table().get(txn, &key)?.unwrap_or_default();
        let mut kept = false;
        for packed in [&mut stored.json, &mut stored.input] {
            if let Ok(mut document) = serde_json::from_slice(&unpack(packed)) {
                kept = redact(&mut document);
                *packed = pack(document.to_string().as_bytes());
            }
        }
        if kept {
            stored.facets.retain(|it| it != facet.as_bytes());
            shares::charge(txn, collection.name(), project, || collection.table().put(txn, &key, &stored))?;
        } else {
            remove(txn, project, collection, &place)?;
        }
        INDEX.remove(txn, entry)?;
    }
    Ok(entries.len())
}

/// Removes the documents whose input is `unwanted`, and returns how many.
pub(crate) fn remove_by_input(
    txn: &WriteTxn<'_>,
    project: &str,
    collection: Collection,
    unwanted: impl Fn(Vec<u8>) -> bool,
) -> Result<usize> {
    let (prefix, mut places) = (Key::of(project), Vec::new());
    collection.table().scan(txn, &KeyRange::under(&prefix), |key, stored| {
        places.extend(unwanted(stored.input()).then(|| after(&prefix, &key)));
        std::ops::ControlFlow::Continue(())
    })?;
    places.iter().try_for_each(|place| remove(txn, project, collection, place))?;
    Ok(places.len())
}

fn remove(txn: &WriteTxn<'_>, project: &str, collection: Collection, place: &Key) -> Result<()> {
    let key = Key::of(project).join(place);
    if let Some(stored) = collection.table().get(txn, &key)? {
        for facet in &stored.facets {
            INDEX.remove(txn, &collection.prefix(project).join(&facet[..].into()).join(place))?;
        }
        LOCATORS.remove(txn, &collection.prefix(project).text(&stored.key))?;
        shares::charge(txn, collection.name(), project, || collection.table().remove(txn, &key))?;
    }
    let mut parts = place.parts();
    parts.signed();
    ARRIVALS.remove(txn, &collection.prefix(project).join(&parts.rest()))
}

fn facet_key(facet: Facet, value: &str) -> Key {
    Key::of(facet.name()).text(&value[..value.floor_char_boundary(MAX_FACET_BYTES)])
}

fn facet_values<'a>(facet: Facet, origin: &'a Origin, document: &'a Value) -> Vec<&'a str> {
    let field = |name: &str| document[name].as_str();
    let value = match facet {
        Facet::Server => Some(origin.server.id.as_str()),
        Facet::Session => Some(origin.session_id.as_str()),
        // A report names its build itself, and an importer's build is not the game's.
        Facet::Build => document["server"]["build"].as_str().or(Some(&origin.server.build)),
        Facet::Match => field("matchId").or(field("runId")),
        Facet::Enemy => field("enemy_type"),
        Facet::Fingerprint | Facet::Name | Facet::Kind | Facet::Severity | Facet::Mode => field(facet.name()),
        Facet::Player => return player_ids(document),
    };
    value.into_iter().filter(|value| !value.is_empty()).collect()
}

/// Wherever they stand, since a game can put one in any attribute.
fn player_ids(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) if matchspool_proto::is_hashed_player_id(text) => vec![text],
        Value::Array(elements) => elements.iter().flat_map(player_ids).collect(),
        Value::Object(fields) => fields.values().flat_map(player_ids).collect(),
        _ => Vec::new(),
    }
}

fn pack(bytes: &[u8]) -> Bytes {
    lz4_flex::compress_prepend_size(bytes).into()
}

fn unpack(packed: &[u8]) -> Vec<u8> {
    // The row has passed its checksum, so this is what `pack` made.
    lz4_flex::decompress_size_prepended(packed).unwrap_or_default()
}
