//! What the replica that delivers a sink tells the others, and what they do about it.

use matchspool_model::{
    command::{Delivery, Refusal},
    outbox::{Lane, OutboxRow},
};
use matchspool_queue::{KeyRange, Read, Result};

use super::{
    dead_letters,
    queue::{Outbox, decode_row},
};
use crate::{
    context::{Context, continue_if},
    erasures::{self, Erasures},
    position::Position,
};

/// What one command takes of the letters that are to be shared.
const SHARED_BYTES: usize = 1 << 20;

/// What the others do not know yet of `sink`. A replica that no longer `is_holder` of its lease may still have
/// refusals to tell.
pub(crate) fn news(txn: &impl Read, position: &Position, sink: &str, is_holder: bool) -> Result<Option<Delivery>> {
    let (outbox, erasures) = (Outbox::of(sink), Erasures::pending(txn)?);
    let (mut refusals, mut bytes) = (Vec::new(), 0);
    txn.scan(&outbox.unshared_table(), &KeyRange::all(), &mut |key, value| {
        let letter = erasures.filter_row(decode_row(value));
        refusals.extend(letter.map(|letter| Refusal { number: key.parts().number(), letter }));
        bytes += value.len();
        continue_if(bytes < SHARED_BYTES)
    })?;

    // The others must keep an item until they have its dead letter.
    let mut settled_before = 0;
    if is_holder && bytes < SHARED_BYTES {
        settled_before = oldest_sequence(txn, position, &outbox)?.unwrap_or(position.sequence + 1);
    }
    let told = position.delivery(sink);
    let is_further = settled_before.min(told.last_queued + 1) > told.settled_before.max(1);
    let (is_news, erasures) = (is_further || !refusals.is_empty(), Some(txn.last_number(erasures::COUNTER)?));
    Ok(is_news.then(|| Delivery { sink: sink.into(), settled_before, refusals, erasures }))
}

/// Learns how far a sink has got, and keeps its dead letters under the same ids as every other replica does.
pub(crate) fn learn(context: Context<'_>, position: &mut Position, delivery: Delivery) -> Result<()> {
    let Some(subscription) = context.settings.sink(&delivery.sink) else { return Ok(()) };
    if !delivery.refusals.is_empty() && delivery.erasures.is_some_and(|erasures| erasures < context.erasures_before) {
        // The letters may hold a player who has been erased since. Their author still has them, and sends them again.
        return Ok(());
    }
    let (txn, outbox) = (context.txn, Outbox::of(&delivery.sink));
    let known = position.deliveries.entry(delivery.sink).or_default();
    known.settled_before = known.settled_before.max(delivery.settled_before);
    skip_delivered(context, position, &outbox)?;

    let (erasures, mut accounts) = (Erasures::pending(txn)?, outbox.accounts(txn)?);
    for Refusal { number, mut letter } in delivery.refusals {
        matchspool_legacy::upgrade_outbox_row(&mut letter);
        let key = dead_letters::key(number);
        let own = txn.get(&outbox.unshared_table(), &key)?.map(|value| decode_row(&value));
        if own.is_some_and(|own| (&own.kind, &own.key, own.revision) == (&letter.kind, &letter.key, letter.revision)) {
            txn.remove(&outbox.unshared_table(), &key)?;
        } else {
            // This replica counted the item as left to another.
            accounts.skipped = accounts.skipped.saturating_sub(1);
        }
        if let Some(letter) = erasures.filter_row(letter) {
            dead_letters::keep(context, &outbox, &letter, subscription.quota_bytes, &mut accounts)?;
        } else {
            // It still uses up an id, so that the next letter has the same one on a replica that has kept this.
            txn.next_number(dead_letters::ID_COUNTER)?;
            accounts.skipped += 1;
        }
    }
    outbox.account(txn, |stored| *stored = accounts)
}

/// Whether the outbox still has items that another replica has delivered.
pub(crate) fn has_delivered_rows(txn: &impl Read, position: &Position, outbox: &Outbox) -> Result<bool> {
    let settled_before = position.delivery(outbox.name()).settled_before;
    Ok(oldest_sequence(txn, position, outbox)?.is_some_and(|sequence| sequence < settled_before))
}

/// Gives up the items that another replica has delivered, as far as the budget goes.
pub(crate) fn skip_delivered(context: Context<'_>, position: &Position, outbox: &Outbox) -> Result<()> {
    let settled_before = position.delivery(outbox.name()).settled_before;
    let is_delivered = |number, row: &OutboxRow| sequence_of(position, number, row) < settled_before;
    let mut skipped = 0;
    for lane in Lane::ALL {
        skipped += outbox.remove_while(context, lane, is_delivered)?;
    }
    outbox.account(context.txn, |accounts| {
        accounts.skipped += accounts.take_waiting(skipped);
        accounts.edition = accounts.edition.wrapping_add(u64::from(skipped > 0));
    })
}

/// The first entry of the log whose items still wait.
fn oldest_sequence(txn: &impl Read, position: &Position, outbox: &Outbox) -> Result<Option<u64>> {
    Ok(outbox.heads(txn)?.iter().map(|(number, row)| sequence_of(position, *number, row)).min())
}

fn sequence_of(position: &Position, number: u64, row: &OutboxRow) -> u64 {
    if number <= position.rows_before_log { 1 } else { row.log_sequence }
}
