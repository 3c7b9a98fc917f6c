//! Keeping each player's standing at what their latest outcome says, or marking it as stale.

use matchspool_queue::{Key, KeyRange, Read, Result, Table, WriteTxn};

use super::{
    accounts::{self, Player},
    league::League,
    outcomes::{Sighting, Turn},
};
use crate::views::players::{self, Standing};

/// By project, account and mode. It has every account of a player whom a change has reached, until their standing is renewed.
pub(crate) const STALE: Table<()> = Table::new("stale_players");

/// The player's part in the outcome at `turn` has come, gone or changed. `latest` is now their latest in the mode.
pub(crate) fn follow_change(
    txn: &WriteTxn<'_>,
    league: &mut League,
    project: &str,
    (player, mode): (&Player, &str),
    turn: &Turn,
    latest: Option<Sighting>,
) -> Result<()> {
    league.note_change(project, turn);
    match latest {
        Some(later) if later.turn > *turn => {
            league.replay_from(project, turn);
            mark_stale(txn, league, project, player, mode).map(drop)
        }
        latest => write(txn, project, player, mode, latest),
    }
}

/// Says whether the player was not stale before.
pub(crate) fn mark_stale(
    txn: &WriteTxn<'_>,
    league: &mut League,
    project: &str,
    player: &Player,
    mode: &str,
) -> Result<bool> {
    let mut is_new = false;
    for account in player.accounts() {
        let key = accounts::key(project, account.number).text(mode);
        if STALE.get(txn, &key)?.is_none() {
            STALE.put(txn, &key, &())?;
            is_new = true;
        }
    }
    league.has_stale = true;
    Ok(is_new)
}

/// The first `limit` stale accounts, each with its mode.
pub(crate) fn stale(txn: &impl Read, project: &str, limit: usize) -> Result<Vec<(u64, String)>> {
    let prefix = Key::of(project);
    let read = |(key, ()): (Key, ())| {
        let rest = key.after(&prefix);
        let mut parts = rest.parts();
        (parts.number(), parts.text())
    };
    Ok(STALE.list(txn, &KeyRange::under(&prefix), limit)?.into_iter().map(read).collect())
}

/// Renews the standing of a stale account, which the replay has left behind.
pub(crate) fn renew(txn: &WriteTxn<'_>, project: &str, account: u64, mode: &str) -> Result<()> {
    let player = Player::load(txn, project, account)?;
    match player.merged.iter().find(|merged| merged.number == account) {
        Some(merged) => players::set_standing(txn, project, &merged.player_id, mode, None)?,
        None => write(txn, project, &player, mode, player.last_sighting(txn, project, mode, None)?)?,
    }
    STALE.remove(txn, &accounts::key(project, account).text(mode))
}

/// What a player with this `checkpoint` has come to in their `latest` match, without their id and their mode.
pub(crate) fn after(checkpoint: Option<Standing>, latest: Option<Sighting>) -> Option<Standing> {
    let Some(Sighting { time_unix_us, display_name, after, .. }) = latest else { return checkpoint };
    // An old match can come after a newer one has been folded into the checkpoint.
    let newer = checkpoint.filter(|checkpoint| checkpoint.last_unix_us > time_unix_us);
    Some(after.written_into(newer.unwrap_or(Standing {
        display_name,
        last_unix_us: time_unix_us,
        ..Standing::default()
    })))
}

fn write(txn: &WriteTxn<'_>, project: &str, player: &Player, mode: &str, latest: Option<Sighting>) -> Result<()> {
    if player.main.is_erased() {
        return Ok(());
    }
    let (player_id, is_barred) = (&player.main.player_id, player.is_barred());
    let standing = after(player.checkpoint(txn, project, mode)?, latest);
    let standing = standing.map(|it| Standing { player_id: player_id.clone(), mode: mode.into(), is_barred, ..it });
    players::set_standing(txn, project, player_id, mode, standing)
}
