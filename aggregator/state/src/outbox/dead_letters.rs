//! The items that a sink refused. They are kept, in a tenth of the sink's quota, until they are replayed or discarded.

use std::ops::RangeInclusive;

use matchspool_model::{
    command::{Disposal, Dispose, Selection},
    outbox::OutboxRow,
};
use matchspool_queue::{Key, KeyRange, Read, Result};
use prost::Message;

use super::{
    accounts::Accounts,
    queue::{Outbox, decode_row},
};
use crate::{
    context::{Context, continue_if},
    erasures::Erasures,
    purges::Purges,
    settings::{Settings, Subscription},
    sweep::first_key,
};

/// The counter that gives the letters of all sinks their ids.
pub(super) const ID_COUNTER: &str = "dead_letters";

/// The most letters that make way for one new one. A quota that was lowered is thus reached little by little.
const MAX_EVICTED: usize = 256;

/// Visits a sink's letters with an id below `before_id`, newest first, while `visit` returns true. Like
/// [`Outbox::read`], it leaves out the erased players.
pub fn read(txn: &impl Read, sink: &str, before_id: u64, mut visit: impl FnMut(u64, OutboxRow) -> bool) -> Result<()> {
    let erasures = Erasures::pending(txn)?;
    let range = KeyRange::all().before(key(before_id)).reversed();
    txn.scan(&Outbox::of(sink).letter_table(), &range, &mut |key, value| {
        continue_if(erasures.filter_row(decode_row(value)).is_none_or(|letter| visit(key.parts().number(), letter)))
    })
}

/// The id of the newest letter that there has been.
pub fn last_id(txn: &impl Read) -> Result<u64> {
    txn.last_number(ID_COUNTER)
}

/// The first span of `ids` that holds some of the selected sinks' letters, and no more than one step can dispose of.
pub fn next_span(
    txn: &impl Read,
    settings: &Settings,
    selection: &Selection,
    ids: RangeInclusive<u64>,
) -> Result<Option<RangeInclusive<u64>>> {
    let (mut first_id, mut last_id) = (None, *ids.end());
    for subscription in selected_sinks(settings, selection) {
        let (mut rows, mut bytes) = (0, 0);
        txn.scan(&Outbox::of(&subscription.sink).letter_table(), &range(&ids), &mut |key, value| {
            let id = key.parts().number();
            first_id = Some(id.min(first_id.unwrap_or(id)));
            (rows, bytes) = (rows + 1, bytes + value.len());
            let is_full = rows >= settings.budget.rows() || bytes >= settings.budget.entry_bytes;
            if is_full {
                last_id = last_id.min(id);
            }
            continue_if(!is_full)
        })?;
    }
    Ok(first_id.map(|first_id| first_id..=last_id))
}

/// Replays or discards the selected letters of one sink, and returns how many there were.
pub(crate) fn dispose(context: Context<'_>, subscription: &Subscription, command: &Dispose) -> Result<u64> {
    let Context { txn, now_ms, .. } = context;
    let (outbox, selection) = (Outbox::of(&subscription.sink), &command.selection);
    let mut letters = Vec::new();
    txn.scan(&outbox.letter_table(), &range(&(command.first_id..=command.last_id)), &mut |key, value| {
        if selection.id.is_none_or(|id| id == key.parts().number()) {
            let letter = decode_row(value);
            if selection.project.as_ref().is_none_or(|project| *project == letter.origin.project) {
                letters.push((key, letter));
            }
        }
        continue_if(true)
    })?;
    letters.iter().try_for_each(|(key, _)| txn.remove(&outbox.letter_table(), key))?;

    let (taken, mut replayed) = (letters.len() as u64, Vec::new());
    if command.disposal() == Disposal::Replay {
        // An erasure's job may have passed the outbox already, so the letters are erased on their way there.
        // So may a purge.
        let (erasures, purges) = (Erasures::pending(txn)?, Purges::load(txn)?);
        let kept = letters.into_iter().filter_map(|(_, letter)| erasures.filter_row(letter));
        let kept = kept.filter(|letter| !purges.is_under_way(&letter.origin.project));
        replayed.extend(kept.map(|letter| OutboxRow {
            refusal: String::new(),
            queued_ms: now_ms,
            log_sequence: context.log_sequence,
            ..letter
        }));
    }
    outbox.account(txn, |accounts| accounts.skipped += accounts.take_dead(taken) - replayed.len() as u64)?;
    outbox.append(context, replayed.into_iter(), subscription.quota_bytes)?;
    Ok(taken)
}

pub(crate) fn selected_sinks<'a>(
    settings: &'a Settings,
    selection: &'a Selection,
) -> impl Iterator<Item = &'a Subscription> {
    settings.sinks.iter().filter(|subscription| selection.sink.as_ref().is_none_or(|name| *name == subscription.sink))
}

/// Keeps a new letter, and drops the oldest if they then take too much.
pub(super) fn keep(
    context: Context<'_>,
    outbox: &Outbox,
    letter: &OutboxRow,
    quota_bytes: u64,
    accounts: &mut Accounts,
) -> Result<()> {
    let (txn, table, quota_bytes) = (context.txn, outbox.letter_table(), context.outbox_quota(quota_bytes));
    txn.put(&table, &key(txn.next_number(ID_COUNTER)?), &letter.encode_to_vec())?;
    accounts.dead += 1;
    for _ in 0..MAX_EVICTED {
        let is_over = txn.table_bytes(&table) > quota_bytes / 10;
        let oldest = if is_over { first_key(txn, &table, &KeyRange::all())? } else { None };
        let Some(oldest) = oldest else { break };
        txn.remove(&table, &oldest)?;
        accounts.dropped += accounts.take_dead(1);
    }
    Ok(())
}

pub(super) fn key(id: u64) -> Key {
    Key::default().number(id)
}

fn range(ids: &RangeInclusive<u64>) -> KeyRange {
    KeyRange::all().from(key(*ids.start())).before(key(*ids.end()).successor())
}
