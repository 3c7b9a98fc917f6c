//! The keys by which a second copy of a batch or an event is known, whichever source sends it.

use std::collections::BTreeSet;

use matchspool_model::{
    Origin,
    events::EventBatch,
    prepared::{PreparedEvents, PreparedRecords},
};
use matchspool_queue::{Key, Read, Result, Table};
use prost::Message;

use crate::{cached::Cached, context::Context, number_set::NumberSet};

/// By project and item key: when it was claimed.
pub(crate) const ITEM_KEYS: Table<i64> = Table::new("item_keys");
/// By project and key scope.
pub(crate) const EVENT_SCOPES: Table<EventScope> = Table::new("event_scopes");

#[derive(Clone, PartialEq, Message)]
pub(crate) struct EventScope {
    #[prost(message, required, tag = "1")]
    ordinals: NumberSet,
    #[prost(int64, tag = "2")]
    pub(crate) touched_ms: i64,
}

/// The keys that some batches would take, none of which has been stored.
pub(crate) struct Claims {
    item_keys: BTreeSet<Key>,
    scopes: Cached<EventScope>,
}

impl Claims {
    pub(crate) fn new() -> Self {
        Self { item_keys: BTreeSet::new(), scopes: Cached::new(EVENT_SCOPES) }
    }

    /// Takes the keys of `records`, and says whether all of them were free.
    pub(crate) fn claim(&mut self, txn: &impl Read, project: &str, records: &PreparedRecords) -> Result<bool> {
        if !records.item_key.is_empty() {
            let key = Key::of(project).text(&records.item_key);
            if ITEM_KEYS.get(txn, &key)?.is_some() || !self.item_keys.insert(key) {
                return Ok(false);
            }
        }
        for keys in records.events.iter().flat_map(|events| &events.keys) {
            let scope = self.scopes.change(txn, Key::of(project).text(&keys.scope))?;
            if !keys.ordinals.iter().all(|ordinal| scope.ordinals.insert(*ordinal)) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Whether this is the project's first use of `item_key`.
pub(super) fn claim_item_key(context: Context<'_>, project: &str, item_key: &str) -> Result<bool> {
    let key = Key::of(project).text(item_key);
    let is_first = ITEM_KEYS.get(context.txn, &key)?.is_none();
    if is_first {
        ITEM_KEYS.put(context.txn, &key, &context.now_ms)?;
    }
    Ok(is_first)
}

/// The events less the keyed ones that the project has had before, or `None` if that leaves none.
pub(super) fn new_events(
    context: Context<'_>,
    origin: &Origin,
    events: PreparedEvents,
) -> Result<Option<PreparedEvents>> {
    let (mut scopes, mut are_new) = (Cached::new(EVENT_SCOPES), Vec::new());
    for keys in &events.keys {
        let scope = scopes.change(context.txn, Key::of(&origin.project).text(&keys.scope))?;
        scope.touched_ms = context.now_ms;
        are_new.extend(keys.ordinals.iter().map(|ordinal| scope.ordinals.insert(*ordinal)));
    }
    scopes.save(context.txn)?;

    let repeated = are_new.iter().filter(|is_new| !**is_new).count() as u64;
    if repeated == events.batch.count() {
        return Ok(None);
    }
    if repeated == 0 {
        return Ok(Some(events));
    }
    // Only a batch that overlaps an earlier one in part has to be opened here.
    context.txn.add_work(events.batch.plain_bytes());
    let (mut records, mut are_new) = (events.batch.open(), are_new.into_iter());
    records.events.retain(|event| event.key_scope.is_empty() || are_new.next().unwrap_or(true));
    Ok(Some(PreparedEvents::new(origin, &records, EventBatch::pack(&records))))
}
