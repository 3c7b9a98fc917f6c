//! Ratings per project and mode, the leaderboards, and each player's history.
//!
//! Ratings are kept for ever. A step of a history is kept for as long as its match, and under the match's time.

use matchspool_model::prepared::{PreparedMatch, RatedPlayer};
use matchspool_queue::{Key, KeyRange, Read, Result, Table, WriteTxn};
use matchspool_scoring::ratings::{self, Rating};
use prost::Message;

use crate::{
    context::{Context, continue_if},
    erasures::Erasures,
};

/// By project, player id and mode.
pub const STANDINGS: Table<Standing> = Table::new("player_standings");
/// By project, mode, rating, player id and mode. Each standing is there twice: under its mode, and under none.
pub const LEADERBOARDS: Table<()> = Table::new("leaderboards");
/// By project, player id, time and match id.
pub const HISTORY: Table<HistoryStep> = Table::new("player_history");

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

/// Updates the ratings of everyone in a match, except those whom `erasures` have erased from it.
pub(crate) fn rate(context: Context<'_>, project: &str, scored: &PreparedMatch, erasures: &Erasures) -> Result<()> {
    let (mut standings, mut sides) = (Vec::new(), Vec::new());
    for side in &scored.sides {
        let mut ratings = Vec::new();
        for player in &side.players {
            let standing = STANDINGS.get(context.txn, &standing_key(project, &player.player_id, &scored.mode))?;
            ratings.push(standing.as_ref().map(Standing::rating).unwrap_or_default());
            standings.push((player, standing));
        }
        sides.push((side.result, ratings));
    }

    let ratings_after = ratings::after_match(&sides).into_iter().flatten();
    for ((player, standing), after) in standings.into_iter().zip(ratings_after) {
        let is_erased = erasures.hide(project, context.erasures_before, &player.player_id);
        if !is_erased && (standing.is_some() || has_room_for_a_mode(context.txn, project, &player.player_id)?) {
            record(context, project, scored, player, standing, after)?;
        }
    }
    Ok(())
}

/// Removes a player's ratings, and returns in how many modes they were rated.
pub(crate) fn remove_standings(txn: &WriteTxn<'_>, project: &str, player_id: &str) -> Result<u64> {
    let standings = STANDINGS.list(txn, &KeyRange::under(&Key::of(project).text(player_id)), usize::MAX)?;
    for (key, standing) in &standings {
        standing.unlist(txn, project)?;
        STANDINGS.remove(txn, key)?;
    }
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

    fn places(&self, project: &str) -> [Key; 2] {
        let millionths = (self.rating().ordinal() * 1e6) as i64;
        let place =
            |board: &str| Key::of(project).text(board).signed(millionths).text(&self.player_id).text(&self.mode);
        [place(&self.mode), place("")]
    }

    fn unlist(&self, txn: &WriteTxn<'_>, project: &str) -> Result<()> {
        self.places(project).iter().try_for_each(|place| LEADERBOARDS.remove(txn, place))
    }
}

fn record(
    context: Context<'_>,
    project: &str,
    scored: &PreparedMatch,
    player: &RatedPlayer,
    old: Option<Standing>,
    after: Rating,
) -> Result<()> {
    let Context { txn, now_ms, erasures_before, .. } = context;
    let (match_id, time_unix_us) = (&scored.document.key, scored.document.time_unix_us);
    let before = old.as_ref().map(Standing::rating).unwrap_or_default();
    if let Some(old) = &old {
        old.unlist(txn, project)?;
    }

    let old = old.unwrap_or_default();
    let new = Standing {
        player_id: player.player_id.clone(),
        mode: scored.mode.clone(),
        display_name: player.display_name.clone(),
        mu: after.mu,
        sigma: after.sigma,
        matches: old.matches + 1,
        score_sum: old.score_sum + player.normalized_score,
        last_unix_us: old.last_unix_us.max(time_unix_us),
    };
    STANDINGS.put(txn, &standing_key(project, &new.player_id, &new.mode), &new)?;
    new.places(project).iter().try_for_each(|place| LEADERBOARDS.put(txn, place, &()))?;

    let step = HistoryStep {
        match_id: match_id.clone(),
        mode: new.mode,
        time_unix_us,
        rank: player.rank.into(),
        normalized_score: player.normalized_score,
        rating_before: before.ordinal(),
        rating: after.ordinal(),
        stored_ms: now_ms,
        erasures_before,
    };
    HISTORY.put(txn, &history_key(project, &player.player_id, time_unix_us, match_id), &step)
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

fn standing_key(project: &str, player_id: &str, mode: &str) -> Key {
    Key::of(project).text(player_id).text(mode)
}
