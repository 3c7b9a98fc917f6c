//! The keys by which a second copy is known when it comes in another batch, or from another source.

use matchspool_proto::{limits::MAX_BATCH_AGE_MS, v1::Event};
use matchspool_queue::{Key, Result, Table};

use crate::{DataKind, cached::Cached, engine::Context, retention::remove_where, seen::Seen};

/// By project and item key: when it was claimed.
const ITEM_KEYS: Table<i64> = Table::new("item_keys");
/// By project and key scope.
const EVENT_SCOPES: Table<Scope> = Table::new("event_scopes");

#[derive(Clone, PartialEq, prost::Message)]
struct Scope {
    #[prost(message, required, tag = "1")]
    ordinals: Seen,
    #[prost(int64, tag = "2")]
    touched_ms: i64,
}

/// Whether this is the project's first use of `item_key`.
pub(super) fn claim_item_key(context: Context<'_>, project: &str, item_key: &str) -> Result<bool> {
    let key = Key::of(project).text(item_key);
    let first = ITEM_KEYS.get(context.txn, &key)?.is_none();
    if first {
        ITEM_KEYS.put(context.txn, &key, &context.now_ms)?;
    }
    Ok(first)
}

/// Removes the keyed events that the project has had before, and returns how many.
pub(super) fn remove_repeated_events(context: Context<'_>, project: &str, events: &mut Vec<Event>) -> Result<u64> {
    let mut scopes = Cached::new(EVENT_SCOPES);
    let mut repeated = 0;
    for event in std::mem::take(events) {
        let is_new = event.key_scope.is_empty() || {
            let scope = scopes.change(context.txn, Key::of(project).text(&event.key_scope))?;
            scope.touched_ms = context.now_ms;
            scope.ordinals.insert(event.key_ordinal)
        };
        if is_new {
            events.push(event);
        } else {
            repeated += 1;
        }
    }
    scopes.save(context.txn)?;
    Ok(repeated)
}

pub(crate) fn forget_old_keys(context: Context<'_>) -> Result<()> {
    let oldest_batch_ms = context.now_ms.saturating_sub(MAX_BATCH_AGE_MS);
    remove_where(context.txn, &ITEM_KEYS, |claimed_ms| *claimed_ms < oldest_batch_ms)?;
    // A log can be imported again for as long as its matches are known, and its events must be known as long.
    let oldest_ms = oldest_batch_ms.min(context.config.retention.limit(DataKind::Matches).oldest_ms(context.now_ms));
    remove_where(context.txn, &EVENT_SCOPES, |scope| scope.touched_ms < oldest_ms)
}
