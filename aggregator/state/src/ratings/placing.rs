//! Putting a match's outcome in its turn, in place of the one that it had.

use std::collections::{BTreeMap, BTreeSet};

use matchspool_model::prepared::{PreparedMatch, Side};
use matchspool_queue::{Key, Result};

use super::{
    accounts::{self, Player},
    inheritance,
    league::League,
    outcomes::{APPEARANCES, Appearance, OUTCOMES, Outcome, TIMES, Turn},
    replay, standings,
};
use crate::{context::Context, erasures::Erasures};

/// What the results know of a match's earlier revision.
#[derive(Clone, Copy, Default)]
pub(crate) struct Earlier {
    pub(crate) was_complete: bool,
    pub(crate) is_void: bool,
}

/// Rates a match, or its new revision. The players whom `erasures` have erased from it count as nobody.
pub(crate) fn rate(
    context: Context<'_>,
    project: &str,
    scored: &PreparedMatch,
    earlier: Earlier,
    erasures: &Erasures,
) -> Result<()> {
    let (txn, match_id, time_unix_us) = (context.txn, &scored.document.key, scored.document.time_unix_us);
    replay::after_change(context, project, |league| {
        let old = Outcome::find(txn, project, match_id)?;
        if old.is_none() && earlier.was_complete {
            // It is in the checkpoints, for good unless it is about to be inherited.
            return inheritance::take_over_when_inherited(txn, league).map(drop);
        }
        let first_unix_us = old.as_ref().map_or(time_unix_us, |(turn, _)| turn.unix_us());
        let turn = Turn::new(scored.end_unix_us.unwrap_or(first_unix_us), match_id);

        let mut nobodies = Vec::new();
        let new = Outcome::new(&scored.mode, &scored.sides, |player| {
            if !erasures.hide(project, context.erasures_before, &player.player_id) {
                return accounts::number_for(context, project, player);
            }
            let number = accounts::open_for_nobody(txn, project)?;
            nobodies.push(number);
            Ok(number)
        })?;
        let time_unix_us = time_unix_us.min(turn.unix_us());
        let (is_void, is_withdrawn) = (earlier.is_void, scored.is_withdrawn);
        let new = Outcome { time_unix_us, stored_ms: context.now_ms, is_void, is_withdrawn, ..new };
        let mut names = names(&scored.sides);
        names
            .iter_mut()
            .zip(&new.seats)
            .filter(|(_, seat)| nobodies.contains(&seat.account))
            .for_each(|(name, _)| *name = None);
        replace(context, league, project, old, (turn, new), names)
    })
}

/// Whether a match has an outcome, and `scored` would give it another winner or other players. It never would if one of
/// them was erased, since `scored` would bring that player back.
pub(crate) fn has_other_result(context: Context<'_>, project: &str, scored: &PreparedMatch) -> Result<bool> {
    let txn = context.txn;
    let Some((_, old)) = Outcome::find(txn, project, &scored.document.key)? else { return Ok(false) };
    for seat in &old.seats {
        if accounts::Account::load(txn, project, seat.account)?.is_erased() {
            return Ok(false);
        }
    }
    let account_of = |player_id: &str| Ok(accounts::number_of(txn, project, player_id)?.unwrap_or(u64::MAX));
    Ok(!Outcome::new(&scored.mode, &scored.sides, |player| account_of(&player.player_id))?.has_result_of(&old))
}

/// The name of each seat of the outcome of a match between `sides`.
pub(crate) fn names(sides: &[Side]) -> Vec<Option<String>> {
    sides.iter().flat_map(|side| &side.players).map(|player| player.display_name.clone()).collect()
}

/// Stores `new` in place of `old`, rates it, and follows that up for the players of both. `names` has one for each seat.
pub(crate) fn replace(
    context: Context<'_>,
    league: &mut League,
    project: &str,
    old: Option<(Turn, Outcome)>,
    (turn, mut new): (Turn, Outcome),
    names: Vec<Option<String>>,
) -> Result<()> {
    let txn = context.txn;
    let (mut changes, mut players) = (BTreeSet::new(), BTreeMap::new());
    if let Some((old_turn, mut old)) = old {
        if old.inherited.is_some() {
            inheritance::take_out_of_checkpoints(txn, league, project, &old_turn, &mut old)?;
            league.begin_takeover();
        }
        old.remove(txn, project, &old_turn)?;
        league.outcomes = league.outcomes.saturating_sub(1);
        changes.extend(old.seats.iter().map(|seat| (old_turn.clone(), seat.account, old.mode.clone())));
    }

    if new.counts() {
        let mode = new.mode.clone();
        new.rate(|account| {
            let player = Player::load(txn, project, account)?;
            let found = (player.main.number, player.career_before(txn, project, &mode, &turn)?);
            players.insert(account, player);
            Ok(found)
        })?;
        for (seat, display_name) in new.seats.iter().zip(names) {
            APPEARANCES.put(txn, &turn.appearance_key(project, seat.account, &mode), &Appearance { display_name })?;
            changes.insert((turn.clone(), seat.account, mode.clone()));
        }
    }
    OUTCOMES.put(txn, &turn.row_key(project), &new)?;
    TIMES.put(txn, &Key::of(project).text(&turn.match_id()), &turn.unix_us())?;
    league.outcomes += 1;

    for (changed_turn, account, mode) in changes {
        let player = players.remove(&account).map_or_else(|| Player::load(txn, project, account), Ok)?;
        let latest = player.last_sighting_beside(txn, project, &mode, (&turn, &new))?;
        standings::follow_change(txn, league, project, (&player, &mode), &changed_turn, latest)?;
    }
    Ok(())
}
