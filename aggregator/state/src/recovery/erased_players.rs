//! Erasing again the players whom a restore or a salvage has brought back.
//!
//! The list of erasures has no ids. So every id in the store is hashed as the list's are, and looked up there.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use matchspool_model::{
    DataKind, Erasure,
    command::{Command, Erase},
    player_ids,
    segments::{Segment, SegmentKind},
};
use matchspool_queue::{Key, KeyRange, Read, Result, Store, Table};
use prost::Message;

use crate::{
    context::continue_if,
    erasure_list::{Listed, Place, keyed_hash},
    erasures::{self, Erasures},
    intake::{
        held::{Held, NEWER_FORMATS, UNKNOWN_KINDS},
        open_matches::PARTS,
    },
    jobs,
    outbox::{decode_row, is_sink_table},
    ratings::accounts::NUMBERS,
    segments::manifest,
    state::State,
    views::{
        documents::StoredDocument,
        events::{self, EventRow},
        players::{HISTORY, STANDINGS},
    },
};

/// Gives the hashed ids in a segment of events.
pub type PlayersIn<'a> = &'a dyn Fn(&Segment) -> Result<Vec<String>>;

/// By time: the erasures that a restore has undone. A batch from before one of them can still come, from a collector
/// that was restored too.
const UNDONE: Table<Listed> = Table::new("local/undone_erasures");

/// One snapshot is held for this much of a table.
const BYTES_PER_READ: usize = 4 << 20;

/// Erases whoever is on the list and was not yet when the store's file was written. If damage `has_harmed_rows`,
/// every erasure is also carried out once more: a row may be from before it, or have been hidden from it.
pub(super) fn erase_again(state: &State, players_in: PlayersIn<'_>, has_harmed_rows: bool, now_ms: i64) -> Result<()> {
    let (store, mut entries) = (state.store(), state.erasure_list().entries()?);
    let Some(last) = entries.last().map(|listed| listed.place.clone()) else { return Ok(()) };
    let (applied, erasures) = store.read(|txn| Ok((Place::applied(txn)?, txn.last_number(erasures::COUNTER)?)))?;
    let is_new = |listed: &Listed| applied.as_ref().map_or(listed.number > erasures, |it| listed.place.is_beyond(it));
    entries.retain(|listed| has_harmed_rows || is_new(listed));
    if entries.is_empty() {
        return Ok(());
    }

    let (mut anew, mut again) = (BTreeSet::new(), Vec::new());
    // Damage cannot bring a player back into a segment, since the files that had them have been deleted.
    let players_in = entries.iter().any(is_new).then_some(players_in);
    for (listed, player_id) in find(store, players_in, &entries)? {
        let project = listed.project.clone();
        if is_new(listed) {
            anew.insert((project, player_id));
        } else {
            again.push(Erasure { number: listed.number, project, player_id });
        }
    }
    tracing::info!(players = anew.len() + again.len(), "erasing players again who were erased before");
    // This is one transaction, so that a crash cannot leave the list noted as applied with some of it undone.
    store.write(|txn| {
        last.note_applied(txn)?;
        for listed in entries.iter().filter(|listed| is_new(listed)) {
            UNDONE.put(txn, &Key::default().signed(listed.erased_ms).number(listed.number), listed)?;
        }
        again.into_iter().try_for_each(|erasure| jobs::erasure::repeat(txn, erasure))?;
        anew.into_iter().try_for_each(|(project, player_id)| {
            jobs::erasure::begin(txn, state.erasure_list(), Erase { project, player_id }, now_ms).map(drop)
        })
    })
}

/// The erasures that must follow `entry`, an encoded `AdmittedBatch` of `project` that was received at `received_ms`.
pub fn erasures_after(state: &State, project: &str, received_ms: i64, entry: &Bytes) -> Result<Vec<Command>> {
    if state.store().table_bytes(UNDONE.name()) == 0 {
        return Ok(Vec::new());
    }
    let since = KeyRange::all().from(Key::default().signed(received_ms));
    let mut undone = state.store().read(|txn| UNDONE.list(txn, &since, usize::MAX))?;
    undone.retain(|(_, listed)| listed.project == project);
    let is_erased = |id: &String| undone.iter().any(|(_, it)| keyed_hash(&it.place.hash_key, id) == it.player);
    let ids = if undone.is_empty() { Vec::new() } else { player_ids::in_batch(entry) };
    Ok(ids
        .into_iter()
        .filter(is_erased)
        .map(|player_id| Command::Erase(Erase { project: project.into(), player_id }))
        .collect())
}

