//! Ratings per project and mode, the leaderboards, and each player's history.

use std::collections::HashMap;

use matchspool_queue::{Key, KeyRange, Read, Result, Table, WriteTxn};
use matchspool_scoring::ratings::{self, Rating};
use serde_json::{Value, json};

use crate::{
    engine::Context,
    render,
    retention::remove_where,
    views::{
        Facet, Page, Query,
        query::{after, distinct},
    },
};

/// By project, player id and mode.
const STANDINGS: Table<Standing> = Table::new("player_standings");
/// By project, mode, rating, player id and mode. Each standing is there twice: under its mode, and under none.
const LEADERBOARDS: Table<()> = Table::new("leaderboards");
/// By project, player id, time and match id.
const HISTORY: Table<Step> = Table::new("player_history");

pub(crate) const FACETS: &[Facet] = &[Facet::Mode];

#[derive(Clone, PartialEq, prost::Message)]
struct Standing {
    #[prost(string, tag = "1")]
    player_id: String,
    #[prost(string, tag = "2")]
    mode: String,
    #[prost(string, optional, tag = "3")]
    display_name: Option<String>,
    #[prost(double, tag = "4")]
    mu: f64,
    #[prost(double, tag = "5")]
    sigma: f64,
    #[prost(uint64, tag = "6")]
    matches: u64,
    #[prost(double, tag = "7")]
    score_sum: f64,
    #[prost(int64, tag = "8")]
    last_unix_us: i64,
}

/// What one match did to one player's rating.
#[derive(Clone, PartialEq, prost::Message)]
struct Step {
    #[prost(string, tag = "1")]
    match_id: String,
    #[prost(string, tag = "2")]
    mode: String,
    #[prost(int64, tag = "3")]
    time_unix_us: i64,
    #[prost(uint64, tag = "4")]
    rank: u64,
    #[prost(double, tag = "5")]
    normalized_score: f64,
    #[prost(double, tag = "6")]
    rating_before: f64,
    #[prost(double, tag = "7")]
    rating: f64,
    #[prost(int64, tag = "8")]
    stored_ms: i64,
}

/// Updates the ratings of everyone in a scored match.
pub(crate) fn rate(
    context: Context<'_>,
    project: &str,
    match_id: &str,
    time_unix_us: i64,
    scored: &Value,
) -> Result<()> {
    let Context { txn, config, now_ms, .. } = context;
    let mode = scored["mode"].as_str().unwrap_or_default();
    let key = |player_id: &str| Key::of(project).text(player_id).text(mode);

    let mut before = HashMap::new();
    for player_id in scored["players"].as_array().into_iter().flatten().filter_map(|player| player["playerId"].as_str())
    {
        before.extend(STANDINGS.get(txn, &key(player_id))?.map(|standing| (player_id, standing)));
    }

    let include_bots = config.project(project).rate_bots;
    for change in ratings::rate(scored, include_bots, |player_id| before.get(player_id).map(Standing::rating)) {
        let old = before.remove(change.player_id.as_str());
        if let Some(old) = &old {
            old.unlist(txn, project)?;
        }
        let old = old.unwrap_or_default();
        let new = Standing {
            player_id: change.player_id,
            mode: mode.into(),
            display_name: change.display_name,
            mu: change.after.mu,
            sigma: change.after.sigma,
            matches: old.matches + 1,
            score_sum: old.score_sum + change.normalized_score,
            last_unix_us: old.last_unix_us.max(time_unix_us),
        };
        STANDINGS.put(txn, &key(&new.player_id), &new)?;
        new.places(project).iter().try_for_each(|place| LEADERBOARDS.put(txn, place, &()))?;

        let step = Step {
            match_id: match_id.into(),
            mode: mode.into(),
            time_unix_us,
            rank: change.rank.into(),
            normalized_score: change.normalized_score,
            rating_before: change.before.ordinal(),
            rating: change.after.ordinal(),
            stored_ms: now_ms,
        };
        HISTORY.put(txn, &Key::of(project).text(&new.player_id).signed(time_unix_us).text(match_id), &step)?;
    }
    Ok(())
}

