//! The leaderboards, and each player's ratings and history.

use matchspool_model::{Facet, values::Time};
use matchspool_queue::{Key, KeyRange};
use matchspool_state::views::players::{self, HISTORY, HistoryStep, LEADERBOARDS, MAX_MODES, STANDINGS};
use prost::Message;
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    error::Result,
    page::{Cursor, Page, PageBuilder},
    project::ProjectSnapshot,
    query::{Filters, Listed, Query},
};

/// The leaderboard of all modes is stored under this mode.
const ALL_MODES: &str = "";

/// One player's rating in one mode.
#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Standing {
    /// The player's hashed id.
    pub player_id: String,
    /// Their name in their latest match of this mode.
    #[schema(required)]
    pub display_name: Option<String>,
    /// The game mode.
    pub mode: String,
    /// The skill that they have at least, in all likelihood.
    pub rating: f64,
    /// The estimate of their skill.
    pub mu: f64,
    /// How uncertain that estimate is.
    pub sigma: f64,
    /// How many of their matches were rated.
    pub matches: u64,
    /// The mean of their normalized scores.
    pub mean_score: f64,
    /// When the latest of those matches ended.
    pub last_played: Time,
}

/// A player's ratings, and a page of their history.
#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Player {
    /// The player's hashed id.
    pub player_id: String,
    /// Their name in their latest match.
    #[schema(required)]
    pub display_name: Option<String>,
    /// One for each mode that they have played.
    pub ratings: Vec<Standing>,
    /// Newest first.
    pub history: Vec<RatingStep>,
    /// The cursor of the history's next page.
    #[schema(required)]
    pub next: Option<String>,
}

/// What one match did to a player's rating.
#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RatingStep {
    /// The match.
    pub match_id: String,
    /// Its game mode.
    pub mode: String,
    /// When it ended.
    pub time: Time,
    /// The player's place in it.
    pub rank: u64,
    /// Their score in it, from 0 to 1.
    pub normalized_score: f64,
    /// Their rating before it.
    pub rating_before: f64,
    /// Their rating after it.
    pub rating: f64,
}

impl Listed for Standing {
    fn filters() -> Filters {
        Filters { facets: &[Facet::Mode], by_time: false }
    }
}

impl Listed for RatingStep {
    fn filters() -> Filters {
        Filters { facets: &[], by_time: true }
    }
}

impl ProjectSnapshot<'_> {
    /// A page of one mode's standings or of everyone's, best first.
    pub fn leaderboard(&self, query: &Query) -> Result<Page<Standing>> {
        let board = self.key().text(query.value_of(Facet::Mode).unwrap_or(ALL_MODES));
        let entries = LEADERBOARDS.list(self.txn, &query.highest_first(&board), query.limit.saturating_add(1))?;

        let mut page = PageBuilder::new(query.limit);
        for (entry, ()) in entries {
            let place = entry.after(&board);
            let mut parts = place.parts();
            let (_rating, player_and_mode) = (parts.signed(), parts.rest());
            let stored = STANDINGS.get(self.txn, &self.key().join(&player_and_mode))?;
            let bytes = stored.as_ref().map_or(0, Message::encoded_len);
            if page.offer(Cursor(place), bytes, || stored.map(Standing::from)).is_break() {
                break;
            }
        }
        Ok(page.finish())
    }

    /// Up to `limit` of the modes that have a leaderboard.
    pub fn rated_modes(&self, limit: usize) -> Result<Vec<String>> {
        let mut modes = self.distinct_texts(&LEADERBOARDS, &self.key(), limit)?;
        modes.retain(|mode| mode != ALL_MODES);
        Ok(modes)
    }

    /// Whether the player has a rating in any mode.
    pub fn is_rated(&self, player_id: &str) -> Result<bool> {
        let their_rows = KeyRange::under(&self.key().text(player_id));
        Ok(STANDINGS.first(self.txn, &their_rows)?.is_some())
    }

    /// A player who has a rating, with the page of their history that the query asks for.
    pub fn player(&self, player_id: &str, query: &Query) -> Result<Option<Player>> {
        let prefix = self.key().text(player_id);
        let standings = STANDINGS.list(self.txn, &KeyRange::under(&prefix), MAX_MODES)?;
        let ratings: Vec<Standing> = standings.into_iter().map(|(_, stored)| stored.into()).collect();
        let Some(latest) = ratings.iter().max_by_key(|standing| standing.last_played) else { return Ok(None) };
        let display_name = latest.display_name.clone();

        let Page { items: history, next } = self.history(player_id, &prefix, query)?;
        Ok(Some(Player { player_id: player_id.to_owned(), display_name, ratings, history, next }))
    }

    /// An erased player who plays again is rated anew, and their steps from before the erasure stay hidden.
    fn history(&self, player_id: &str, prefix: &Key, query: &Query) -> Result<Page<RatingStep>> {
        let mut page = PageBuilder::new(query.limit);
        HISTORY.scan(self.txn, &query.newest_first(prefix), |key, step| {
            let is_erased = self.erasures.hide(self.name, step.erasures_before, player_id);
            page.offer(Cursor(key.after(prefix)), step.encoded_len(), || (!is_erased).then(|| step.into()))
        })?;
        Ok(page.finish())
    }
}

impl From<players::Standing> for Standing {
    fn from(stored: players::Standing) -> Self {
        Self {
            rating: stored.rating().ordinal(),
            player_id: stored.player_id,
            display_name: stored.display_name,
            mode: stored.mode,
            mu: stored.mu,
            sigma: stored.sigma,
            matches: stored.matches,
            mean_score: stored.score_sum / stored.matches as f64,
            last_played: Time::from_us(stored.last_unix_us),
        }
    }
}

impl From<HistoryStep> for RatingStep {
    fn from(step: HistoryStep) -> Self {
        Self {
            match_id: step.match_id,
            mode: step.mode,
            time: Time::from_us(step.time_unix_us),
            rank: step.rank,
            normalized_score: step.normalized_score,
            rating_before: step.rating_before,
            rating: step.rating,
        }
    }
}
