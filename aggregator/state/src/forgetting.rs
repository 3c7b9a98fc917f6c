//! Forgetting what is remembered only to know a second copy.
//!
//! Every replica must know the same copies, so this is done by commands in the log, and not by a job of each replica.

use matchspool_model::{
    DataKind, Retention,
    command::{Forget, Memory},
};
use matchspool_proto::{OTLP_ITEM_KEY_PREFIX, limits::MAX_BATCH_AGE_MS};
use matchspool_queue::{Key, Read, Result, Timeline};

use crate::{
    context::Context,
    intake::{held::UNKNOWN_KINDS, sources::SOURCES, upkeep},
    position::Position,
    results::{
        keys::{EVENT_SCOPES, ITEM_KEYS},
        seen,
    },
    settings::Settings,
    space::Space,
    sweep::{self, Sweep},
};

/// A day longer than any batch stays acceptable, so that none can come twice unnoticed.
const BATCH_MEMORY_MS: i64 = MAX_BATCH_AGE_MS + 24 * 60 * 60 * 1000;

/// Exporters give up on a request long before this.
const SHORTEST_ITEM_KEY_LIFE_MS: i64 = 60 * 60 * 1000;

/// A step for each memory that may hold something that is old enough to forget.
pub fn due(
    txn: &impl Read,
    settings: &Settings,
    space: &Space,
    timeline: &Timeline,
    now_ms: i64,
) -> Result<Vec<Forget>> {
    let mut steps = Vec::new();
    for memory in Memory::ALL {
        let oldest_ms = timeline.oldest_ms(life_ms(memory, &settings.retention));
        let oldest_of_otlp_ms = match memory {
            Memory::ItemKeys => shortened_life_ms(space).map(|life_ms| timeline.oldest_ms(life_ms)),
            _ => None,
        };
        if sweep::is_due(txn, table(memory), oldest_of_otlp_ms.unwrap_or(oldest_ms), now_ms)? {
            let from = Some(Sweep::load(txn, table(memory))?.next_key().into());
            steps.push(Forget {
                memory: memory.into(),
                oldest_ms,
                max_rows: settings.budget.rows(),
                from,
                oldest_of_otlp_ms,
                planned_after_sequence: Position::load(txn)?.map(|position| position.sequence),
            });
        }
    }
    Ok(steps)
}

pub(crate) fn step(context: Context<'_>, forget: Forget, position: &Position) -> Result<()> {
    let spared_from_ms = lowest_stamp_since_planned(context, &forget, position).unwrap_or(i64::MAX);
    let oldest_ms = forget.oldest_ms.min(spared_from_ms);
    let oldest_of_otlp_ms = forget.oldest_of_otlp_ms.map(|oldest_ms| oldest_ms.min(spared_from_ms));
    let (memory, Forget { max_rows, from, .. }) = (forget.memory(), forget);
    if let Some(from) = from {
        Sweep::move_to(context, table(memory), from)?;
    }
    match memory {
        Memory::Sources => upkeep::forget_sources(context, oldest_ms, max_rows),
        Memory::ItemKeys => {
            let oldest_for = |key: &Key| oldest_of_otlp_ms.filter(|_| is_of_otlp(key)).unwrap_or(oldest_ms);
            sweep::remove_expired(context, &ITEM_KEYS, oldest_for, max_rows, |claimed_ms| *claimed_ms)
        }
        Memory::EventKeys => {
            sweep::remove_expired(context, &EVENT_SCOPES, |_| oldest_ms, max_rows, |scope| scope.touched_ms)
        }
        Memory::SeenItems => {
            sweep::remove_expired(context, &seen::OTHER_ITEMS, |_| oldest_ms, max_rows, |seen| seen.seen_ms)
        }
        Memory::HeldBatches => upkeep::forget_held_batches(context, oldest_ms, max_rows),
    }
}

/// Between the planning of a step and its commit, a clock that is far behind can stamp new rows, which the step would take for old.
fn lowest_stamp_since_planned(context: Context<'_>, forget: &Forget, position: &Position) -> Option<i64> {
    if context.log_sequence != 0 {
        return position.stamps.lowest_after(forget.planned_after_sequence?);
    }
    // Outside a log no replica has to agree, so the store's own timeline can tell. A step is committed long before the shortest
    // of these lives is over, and looking back no further than that spares nothing that is really old.
    let life_ms = life_ms(forget.memory(), &context.settings.retention);
    Some(context.timeline.oldest_ms(life_ms.min(SHORTEST_ITEM_KEY_LIFE_MS)))
}

fn table(memory: Memory) -> &'static str {
    match memory {
        Memory::Sources => SOURCES.name(),
        Memory::ItemKeys => ITEM_KEYS.name(),
        Memory::EventKeys => EVENT_SCOPES.name(),
        Memory::SeenItems => seen::OTHER_ITEMS.name(),
        Memory::HeldBatches => UNKNOWN_KINDS.name(),
    }
}

/// How long something is remembered.
fn life_ms(memory: Memory, retention: &Retention) -> i64 {
    match memory {
        Memory::Sources => BATCH_MEMORY_MS,
        Memory::ItemKeys => MAX_BATCH_AGE_MS,
        // A log can be imported again for as long as its matches are shown, and its events must be known as long.
        Memory::EventKeys => MAX_BATCH_AGE_MS.max(retention.longest_age_ms(DataKind::Matches)),
        Memory::SeenItems => {
            let kinds = seen::KINDS.into_iter().filter(|kind| *kind != DataKind::Matches);
            kinds.map(|kind| retention.longest_age_ms(kind)).fold(0, i64::max).saturating_add(BATCH_MEMORY_MS)
        }
        Memory::HeldBatches => retention.longest_age_ms(DataKind::DeadBatches),
    }
}

/// Every OTLP request leaves an item key, so a busy fleet's could fill the store within their usual life. Once item keys take
/// an eighth of the room, each further 64th halves the life of OTLP's.
fn shortened_life_ms(space: &Space) -> Option<i64> {
    let (key_bytes, room_bytes) = (space.table_bytes(ITEM_KEYS.name()), space.room_bytes());
    let halvings = key_bytes.saturating_sub(room_bytes / 8).div_ceil((room_bytes / 64).max(1));
    (halvings > 0).then(|| (MAX_BATCH_AGE_MS >> halvings.min(32)).max(SHORTEST_ITEM_KEY_LIFE_MS))
}

fn is_of_otlp(key: &Key) -> bool {
    let mut parts = key.parts();
    let (_project, item_key) = (parts.text(), parts.text());
    item_key.starts_with(OTLP_ITEM_KEY_PREFIX)
}
