//! Making the state true again after it has lost something, or has been put back from a backup.
//!
//! Players who were erased are erased again, and what the ledger waits for is written off. A replica does neither, since
//! its cluster has all that it lacks.

mod erased_players;

use matchspool_model::command::{Command, Entry};
use matchspool_queue::{KeyRange, Losses, Read, Result, Store};

pub use self::erased_players::{PlayersIn, erasures_after};
pub use crate::recovered::needs_copy;
use crate::{
    commit::Queued,
    context::continue_if,
    intake::{sources::SOURCES, write_offs::WriteOffs},
    ledger::Tally,
    position::Position,
    recovered,
    segments::identity,
    state::State,
};

/// How many sources one transaction of a restore takes over.
const SOURCES_PER_TRANSACTION: usize = 10_000;

/// Does what the store's losses call for. Most of the time that is nothing, and it costs one short read.
pub fn recover(state: &State, players_in: PlayersIn<'_>, now_ms: i64) -> Result<()> {
    if state.is_member() {
        return Ok(());
    }
    if state.store().read(|txn| Ok(Losses::load(txn)?.latest != recovered::latest(txn)?))? {
        recover_fully(state, players_in, now_ms)?;
    }
    Ok(())
}

/// Like [`recover`], for data that is about to be served alone or to found a cluster. It also notices a file that is
/// older than the list of erasures without knowing it, such as a plain copy or a backup of version 1.
pub fn recover_fully(state: &State, players_in: PlayersIn<'_>, now_ms: i64) -> Result<()> {
    let store = state.store();
    let (losses, recovered) = store.read(|txn| Ok((Losses::load(txn)?, recovered::latest(txn)?)))?;
    erased_players::erase_again(state, players_in, losses.latest_harm > recovered, now_ms)?;
    if losses.latest == recovered {
        return Ok(());
    }
    if !losses.unacknowledged.is_some_and(|loss| loss.is_harmless()) {
        let write_off = Entry::new(now_ms, [Command::WriteOff(now_ms)]);
        state.commit(&mut [Queued::own(write_off)].into(), now_ms)?;
    }
    store.write(|txn| recovered::note_through(txn, losses.latest))
}

/// Those of the losses that collectors have `reported`, each by its time, that nothing was written off for yet.
pub fn due_write_offs(txn: &impl Read, reported: impl IntoIterator<Item = i64>) -> Result<Vec<Command>> {
    let done = WriteOffs::load(txn)?;
    Ok(reported.into_iter().filter(|lost_ms| !done.has(*lost_ms)).map(Command::WriteOff).collect())
}

/// Tells a `restored` backup what senders had announced to the store that it has `replaced`. The ledger then has all
/// that the restore loses, and not only what senders who are still running will announce again. The backup also takes
/// over that store's folder in the object store.
pub fn inherit_accounts(restored: &Store, replaced: &Store) -> Result<()> {
    identity::inherit_own_folder(restored, replaced)?;
    if restored.read(|txn| Position::load(txn))?.is_some() {
        return Ok(());
    }
    let mut rest = KeyRange::all();
    loop {
        let mut sources = Vec::new();
        replaced.read(|txn| {
            SOURCES.scan(txn, &rest, |key, source| {
                sources.push((key, source));
                continue_if(sources.len() < SOURCES_PER_TRANSACTION)
            })
        })?;
        let Some((last, _)) = sources.last() else { return Ok(()) };
        rest = rest.from(last.clone().successor());
        restored.write(|txn| {
            let (tally, write_offs) = (Tally::default(), WriteOffs::load(txn)?);
            for (key, later) in &sources {
                SOURCES.update(txn, key, |source| source.inherit(later, &write_offs, &tally, &key.parts().text()))?;
            }
            tally.save(txn)
        })?;
    }
}
