//! Removing a document for good.

use matchspool_model::DataKind;
use matchspool_queue::Result;

use super::seen;
use crate::{
    context::Context,
    views::{
        documents::Address,
        players::{self, HISTORY},
    },
};

/// Removes a document, and with a match the steps that it added to its players' histories. It stays known as seen.
pub(crate) fn remove_document(context: Context<'_>, address: &Address<'_>) -> Result<()> {
    let (txn, Address { project, kind, .. }) = (context.txn, address);
    let stored = address.load(txn)?;
    if let Some(stored) = &stored {
        if stored.packed.is_none() {
            seen::adopt_v1(txn, project, *kind, &stored.key, context.now_ms)?;
        }
        for player_id in stored.player_ids().filter(|_| *kind == DataKind::Matches) {
            HISTORY.remove(txn, &players::history_key(project, &player_id, address.time_unix_us(), &stored.key))?;
        }
    }
    address.remove(txn, stored.as_ref())
}