/// One mode's standings or everyone's, best first.
pub(crate) fn leaderboard(txn: &impl Read, query: &Query) -> Result<Page> {
    let prefix = Key::of(&query.project).text(query.filter(Facet::Mode).unwrap_or_default());
    let by_rating = Query { since_unix_us: None, until_unix_us: None, ..query.clone() };
    let mut rows = Vec::new();
    for (key, ()) in LEADERBOARDS.list(txn, &by_rating.newest_first(&prefix), query.limit + 1)? {
        let place = after(&prefix, &key);
        let mut parts = place.parts();
        parts.signed();
        rows.extend(STANDINGS.get(txn, &Key::of(&query.project).join(&parts.rest()))?.map(|it| (place.clone(), it)));
    }
    Ok(Page::of(query, rows, Standing::document))
}

/// Up to `limit` of the modes that have a leaderboard.
pub(crate) fn modes(txn: &impl Read, project: &str, limit: usize) -> Result<Vec<String>> {
    let mut modes = distinct(txn, &LEADERBOARDS, &Key::of(project), limit)?;
    modes.retain(|mode| !mode.is_empty());
    Ok(modes)
}

pub(crate) fn is_rated(txn: &impl Read, project: &str, player_id: &str) -> Result<bool> {
    Ok(STANDINGS.first(txn, &KeyRange::under(&Key::of(project).text(player_id)))?.is_some())
}

/// A player's standing in every mode, and a page of their matches.
pub(crate) fn player(txn: &impl Read, query: &Query, player_id: &str) -> Result<Option<Value>> {
    let prefix = Key::of(&query.project).text(player_id);
    let standings = STANDINGS.list(txn, &KeyRange::under(&prefix), usize::MAX)?;
    let Some((_, latest)) = standings.iter().max_by_key(|(_, standing)| standing.last_unix_us) else { return Ok(None) };

    let steps = HISTORY.list(txn, &query.newest_first(&prefix), query.limit + 1)?;
    let history =
        Page::of(query, steps.into_iter().map(|(key, step)| (after(&prefix, &key), step)).collect(), |step| {
            json!({
                "matchId": step.match_id,
                "mode": step.mode,
                "time": render::time(step.time_unix_us),
                "rank": step.rank,
                "normalizedScore": step.normalized_score,
                "ratingBefore": step.rating_before,
                "rating": step.rating,
            })
        });
    Ok(Some(json!({
        "playerId": player_id,
        "displayName": latest.display_name,
        "ratings": standings.iter().map(|(_, standing)| standing.document()).collect::<Value>(),
        "history": history.items,
        "next": history.next,
    })))
}

/// Removes a player's ratings and history, and returns in how many modes they were rated.
pub(crate) fn erase_player(txn: &WriteTxn<'_>, project: &str, player_id: &str) -> Result<usize> {
    let theirs = KeyRange::under(&Key::of(project).text(player_id));
    let standings = STANDINGS.list(txn, &theirs, usize::MAX)?;
    standings.iter().try_for_each(|(_, standing)| standing.unlist(txn, project))?;
    STANDINGS.remove_range(txn, &theirs)?;
    HISTORY.remove_range(txn, &theirs)?;
    Ok(standings.len())
}

/// Ratings are kept for ever; the steps that led to them are not.
pub(crate) fn forget_history(context: Context<'_>, oldest_ms: i64) -> Result<()> {
    remove_where(context.txn, &HISTORY, |step| step.stored_ms < oldest_ms)
}

impl Standing {
    fn rating(&self) -> Rating {
        Rating { mu: self.mu, sigma: self.sigma }
    }

    fn places(&self, project: &str) -> [Key; 2] {
        let millionths = (self.rating().ordinal() * 1e6) as i64;
        [&self.mode, ""]
            .map(|board| Key::of(project).text(board).signed(millionths).text(&self.player_id).text(&self.mode))
    }

    fn unlist(&self, txn: &WriteTxn<'_>, project: &str) -> Result<()> {
        self.places(project).iter().try_for_each(|place| LEADERBOARDS.remove(txn, place))
    }

    fn document(&self) -> Value {
        json!({
            "playerId": self.player_id,
            "displayName": self.display_name,
            "mode": self.mode,
            "rating": self.rating().ordinal(),
            "mu": self.mu,
            "sigma": self.sigma,
            "matches": self.matches,
            "meanScore": self.score_sum / self.matches as f64,
            "lastPlayed": render::time(self.last_unix_us),
        })
    }
}
