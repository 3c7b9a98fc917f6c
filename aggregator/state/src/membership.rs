//! How a store gets to stand in a cluster's log, and how it leaves one.
//!
//! These, the [`copy`](crate::copy) of another replica and [`recovery`](crate::recovery) are the only changes that are no
//! commands: they decide what the commands start from.

use matchspool_model::command::{Delivery, Founding};
use matchspool_queue::{Key, KeyRange, Read, Result};

use crate::{
    copy, ledger,
    outbox::{ROW_COUNTER, sharing},
    position::{POSITION, Position},
    segments::{manifest, shared},
    state::State,
};

/// What a replica must do to follow a log that it has not followed before.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Admission {
    /// Its data is what the log starts from.
    Adopt,
    /// It has nothing, and the log tells everything. A copy would do as well.
    Replay,
    /// It needs another replica's data, and has nothing to lose by it.
    Copy,
    /// It has data of its own, which a copy would destroy.
    Refuse,
}

/// Where the store stands.
pub fn position(state: &State) -> Result<Position> {
    state.store().read(|txn| Ok(Position::load(txn)?.unwrap_or_default()))
}

/// Offers the store's data as the start of an empty log. `claim` is not zero, and is used unless one was saved before.
pub fn founding(state: &State, claim: u64) -> Result<Founding> {
    state.store().write(|txn| {
        let mut position = Position::load(txn)?.unwrap_or_default();
        if position.claim == 0 {
            position.claim = claim;
            position.save(txn)?;
        }
        let (claim, from_nothing) = (position.claim, is_blank(txn, &position)?);
        Ok(Founding { claim, from_nothing, former_log: position.log, former_sequence: position.sequence })
    })
}

/// Judges a new log by its first entry, if it still has that.
pub fn admission(state: &State, founding: Option<Founding>) -> Result<Admission> {
    state.store().read(|txn| {
        let position = Position::load(txn)?.unwrap_or_default();
        let is_blank = is_blank(txn, &position)?;
        // A store that was further along in the founder's former log has results that the founder lacks.
        let has_all_of_ours = |founding: Founding| {
            position.log != 0 && founding.former_log == position.log && founding.former_sequence >= position.sequence
        };
        Ok(match founding {
            Some(founding) if founding.claim == position.claim => Admission::Adopt,
            Some(founding) if is_blank && founding.from_nothing => Admission::Replay,
            _ if is_blank || founding.is_some_and(has_all_of_ours) => Admission::Copy,
            _ => Admission::Refuse,
        })
    })
}

/// Takes the data as it is for the outcome of `log`'s first entry.
pub fn adopt(state: &State, log: u64) -> Result<()> {
    copy::clear_if_partial(state)?;
    state.store().write(|txn| {
        // The log that a backup's shared files belonged to is gone, and may have merged them away before it went.
        shared::carried(txn)?.iter().try_for_each(|segment| shared::take_as_own(txn, segment))?;
        let partitions = Position::load(txn)?.unwrap_or_default().partitions;
        let rows_before_log = txn.last_number(ROW_COUNTER)?;
        let mut position = Position { log, sequence: 1, partitions, rows_before_log, ..Position::default() };
        position.fence_all(1);
        state.settings().sinks.iter().for_each(|subscription| position.note_queued(&subscription.sink, 1));
        position.save(txn)
    })
}

/// Readies the store to go on in the log that it stands in. If it is a backup, it gives up its copies of the shared files.
pub fn resume(state: &State) -> Result<()> {
    let carried = state.store().read(|txn| shared::carried(txn))?;
    carried.into_iter().try_for_each(|segment| state.store().write(|txn| shared::stop_carrying(txn, segment)))
}

/// Readies the store of a replica to run alone. It can then no longer follow the log from where it was.
pub fn leave(state: &State) -> Result<()> {
    tracing::warn!("this data was a cluster's; from now on it is this aggregator's alone");
    copy::clear_if_partial(state)?;
    state.store().write(|txn| {
        if manifest::SHARED.first(txn, &KeyRange::all())?.is_some() {
            tracing::warn!("no erasure reaches the folders cluster-* in the object store; delete them once no cluster uses them and this aggregator has its copies");
        }
        shared::take_all_as_own(txn)?;
        POSITION.remove(txn, &Key::default())
    })
}

/// What this replica should tell the others of `sink`, if anything. It `is_holder` if it has the sink's lease.
pub fn delivery_news(state: &State, sink: &str, is_holder: bool) -> Result<Option<Delivery>> {
    state.store().read(|txn| sharing::news(txn, &Position::load(txn)?.unwrap_or_default(), sink, is_holder))
}

fn is_blank(txn: &impl Read, position: &Position) -> Result<bool> {
    Ok(position.is_partial || ledger::projects(txn)?.is_empty())
}
