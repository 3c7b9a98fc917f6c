//! The tables that are read from the store, a page at a time.
//!
//! Each page has a snapshot of its own, so a long query keeps no freed room from being used again. Pages go by the
//! documents' keys, so one that is revised meanwhile is still met once.

use matchspool_model::{Facet, documents::Match};
use matchspool_queue::{Key, KeyRange};
use matchspool_state::{
    ratings::accounts,
    views::{documents, players::STANDINGS},
};
use matchspool_tables::{
    catalog::Table,
    column::{Column, batch},
    definitions::{self, MatchRow, RatingRow},
    exchange::{Page, PageRequest},
};

use crate::{DocumentType, Error, Result, Standing, project::ProjectSnapshot};

/// A page looks at so many rows, and opens no further one once it has opened this much.
const MAX_ROWS: usize = 2048;
const MAX_OPENED_BYTES: usize = 4 << 20;

/// A document, with what the store knows of it besides.
struct Opened<D> {
    document: D,
    time_unix_us: i64,
    build: String,
    session_id: String,
}

impl ProjectSnapshot<'_> {
    pub(super) fn page(&self, request: &PageRequest) -> Result<Page> {
        match request.table() {
            Table::Matches => self.documents_page(request, definitions::matches(), |it| [match_row(it)]),
            Table::MatchPlayers => {
                self.documents_page(request, definitions::match_players(), |it| match_row(it).players())
            }
            Table::Runs => self.documents_page(request, definitions::runs(), |it| [it.document]),
            Table::Encounters => self.documents_page(request, definitions::encounters(), |it| [it.document]),
            Table::Crashes => self.documents_page(request, definitions::crashes(), |it| [it.document]),
            Table::Diagnostics => self.documents_page(request, definitions::diagnostics(), |it| [it.document]),
            Table::Sessions => self.documents_page(request, definitions::sessions(), |it| [it.document]),
            Table::Ratings => self.ratings_page(request),
            Table::Merges => {
                let (rows, next) = accounts::merges(self.txn, self.name, &request.from[..].into(), MAX_ROWS)?;
                page_of(request, definitions::merges(), &rows, next)
            }
            sealed @ (Table::Events | Table::Heartbeats | Table::Spikes | Table::Hangs | Table::LongTasks) => {
                Err(Error::Unanswerable(format!("{} is not read by pages", sealed.name())))
            }
        }
    }

    fn documents_page<D: DocumentType, Rows: IntoIterator>(
        &self,
        request: &PageRequest,
        columns: Vec<Column<Rows::Item>>,
        rows_of: impl Fn(Opened<D>) -> Rows,
    ) -> Result<Page> {
        let (mut rows, mut opened_bytes, mut next) = (Vec::new(), 0, None);
        let found = documents::by_key(self.txn, self.name, D::KIND, &request.from[..].into(), MAX_ROWS + 1)?;
        for (index, (key, place)) in found.into_iter().enumerate() {
            if index == MAX_ROWS || opened_bytes >= MAX_OPENED_BYTES {
                next = Some(key);
                break;
            }
            let time_unix_us = place.parts().signed();
            if !(request.first_unix_us..=request.last_unix_us).contains(&time_unix_us) {
                continue;
            }
            let Some(stored) = documents::table(D::KIND).get(self.txn, &self.key().join(&place))? else { continue };
            opened_bytes += stored.plain_bytes();
            let [build, session_id] =
                [Facet::Build, Facet::Session].map(|it| stored.values_of(it).next().unwrap_or_default());
            if let Some(Ok(document)) = stored.open(self.name, D::KIND, self.erasures).map(D::try_from) {
                rows.extend(rows_of(Opened { document, time_unix_us, build, session_id }));
            }
        }
        page_of(request, columns, &rows, next)
    }

    fn ratings_page(&self, request: &PageRequest) -> Result<Page> {
        let rest = KeyRange::under(&self.key()).from(self.key().join(&request.from[..].into()));
        let mut found = STANDINGS.list(self.txn, &rest, MAX_ROWS + 1)?;
        let next = (found.len() > MAX_ROWS).then(|| found.pop()).flatten().map(|(key, _)| key.after(&self.key()));
        let rows =
            found.into_iter().map(|(_, stored)| {
                let Standing {
                    player_id,
                    display_name,
                    mode,
                    rating,
                    mu,
                    sigma,
                    matches,
                    mean_score,
                    last_played,
                    barred,
                } = stored.into();
                let (name, last_played_unix_us, is_barred) = (display_name, last_played.unix_us, barred);
                RatingRow {
                    player_id,
                    name,
                    mode,
                    rating,
                    mu,
                    sigma,
                    matches,
                    mean_score,
                    last_played_unix_us,
                    is_barred,
                }
            });
        page_of(request, definitions::ratings(), &rows.collect::<Vec<_>>(), next)
    }
}

fn match_row(Opened { document: scored, time_unix_us, build, session_id }: Opened<Match>) -> MatchRow {
    MatchRow { scored, time_unix_us, build, session_id }
}

fn page_of<R>(request: &PageRequest, mut columns: Vec<Column<R>>, rows: &[R], next: Option<Key>) -> Result<Page> {
    let place = |column: &Column<R>| request.columns.iter().position(|name| name == column.name());
    columns.retain(|column| place(column).is_some());
    columns.sort_by_key(place);
    Ok(Page::new(&batch(&columns, rows)?, next.map(|key| key.as_bytes().into()))?)
}
