//! Each player's standing in each mode, and the leaderboards. The [ratings](crate::ratings) write them.

use matchspool_queue::{Key, KeyRange, Read, Result, Table, WriteTxn};
use matchspool_scoring::ratings::Rating;
use prost::Message;

use crate::context::continue_if;

/// By project, player id and mode.
pub const STANDINGS: Table<Standing> = Table::new("player_standings");
/// By project, mode, rating, player id and mode. Each standing is there twice: under its mode, and under none.
pub const LEADERBOARDS: Table<()> = Table::new("leaderboards");
/// By project, player id, time and match id: the steps that earlier releases stored. One is kept for as long as its
/// match, and under the match's time, unless the match comes to count by its outcome.
pub(crate) const HISTORY: Table<HistoryStep> = Table::new("player_history");

/// A player is rated in no more modes than this, so that one transaction can erase all of their ratings.
pub const MAX_MODES: usize = 4096;

/// One player's rating in one mode.
#[derive(Clone, PartialEq, Message)]
#[allow(missing_docs, reason = "the names say all")]
pub struct Standing {
    #[prost(string, tag = "1")]
    pub player_id: String,
    #[prost(string, tag = "2")]
    pub mode: String,
    #[prost(string, optional, tag = "3")]
    pub display_name: Option<String>,
    #[prost(double, tag = "4")]
    pub mu: f64,
    #[prost(double, tag = "5")]
    pub sigma: f64,
    #[prost(uint64, tag = "6")]
    pub matches: u64,
    #[prost(double, tag = "7")]
    pub score_sum: f64,
    #[prost(int64, tag = "8")]
    pub last_unix_us: i64,
    #[prost(bool, tag = "9")]
    pub is_barred: bool,
}

/// What one match did to one player's rating.
#[derive(Clone, PartialEq, Message)]
#[allow(missing_docs, reason = "the names say all")]
pub struct HistoryStep {
    #[prost(string, tag = "1")]
    pub match_id: String,
    #[prost(string, tag = "2")]
    pub mode: String,
    #[prost(int64, tag = "3")]
    pub time_unix_us: i64,
    #[prost(uint64, tag = "4")]
    pub rank: u64,
    #[prost(double, tag = "5")]
    pub normalized_score: f64,
    #[prost(double, tag = "6")]
    pub rating_before: f64,
    #[prost(double, tag = "7")]
    pub rating: f64,
    #[prost(int64, tag = "8")]
    pub(crate) stored_ms: i64,
    /// A reader leaves out the steps that [`Erasures::hide`].
    #[prost(uint64, tag = "9")]
    pub erasures_before: u64,
}

/// A player's standing in each mode.
pub fn standings_of(txn: &impl Read, project: &str, player_id: &str) -> Result<Vec<Standing>> {
    let rows = STANDINGS.list(txn, &KeyRange::under(&Key::of(project).text(player_id)), MAX_MODES)?;
    Ok(rows.into_iter().map(|(_, standing)| standing).collect())
}

/// Gives a player a `new` standing in `mode`, or none.
pub(crate) fn set_standing(
    txn: &WriteTxn<'_>,
    project: &str,
    player_id: &str,
    mode: &str,
    new: Option<Standing>,
) -> Result<()> {
    let key = standing_key(project, player_id, mode);
    let old = STANDINGS.get(txn, &key)?;
    if old == new || (old.is_none() && !has_room_for_a_mode(txn, project, player_id)?) {
        return Ok(());
    }
    // A correction moves most of the ratings that it reaches by less than a place can tell.
    let [old_places, new_places] = [&old, &new].map(|standing| standing.as_ref().map(|it| it.places(project)));
    if old_places != new_places {
        old_places.iter().flatten().try_for_each(|place| LEADERBOARDS.remove(txn, place))?;
        new_places.iter().flatten().try_for_each(|place| LEADERBOARDS.put(txn, place, &()))?;
    }
    match new {
        Some(new) => STANDINGS.put(txn, &key, &new),
        None => STANDINGS.remove(txn, &key),
    }
}

/// Removes a player's ratings, and returns in how many modes they were rated.
pub(crate) fn remove_standings(txn: &WriteTxn<'_>, project: &str, player_id: &str) -> Result<u64> {
    let standings = standings_of(txn, project, player_id)?;
    standings.iter().try_for_each(|standing| set_standing(txn, project, player_id, &standing.mode, None))?;
    Ok(standings.len() as u64)
}

/// Gives a standing its places on the leaderboards, should damage have cost those.
pub(crate) fn relist(txn: &WriteTxn<'_>, project: &str, standing: &Standing) -> Result<()> {
    standing.places(project).iter().try_for_each(|place| LEADERBOARDS.put_if_absent(txn, place, &()))
}

/// Removes a `place` on a leaderboard that no standing has.
pub(crate) fn unlist_if_stale(txn: &WriteTxn<'_>, place: &Key) -> Result<()> {
    let mut parts = place.parts();
    let (project, _board, _rating) = (parts.text(), parts.text(), parts.signed());
    let standing = STANDINGS.get(txn, &standing_key(&project, &parts.text(), &parts.text()))?;
    if standing.is_some_and(|it| it.places(&project).contains(place)) {
        Ok(())
    } else {
        LEADERBOARDS.remove(txn, place)
    }
}

pub(crate) fn history_key(project: &str, player_id: &str, time_unix_us: i64, match_id: &str) -> Key {
    Key::of(project).text(player_id).signed(time_unix_us).text(match_id)
}

impl Standing {
    /// The rating itself.
    pub fn rating(&self) -> Rating {
        Rating { mu: self.mu, sigma: self.sigma }
    }

    /// What follows the board's name in the key of its place on a leaderboard. The better of two has the higher.
    pub fn place(&self) -> Key {
        let millionths = (self.rating().ordinal() * 1e6) as i64;
        Key::default().signed(millionths).text(&self.player_id).text(&self.mode)
    }

    fn places(&self, project: &str) -> [Key; 2] {
        let place = self.place();
        [&self.mode, ""].map(|board| Key::of(project).text(board).join(&place))
    }
}

fn has_room_for_a_mode(txn: &WriteTxn<'_>, project: &str, player_id: &str) -> Result<bool> {
    let mut modes = 0;
    txn.scan(STANDINGS.name(), &KeyRange::under(&Key::of(project).text(player_id)), &mut |_, _| {
        modes += 1;
        continue_if(modes < MAX_MODES)
    })?;
    if modes >= MAX_MODES {
        tracing::warn!(project, "a player is rated in {MAX_MODES} modes already, and is not rated in another");
    }
    Ok(modes < MAX_MODES)
}

/// The key of a row of [`STANDINGS`].
pub fn standing_key(project: &str, player_id: &str, mode: &str) -> Key {
    Key::of(project).text(player_id).text(mode)
}
