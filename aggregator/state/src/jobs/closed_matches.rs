//! Giving up, when room is short, the records that incomplete matches keep for a later revision. The oldest go first.

use matchspool_proto::limits::MAX_BATCH_AGE_MS;
use matchspool_queue::{Read, Result};
use prost::Message;

use crate::{
    context::Context,
    intake::open_matches::{self, MATCHES, OpenMatch},
    space::Space,
    sweep::Sweep,
};

/// How long it rests after a pass that found no closed match with records.
const PASS_SPACING_MS: i64 = 10_000;

pub(super) fn is_due(txn: &impl Read, space: &Space, now_ms: i64) -> Result<bool> {
    if space.excess_match_record_bytes() == 0 {
        return Ok(false);
    }
    let sweep = Sweep::load(txn, MATCHES.name())?;
    Ok(sweep.has_kept_any() || sweep.has_its_turn(PASS_SPACING_MS, now_ms))
}

pub(super) fn step(context: Context<'_>, space: &Space) -> Result<()> {
    let txn = context.txn;
    let enough = txn.footprint().saturating_sub(space.excess_match_record_bytes());
    let mut sweep = Sweep::resume(context, MATCHES.name())?;
    let cutoff_ms = sweep.make_room(context.now_ms, MAX_BATCH_AGE_MS);
    let next = context.walk(MATCHES.name(), sweep.rest(), |key, value| {
        let Some(heard_ms) = OpenMatch::decode(value).unwrap_or_default().last_heard_if_closed() else { return Ok(()) };
        if !open_matches::has_records(txn, key)? {
            return Ok(());
        }
        if heard_ms < cutoff_ms && txn.footprint() > enough {
            return open_matches::give_up_records(txn, key);
        }
        sweep.note_kept(heard_ms);
        Ok(())
    })?;
    sweep.save(context, MATCHES.name(), next)
}
