//! Removing from the outboxes what a single commit had no budget for, and what a sink that is gone has left behind.

use matchspool_model::outbox::{Lane, OutboxRow};
use matchspool_queue::{Key, KeyRange, Read, Result, Timeline, Usage};
use prost::Message;

use crate::{
    context::{Context, continue_if},
    outbox::{Outbox, sharing},
    position::Position,
    settings::Settings,
};

/// A sink that is no longer configured keeps its items this long, in case it was left out by mistake.
const ORPHAN_LIFE_MS: i64 = 7 * 24 * 60 * 60 * 1000;

/// The first outbox that has something to remove.
pub(super) fn next(
    txn: &impl Read,
    settings: &Settings,
    usage: &Usage,
    position: &Position,
    timeline: &Timeline,
) -> Result<Option<Outbox>> {
    for outbox in Outbox::all(txn)? {
        let is_due = match settings.sink(outbox.name()) {
            Some(subscription) => {
                let is_over = usage.bytes(outbox.table()) > subscription.quota_bytes && !outbox.heads(txn)?.is_empty();
                is_over || sharing::has_delivered_rows(txn, position, &outbox)?
            }
            None => {
                let has_old_row = outbox.heads(txn)?.iter().any(|(_, row)| is_old(row, timeline));
                has_old_row || first_old_letter(txn, &outbox, timeline)?.is_some()
            }
        };
        if is_due {
            return Ok(Some(outbox));
        }
    }
    Ok(None)
}

pub(super) fn step(context: Context<'_>, position: &Position, outbox: &Outbox) -> Result<()> {
    let Context { txn, timeline, .. } = context;
    if let Some(subscription) = context.settings.sink(outbox.name()) {
        sharing::skip_delivered(context, position, outbox)?;
        return outbox.drop_excess(context, subscription.quota_bytes);
    }

    let (mut waiting, mut letters) = (0, 0);
    for lane in Lane::ALL {
        waiting += outbox.remove_while(context, lane, |_, row| is_old(row, timeline))?;
    }
    while let Some(key) = first_old_letter(txn, outbox, timeline)? {
        txn.remove(&outbox.letter_table(), &key)?;
        letters += 1;
        if !context.has_budget() {
            break;
        }
    }
    outbox.account(txn, |accounts| accounts.dropped += accounts.take_waiting(waiting) + accounts.take_dead(letters))
}

fn first_old_letter(txn: &impl Read, outbox: &Outbox, timeline: &Timeline) -> Result<Option<Key>> {
    let mut first = None;
    txn.scan(&outbox.letter_table(), &KeyRange::all(), &mut |key, value| {
        first = is_old(&OutboxRow::decode(value).unwrap_or_default(), timeline).then_some(key);
        continue_if(false)
    })?;
    Ok(first)
}

fn is_old(row: &OutboxRow, timeline: &Timeline) -> bool {
    row.queued_ms < timeline.oldest_ms(ORPHAN_LIFE_MS)
}
