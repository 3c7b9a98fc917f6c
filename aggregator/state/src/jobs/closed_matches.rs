//! Giving up, when room is short, the records that incomplete matches keep for a later revision.

use matchspool_queue::{Read, Result};
use prost::Message;

use crate::{
    context::Context,
    intake::open_matches::{self, MATCHES, OpenMatch},
    space::Space,
    sweep::Sweep,
};

const PASS_SPACING_MS: i64 = 10_000;

pub(super) fn is_due(txn: &impl Read, space: &Space, now_ms: i64) -> Result<bool> {
    Ok(space.has_too_many_match_records() && Sweep::load(txn, MATCHES.name())?.has_its_turn(PASS_SPACING_MS, now_ms))
}

pub(super) fn step(context: Context<'_>) -> Result<()> {
    let sweep = Sweep::resume(context, MATCHES.name())?;
    let next = context.walk(MATCHES.name(), sweep.rest(), |key, value| {
        let is_closed = OpenMatch::decode(value).is_ok_and(|open| open.deadline_ms.is_none());
        if is_closed { open_matches::give_up_records(context.txn, key) } else { Ok(()) }
    })?;
    sweep.save(context, MATCHES.name(), next)
}
