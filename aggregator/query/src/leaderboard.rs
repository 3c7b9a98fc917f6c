//! The leaderboards: of all time, and of a season.

use std::{cmp::Reverse, sync::Arc};

use matchspool_model::{Facet, values::Time};
use matchspool_queue::{Key, KeyRange};
use matchspool_state::{
    continue_if,
    ratings::{
        accounts::Player,
        inheritance,
        league::League,
        season::{MAX_SEATS, Season, Span},
    },
    views::players::{self, LEADERBOARDS, STANDINGS},
};
use prost::Message;

use crate::{
    error::{Error, Result},
    page::{Cursor, MAX_PAGE_ROWS, Page, PageBuilder},
    players::Standing,
    project::ProjectSnapshot,
    query::Query,
    top::Top,
};

/// The leaderboard of all modes is stored under this mode.
const ALL_MODES: &str = "";

/// A search looks at all standings at once if a project has no more than this. Otherwise it goes down the leaderboard,
/// and its pages can be short.
const MAX_SEARCHED: usize = 1_000_000;

/// A season with more seats than this is shared among its viewers for a little while.
const LARGE_SEASON_SEATS: usize = 50_000;

/// Which standings are wanted, besides what a [`Query`] says.
#[derive(Debug, Clone, Default)]
pub struct PlayerSearch {
    /// Only those whose name has this in it, in any letter case.
    pub name: Option<String>,
    /// Only those with at least so many matches.
    pub min_matches: u64,
    /// Only those who are barred, or only those who are not. Unless this says, barred players are found by a name or an
    /// id, and are on no other list.
    pub is_barred: Option<bool>,
}

/// A [`PlayerSearch`] and a [`Query`] together, ready to test standings.
struct Wanted<'a> {
    mode: Option<&'a str>,
    player_id: Option<String>,
    lower_case_name: Option<String>,
    min_matches: u64,
    is_barred: Option<bool>,
}

