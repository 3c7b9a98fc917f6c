//! Recording what this aggregator has delivered to a sink.

use matchspool_model::command::Settlement;
use matchspool_queue::Result;
use prost::Message;

use super::{dead_letters, queue::Outbox};
use crate::{context::Context, position};

/// In a cluster, a new dead letter waits apart until the log has given it to every replica.
pub(crate) fn settle(context: Context<'_>, settlement: Settlement, is_in_cluster: bool) -> Result<()> {
    let (txn, outbox) = (context.txn, Outbox::of(&settlement.sink));
    if settlement.copies_begun != position::copies_begun(txn)? {
        // Its numbers may now be those of other rows. Any that are the same items are sent again.
        return Ok(());
    }
    let mut accounts = outbox.accounts(txn)?;
    let is_current = settlement.edition == Some(accounts.edition);

    // A refused item of an earlier edition may since have been erased. If not, it is refused again.
    for row in settlement.rows.iter().filter(|row| is_current || row.refused.is_empty()) {
        if outbox.remove(txn, row.lane(), row.number)? {
            accounts.take_waiting(row.count);
        } else if is_current {
            // The quota dropped the row while its items were on their way.
            accounts.dropped = accounts.dropped.saturating_sub(row.count);
        } else {
            continue;
        }
        accounts.delivered += row.count.saturating_sub(row.refused.len() as u64);

        for letter in &row.refused {
            if is_in_cluster {
                let key = dead_letters::key(txn.next_number("unshared_dead_letters")?);
                txn.put(&outbox.unshared_table(), &key, &letter.encode_to_vec())?;
            } else {
                dead_letters::keep(context, &outbox, letter, settlement.quota_bytes, &mut accounts)?;
            }
        }
    }
    outbox.account(txn, |stored| *stored = accounts)
}