/// The `entries` whose players are in the store, each with the player's id.
fn find<'a>(
    store: &Store,
    players_in: Option<PlayersIn<'_>>,
    entries: &'a [Listed],
) -> Result<Vec<(&'a Listed, String)>> {
    let hash_keys: BTreeSet<&[u8]> = entries.iter().map(|listed| &listed.place.hash_key[..]).collect();
    let mut ids: BTreeMap<&[u8], Option<String>> = entries.iter().map(|listed| (&listed.player[..], None)).collect();
    let mut note = |player_id: String| {
        for hash_key in &hash_keys {
            if let Some(found) = ids.get_mut(&keyed_hash(hash_key, &player_id)[..]) {
                *found = Some(player_id.clone());
            }
        }
    };
    for table in store.tables() {
        let Some(ids_in) = reader_of(&table) else { continue };
        let mut rest = Some(KeyRange::all());
        while let Some(range) = rest.take() {
            let mut bytes = 0;
            let mut visit = |key: Key, value: &[u8]| {
                ids_in(&key, Bytes::copy_from_slice(value)).into_iter().for_each(&mut note);
                bytes += key.as_bytes().len() + value.len();
                rest = (bytes >= BYTES_PER_READ).then(|| KeyRange::all().from(key.successor()));
                continue_if(rest.is_none())
            };
            store.read(|txn| txn.scan(&table, &range, &mut visit))?;
        }
    }
    // The segments come after the rows, so a row that is sealed meanwhile is met in one or the other.
    if let Some(players_in) = players_in {
        for segment in store.read(|txn| manifest::all(txn))? {
            if segment.kind() == SegmentKind::Events && !segment.is_lost {
                players_in(&segment)?.into_iter().for_each(&mut note);
            }
        }
    }
    Ok(entries.iter().filter_map(|listed| Some((listed, ids.get(&listed.player[..])?.clone()?))).collect())
}

/// How to get the hashed ids out of a row of `table`, if it can have any.
fn reader_of(table: &str) -> Option<fn(&Key, Bytes) -> Vec<String>> {
    Some(if [STANDINGS.name(), HISTORY.name(), NUMBERS.name()].contains(&table) {
        |key, _| {
            let mut parts = key.parts();
            let (_project, player_id) = (parts.text(), parts.text());
            vec![player_id]
        }
    } else if table == DataKind::DeadBatches.table() {
        // A dead batch keeps input that was never indexed.
        |_, row| {
            let mut stored = StoredDocument::decode(row).unwrap_or_default();
            stored.upgrade(DataKind::DeadBatches);
            stored.packed.as_ref().map(player_ids::in_document).unwrap_or_default()
        }
    } else if DataKind::of_documents().any(|kind| kind.table() == table) {
        |_, row| StoredDocument::decode(row).unwrap_or_default().player_ids().collect()
    } else if table == events::ROWS.name() {
        |_, row| {
            let batches = EventRow::decode(row).unwrap_or_default().batches.into_iter();
            batches.flat_map(|batch| player_ids::in_bytes(&batch.open(&Erasures::default()).encode_to_vec())).collect()
        }
    } else if table == PARTS.name() {
        |_, row| player_ids::in_bytes(&row)
    } else if [NEWER_FORMATS.name(), UNKNOWN_KINDS.name()].contains(&table) {
        |_, row| player_ids::in_batch(&Held::decode(row).unwrap_or_default().batch.entry)
    } else if is_sink_table(table) {
        |_, row| decode_row(&row).body.as_ref().map(player_ids::in_body).unwrap_or_default()
    } else {
        return None;
    })
}