impl ProjectSnapshot<'_> {
    /// A page of one mode's standings or of everyone's, best first. With `since` or `until`, they are a season's.
    pub fn leaderboard(&self, query: &Query, search: &PlayerSearch) -> Result<Page<Standing>> {
        let player_id = query.value_of(Facet::Player).map(|id| self.rated_id(id)).transpose()?;
        let is_looked_up = player_id.is_some() || search.name.is_some();
        let wanted = Wanted {
            mode: query.value_of(Facet::Mode),
            player_id,
            lower_case_name: search.name.as_ref().map(|name| name.trim().to_lowercase()),
            min_matches: search.min_matches,
            is_barred: search.is_barred.or((!is_looked_up).then_some(false)),
        };

        if query.since_unix_us.is_some() || query.until_unix_us.is_some() {
            return self.season_page(query, &wanted);
        }
        let is_selective = is_looked_up || wanted.min_matches > 1 || wanted.is_barred == Some(true);
        let found = if is_selective { self.search_all(query, &wanted)? } else { None };
        found.map_or_else(|| self.walk_down(query, &wanted), Ok)
    }

    /// Up to `limit` of the modes that have a leaderboard.
    pub fn rated_modes(&self, limit: usize) -> Result<Vec<String>> {
        let mut modes = self.distinct_texts(&LEADERBOARDS, &self.key(), limit)?;
        modes.retain(|mode| mode != ALL_MODES);
        Ok(modes)
    }

    fn walk_down(&self, query: &Query, wanted: &Wanted<'_>) -> Result<Page<Standing>> {
        let board = self.key().text(wanted.mode.unwrap_or(ALL_MODES));
        let (mut page, mut failure) = (PageBuilder::new(query.limit), Ok(()));
        LEADERBOARDS.scan(self.txn, &query.highest_first(&board), |entry, ()| {
            let place = entry.after(&board);
            let mut parts = place.parts();
            let (_rating, player_and_mode) = (parts.signed(), parts.rest());
            let stored = STANDINGS.get(self.txn, &self.key().join(&player_and_mode)).unwrap_or_else(|error| {
                failure = Err(error);
                None
            });
            let bytes = stored.as_ref().map_or(0, Message::encoded_len);
            page.offer(Cursor(place), bytes, || stored.filter(|stored| wanted.takes(stored)).map(Standing::from))
        })?;
        failure?;
        Ok(page.finish())
    }

    /// It is `None` if there are too many standings to look at.
    fn search_all(&self, query: &Query, wanted: &Wanted<'_>) -> Result<Option<Page<Standing>>> {
        let prefix = wanted.player_id.iter().fold(self.key(), |project, player_id| project.text(player_id));
        let (mut best, mut rows) = (Top::new(query.limit.saturating_add(1)), 0);
        STANDINGS.scan(self.txn, &KeyRange::under(&prefix), |key, stored| {
            if wanted.takes(&stored) && query.cursor.as_ref().is_none_or(|Cursor(end)| stored.place() < *end) {
                best.offer((Reverse(stored.place()), key));
            }
            rows += 1;
            continue_if(rows <= MAX_SEARCHED)
        })?;
        if rows > MAX_SEARCHED {
            return Ok(None);
        }

        let mut page = PageBuilder::new(query.limit);
        for (Reverse(place), key) in best.into_sorted() {
            let stored = STANDINGS.get(self.txn, &key)?;
            let bytes = stored.as_ref().map_or(0, Message::encoded_len);
            if page.offer(Cursor(place), bytes, || stored.map(Standing::from)).is_break() {
                break;
            }
        }
        Ok(Some(page.finish()))
    }

    fn season_page(&self, query: &Query, wanted: &Wanted<'_>) -> Result<Page<Standing>> {
        let season = self.season(query)?;
        let is_on_earlier_page = |place: Key| query.cursor.as_ref().is_some_and(|Cursor(end)| place >= *end);
        let rest = &season.standings[season.standings.partition_point(|it| is_on_earlier_page(it.place()))..];
        let only_account = wanted.player_id.as_ref().map(|id| Player::find(self.txn, self.name, id)).transpose()?;
        let only_account = only_account.map(|player| player.map(|player| player.main.number));

        // Who a player is, and whether they are barred, is read now, since the season can be a little older.
        let (mut page, mut passed_over) = (PageBuilder::new(query.limit), 0);
        for found in rest.iter().filter(|it| it.career.matches >= wanted.min_matches) {
            if only_account.is_some_and(|account| account != Some(found.account)) {
                continue;
            }
            let player = Player::load(self.txn, self.name, found.account)?;
            let latest =
                STANDINGS.get(self.txn, &players::standing_key(self.name, &player.main.player_id, &found.mode))?;
            let standing = latest.map(|latest| players::Standing { last_unix_us: found.last_unix_us, ..latest });
            let standing = standing.map(|it| found.career.written_into(it)).filter(|it| wanted.takes(it));
            // These rows are cheaper than most, so a search for a name gets further than a page's budget.
            if standing.is_none() && passed_over < 20 * MAX_PAGE_ROWS {
                passed_over += 1;
                continue;
            }
            let bytes = standing.as_ref().map_or(0, Message::encoded_len);
            if page.offer(Cursor(found.place()), bytes, || standing.map(Standing::from)).is_break() {
                break;
            }
        }
        Ok(page.finish())
    }

    fn season(&self, query: &Query) -> Result<Arc<Season>> {
        let Query { since_unix_us, until_unix_us, .. } = *query;
        if since_unix_us.zip(until_unix_us).is_some_and(|(since, until)| since >= until) {
            return Err(Error::Unanswerable("a season's `since` must be before its `until`".into()));
        }
        if inheritance::is_under_way(self.txn)? {
            return Err(Error::Inheriting);
        }
        if let Some(settled) = League::load(self.txn, self.name)?.settled_unix_us
            && since_unix_us.is_none_or(|since| since <= settled)
        {
            let time = Time::from_us(settled).text().unwrap_or_default();
            return Err(Error::Unanswerable(format!(
                "matches up to {time} are settled, so a season must begin after that"
            )));
        }

        let span = Span { mode: query.value_of(Facet::Mode).map(str::to_owned), since_unix_us, until_unix_us };
        let work_out = || Season::work_out(self.txn, self.name, &span);
        let question = (self.name.to_owned(), span.clone());
        let season = self.seasons.get_or_compute(question, work_out, |season| season.seats > LARGE_SEASON_SEATS)?;
        if season.seats > MAX_SEATS {
            let cause = format!("the matches of this span have over {MAX_SEATS} players in all; choose a shorter one");
            return Err(Error::Unanswerable(cause));
        }
        Ok(season)
    }
}

impl Wanted<'_> {
    fn takes(&self, standing: &players::Standing) -> bool {
        let has_in_name =
            |part: &String| standing.display_name.as_ref().is_some_and(|it| it.to_lowercase().contains(part));
        standing.matches >= self.min_matches
            && self.mode.is_none_or(|mode| mode == standing.mode)
            && self.player_id.as_ref().is_none_or(|player_id| *player_id == standing.player_id)
            && self.is_barred.is_none_or(|is_barred| is_barred == standing.is_barred)
            && self.lower_case_name.as_ref().is_none_or(has_in_name)
    }
}
