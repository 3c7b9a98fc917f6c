//! What an operator does to ratings: voiding matches, merging ids and barring players.

use std::collections::BTreeSet;

use matchspool_model::corrections::{Bar, Merge, Void};
use matchspool_queue::{KeyRange, Result, WriteTxn};

use super::{
    accounts::{self, Account, CHECKPOINTS, Player},
    inheritance,
    league::League,
    outcomes::{APPEARANCES, Outcome, Turn},
    placing, replay, standings,
};
use crate::{
    context::Context,
    views::players::{self, MAX_MODES, STANDINGS, Standing},
};

/// The most ids that one player can have.
pub const MAX_IDS: usize = 32;

/// Why a correction was not made.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// The project has no such match.
    #[error("the match {0:?} was not found")]
    UnknownMatch(String),
    /// The project has never rated this id.
    #[error("the player {0:?} was not found")]
    UnknownPlayer(String),
    /// The match's outcome has been folded into the checkpoints.
    #[error("the match {0:?} is too old to be taken out of the ratings")]
    Settled(String),
    /// The player would have more than [`MAX_IDS`].
    #[error("a player can have no more than {MAX_IDS} ids")]
    TooManyIds,
    /// The match or its players have changed since the command was made. Another can be made at once.
    #[error("the match changed meanwhile; try again")]
    Overtaken,
}

pub(crate) type Verdict = std::result::Result<(), Refusal>;

/// Voids a match or lets it stand again. `was_rated` is false for one that is incomplete. Its players' names went with
/// their appearances, so they are taken from the command, or else from the standings.
pub(crate) fn void(context: Context<'_>, project: &str, void: &Void, was_rated: bool) -> Result<Verdict> {
    let (txn, Void { match_id, is_void, names, .. }) = (context.txn, void);
    replay::after_change(context, project, |league| {
        let Some((turn, old)) = Outcome::find(txn, project, match_id)? else {
            let can_follow = !was_rated || inheritance::take_over_when_inherited(txn, league)?;
            return Ok(if can_follow { Ok(()) } else { Err(Refusal::Settled(match_id.clone())) });
        };
        let mut seat_names = Vec::new();
        for seat in &old.seats {
            let player_id = Account::load(txn, project, seat.account)?.player_id;
            let standing = STANDINGS.get(txn, &players::standing_key(project, &player_id, &old.mode))?;
            seat_names.push(names.get(&player_id).cloned().or_else(|| standing?.display_name));
        }
        let new = Outcome { is_void: *is_void, inherited: None, ..old.clone() };
        placing::replace(context, league, project, Some((turn.clone(), old)), (turn, new), seat_names).map(Ok)
    })
}

pub(crate) fn merge(context: Context<'_>, project: &str, merge: Merge) -> Result<Verdict> {
    let txn = context.txn;
    let Some(player) = find(context, project, &merge.player_id)? else {
        return Ok(Err(Refusal::UnknownPlayer(merge.player_id)));
    };
    let Some(into) = merge.into else {
        return part(context, project, player, &merge.player_id).map(Ok);
    };
    let Some(mut keeper) = find(context, project, &into)? else { return Ok(Err(Refusal::UnknownPlayer(into))) };
    if keeper.main.number == player.main.number {
        return Ok(Ok(()));
    }
    if keeper.accounts().chain(player.accounts()).count() > MAX_IDS {
        return Ok(Err(Refusal::TooManyIds));
    }

    for account in player.accounts() {
        Account { merged_into: Some(keeper.main.number), merged: Vec::new(), ..account.clone() }.save(txn, project)?;
        keeper.main.merged.push(account.number);
    }
    keeper.main.save(txn, project)?;
    rate_anew(context, project, &[keeper.main.number]).map(Ok)
}

pub(crate) fn bar(context: Context<'_>, project: &str, Bar { player_id, is_barred }: Bar) -> Result<Verdict> {
    let txn = context.txn;
    let Some(player) = find(context, project, &player_id)? else { return Ok(Err(Refusal::UnknownPlayer(player_id))) };
    for account in player.accounts() {
        // A bar stays with the id that it was given for, should the player be parted again.
        let is_barred = is_barred && (account.is_barred || account.player_id == player_id);
        Account { is_barred, ..account.clone() }.save(txn, project)?;
    }
    for standing in players::standings_of(txn, project, &player.main.player_id)? {
        let key = players::standing_key(project, &standing.player_id, &standing.mode);
        STANDINGS.put(txn, &key, &Standing { is_barred, ..standing })?;
    }
    Ok(Ok(()))
}

/// The player with this id. One whom only an earlier release has rated is given an account.
fn find(context: Context<'_>, project: &str, player_id: &str) -> Result<Option<Player>> {
    let txn = context.txn;
    if accounts::number_of(txn, project, player_id)?.is_none()
        && !players::standings_of(txn, project, player_id)?.is_empty()
    {
        accounts::open(context, project, player_id)?;
    }
    Player::find(txn, project, player_id)
}

/// Makes a merged id a player of its own again. Any other id is left as it is.
fn part(context: Context<'_>, project: &str, Player { mut main, merged }: Player, player_id: &str) -> Result<()> {
    let Some(account) = merged.into_iter().find(|account| account.player_id == player_id) else { return Ok(()) };
    let numbers = [main.number, account.number];
    main.merged.retain(|number| *number != account.number);
    main.save(context.txn, project)?;
    Account { merged_into: None, ..account }.save(context.txn, project)?;
    rate_anew(context, project, &numbers)
}

/// Replays all matches of the players who have these accounts.
fn rate_anew(context: Context<'_>, project: &str, numbers: &[u64]) -> Result<()> {
    let txn = context.txn;
    replay::after_change(context, project, |league| {
        league.edition += 1;
        let players = numbers.iter().map(|number| Player::load(txn, project, *number)).collect::<Result<Vec<_>>>()?;
        // One who is parted from an id can have a standing in a mode that only that id has played.
        let mut modes = BTreeSet::new();
        for account in players.iter().flat_map(Player::accounts) {
            modes.extend(replay_from_first_matches(txn, league, project, account.number)?);
        }
        for player in &players {
            modes.iter().try_for_each(|mode| standings::mark_stale(txn, league, project, player, mode).map(drop))?;
        }
        Ok(())
    })
}

/// Has the replay begin no later than the account's first match, and returns the modes that it is rated in.
fn replay_from_first_matches(
    txn: &WriteTxn<'_>,
    league: &mut League,
    project: &str,
    account: u64,
) -> Result<Vec<String>> {
    let prefix = accounts::key(project, account);
    let checkpoints = CHECKPOINTS.list(txn, &KeyRange::under(&prefix), MAX_MODES)?;
    let mut modes: Vec<String> = checkpoints.iter().map(|(key, _)| key.after(&prefix).parts().text()).collect();
    if !modes.is_empty() && (league.inherited > 0 || !inheritance::is_finished(txn)?) {
        league.begin_takeover();
    }

    let mut rest = KeyRange::under(&prefix);
    while modes.len() < 2 * MAX_MODES
        && let Some((key, _)) = APPEARANCES.first(txn, &rest)?
    {
        let after_account = key.after(&prefix);
        let mut parts = after_account.parts();
        let mode = parts.text();
        league.replay_from(project, &Turn(parts.rest()));
        rest = rest.from(prefix.clone().text(&mode).number(u64::MAX));
        modes.push(mode);
    }
    Ok(modes)
}
